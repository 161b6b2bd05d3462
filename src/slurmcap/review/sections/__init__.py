"""One module for each section of the page: its figures, finding, tables and charts.

Each has `build(history, review)`, and a template of its name in reports/sections/.
"""

from enum import Enum, auto


class Scope(Enum):
    """What a section covers, where a site has both GPU jobs and CPU jobs."""

    CENTRE = auto()  # Both at once. It finds them in `review.resources` and `history.of`.
    MAIN = auto()  # Only the main resource, which the plan is for.
    EACH = auto()  # It is built for each resource.
    EACH_FOLDED = auto()  # The same, but the page folds the second away under its finding.


IN_ORDER = {
    "drift": Scope.EACH_FOLDED,
    "forecast": Scope.MAIN,
    "options": Scope.MAIN,
    "sizing": Scope.MAIN,
    "scenarios": Scope.CENTRE,
    "waits": Scope.EACH,
    "causes": Scope.EACH,
    "usage": Scope.EACH,
    "departments": Scope.CENTRE,
    "condos": Scope.CENTRE,
    "efficiency": Scope.CENTRE,
    "serving": Scope.CENTRE,
    "ledger": Scope.EACH_FOLDED,
    "fairness": Scope.EACH_FOLDED,
    "failures": Scope.EACH_FOLDED,
    "hardware": Scope.EACH_FOLDED,
    "arrivals": Scope.EACH_FOLDED,
    "runtime": Scope.MAIN,
    "formulas": Scope.MAIN,
    "replay": Scope.MAIN,
    "checklist": Scope.MAIN,
    "quality": Scope.CENTRE,
}

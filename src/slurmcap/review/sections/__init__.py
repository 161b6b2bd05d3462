"""One module for each section of the page: its figures, finding, tables and charts.

Each has `build(history, review)`, and a template of its name in reports/sections/.
"""

from enum import Enum, auto


class Scope(Enum):
    """What a section covers, where a site has both GPU jobs and CPU jobs."""

    CENTRE = auto()  # Both at once. It finds them in `review.resources` and `history.of`.
    MAIN = auto()  # Only the main resource.
    EACH = auto()  # It is built for each resource.


IN_ORDER = {
    "waits": Scope.EACH,
    "causes": Scope.EACH,
    "ledger": Scope.EACH,
    "departments": Scope.CENTRE,
    "options": Scope.CENTRE,
    "scenarios": Scope.CENTRE,
    "forecast": Scope.MAIN,
    "sizing": Scope.MAIN,
    "track_record": Scope.MAIN,
    "drift": Scope.EACH,
    "usage": Scope.EACH,
    "condos": Scope.CENTRE,
    "efficiency": Scope.CENTRE,
    "fairness": Scope.EACH,
    "failures": Scope.EACH,
    "hardware": Scope.EACH,
    "serving": Scope.CENTRE,
    "weeks": Scope.EACH,
    "arrivals": Scope.EACH,
    "runtime": Scope.MAIN,
    "formulas": Scope.MAIN,
    "replay": Scope.MAIN,
    "checklist": Scope.MAIN,
    "quality": Scope.CENTRE,
}

# The sections that answer each of the page's questions. Any other is evidence, and is folded.
ANSWERS = {
    "promises": ("waits",),
    "waiting-and-hours": ("causes", "ledger", "departments"),
    "cheapest-change": ("options", "scenarios"),
}

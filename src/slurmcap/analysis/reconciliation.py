"""slurmcap's totals beside sreport's, with each difference traced to its cause."""

from dataclasses import dataclass
from datetime import datetime
from itertools import combinations
from zoneinfo import ZoneInfo

from slurmcap.warehouse.history import History

# Jobs that were running at the export, and clocks that differ, leave a little over.
_CLOSE_SHARE = 0.001


@dataclass(frozen=True)
class Difference:
    """sreport's total is the recorded one, plus what is explained, plus what is not."""

    sreport_seconds: float
    recorded_seconds: float
    explained_seconds: dict[str, float]
    unexplained_seconds: float
    is_reconciled: bool


@dataclass(frozen=True)
class Reconciliation:
    from_at: datetime
    to_at: datetime
    covered_share: float
    allocated: Difference
    down: Difference | None
    is_reconciled: bool


@dataclass(frozen=True)
class _Report:
    from_at: datetime
    to_at: datetime
    covered_share: float
    rounded_to_seconds: float
    allocated_seconds: float
    recorded_allocated_seconds: float
    resized_seconds: float
    idle_reserved_seconds: float
    down_seconds: float | None
    recorded_down_seconds: float | None
    controller_down_seconds: float
    reservation_gap_seconds: float


def reconcile(history: History) -> list[Reconciliation]:
    zone = ZoneInfo(history.period.timezone)
    reports = history.rows("sreport_comparison", _Report)
    return [_reconcile(report, zone) for report in reports]


def _reconcile(report: _Report, zone: ZoneInfo) -> Reconciliation:
    unit = report.rounded_to_seconds
    causes = {"resize": report.resized_seconds, "idle_reservations": report.idle_reserved_seconds}
    allocated = _explain(report.allocated_seconds, report.recorded_allocated_seconds, causes, unit)
    down = None
    if report.down_seconds is not None and report.recorded_down_seconds is not None:
        causes = {
            "controller": report.controller_down_seconds,
            "reservation_gap": report.reservation_gap_seconds,
        }
        down = _explain(report.down_seconds, report.recorded_down_seconds, causes, unit)
    return Reconciliation(
        report.from_at.astimezone(zone),
        report.to_at.astimezone(zone),
        report.covered_share,
        allocated,
        down,
        is_reconciled=allocated.is_reconciled and (down is None or down.is_reconciled),
    )


def _explain(theirs: float, ours: float, causes: dict[str, float], unit: float) -> Difference:
    """Whether a cause applies turns on Slurm's version and on flags that an export may lack.

    So each counts in full or not at all, whichever leaves less over.
    """
    present = [pair for pair in causes.items() if pair[1]]
    choices = (dict(some) for n in range(len(present) + 1) for some in combinations(present, n))
    explained = min(choices, key=lambda some: abs(theirs - ours - sum(some.values())))
    rest = theirs - ours - sum(explained.values())
    is_close = abs(rest) < max(unit, _CLOSE_SHARE * theirs)
    return Difference(theirs, ours, explained, rest, is_close)

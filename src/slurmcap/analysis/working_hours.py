"""Kingman's formula beside the observed wait, for working hours and for the rest."""

from dataclasses import dataclass

from slurmcap.queueing.formulas import Queue, kingman
from slurmcap.units import HOUR
from slurmcap.warehouse.history import History

# With fewer arrivals, the two CVs that the formula rests on are noise.
FEWEST_JOBS = 30


@dataclass(frozen=True)
class _Inputs:
    hours: int
    count: int
    mean_per_hour: float
    interarrival_cv: float | None
    mean_work_seconds: float
    work_cv: float | None
    mean_seconds: float | None
    p95_seconds: float | None


@dataclass(frozen=True)
class Hours(_Inputs):
    """The jobs that arrived in one kind of hour, whenever they started."""

    offered_load: float
    kingman_seconds: float | None  # None at a load of 1 or more, which has no steady state


@dataclass(frozen=True)
class ByHours:
    """Each is None where too few jobs arrived."""

    working: Hours | None
    other: Hours | None


def compare_by_hours(history: History, pool: str, capacity: float) -> ByHours:
    working, other = (_hours(history, pool, capacity, is_working=each) for each in (True, False))
    return ByHours(working, other)


def _hours(history: History, pool: str, capacity: float, *, is_working: bool) -> Hours | None:
    own = history.row("working_hours_inputs", _Inputs, pool=pool, is_working_hour=is_working)
    if own is None or own.count < FEWEST_JOBS:
        return None
    queue = Queue(
        capacity,
        own.mean_per_hour / HOUR,
        own.mean_work_seconds,
        ca=own.interarrival_cv or 0,
        cs=own.work_cv or 0,
    )
    return Hours(
        **vars(own), offered_load=queue.utilization, kingman_seconds=kingman(queue).mean_seconds
    )

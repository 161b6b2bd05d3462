"""How much of the capacity was allocated, when, and to whom."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from slurmcap.warehouse.history import History

# Below it hardware is idle; above it waits climb steeply.
BAND = (0.85, 0.90)


@dataclass(frozen=True)
class Totals:
    attempts: int
    resource_hours: float | None
    utilization: float | None
    load_utilization: float | None
    arrivals: int
    users: int
    slurm_resource_hours: float | None
    filler_hours: float
    placed_from_submit_share: float
    capacity: float | None
    capacity_sources: list[str]
    is_size_guessed: bool  # then there is no utilization
    capacity_hours: float | None
    bins: int
    bins_above_band: int
    gpu_job_hours: float = 0  # of CPUs, the hours that GPU jobs held


@dataclass(frozen=True)
class Moment:
    bin_at: datetime
    bin: str
    capacity_hours: float
    utilization: float | None
    load_utilization: float | None
    share_by_class: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Usage:
    """The band is held against the load, which leaves out filler. So do the classes."""

    band: tuple[float, float]
    verdict: Literal["below", "within", "above"] | None
    hours_by_class: dict[str, float]
    over_time: list[Moment]


@dataclass(frozen=True)
class _ClassHours:
    job_class: str
    bin_at: datetime
    resource_hours: float


def read_totals(history: History, pool: str | None) -> Totals:
    [totals] = history.rows("totals", Totals, pool=pool)
    return totals


def measure_usage(history: History, pool: str | None) -> Usage:
    where = {} if pool is None else {"pool": pool}
    by_class: dict[str, float] = defaultdict(float)
    by_bin: dict[float, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for row in history.rows("usage_over_time", _ClassHours, is_filler=False, **where):
        by_class[row.job_class] += row.resource_hours
        by_bin[row.bin_at.timestamp()][row.job_class] += row.resource_hours

    def with_classes(moment: Moment) -> Moment:
        hours = by_bin[moment.bin_at.timestamp()] if moment.utilization is not None else {}
        shares = {name: used / moment.capacity_hours for name, used in hours.items()}
        return replace(moment, share_by_class=shares)

    return Usage(
        band=BAND,
        verdict=_against_band(read_totals(history, pool).load_utilization),
        hours_by_class=dict(sorted(by_class.items(), key=lambda pair: -pair[1])),
        over_time=list(map(with_classes, history.rows("utilization_over_time", Moment, pool=pool))),
    )


def _against_band(load: float | None) -> Literal["below", "within", "above"] | None:
    if load is None:
        return None
    # Judged as it is printed, so that the page never says that 85% is below 85%.
    shown = round(load, 2)
    return "below" if shown < BAND[0] else "above" if shown > BAND[1] else "within"

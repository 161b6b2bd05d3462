"""How long jobs run once they start, kept apart from how long they wait."""

from dataclasses import asdict, dataclass, field

import polars as pl

from slurmcap.analysis import distributions
from slurmcap.analysis.distributions import Bin, Fit
from slurmcap.warehouse.history import History

# Exponential run times have a CV of 1. At this one, waits are over 60% longer at the same load.
LONG_TAIL_CV = 1.5


@dataclass(frozen=True)
class RunStats:
    count: int = 0
    mean_seconds: float | None = None
    p50_seconds: float | None = None
    p95_seconds: float | None = None
    p99_seconds: float | None = None
    cv: float | None = None


@dataclass(frozen=True)
class Shape(RunStats):
    fits: list[Fit] = field(default_factory=list)
    has_long_tail: bool = False
    longest_percent_share: float | None = None
    has_two_humps: bool = False
    hump_seconds: tuple[float, float] | None = None
    histogram: list[Bin] = field(default_factory=list)


@dataclass(frozen=True)
class Runtime(Shape):
    by_class: dict[str, Shape] = field(default_factory=dict)
    by_tier: dict[str, Shape] = field(default_factory=dict)


def measure_runtime(history: History, pool: str | None) -> Runtime:
    runs = history.frame("finished_runs")
    if pool is not None:
        runs = runs.filter(pool=pool)

    def shapes(column: str, **rest: None) -> dict[str, Shape]:
        groups = history.by(column, "runtime_stats", RunStats, pool=pool, **rest)
        return {name: _shape(s, runs.filter(pl.col(column) == name)) for name, s in groups.items()}

    overall = history.row("runtime_stats", RunStats, pool=pool, tier=None, job_class=None)
    return Runtime(
        **vars(_shape(overall or RunStats(), runs)),
        by_class=shapes("job_class", tier=None),
        by_tier=shapes("tier", job_class=None),
    )


def _shape(stats: RunStats, runs: pl.DataFrame) -> Shape:
    seconds = runs["run_seconds"].sort().to_numpy()
    fits = distributions.fit_families(seconds)
    humps = distributions.two_humps(seconds)
    return Shape(
        **asdict(stats),
        fits=fits,
        has_long_tail=stats.count >= distributions.FEWEST_VALUES and (stats.cv or 0) > LONG_TAIL_CV,
        longest_percent_share=distributions.longest_share(seconds),
        has_two_humps=humps is not None,
        hump_seconds=humps,
        histogram=distributions.histogram(seconds, fits[0] if fits else None),
    )

"""How far off a prediction for new jobs may be, by how well the same method fits earlier weeks."""

import math
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from slurmcap.model.result import Stats
from slurmcap.model.uncertainty import PredictedStats, Range

# The logarithm of the factor within which four predictions in five fell, over `error_scale`.
# benchmarks/backtests.py measures these, and scores each cluster on the others' figures.
MEAN_ERROR, P95_ERROR = 2.0, 2.7
# A short record can fit well by chance, so so many weeks of a usual fit are counted with it.
USUAL_MISS, USUAL_WEEKS = 0.4, 13


@dataclass(frozen=True)
class EarlierWeeks:
    """`sums` has `wait_seconds` and `expected_seconds` for each week, pool and tier."""

    sums: pl.DataFrame
    weeks_predicted: float
    replay_shares: dict[str, float]  # by resource: how much of a prediction is the fitted replay's

    def of(self, **names: object) -> Self:
        known = {k: v for k, v in names.items() if v is not None and k in self.sums.columns}
        return replace(self, sums=self.sums.filter(**known) if known else self.sums)

    @property
    def error_scale(self) -> float:
        """Larger where the weeks were fitted badly, and where either they or the new are few."""
        wait, expected, weight = map(pl.col, ("wait_seconds", "expected_seconds", "weight"))
        by_week = self.sums.group_by("week", maintain_order=True).agg(
            wait.sum(), expected.sum(), weight.mean()
        )
        missed, total, weeks = by_week.select(
            missed=((wait - expected).abs() * weight).sum(),
            total=((wait + expected) / 2 * weight).sum(),
            weeks=weight.sum(),
        ).row(0)
        miss = (weeks * missed / (total or 1) + USUAL_WEEKS * USUAL_MISS) / (weeks + USUAL_WEEKS)
        return float(miss * math.sqrt(1 / max(weeks, 1) + 1 / max(self.weeks_predicted, 1)))

    def with_ranges(self, stats: Stats) -> PredictedStats:
        scale = self.error_scale
        return PredictedStats(
            **vars(stats),
            mean_range_seconds=_around(stats.mean_seconds, MEAN_ERROR * scale),
            p95_range_seconds=_around(stats.p95_seconds, P95_ERROR * scale),
        )


def _around(seconds: float | None, error: float) -> Range | None:
    """A second is added, as Slurm's clock counts no less and a factor on nothing is nothing."""
    if seconds is None:
        return None
    return max(0.0, (seconds + 1) / math.exp(error) - 1), (seconds + 1) * math.exp(error) - 1

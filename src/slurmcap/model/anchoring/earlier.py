"""The earlier jobs that a prediction is anchored on."""

from dataclasses import dataclass

import polars as pl

from slurmcap.units import WEEK


@dataclass(frozen=True)
class Constants:
    """benchmarks/backtests.py chooses these, and scores each cluster on the others' choice."""

    # A larger factor would blow up a replay that had next to no waiting to learn from.
    largest_factor: float = 3.0
    weight_a_period_ago: float = 0.3
    # Limits and fair share keep one user from having all of a pool.
    user_share: float = 0.5
    # So many earlier jobs of a tier or width count for as much as all the others do.
    half_weight_count: int = 200
    # The mix of record and replay that fitted one period best is a poor guide to the next. So it
    # is moved this far towards equal parts.
    pull_to_equal_parts: float = 0.5


@dataclass(frozen=True)
class Earlier:
    """`jobs` has the columns of the view `earlier_attempts`, as they were known at `until_at`."""

    jobs: pl.DataFrame
    until_at: float
    period_seconds: float
    constants: Constants = Constants()

    @property
    def week_seconds(self) -> float:
        """Waits are compared week by week, or in shorter steps where the period is short."""
        return min(WEEK, self.period_seconds / 4)

    @property
    def week(self) -> pl.Expr:
        """Negative before `until_at`."""
        return ((pl.col("eligible_at") - self.until_at) // self.week_seconds).cast(pl.Int64)

    @property
    def weight(self) -> pl.Expr:
        age = (self.until_at - pl.col("eligible_at")) / self.period_seconds
        return pl.lit(self.constants.weight_a_period_ago) ** age

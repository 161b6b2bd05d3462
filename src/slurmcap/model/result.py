"""What a what-if gives back."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from slurmcap.config import Resource

# What a result can be cut by, and how large each job is.
NAMES = (
    *("resource", "pool", "tier", "partition_name", "department", "account", "user_name"),
    *("job_class", "size", "is_filler", "has_run"),
)


@dataclass(frozen=True)
class Stats:
    count: int = 0
    mean_seconds: float | None = None
    p50_seconds: float | None = None
    p95_seconds: float | None = None
    p99_seconds: float | None = None


@dataclass(frozen=True)
class Waits:
    all: Stats
    by_tier: dict[str, Stats]


@dataclass(frozen=True)
class Result:
    """One row of `attempts` for each attempt of a job that arrived in the period.

    | Columns | Meaning |
    |---|---|
    | `job`, `replay` | Its row in the workload, and which of the pooled replays this is |
    | `attempt`, `is_first` | The job's first row in the record, and whether this is its first try |
    | NAMES | As recorded |
    | `has_run` | The job ran in the record, so its wait can be held against an observed one |
    | `eligible_at`, `run_seconds` | |
    | `wait_seconds` | With `carried_seconds`, the unexplained part. Null if it never started. |
    | `queued_seconds` | The same, or until it was cancelled; infinite if it can never start |
    | `is_oversized` | It ran in the record, and is too large here for the nodes or a limit |
    | `is_overlong` | It runs past a new time limit. It is replayed whole. |
    | `is_preempted`, `lost_hours`, `overhead_hours` | Hours are GPU-hours, or CPU-hours |

    The methods take a `pool` and a `tier` to narrow to, and leave filler in unless they say not.
    """

    attempts: pl.DataFrame
    replays: int  # a small workload is replayed several times over; counts are for one
    tiers: tuple[str, ...]
    capacity: dict[str, float]  # by pool: the mean over the period
    in_use: dict[str, float]
    resources: dict[str, Resource]  # by pool

    def of(self, **names: object) -> Self:
        """Narrowed to the jobs with these values of NAMES, as in `of(resource="gpu")`."""
        wanted = {column: name for column, name in names.items() if name is not None}
        pools = [
            pool
            for pool, resource in self.resources.items()
            if wanted.get("resource", resource) == resource and wanted.get("pool", pool) == pool
        ]
        return replace(
            self,
            attempts=self.attempts.filter(**wanted) if wanted else self.attempts,
            capacity={pool: self.capacity[pool] for pool in pools},
            in_use={pool: self.in_use[pool] for pool in pools},
            resources={pool: self.resources[pool] for pool in pools},
        )

    def by(self, column: str) -> dict[str, Stats]:
        """The waits for each value of one of NAMES."""
        names = self.attempts[column].drop_nulls().unique().sort()
        return {name: self.of(**{column: name}).stats() for name in names}

    def stats(
        self, pool: str | None = None, tier: str | None = None, *, with_filler: bool = True
    ) -> Stats:
        """Of the jobs that ran in the record."""
        rows = self._rows(pool, tier, with_filler)
        waits = rows["wait_seconds"].filter(rows["has_run"]).drop_nulls().sort().to_numpy()
        if not len(waits):
            return Stats()
        # Thinned to one replay's worth, as a percentile of few waits depends on their number.
        count = max(1, round(len(waits) / self.replays))
        thinned = waits[((np.arange(count) + 0.5) * len(waits) / count).astype(int)]
        percentiles = np.percentile(thinned, [50, 95, 99]).tolist()
        return Stats(count, float(waits.mean()), *percentiles)

    def waits(self, pool: str | None = None) -> Waits:
        present = set(self._rows(pool, None)["tier"].unique())
        by_tier = {tier: self.stats(pool, tier) for tier in self.tiers if tier in present}
        return Waits(self.stats(pool), by_tier)

    def never_started(self, pool: str | None = None, tier: str | None = None) -> int:
        """Jobs that ran in the record and cannot here: too wide for the nodes, or for a limit."""
        return round(self._total(pl.col("is_oversized") & pl.col("is_first"), pool, tier))

    def overlong(self, pool: str | None = None, tier: str | None = None) -> int:
        """Jobs that run past a new time limit."""
        return round(self._total(pl.col("is_overlong") & pl.col("is_first"), pool, tier))

    def preemptions(self, pool: str | None = None, tier: str | None = None) -> int:
        return round(self._total(pl.col("is_preempted"), pool, tier))

    def lost_hours(self, pool: str | None = None, tier: str | None = None) -> float:
        return self._total(pl.col("lost_hours"), pool, tier)

    def overhead_hours(self, pool: str | None = None, tier: str | None = None) -> float:
        """Spent on writing checkpoints and resuming from them."""
        return self._total(pl.col("overhead_hours"), pool, tier)

    def carried_share(
        self, pool: str | None = None, tier: str | None = None, *, with_filler: bool = True
    ) -> float | None:
        """The part of the waiting that the model cannot explain."""
        rows = self._rows(pool, tier, with_filler).filter("has_run").drop_nulls("wait_seconds")
        carried, total = rows.select(pl.col("carried_seconds", "wait_seconds").sum()).row(0)
        return float(carried / total) if total else None

    def utilization(self, pool: str | None = None) -> float | None:
        pools = [pool] if pool else list(self.capacity)
        capacity = sum(self.capacity[each] for each in pools)
        return sum(self.in_use[each] for each in pools) / capacity if capacity else None

    def fairness(self, pool: str | None = None) -> float | None:
        """Jain's index over users, of the share of their jobs' time spent running, not waiting.

        It is 1 where all fare alike, and 1/n where one of n gets everything. Filler is left out.
        """
        running, waiting = pl.col("run_seconds").sum(), pl.col("wait_seconds").sum()
        users = (
            self._rows(pool, None, with_filler=False)
            .filter("has_run")
            .drop_nulls(["user_name", "wait_seconds"])
            .group_by("user_name", maintain_order=True)
            .agg(share=running / (running + waiting))
        )
        shares = users["share"].drop_nans().to_numpy()
        if len(shares) < 2 or not shares.any():
            return None
        return float(shares.sum() ** 2 / (len(shares) * (shares**2).sum()))

    def carrying(self, seconds: pl.Expr) -> Self:
        """With so many seconds added to each job's first wait."""
        extra = seconds * pl.col("is_first")
        waits = pl.col("wait_seconds") + extra
        carried = self.attempts.with_columns(
            wait_seconds=waits,
            queued_seconds=waits.fill_null(pl.col("queued_seconds")),
            carried_seconds=extra,
        )
        return replace(self, attempts=carried)

    def with_waits_of(self, other: "Result") -> Self:
        """With the attempts and the use of a single replay, or a record, of other jobs."""
        copies = (other.attempts.with_columns(replay=number) for number in range(self.replays))
        attempts = pl.concat([self.attempts, *copies], how="diagonal_relaxed")
        return replace(self, attempts=attempts, in_use=self.in_use | other.in_use)

    def _total(self, values: pl.Expr, pool: str | None, tier: str | None) -> float:
        return float(self._rows(pool, tier).select(values.sum()).item() / self.replays)

    def _rows(self, pool: str | None, tier: str | None, with_filler: bool = True) -> pl.DataFrame:
        return self.of(pool=pool, tier=tier, is_filler=None if with_filler else False).attempts

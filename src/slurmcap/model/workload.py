"""The jobs to replay, and other quarters that might have been."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from slurmcap.cluster.scenario import ALL_WORK
from slurmcap.model.anchoring.earlier import Earlier
from slurmcap.units import DAY, WEEK

# In GPU-seconds, or CPU-seconds.
WORK = pl.col("size") * pl.col("run_seconds")
NEARBY_DAYS = 3


@dataclass(frozen=True)
class Workload:
    """One row of `jobs` for each whole job, in order of arrival. Times are seconds since the epoch.

    | Columns | Meaning |
    |---|---|
    | `eligible_at`, `run_seconds`, `time_limit_seconds` | Its arrival, and its work in one piece |
    | `size` | Whole GPUs, or CPUs |
    | `is_arrival` | It arrived in the period. The other rows only take up room. |
    | `has_run` | It ran in the record. If not, its run time is a guess. |
    | `cancelled_at` | When it was withdrawn from the queue |
    | `started_at`, `started_on` | For a job that was running as the period began |
    | `unexplained_seconds` | Waiting that the model cannot explain, added to whatever it finds |
    | `kind`, `account_index`, `user_index`, `node_set`, `reservation`, `asks_*` | For the model |

    The names and sizes that limits go by are there too, as in the view `attempts`.
    """

    jobs: pl.DataFrame
    spans: tuple[tuple[float, float], ...]  # the time that it covers
    # None for the period as it was. Otherwise it meets the hardware of the model's last day, the
    # model's outages over again, and the limits that held at this moment.
    as_of: float | None = None
    # For another period's jobs, which the model has not seen: the record that came before them.
    earlier: Earlier | None = None

    @property
    def from_at(self) -> float:
        return self.spans[0][0]

    @property
    def to_at(self) -> float:
        return self.spans[-1][1]

    @property
    def weeks(self) -> list[int]:
        """The wholly covered weeks, counted in steps of seven days from its first moment."""
        return [
            week
            for start, end in self.spans
            for week in range(
                math.ceil((start - self.from_at) / WEEK), math.floor((end - self.from_at) / WEEK)
            )
        ]

    def resampled(self, weeks: Sequence[int]) -> "Workload":
        """These weeks end to end, repeats allowed, on the cluster as it is now."""
        if not len(weeks) or not set(weeks) <= set(self.weeks):
            raise ValueError("a workload can only be resampled from its own whole weeks")
        arrivals = self.jobs.filter("is_arrival")
        week_of = (arrivals["eligible_at"] - self.from_at) // WEEK
        parts = [
            _shifted(arrivals.filter(week_of == week), pl.lit((place - int(week)) * WEEK))
            for place, week in enumerate(weeks)
        ]
        earlier = self.jobs.filter(~pl.col("is_arrival"), pl.col("eligible_at") <= self.from_at)
        span = (self.from_at, self.from_at + len(weeks) * WEEK)
        return Workload(_in_order([earlier, *parts]), (span,), as_of=math.inf)

    @property
    def has_sizes(self) -> bool:
        return self.jobs["size"].gt(0).any()

    def grown(self, growth: Mapping[str, float]) -> "Workload":
        """As `Scenario.growth` has it. Filler is no demand, so it grows only with its owner."""
        if not growth:
            return self
        named = {name: float(factor) for name, factor in growth.items()}
        factors = (
            pl.col(column).replace_strict(named, default=None, return_dtype=pl.Float64)
            for column in ("account", "department")
        )
        overall = pl.when(~pl.col("is_filler")).then(named.get(ALL_WORK, 1.0))
        return self.scaled(pl.coalesce(*factors, overall, 1.0))

    def scaled(self, factor: pl.Expr) -> "Workload":
        """With so many times the work of each job, as near as can be in each pool.

        What is dropped or repeated is one user's day at a time, which keeps the bursts. A repeat
        comes at the same hour of a nearby day, so that a week before a deadline stays a busy one.
        """
        rng = np.random.default_rng(0)
        arrivals = self.jobs.filter("is_arrival").with_columns(factor=factor)
        parts = [self.jobs.filter(~pl.col("is_arrival"))]
        for alike in arrivals.partition_by("pool", "factor"):
            times, own = alike["factor"][0], alike.drop("factor")
            if not 0 <= times < math.inf:
                raise ValueError("a workload cannot be scaled by a negative or unknown factor")
            for copy in range(math.ceil(times)):
                kept = _some_days(own, min(1.0, times - copy), rng)
                parts.append(self._on_nearby_days(kept, rng) if copy else kept)
        return replace(self, jobs=_in_order(parts))

    def _on_nearby_days(self, jobs: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
        days = rng.integers(1, NEARBY_DAYS + 1, jobs.height + 1) * rng.choice(
            [-1, 1], jobs.height + 1
        )
        step = pl.lit(pl.Series(days[_user_days(jobs)] * DAY))

        def if_covered(seconds: pl.Expr) -> pl.Expr:
            moment = pl.col("eligible_at") + seconds
            inside = (moment.is_between(*span, closed="left") for span in self.spans)
            return pl.when(pl.any_horizontal(inside)).then(seconds)

        return _shifted(jobs, pl.coalesce(if_covered(step), if_covered(-step), 0))


def _user_days(jobs: pl.DataFrame) -> np.ndarray:
    """Numbers each user's days. A workload of under a week, or without users, has too few."""
    moments = jobs["eligible_at"].to_numpy()
    block = DAY if len(moments) and np.ptp(moments) >= WEEK else 1
    is_known = pl.col("user_name").is_not_null()
    keys = pl.struct(
        "user_index", pl.col("eligible_at") // pl.when(is_known).then(block).otherwise(1)
    )
    return jobs.select(keys.rank("dense") - 1).to_series().to_numpy()


def _some_days(jobs: pl.DataFrame, share: float, rng: np.random.Generator) -> pl.DataFrame:
    """Users' days at random, with as near this share of the work as whole days allow."""
    if share == 1:
        return jobs
    day = _user_days(jobs)
    work = np.bincount(day, jobs.select(WORK).to_series().to_numpy())
    order = rng.permutation(len(work))
    is_kept = np.empty(len(work), np.bool_)
    is_kept[order] = work[order].cumsum() - work[order] / 2 < share * work.sum()
    return jobs.filter(is_kept[day])


def _shifted(jobs: pl.DataFrame, seconds: pl.Expr) -> pl.DataFrame:
    return jobs.with_columns(pl.col("eligible_at", "cancelled_at") + seconds)


def _in_order(parts: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(parts).sort("eligible_at", maintain_order=True)

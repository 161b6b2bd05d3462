"""Which waits are held against which target, and what it is to meet one."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from slurmcap.analysis.waits import Tier
from slurmcap.cluster.arrays import Floats
from slurmcap.config import Target
from slurmcap.units import HOUR

ALL_JOBS = "all"
# What the plan asks where the site has promised nothing. It is never shown as a promise.
QUESTION = Target(percentile=95, seconds=2 * HOUR)


@dataclass(frozen=True)
class Achieved:
    seconds: float  # at the target's percentile
    is_met: bool
    tasks: int


@dataclass(frozen=True)
class Promises:
    """A promise is a tier's target, or with `is_shared` one target for all jobs together."""

    targets: Mapping[str, Target]  # by tier; filler has none
    is_shared: bool = False
    is_question: bool = False  # nobody set the target

    def target(self, promise: str) -> Target:
        return next(iter(self.targets.values())) if self.is_shared else self.targets[promise]

    def label(self, waits: pl.DataFrame) -> pl.DataFrame:
        """Adds each attempt's `promise` and `target_seconds`: null and infinite if it has none."""
        limits = {tier: target.seconds for tier, target in self.targets.items()}
        name = pl.lit(ALL_JOBS) if self.is_shared else pl.col("tier")
        return waits.with_columns(
            promise=pl.when(pl.col("tier").is_in(list(limits))).then(name),
            target_seconds=pl.col("tier").replace_strict(
                limits, default=math.inf, return_dtype=pl.Float64
            ),
        )

    def missed(self, waits: pl.DataFrame, *by: str, fewest: int = 1) -> set[tuple[object, ...]]:
        """The promises that recorded attempts miss, each followed by its values of `by`."""
        achieved = self.achieved(waits, *by)
        return {key for key, own in achieved.items() if not own.is_met and own.tasks >= fewest}

    def achieved(self, waits: pl.DataFrame, *by: str) -> dict[tuple[object, ...], Achieved]:
        """By promise and the values of `by`, for recorded and predicted attempts alike.

        This is the rule of the view `achieved_waits`: every task counts, and one that never started
        does so once it has queued past the target, as until then it might have been served in time.
        """
        is_counted = pl.col("has_run") | (pl.col("queued_seconds") > pl.col("target_seconds"))
        counted = self.label(waits).drop_nulls(["promise", "queued_seconds"]).filter(is_counted)
        found = {}
        for key, own in counted.partition_by("promise", *by, as_dict=True).items():
            target, tasks = self.target(str(key[0])), own["tasks"].to_numpy()
            seconds = achieved_seconds(own["queued_seconds"].to_numpy(), target.percentile, tasks)
            found[key] = Achieved(seconds, seconds <= target.seconds, int(tasks.sum()))
        return found


def promises_of(tiers: Mapping[str, Tier], asked: Target | None = None) -> Promises:
    """The target that was asked for, else the tiers' own, else the question."""
    own = {
        name: Target(percentile=tier.target_percentile, seconds=tier.target_seconds)
        for name, tier in tiers.items()
        if tier.target_percentile and tier.target_seconds is not None
    }
    if own and asked is None:
        return Promises(own)
    everyone = {name: asked or QUESTION for name, tier in tiers.items() if not tier.is_filler}
    return Promises(everyone, is_shared=True, is_question=asked is None)


def achieved_seconds(seconds: Floats, percentile: float, tasks: Floats | None = None) -> float:
    """The interpolated percentile, each wait standing for its `tasks`. A wait may be infinite."""
    order = np.argsort(seconds)
    up_to = np.arange(1, len(order) + 1) if tasks is None else tasks[order].cumsum()
    rank = (up_to[-1] - 1) * percentile / 100
    low, high = seconds[order[np.searchsorted(up_to, [math.floor(rank), math.ceil(rank)], "right")]]
    return float(high if math.isinf(high) else low + (high - low) * (rank % 1))

"""Boils a replay down to the few figures that the plan weighs."""

import math
from dataclasses import dataclass, field

import polars as pl

from slurmcap.analysis.targets import Promises, achieved_seconds
from slurmcap.cluster.arrays import Floats
from slurmcap.config import Target
from slurmcap.model import WORK, Result
from slurmcap.planning.results import TierOutlook
from slurmcap.units import HOUR

# With fewer jobs than this a p95 is one job's wait, which is no ground for a purchase.
FEWEST_JOBS = 20
LONG_SECONDS = 4 * HOUR
SUSPECTS = 3


@dataclass(frozen=True)
class Kept:
    """How one promise fared in one pool."""

    count: int
    achieved_seconds: float  # infinite if that many jobs can never start
    target: Target

    @property
    def strain(self) -> float:
        """Over 1 where the promise is missed. Slurm's clock has no less than a second."""
        return self.achieved_seconds / max(self.target.seconds, 0.5)


@dataclass(frozen=True)
class PoolOutcome:
    promises: dict[str, Kept] = field(default_factory=dict)  # those with enough jobs to judge
    p95_seconds: float | None = None
    utilization: float | None = None
    backlog_share: float = 0.0  # of the work: still queued at the end, and past its target
    stranded_share: float = 0.0  # of the jobs: they ran in the record, and cannot here
    unexplained_share: float = 0.0  # of the waiting of the jobs that were late
    deciding_user: str | None = None  # every promise is kept among the other users' jobs

    @property
    def strain(self) -> float:
        return max((kept.strain for kept in self.promises.values()), default=0.0)

    @property
    def tightest(self) -> str | None:
        return max(self.promises, key=lambda name: self.promises[name].strain, default=None)


@dataclass(frozen=True)
class Outcome:
    pools: dict[str, PoolOutcome]
    tiers: dict[str, TierOutlook]
    p95_seconds: float | None
    utilization: float | None
    fairness: float | None
    lost_hours: float
    mean_seconds: dict[tuple[str, str], float]  # by a column of `CROWDS` and its value


CROWDS = ("tier", "job_class", "length", "account", "user_name")


def summarize(result: Result, promises: Promises, to_at: float) -> Outcome:
    rows = _counted(result, promises)
    by_pool = rows.partition_by("pool", as_dict=True)
    pools = {
        pool: _pool(result, pool, by_pool.get((pool,), rows.clear()), promises, to_at)
        for pool in result.capacity
    }
    fairness = result.fairness()
    by_tier = rows.partition_by("tier", as_dict=True)
    tiers = [
        tier for tier in dict.fromkeys([*promises.targets, *result.tiers]) if (tier,) in by_tier
    ]
    hours = pl.col("lost_hours") + pl.col("overhead_hours")
    lost = result.attempts.filter(is_filler=False).select(hours.sum()).item() / result.replays
    return Outcome(
        pools=pools,
        tiers={t: _tier(by_tier[t,], t, result.replays, promises, pools) for t in tiers},
        p95_seconds=_p95(rows),
        utilization=_rounded(result.utilization()),
        fairness=_rounded(fairness),
        lost_hours=round(lost, 1),
        mean_seconds=_means(rows, result.replays),
    )


def _counted(result: Result, promises: Promises) -> pl.DataFrame:
    """The attempts but filler, counted as `Promises.missed` counts the record's."""
    rows = promises.label(result.attempts.filter(is_filler=False))
    rows = rows.with_columns(seconds=pl.col("queued_seconds"))
    is_late = (pl.col("seconds") > pl.col("target_seconds")) | pl.col("seconds").is_infinite()
    # One that gave up early might still have been served in time, and one that no cluster ever
    # ran is a mistake in the request.
    is_unserved = is_late & (pl.col("has_run") | pl.col("seconds").is_finite())
    return rows.filter(pl.col("wait_seconds").is_not_null() | is_unserved).with_columns(
        is_late=is_late
    )


def _pool(
    result: Result, pool: str, rows: pl.DataFrame, promises: Promises, to_at: float
) -> PoolOutcome:
    utilization = _rounded(result.utilization(pool))
    if not rows.height:
        return PoolOutcome(utilization=utilization)
    kept = _kept(rows, promises, result.replays)
    waited = pl.col("wait_seconds")
    is_left = (waited > pl.col("target_seconds")) & (pl.col("eligible_at") + waited > to_at)
    backlog, stranded, unexplained = (
        rows.select(
            backlog=WORK.filter(is_left).sum() / WORK.sum(),
            stranded=pl.col("seconds").is_infinite().mean(),
            unexplained=pl.col("carried_seconds").filter("is_late").sum()
            / waited.filter("is_late").sum(),
        )
        .fill_nan(0)
        .row(0)
    )
    is_missed = any(each.strain > 1 for each in kept.values())
    return PoolOutcome(
        promises=kept,
        p95_seconds=_p95(rows),
        utilization=utilization,
        backlog_share=round(backlog, 6),
        stranded_share=round(stranded, 9),
        unexplained_share=round(unexplained, 6),
        deciding_user=_deciding_user(rows, promises, result.replays) if is_missed else None,
    )


def _kept(rows: pl.DataFrame, promises: Promises, replays: int) -> dict[str, Kept]:
    kept = {}
    for (name,), own in sorted(
        rows.select("promise", "seconds")
        .drop_nulls("promise")
        .partition_by("promise", as_dict=True)
        .items()
    ):
        if own.height >= FEWEST_JOBS * replays:
            target = promises.target(name)
            achieved = _percentile(own["seconds"].to_numpy(), target.percentile)
            kept[name] = Kept(round(own.height / replays), achieved, target)
    return kept


def _deciding_user(rows: pl.DataFrame, promises: Promises, replays: int) -> str | None:
    late = rows.filter("is_late").drop_nulls("user_name").group_by("user_name").len()
    for user in late.sort("len", "user_name", descending=[True, False])["user_name"][:SUSPECTS]:
        others = _kept(rows.filter(pl.col("user_name").ne_missing(user)), promises, replays)
        if others and all(kept.strain <= 1 for kept in others.values()):
            return str(user)
    return None


def _tier(
    rows: pl.DataFrame, tier: str, replays: int, promises: Promises, pools: dict[str, PoolOutcome]
) -> TierOutlook:
    seconds = rows["seconds"].to_numpy()
    mean = round(float(seconds.mean()), 1)
    waits = round(len(seconds) / replays), mean if math.isfinite(mean) else None, _p95(rows)
    judged = [pool.promises[tier] for pool in pools.values() if tier in pool.promises]
    if promises.is_shared or not judged:
        return TierOutlook(*waits)
    worst = max(judged, key=lambda kept: kept.strain)
    achieved = worst.achieved_seconds if math.isfinite(worst.achieved_seconds) else None
    target = worst.target
    return TierOutlook(*waits, target.percentile, target.seconds, achieved, worst.strain <= 1)


def _means(rows: pl.DataFrame, replays: int) -> dict[tuple[str, str], float]:
    length = pl.when(pl.col("run_seconds") > LONG_SECONDS).then(pl.lit("long"))
    rows = rows.filter(pl.col("seconds").is_finite()).with_columns(length=length)
    return {
        (column, name): round(mean)
        for column in CROWDS
        for name, mean, count in rows.drop_nulls(column)
        .group_by(column)
        .agg(pl.col("seconds").mean(), pl.len())
        .sort(column)
        .rows()
        if count >= FEWEST_JOBS * replays
    }


def _p95(rows: pl.DataFrame) -> float | None:
    seconds = _percentile(rows["seconds"].to_numpy(), 95) if rows.height else math.inf
    return seconds if math.isfinite(seconds) else None


def _percentile(seconds: Floats, percentile: float) -> float:
    return round(achieved_seconds(seconds, percentile), 1)


def _rounded(share: float | None) -> float | None:
    """The last digits of a sum depend on how many threads made it."""
    return None if share is None else round(share, 4)

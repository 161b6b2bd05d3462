"""The waiting that no mechanism accounts for, which is carried beside the replay."""

import numpy as np
import polars as pl

from slurmcap.analysis.recorded.tables import row_kinds
from slurmcap.cluster.arrays import Floats, floats
from slurmcap.model import Result
from slurmcap.model.correction import resampled
from slurmcap.replay import Policy
from slurmcap.units import MINUTE

# A job can miss several passes, as room comes and goes before it gets its turn.
DELAYS_PER_JOB = 3
# A group of earlier jobs this large counts for as much as the wider group that it is part of.
HALF_WEIGHT_COUNT = 30

# What makes jobs alike, the most telling first. Waiting on one's own earlier jobs, or for a
# calendar to clear, grows with the length of the jobs.
_LIKENESS = (
    pl.col("pool"),
    pl.col("tier"),
    ((pl.col("run_seconds") / MINUTE).clip(1).log(2) // 3).alias("length"),
    (pl.col("size").clip(1).log(2) // 2).alias("width"),
)


def unexplained_seconds(
    jobs: pl.DataFrame, unexplained: Floats, policy: Policy, observed: Result, replayed: Result
) -> Floats:
    """Each job's own seconds in which the record shows that it could have started.

    The first few may be the scheduler's usual delay, which the replay has already. So those are
    carried only as far as the replay of their pool falls short of what was observed.
    """
    is_demand = (jobs["is_arrival"] & ~jobs["is_filler"]).to_numpy()
    whole = unexplained[jobs["attempt"].to_numpy()] * is_demand
    own = whole * _is_donor(jobs)
    delay = policy.release_seconds + policy.main_interval_seconds + policy.backfill_interval_seconds
    brief = own.clip(0, DELAYS_PER_JOB * (delay + 1))
    carried = own - brief
    for pool in jobs["pool"].unique():
        real, found = (each.stats(pool, with_filler=False) for each in (observed, replayed))
        is_own = (jobs["pool"] == pool).to_numpy()
        if brief[is_own].any() and real.mean_seconds and found.mean_seconds is not None:
            short = (real.mean_seconds - found.mean_seconds) * found.count - carried[is_own].sum()
            carried[is_own] += brief[is_own] * np.clip(short / brief[is_own].sum(), 0, 1)
    return floats(
        np.where(_is_donor(jobs), carried, np.minimum(whole, _short(jobs, observed, replayed)))
    )


def _short(jobs: pl.DataFrame, observed: Result, replayed: Result) -> Floats:
    """By how much each job's replayed time in the queue falls short of its recorded time."""
    first = (each.attempts.filter("is_first") for each in (observed, replayed))
    real, found = (
        rows.group_by(key).agg(pl.col("queued_seconds").mean().alias(key + "_seconds"))
        for rows, key in zip(first, ("attempt", "job"), strict=True)
    )
    both = (
        jobs.select("attempt")
        .with_row_index("job")
        .join(real, on="attempt", how="left", maintain_order="left")
        .join(found, on="job", how="left", maintain_order="left")
    )
    return floats((both["attempt_seconds"] - both["job_seconds"]).fill_null(0).clip(0).to_numpy())


def borrowed_seconds(earlier: pl.DataFrame, jobs: pl.DataFrame) -> Floats:
    """For another period's jobs: what was carried for the earlier jobs that were most like them."""
    donors = earlier.filter(_is_donor(earlier))
    borrowed, is_served = np.zeros(jobs.height), ~_is_donor(jobs) | jobs["is_filler"].to_numpy()
    seconds = donors["unexplained_seconds"].to_numpy()
    if not seconds.any():
        return borrowed
    rng = np.random.default_rng(0)
    both = pl.concat([donors, jobs]).select(pl.lit(0).alias("all"), *_LIKENESS)
    for depth in range(len(_LIKENESS), -1, -1):
        group = row_kinds(both[:, : depth + 1])[1]
        theirs, ours = group[: donors.height], group[donors.height :]
        counts = np.bincount(theirs, minlength=group.max() + 1)[ours]
        chance = counts / (counts + HALF_WEIGHT_COUNT) if depth else 1
        takes = ~is_served & (rng.random(jobs.height) < chance)
        for each in np.unique(ours[takes]):
            rows = rng.permutation(np.flatnonzero(takes & (ours == each)))
            borrowed[rows] = resampled(seconds[theirs == each], len(rows))
        is_served |= takes
    return borrowed


def _is_donor(jobs: pl.DataFrame) -> np.ndarray:
    return (jobs["is_arrival"] & jobs["has_run"]).to_numpy()

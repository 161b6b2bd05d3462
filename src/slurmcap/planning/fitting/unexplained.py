"""The waiting that no mechanism accounts for, which is carried beside the replay.

It takes two witnesses. The record must show that the job could have started, and the replay must
fall short of the waiting that was observed. Otherwise a shortage that the replay merely
underrates would be declared incurable, or the scheduler's own delays would be counted twice.
"""

import numpy as np
import polars as pl

from slurmcap.analysis.recorded.tables import row_kinds
from slurmcap.cluster.arrays import Floats, floats
from slurmcap.planning.whatif import Result
from slurmcap.units import MINUTE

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


def carried_seconds(
    jobs: pl.DataFrame, unexplained: Floats, observed: Result, replayed: Result
) -> Floats:
    """Each job's own unexplained seconds, cut down in each pool to what the replay left over."""
    own = unexplained[jobs["attempt"].to_numpy()] * _is_donor(jobs)
    carried = np.zeros(jobs.height)
    for pool in jobs["pool"].unique():
        real, found = (each.stats(pool, with_filler=False) for each in (observed, replayed))
        is_own = ((jobs["pool"] == pool) & ~jobs["is_filler"]).to_numpy()
        if own[is_own].any() and real.mean_seconds and found.mean_seconds is not None:
            short_seconds = (real.mean_seconds - found.mean_seconds) * found.count
            carried[is_own] = own[is_own] * np.clip(short_seconds / own[is_own].sum(), 0, 1)
    return carried


def borrowed_seconds(earlier: pl.DataFrame, jobs: pl.DataFrame) -> Floats:
    """For another period's jobs: what was carried for the earlier jobs that were most like them."""
    donors = earlier.filter(_is_donor(earlier))
    borrowed, is_served = np.zeros(jobs.height), ~_is_donor(jobs) | jobs["is_filler"].to_numpy()
    seconds = donors["carried_seconds"].to_numpy()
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
            borrowed[rows] = _spread_over(seconds[theirs == each], len(rows))
        is_served |= takes
    return borrowed


def _is_donor(jobs: pl.DataFrame) -> np.ndarray:
    return (jobs["is_arrival"] & jobs["has_run"]).to_numpy()


def _spread_over(values: Floats, count: int) -> Floats:
    """So many values with the same mean and shape. Random draws would miss a long tail's mean."""
    totals = np.concatenate([[0], np.sort(values).cumsum()]) / len(values)
    edges = np.interp(np.linspace(0, len(values), count + 1), np.arange(len(totals)), totals)
    return floats(np.diff(edges).clip(0) * count)

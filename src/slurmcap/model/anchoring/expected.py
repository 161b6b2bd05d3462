"""The wait that a job can expect, by what crowding has meant for earlier jobs on this cluster."""

import numpy as np
import polars as pl
from scipy.optimize import lsq_linear

from slurmcap.cluster.arrays import Floats, floats
from slurmcap.model.anchoring.crowding import own_backlog_seconds
from slurmcap.model.anchoring.earlier import Earlier

IS_NEW = pl.col("job").is_not_null()
WIDTH = pl.col("size").clip(1).log(4).floor()

_WAIT, _EXPECTED, _WEIGHT = pl.col("wait_seconds"), pl.col("expected_seconds"), pl.col("weight")
_TERMS = ("plain_seconds", "backlog_seconds", "one")


def with_expected_waits(jobs: pl.DataFrame, earlier: Earlier) -> pl.DataFrame:
    """Adds `expected_seconds` to the jobs that `with_plain_replay` gives."""
    constants = earlier.constants
    jobs = jobs.with_columns(
        backlog_seconds=own_backlog_seconds(constants.user_share),
        one=1.0,
        weight=pl.when(IS_NEW).then(0.0).otherwise(earlier.weight),
        width=WIDTH,
    )
    return pl.concat(
        _by_tier_and_width(_by_crowding(own, constants.largest_factor), constants.half_weight_count)
        for own in jobs.partition_by("resource", "is_filler")
    )


def _by_crowding(jobs: pl.DataFrame, largest_factor: float) -> pl.DataFrame:
    """A part of the plain replay's wait, a part of the user's own backlog, and a constant."""
    # No replay gets a single job's wait right, so it is the means of like jobs that are fitted.
    groups = (
        jobs.filter(~IS_NEW)
        .group_by("week", "user_name", "tier", "width", maintain_order=True)
        .agg((pl.col(*_TERMS, "wait_seconds") * _WEIGHT).sum() / _WEIGHT.sum(), _WEIGHT.sum())
    )
    terms, waits = groups.select(_TERMS).to_numpy(), groups["wait_seconds"].to_numpy()
    factors = floats([1, 0, 0])
    if groups.height:
        largest = floats([largest_factor, largest_factor, np.inf])
        factors = _regression(terms, waits, groups["weight"].to_numpy(), largest)
    return jobs.with_columns(expected_seconds=jobs.select(_TERMS).to_numpy() @ factors)


def _regression(terms: Floats, waits: Floats, weights: Floats, largest: Floats) -> Floats:
    """Poisson regression, in which the error grows with the wait. No factor is negative."""
    mean = np.average(waits, weights=weights)
    if not mean:  # Nobody has waited, so only the replay can say what crowding would do.
        return floats([1, 0, 0])
    expected = np.full(len(waits), mean)
    for _ in range(5):
        scale = np.sqrt(weights / (expected + mean / 10))
        factors = lsq_linear(terms * scale[:, None], waits * scale, (0, largest), "bvls").x
        expected = terms @ factors
    return floats(factors * mean / np.average(expected, weights=weights))


def _by_tier_and_width(jobs: pl.DataFrame, half_weight_count: int) -> pl.DataFrame:
    """Where errors cancel in the sum, a tier or a class of width can still be far off."""
    waited, expected = (((each.fill_null(0) + 1) * _WEIGHT).sum() for each in (_WAIT, _EXPECTED))
    count = _WEIGHT.sum()
    factor = (waited / expected) ** (count / (count + half_weight_count))
    for alike in (["tier"], ["tier", "pool"], ["tier", "pool", "width"]):
        jobs = jobs.with_columns(_EXPECTED * factor.over(alike).fill_nan(1))
    return jobs

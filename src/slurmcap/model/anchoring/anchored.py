"""Puts the record's prediction together with the fitted replay's, as far as that has earned it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from slurmcap.cluster.arrays import Floats, floats
from slurmcap.model.anchoring.earlier import Earlier
from slurmcap.model.anchoring.expected import IS_NEW, with_expected_waits
from slurmcap.model.anchoring.ranges import EarlierWeeks
from slurmcap.model.anchoring.scatter import scattered
from slurmcap.model.correction import resampled
from slurmcap.model.record import HAS_WAIT, Record
from slurmcap.model.replays import RunawayError
from slurmcap.model.result import Result

_WEEK_OF_ALIKE = ("resource", "is_filler", "pool", "tier", "week")
_WAIT, _EXPECTED, _REPLAYED = map(pl.col, ("wait_seconds", "expected_seconds", "replayed_seconds"))


@dataclass(frozen=True)
class Anchored:
    waits: pl.DataFrame  # `job` and `wait_seconds`
    weeks: EarlierWeeks


def anchored(
    crowded: pl.DataFrame, earlier: Earlier, record: Record, replay: Callable[[], Result]
) -> Anchored:
    """`crowded` is from `with_plain_replay`, and `replay` runs the fitted one on its new jobs."""
    jobs = with_expected_waits(crowded, earlier)
    new, sums = scattered(jobs), _weekly_sums(jobs.filter(~IS_NEW), earlier, record)
    pull = earlier.constants.pull_to_equal_parts
    shares = {
        str(resource): (1 - pull) * _best_share(own) + pull / 2
        for (resource,), own in sums.group_by("resource")
    } | dict.fromkeys(record.check.failed_resources, 0.0)
    if any(shares.values()):
        try:
            new = _blended(new, replay(), shares)
        except RunawayError:
            shares = dict.fromkeys(shares, 0.0)
    share = pl.col("resource").replace_strict(shares, default=0.0, return_dtype=pl.Float64)
    sums = sums.with_columns(_EXPECTED + share * (_REPLAYED - _EXPECTED).fill_null(0))
    weeks = EarlierWeeks(sums, new["week"].n_unique(), shares)
    return Anchored(new.select("job", "wait_seconds"), weeks)


def _weekly_sums(jobs: pl.DataFrame, earlier: Earlier, record: Record) -> pl.DataFrame:
    """`replayed_seconds` is null but for the weeks that the replay was fitted on."""
    replayed = (
        record.bare.attempts.filter(HAS_WAIT)
        .with_columns(week=earlier.week)
        .group_by(_WEEK_OF_ALIKE)
        .agg(replayed_seconds=_WAIT.mean())
    )
    return (
        jobs.group_by(_WEEK_OF_ALIKE)
        .agg(_WAIT.sum(), _EXPECTED.sum(), pl.col("weight").mean(), count=pl.len())
        .join(replayed, on=_WEEK_OF_ALIKE, how="left")
        .with_columns(_REPLAYED * pl.col("count"))
        .sort(_WEEK_OF_ALIKE)
    )


def _best_share(sums: pl.DataFrame) -> float:
    """The replay's part in the mix of the two that comes nearest to the recorded weeks."""
    missed, offered = _WAIT - _EXPECTED, _REPLAYED - _EXPECTED
    weight = 1 / (_WAIT + _EXPECTED + _REPLAYED + pl.col("count"))
    share = (weight * missed * offered).sum() / (weight * offered**2).sum()
    fitted = sums.filter(_REPLAYED.is_not_null(), ~pl.col("is_filler"))
    return float(fitted.select(share.fill_nan(0).clip(0, 1)).item())


def _blended(new: pl.DataFrame, replayed: Result, shares: dict[str, float]) -> pl.DataFrame:
    """Rank by rank, since a mean of two waits for each job would cut off the tails of both."""
    ran = replayed.attempts.filter(HAS_WAIT)
    theirs = ran.partition_by("resource", "pool", "tier", as_dict=True)
    by_job = ran.filter("is_first").group_by("job").agg(replayed_seconds=_WAIT.mean())
    new = new.join(by_job, on="job", how="left", maintain_order="left")
    parts = []
    for key, own in new.partition_by("resource", "pool", "tier", as_dict=True).items():
        if key in theirs and (share := shares.get(key[0])):
            mixed = own.select(share * _REPLAYED.fill_null(_WAIT) + (1 - share) * _WAIT).to_series()
            ranked = _geometric_mix(
                np.sort(own["wait_seconds"].to_numpy()),
                resampled(theirs[key]["wait_seconds"].to_numpy(), own.height),
                share,
            )
            own = own[mixed.arg_sort()].with_columns(wait_seconds=ranked)
        parts.append(own)
    return pl.concat(parts)


def _geometric_mix(first: Floats, second: Floats, share: float) -> Floats:
    """Both err by factors, and in a plain mean the one that is far too high would win."""

    def mix(one: Floats, other: Floats) -> Floats:
        return np.expm1((1 - share) * np.log1p(one) + share * np.log1p(other))

    waits = mix(first, second)
    return floats(waits * mix(first.mean(), second.mean()) / (waits.mean() or 1))

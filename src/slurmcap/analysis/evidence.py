"""What the loaded files cannot show, and which conclusions that could overturn.

Nothing else decides this. The plan and the review ask `MissingEvidence.overturns`.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Literal, cast

import polars as pl

from slurmcap.analysis.causes import Explanation
from slurmcap.analysis.causes.names import BEHIND, UNEXPLAINED
from slurmcap.analysis.reconciliation import reconcile
from slurmcap.analysis.recorded import Recorded
from slurmcap.analysis.targets import Promises, promises_of
from slurmcap.analysis.usage import Totals
from slurmcap.analysis.waits import read_tiers
from slurmcap.config import Target
from slurmcap.warehouse.history import History

Kind = Literal[
    "holds",
    "lost_attempts",
    "unused_partition",
    "missing_jobs",
    "unsized_jobs",
    "guessed_size",
    "gpu_shares",
    "unstored_shares",
]
Conclusion = Literal[
    "missed",  # a target was missed
    "utilization",  # the pool was so full
    "cause",  # it is short of capacity, or held back by something else
    "buy",
    "retire",
    "unreachable",  # no hardware or policy would meet the target
    "advice",  # anything that the plan could say of the pool, even to do nothing
]

# A tenth more work takes a pool from comfortable to above the 85-90% band.
LARGE_LOST_SHARE = 0.1
# Less is within the rounding of the figures.
NOTICED_LOST_SHARE = 0.01
# A partition with room for less of the pool than this, such as one for debugging, hides little.
LARGE_PARTITION_SHARE = 0.2
# Refused submissions use up ids too, but seldom this many.
MANY_MISSING_IDS = 0.25
# sreport vouches for the period if it agrees with the jobs over this much of it.
VOUCHED_SHARE = 0.9

_SHARES_NOT_STORED = "Jobs hold shares of a GPU"

_OF_SIZE: tuple[Conclusion, ...] = ("utilization", "cause", "buy", "retire", "unreachable")
_OF_MUCH_USE: tuple[Conclusion, ...] = (*_OF_SIZE, "advice")
_OF_A_MISS: tuple[Conclusion, ...] = ("missed", "cause", "buy", "retire", "unreachable", "advice")


@dataclass(frozen=True)
class Gap:
    kind: Kind
    pool: str
    overturns: tuple[Conclusion, ...]
    jobs: int = 0  # that show it
    partitions: tuple[str, ...] = ()


@dataclass(frozen=True)
class DoubtfulMiss:
    """A miss that holds alone could have made. None stands for all pools, or for all weeks."""

    tier: str
    pool: str | None = None
    week: date | None = None


@dataclass(frozen=True)
class MissingEvidence:
    gaps: list[Gap] = field(default_factory=list)  # those that overturn the most come first
    doubtful_misses: list[DoubtfulMiss] = field(default_factory=list)

    def overturns(self, conclusion: Conclusion, pool: str | None = None) -> list[Gap]:
        """The gaps that could overturn this conclusion about a pool, or about any pool."""
        return [g for g in self.gaps if conclusion in g.overturns and pool in (None, g.pool)]


@dataclass(frozen=True)
class _Lost:
    requeued_jobs: int
    most_lost_hours: float


@dataclass(frozen=True)
class _Unused:
    partition_name: str
    is_default: bool
    pool_share: float


@dataclass(frozen=True)
class _Shares:
    sharing_jobs: int
    is_use_unknown: bool


@dataclass(frozen=True)
class _Ids:
    missing_id_share: float | None
    has_all_partitions: bool


@dataclass(frozen=True)
class _Unsized:
    unsized_jobs: int
    unsized_share: float


def find_missing_evidence(
    history: History, recorded: Recorded, explanation: Explanation, asked: Target | None = None
) -> MissingEvidence:
    """`asked` stands for all jobs together, in place of the tiers' own targets."""
    pools = history.by("pool", "totals", Totals)
    promises = promises_of(read_tiers(history), asked)
    holds = _holds(_waits(history, recorded, explanation), promises)
    gaps = [*holds.gaps, *_guessed_sizes(pools), *_gpu_shares(history, pools)]
    if not _is_vouched_for(history):
        gaps += [*_lost_attempts(history, pools), *_unsized_jobs(history)]
        gaps += _jobs_left_out(history, pools)
    return MissingEvidence(sorted(gaps, key=lambda gap: -len(gap.overturns)), holds.doubtful_misses)


def _waits(history: History, recorded: Recorded, explanation: Explanation) -> pl.DataFrame:
    """The period's arrivals, with in `sure_seconds` the part of each wait that was no hold."""
    unknown = history.frame("unknown_holds")["attempt_id"]
    queued = pl.col("queued_seconds")
    beside_free = pl.lit(pl.Series(explanation.seconds[:, [BEHIND, UNEXPLAINED]].sum(axis=1)))
    # A job that mostly stood beside free nodes may as well have been held while they were busy.
    sure = pl.when(beside_free > queued / 2).then(0).otherwise(queued - beside_free)
    is_unknown = pl.col("attempt_id").is_in(unknown.implode())
    return recorded.attempts.select(
        *("is_arrival", "pool", "tier", "week", "tasks", "has_run", "queued_seconds"),
        "resource",
        sure_seconds=pl.when(is_unknown).then(sure).otherwise(queued),
    ).filter("is_arrival", resource=history.period.resource)


def _holds(waits: pl.DataFrame, promises: Promises) -> MissingEvidence:
    """A target that is met with the holds is met, and one that is missed without them is missed."""
    target = pl.col("target_seconds")
    doubtful = promises.label(waits).filter(
        pl.col("queued_seconds") > target, pl.col("sure_seconds") <= target
    )
    if doubtful.is_empty():
        return MissingEvidence()
    without_holds = waits.with_columns(queued_seconds="sure_seconds")
    misses = [
        DoubtfulMiss(cast(str, tier), **dict(zip(by, values, strict=True)))  # type: ignore[arg-type]
        for by in ((), ("pool",), ("week",), ("pool", "week"))
        for tier, *values in sorted(
            promises.missed(waits, *by) - promises.missed(without_holds, *by)
        )
    ]
    undecided = {miss.pool for miss in misses if miss.week is None}
    gaps = [
        Gap("holds", pool, _OF_A_MISS if pool in undecided else ("unreachable",), jobs)
        for pool, jobs in doubtful.group_by("pool").agg(pl.col("tasks").sum()).sort("pool").rows()
    ]
    return MissingEvidence(gaps, [] if promises.is_shared else misses)


def _guessed_sizes(pools: Mapping[str, Totals]) -> Iterator[Gap]:
    """More hardware than was guessed overturns neither a target that is met, nor a policy."""
    return (
        Gap("guessed_size", name, _OF_SIZE) for name, own in pools.items() if own.is_size_guessed
    )


def _gpu_shares(history: History, pools: Mapping[str, Totals]) -> Iterator[Gap]:
    for pool, own in history.by("pool", "unknown_gpu_shares", _Shares).items():
        overturns: tuple[Conclusion, ...] = _OF_MUCH_USE if own.is_use_unknown else ("retire",)
        yield Gap("gpu_shares", pool, overturns, own.sharing_jobs)
    # Format 3 stored such jobs without their shares, and kept only the reader's warning.
    warnings = history.frame("checked_warnings", "warning")["warning"]
    if history.period.resource == "gpu" and warnings.str.starts_with(_SHARES_NOT_STORED).any():
        yield from (Gap("unstored_shares", pool, _OF_MUCH_USE) for pool in pools)


def _lost_attempts(history: History, pools: Mapping[str, Totals]) -> Iterator[Gap]:
    for pool, lost in history.by("pool", "lost_attempts", _Lost).items():
        used_hours = (pools[pool].resource_hours or 0) if pool in pools else 0
        is_large = lost.most_lost_hours > LARGE_LOST_SHARE * used_hours
        overturns: tuple[Conclusion, ...] = _OF_MUCH_USE if is_large else ("retire",)
        yield Gap("lost_attempts", pool, overturns, lost.requeued_jobs)


def _unsized_jobs(history: History) -> Iterator[Gap]:
    for pool, own in history.by("pool", "unsized_use", _Unsized).items():
        if own.unsized_share > LARGE_LOST_SHARE:
            yield Gap("unsized_jobs", pool, _OF_MUCH_USE, own.unsized_jobs)
        elif own.unsized_share > NOTICED_LOST_SHARE:
            yield Gap("unsized_jobs", pool, ("retire",), own.unsized_jobs)


def _jobs_left_out(history: History, pools: Mapping[str, Totals]) -> Iterator[Gap]:
    """Where hardly a job id is missing, no jobs were left out: the partition stood idle."""
    [ids] = history.rows("missing_job_ids", _Ids)
    is_filtered = (ids.missing_id_share or 0) >= MANY_MISSING_IDS
    for pool, totals in pools.items():
        if is_filtered and ids.has_all_partitions:
            # Jobs that were never eligible leave such holes too, so the other verdicts stand.
            yield Gap("missing_jobs", pool, ("retire",))
        if not (unused := history.rows("unused_partitions", _Unused, pool=pool)):
            continue
        share = sum(own.pool_share for own in unused if is_filtered or own.is_default)
        is_large = min(share, 1 - (totals.utilization or 0)) > LARGE_PARTITION_SHARE
        overturns: tuple[Conclusion, ...] = _OF_MUCH_USE if is_large else ("retire",)
        yield Gap("unused_partition", pool, overturns, 0, tuple(o.partition_name for o in unused))


def _is_vouched_for(history: History) -> bool:
    """No use is missing if Slurm's own totals agree with the jobs."""
    period, reports = history.period, reconcile(history)
    seconds, until = 0.0, period.from_at
    for report in sorted(reports, key=lambda report: report.from_at):
        start, end = max(report.from_at, until), min(report.to_at, period.to_at)
        if report.allocated.is_reconciled and start < end:
            seconds, until = seconds + (end - start).total_seconds(), end
    covered = history.frame("covered_spans")["covered_seconds"].sum()
    return seconds > 0 and seconds >= VOUCHED_SHARE * float(covered)

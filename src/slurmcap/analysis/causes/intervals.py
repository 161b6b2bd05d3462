"""One attempt's wait as a few intervals, each with its main cause."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from slurmcap.analysis.causes.explanation import Explanation
from slurmcap.analysis.causes.names import CAUSES, LIMIT
from slurmcap.analysis.causes.sweep import sweep
from slurmcap.analysis.recorded import Recorded
from slurmcap.cluster.arrays import NONE, Floats, Ints
from slurmcap.cluster.settings import Setting

# The cause of a long wait can change with every job that ends.
MOST_INTERVALS = 12


@dataclass(frozen=True)
class Interval:
    from_at: float
    seconds: float
    cause: int
    cause_share: float | None  # None if there was no other cause
    obstacle: int  # the job that it was behind, if that is the cause
    rule: Setting | None  # the limit that held it, if that is the cause and it is known
    most_free: int


def intervals_of(recorded: Recorded, explanation: Explanation, job: int) -> list[Interval]:
    limits, rule_of = explanation.limits, explanation.rule_of
    totals = sweep(recorded, explanation.traits, limits, watched=job)
    is_traced = totals.trace[:, 0] != NONE
    at, (cause, obstacle, free) = totals.trace_at[is_traced], totals.trace[is_traced].T
    attempt = recorded.attempts.row(job, named=True)
    seconds = np.diff(at, append=attempt["eligible_at"] + attempt["queued_seconds"])
    intervals = []
    for own in _runs(at, seconds, cause):
        by_cause = np.bincount(cause[own], seconds[own])
        main = int(by_cause.argmax())
        steps = own[cause[own] == main]
        worst = int(np.bincount(obstacle[steps] + 1, seconds[steps]).argmax()) - 1
        rule = explanation.rules[rule_of[worst]] if main == LIMIT and worst != NONE else None
        total, most_free = by_cause.sum(), int(free[steps].max())
        share = by_cause[main] / total if len(steps) < len(own) else None
        intervals.append(Interval(at[own[0]], total, main, share, worst, rule, most_free))
    return intervals


def _runs(at: Floats, seconds: Floats, cause: Ints) -> list[Ints]:
    """The steps that have one cause, or if that makes too many runs, one main cause."""
    if np.count_nonzero(np.diff(cause)) >= MOST_INTERVALS:
        part = ((at + seconds / 2 - at[0]) / seconds.sum() * MOST_INTERVALS).astype(np.int64)
        table = np.zeros((MOST_INTERVALS + 1, len(CAUSES)))
        np.add.at(table, (part, cause), seconds)
        cause = table.argmax(axis=1)[part]
    edges = [*np.flatnonzero(np.diff(cause, prepend=NONE)), len(cause)]
    return [np.arange(first, end) for first, end in pairwise(edges)]

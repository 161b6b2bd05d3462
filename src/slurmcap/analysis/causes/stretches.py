"""One attempt's wait as a few stretches, each with its cause in plain words."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from slurmcap.analysis.causes.explanation import Explanation
from slurmcap.analysis.causes.names import (
    BEHIND,
    CAUSES,
    DOWN,
    FRAGMENTED,
    FULL,
    LIMIT,
    RESERVED,
)
from slurmcap.analysis.causes.sweep import sweep
from slurmcap.analysis.recorded import Recorded
from slurmcap.analysis.recorded.limits import apply_rules
from slurmcap.cluster.arrays import NONE, Floats, Ints
from slurmcap.cluster.nodes import GPU
from slurmcap.units import counted, percent

# The cause of a long wait can change with every job that ends.
MOST_STRETCHES = 12


@dataclass(frozen=True)
class Stretch:
    from_at: float
    seconds: float
    cause: str
    text: str


def stretches_of(recorded: Recorded, explanation: Explanation, job: int) -> list[Stretch]:
    limits, rule_of = apply_rules(explanation.rules, recorded.attempts)
    tally = sweep(recorded, explanation.standing, limits, watched=job)
    is_traced = tally.trace[:, 0] != NONE
    at, (cause, obstacle, free) = tally.trace_at[is_traced], tally.trace[is_traced].T
    attempt = recorded.attempts.row(job, named=True)
    seconds = np.diff(at, append=attempt["eligible_at"] + attempt["queued_seconds"])
    stretches = []
    for own in _runs(at, seconds, cause):
        by_cause = np.bincount(cause[own], seconds[own])
        main = int(by_cause.argmax())
        steps = own[cause[own] == main]
        worst = int(np.bincount(obstacle[steps] + 1, seconds[steps]).argmax()) - 1
        if main == LIMIT and worst != NONE:
            rule = explanation.rules[rule_of[worst]]
            text = f"held by the {'inferred ' * rule.is_inferred}limit of {rule.name}"
        else:
            text = _words(recorded, job, main, worst, free[steps])
        if len(steps) < len(own):
            text = f"for {percent(by_cause[main] / by_cause.sum())} of this time, {text}"
        stretches.append(Stretch(at[own[0]], by_cause.sum(), CAUSES[main], text))
    return stretches


def _runs(at: Floats, seconds: Floats, cause: Ints) -> list[Ints]:
    """The steps that have one cause, or if that makes too many runs, one main cause."""
    if np.count_nonzero(np.diff(cause)) >= MOST_STRETCHES:
        part = ((at + seconds / 2 - at[0]) / seconds.sum() * MOST_STRETCHES).astype(np.int64)
        table = np.zeros((MOST_STRETCHES + 1, len(CAUSES)))
        np.add.at(table, (part, cause), seconds)
        cause = table.argmax(axis=1)[part]
    edges = [*np.flatnonzero(np.diff(cause, prepend=NONE)), len(cause)]
    return [np.arange(first, end) for first, end in pairwise(edges)]


def _words(recorded: Recorded, job: int, cause: int, obstacle: int, free: Ints) -> str:
    resource = recorded.cluster.nodes.resource
    unit = "GPU" if resource == GPU else "CPU"
    part = recorded.attempts["gpu_fraction"][int(job)] if resource == GPU else 1
    amount = recorded.requests.total[job, resource]
    need = counted(amount, unit) if part == 1 else f"{amount * part:,.2f} GPUs"
    if cause == BEHIND:
        other = recorded.attempts.row(obstacle, named=True)
        width = counted(other["gpus"], "GPU") if other["gpus"] else counted(other["cpus"], "CPU")
        how = "came first" if obstacle < job else "had a higher priority"
        who = f"job {other['job_id']}" if other["job_id"] else "another job"
        return f"it fitted, but {who} {how} and could not get its {width}"
    most = round(int(free.max()) * part, 2)
    were_free = "none was" if not most else f"at most {most:,g} {'was' if most == 1 else 'were'}"
    return {
        LIMIT: f"held by a limit that Slurm gave as {recorded.attempts['reason'][job]}",
        RESERVED: "it would have fitted but for a reservation",
        DOWN: "it would have fitted but for nodes that were down or drained",
        FULL: f"the pool was full: it needed {need}, and {were_free} free",
        FRAGMENTED: f"the pool had {need} free, but not on "
        f"{counted(recorded.requests.nodes[job], 'node')} with all else that it needed",
    }.get(cause, "there was room, and the records show nothing in its way")

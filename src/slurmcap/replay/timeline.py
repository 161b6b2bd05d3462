"""What the scheduler expects of each node: time limits running out, and reservations."""

import math

from slurmcap.cluster.arrays import NONE
from slurmcap.cluster.fit import Amount, amount_at
from slurmcap.cluster.jit import inlined_kernel, kernel
from slurmcap.cluster.nodes import CPU, GPU, MEMORY
from slurmcap.replay.state import RUNNING, Sim, Timeline

# A job that has outrun its time limit is expected to end this soon, but not yet to have ended.
MOMENT_SECONDS = 1e-3


@kernel
def insert(timeline: Timeline, entry: int, node: int, at: float, amount: Amount, sign: int) -> None:
    """Expects the node to get an amount back (sign 1), or to give it up (sign -1)."""
    timeline.at[entry], timeline.node[entry] = at, node
    timeline.amount[entry, GPU] = sign * amount[GPU]
    timeline.amount[entry, CPU] = sign * amount[CPU]
    timeline.amount[entry, MEMORY] = sign * amount[MEMORY]
    before, after = NONE, timeline.first[node]
    # Within one moment, what is given back comes before what is taken.
    while after != NONE and (timeline.at[after] < at or (timeline.at[after] == at and sign < 0)):
        before, after = after, timeline.next[after]
    timeline.next[entry] = after
    if before == NONE:
        timeline.first[node] = entry
    else:
        timeline.next[before] = entry
    if sign < 0:
        timeline.reserved_at[node] = min(timeline.reserved_at[node], at)


@kernel
def erase(timeline: Timeline, node: int, first_entry: int, last_entry: int) -> None:
    """Removes the node's entries whose numbers are in this range."""
    before, entry = NONE, timeline.first[node]
    reserved_at = math.inf
    while entry != NONE:
        if not first_entry <= entry <= last_entry:
            before = entry
            gpus, cpus, memory = amount_at(timeline.amount, entry)
            if gpus + cpus + memory < 0:
                reserved_at = min(reserved_at, timeline.at[entry])
        elif before == NONE:
            timeline.first[node] = timeline.next[entry]
        else:
            timeline.next[before] = timeline.next[entry]
        entry = timeline.next[entry]
    timeline.reserved_at[node] = reserved_at


@inlined_kernel
def may_preempt(sim: Sim, job: int, other: int) -> bool:
    tier = sim.jobs.tier[other]
    return bool(
        sim.tiers.preempts[sim.jobs.tier[job], tier]
        and sim.progress.stage[other] == RUNNING
        and sim.counters.now >= sim.progress.started_at[other] + sim.tiers.exempt_seconds[tier]
    )


@inlined_kernel
def preemptible_by(sim: Sim, job: int, node: int) -> Amount:
    """The most that the job could gain on a node by preempting."""
    return amount_at(sim.preemptible, sim.jobs.tier[job] * len(sim.free) + node)


@inlined_kernel
def _is_open_to(sim: Sim, job: int, entry: int, preempting: bool) -> bool:
    """Whether the entry is for the job's own reservation, or for a job that it may preempt."""
    other = sim.timeline.job[entry]
    if other != NONE:
        return preempting and may_preempt(sim, job, other)
    own = sim.requests.reservation[job]
    return bool(own != NONE and own == sim.timeline.reservation[entry])


@inlined_kernel
def earliest_start(
    sim: Sim, job: int, node: int, need: Amount, since: float, latest: float, preempting: bool
) -> float:
    """When the node can first hold `need` for the job's whole time limit.

    No sooner than `since`, and infinity if that is after `latest`.
    """
    timeline = sim.timeline
    gpus = sim.free[node, GPU] - need[GPU]
    cpus = sim.free[node, CPU] - need[CPU]
    memory = sim.free[node, MEMORY] - need[MEMORY]
    preempting = preempting and preemptible_by(sim, job, node) != (0, 0, 0)
    is_privileged = preempting or sim.requests.reservation[job] != NONE
    entry = timeline.first[node] if is_privileged else NONE
    while entry != NONE:
        if _is_open_to(sim, job, entry, preempting):
            change = amount_at(timeline.amount, entry)
            gpus, cpus, memory = gpus + change[GPU], cpus + change[CPU], memory + change[MEMORY]
        entry = timeline.next[entry]

    start, soon = since, sim.counters.now + MOMENT_SECONDS
    seconds = sim.jobs.time_limit_seconds[job]
    entry = timeline.first[node]
    while entry != NONE:
        at = max(timeline.at[entry], soon)
        if gpus < 0 or cpus < 0 or memory < 0:
            start = max(start, at)
            if start > latest:
                return math.inf
        elif at >= start + seconds:
            return start
        if not (is_privileged and _is_open_to(sim, job, entry, preempting)):
            change = amount_at(timeline.amount, entry)
            gpus, cpus, memory = gpus + change[GPU], cpus + change[CPU], memory + change[MEMORY]
        entry = timeline.next[entry]
    return math.inf if gpus < 0 or cpus < 0 or memory < 0 else start

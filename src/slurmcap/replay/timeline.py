"""What the scheduler expects of each node: time limits running out, reservations, promises."""

import math

from slurmcap.cluster.arrays import NONE
from slurmcap.cluster.fit import Amount, amount_at
from slurmcap.cluster.jit import inlined_kernel, kernel
from slurmcap.cluster.nodes import CPU, GPU, MEMORY
from slurmcap.replay.state import RUNNING, Sim, Timeline

# A job that has outrun its time limit is expected to end this soon, but not yet to have ended.
MOMENT_SECONDS = 1e-3


@kernel
def insert(timeline: Timeline, mark: int, node: int, at: float, amount: Amount, sign: int) -> None:
    """Expects the node to get an amount back (sign 1), or to give it up (sign -1)."""
    timeline.at[mark], timeline.node[mark] = at, node
    timeline.amount[mark, GPU] = sign * amount[GPU]
    timeline.amount[mark, CPU] = sign * amount[CPU]
    timeline.amount[mark, MEMORY] = sign * amount[MEMORY]
    before, after = NONE, timeline.first[node]
    # Within one moment, what is given back comes before what is taken.
    while after != NONE and (timeline.at[after] < at or (timeline.at[after] == at and sign < 0)):
        before, after = after, timeline.next[after]
    timeline.next[mark] = after
    if before == NONE:
        timeline.first[node] = mark
    else:
        timeline.next[before] = mark
    if sign < 0:
        timeline.claimed_at[node] = min(timeline.claimed_at[node], at)


@kernel
def erase(timeline: Timeline, node: int, first_mark: int, last_mark: int) -> None:
    """Removes the node's marks whose numbers are in this range."""
    before, mark = NONE, timeline.first[node]
    claimed_at = math.inf
    while mark != NONE:
        if not first_mark <= mark <= last_mark:
            before = mark
            gpus, cpus, memory = amount_at(timeline.amount, mark)
            if gpus + cpus + memory < 0:
                claimed_at = min(claimed_at, timeline.at[mark])
        elif before == NONE:
            timeline.first[node] = timeline.next[mark]
        else:
            timeline.next[before] = timeline.next[mark]
        mark = timeline.next[mark]
    timeline.claimed_at[node] = claimed_at


@inlined_kernel
def may_preempt(sim: Sim, job: int, other: int) -> bool:
    tier = sim.jobs.tier[other]
    return bool(
        sim.tiers.preempts[sim.jobs.tier[job], tier]
        and sim.progress.stage[other] == RUNNING
        and sim.counters.now >= sim.progress.started_at[other] + sim.tiers.exempt_seconds[tier]
    )


@inlined_kernel
def exposed_to(sim: Sim, job: int, node: int) -> Amount:
    """The most that the job could gain on a node by preempting."""
    return amount_at(sim.exposed, sim.jobs.tier[job] * len(sim.free) + node)


@inlined_kernel
def _is_open_to(sim: Sim, job: int, mark: int, preempting: bool) -> bool:
    """Whether the job may have what a mark stands for: its own reservation, or a victim's share."""
    other = sim.timeline.job[mark]
    if other != NONE:
        return preempting and may_preempt(sim, job, other)
    own = sim.requests.reservation[job]
    return bool(own != NONE and own == sim.timeline.reservation[mark])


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
    preempting = preempting and exposed_to(sim, job, node) != (0, 0, 0)
    is_privileged = preempting or sim.requests.reservation[job] != NONE
    mark = timeline.first[node] if is_privileged else NONE
    while mark != NONE:
        if _is_open_to(sim, job, mark, preempting):
            change = amount_at(timeline.amount, mark)
            gpus, cpus, memory = gpus + change[GPU], cpus + change[CPU], memory + change[MEMORY]
        mark = timeline.next[mark]

    start, soon = since, sim.counters.now + MOMENT_SECONDS
    seconds = sim.jobs.time_limit_seconds[job]
    mark = timeline.first[node]
    while mark != NONE:
        at = max(timeline.at[mark], soon)
        if gpus < 0 or cpus < 0 or memory < 0:
            start = max(start, at)
            if start > latest:
                return math.inf
        elif at >= start + seconds:
            return start
        if not (is_privileged and _is_open_to(sim, job, mark, preempting)):
            change = amount_at(timeline.amount, mark)
            gpus, cpus, memory = gpus + change[GPU], cpus + change[CPU], memory + change[MEMORY]
        mark = timeline.next[mark]
    return math.inf if gpus < 0 or cpus < 0 or memory < 0 else start

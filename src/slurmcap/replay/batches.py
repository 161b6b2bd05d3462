"""Slurm looks ahead coarsely (see bf_window_linear in its manual).

It takes the running jobs' ends in batches, each reaching twice as far as the one before, and looks
for room only after a whole batch. So a promise can be later than it need be, and more gets past it.
"""

import math

from slurmcap.cluster.arrays import NONE
from slurmcap.cluster.jit import inlined_kernel, kernel
from slurmcap.replay.state import RUNNING, Sim
from slurmcap.replay.timeline import may_preempt

STEP_SECONDS = 30.0


@kernel
def end_of_batch(sim: Sim, job: int, start_at: float) -> float:
    """When Slurm would see the room that there is from `start_at`.

    The nodes that are ready just then must have it as their cost.
    """
    nodes, node_set = sim.nodes, sim.requests.node_set[job]
    members = range(nodes.set_first[node_set], nodes.set_first[node_set + 1])
    follows_an_end = False
    for member in members:
        node = nodes.set_nodes[member]
        # A flat pool may not be Slurm's at all.
        if sim.scratch.costs[node] == start_at and not nodes.is_flat[node]:
            follows_an_end |= _last_end(sim, job, node, start_at) == start_at
    if not follows_an_end:
        return start_at
    first_end = last_end = start_at
    for member in members:
        first_end = _first_end(sim, job, nodes.set_nodes[member], first_end)
    origin, reach = (first_end // STEP_SECONDS + 1) * STEP_SECONDS, STEP_SECONDS
    while origin + reach < start_at:
        reach *= 2
    for member in members:
        last_end = max(last_end, _last_end(sim, job, nodes.set_nodes[member], origin + reach))
    return last_end


@inlined_kernel
def _first_end(sim: Sim, job: int, node: int, latest: float) -> float:
    mark = sim.timeline.first[node]
    while mark != NONE and sim.timeline.at[mark] < latest:
        if _must_wait_for(sim, job, sim.timeline.job[mark]):
            return float(sim.timeline.at[mark])
        mark = sim.timeline.next[mark]
    return latest


@inlined_kernel
def _last_end(sim: Sim, job: int, node: int, latest: float) -> float:
    mark, last = sim.timeline.first[node], -math.inf
    while mark != NONE and sim.timeline.at[mark] <= latest:
        if _must_wait_for(sim, job, sim.timeline.job[mark]):
            last = sim.timeline.at[mark]
        mark = sim.timeline.next[mark]
    return last


@inlined_kernel
def _must_wait_for(sim: Sim, job: int, other: int) -> bool:
    if other == NONE or sim.progress.stage[other] != RUNNING:
        return False
    return not (sim.tiers.can_preempt[sim.jobs.tier[job]] and may_preempt(sim, job, other))

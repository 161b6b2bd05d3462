"""Slurm looks ahead coarsely (see bf_window_linear in its manual).

It takes the running jobs' ends in batches, each reaching twice as far as the one before, and looks
for free nodes only after a whole batch. So a planned start can be later than it need be, and more
jobs are backfilled before it.
"""

import math

from slurmcap.cluster.arrays import NONE
from slurmcap.cluster.jit import inlined_kernel, kernel
from slurmcap.replay.state import RUNNING, Sim
from slurmcap.replay.timeline import may_preempt

STEP_SECONDS = 30.0


@kernel
def end_of_batch(sim: Sim, job: int, start_at: float) -> float:
    """When Slurm would notice that the job fits from `start_at`.

    `scratch.costs` must hold the time at which each node is ready.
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
    origin, batch_seconds = (first_end // STEP_SECONDS + 1) * STEP_SECONDS, STEP_SECONDS
    while origin + batch_seconds < start_at:
        batch_seconds *= 2
    for member in members:
        last_end = max(
            last_end, _last_end(sim, job, nodes.set_nodes[member], origin + batch_seconds)
        )
    return last_end


@inlined_kernel
def _first_end(sim: Sim, job: int, node: int, latest: float) -> float:
    entry = sim.timeline.first[node]
    while entry != NONE and sim.timeline.at[entry] < latest:
        if _must_wait_for(sim, job, sim.timeline.job[entry]):
            return float(sim.timeline.at[entry])
        entry = sim.timeline.next[entry]
    return latest


@inlined_kernel
def _last_end(sim: Sim, job: int, node: int, latest: float) -> float:
    entry, last = sim.timeline.first[node], -math.inf
    while entry != NONE and sim.timeline.at[entry] <= latest:
        if _must_wait_for(sim, job, sim.timeline.job[entry]):
            last = sim.timeline.at[entry]
        entry = sim.timeline.next[entry]
    return last


@inlined_kernel
def _must_wait_for(sim: Sim, job: int, other: int) -> bool:
    if other == NONE or sim.progress.stage[other] != RUNNING:
        return False
    return not (sim.tiers.can_preempt[sim.jobs.tier[job]] and may_preempt(sim, job, other))

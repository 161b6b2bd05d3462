"""Slurm looks ahead coarsely (see bf_window_linear in its manual).

It takes the running jobs' ends in batches, each reaching twice as far as the one before, and looks
for free nodes only after a whole batch. So a planned start can be later than it need be, and more
jobs are backfilled before it.
"""

import math

from slurmcap.cluster.arrays import NONE
from slurmcap.cluster.jit import inlined_kernel, kernel
from slurmcap.replay.state import Sim
from slurmcap.replay.timeline import may_preempt, running_job

STEP_SECONDS = 30.0


@kernel
def end_of_batch(sim: Sim, job: int, start_at: float) -> float:
    """When Slurm would notice that the job fits from `start_at`.

    `scratch.costs` must hold the time at which each node is ready.
    """
    nodes, node_set, known = sim.nodes, sim.requests.node_set[job], sim.counters
    members = range(nodes.set_first[node_set], nodes.set_first[node_set + 1])
    for member in members:
        node = nodes.set_nodes[member]
        # A flat pool may not be Slurm's at all.
        is_deciding = sim.scratch.costs[node] == start_at and not nodes.is_flat[node]
        if is_deciding and _last_end(sim, job, node, start_at, -math.inf) == start_at:
            break
    else:
        return start_at
    if known.first_end_at == math.inf:
        for member in members:
            known.first_end_at = _first_end(sim, job, nodes.set_nodes[member], known.first_end_at)
    origin, batch_seconds = (known.first_end_at // STEP_SECONDS + 1) * STEP_SECONDS, STEP_SECONDS
    while origin + batch_seconds < start_at:
        batch_seconds *= 2
    if known.batch_ends_at != origin + batch_seconds:
        known.batch_ends_at, last = origin + batch_seconds, start_at
        for member in members:
            last = _last_end(sim, job, nodes.set_nodes[member], origin + batch_seconds, last)
        known.last_end_at = last
    return known.last_end_at


@inlined_kernel
def _first_end(sim: Sim, job: int, node: int, latest: float) -> float:
    for entry in range(sim.timeline.first[node], sim.timeline.end[node]):
        if sim.timeline.at[entry] >= latest:
            break
        if _must_wait_for(sim, job, entry):
            return float(sim.timeline.at[entry])
    return latest


@inlined_kernel
def _last_end(sim: Sim, job: int, node: int, latest: float, last: float) -> float:
    for entry in range(sim.timeline.first[node], sim.timeline.end[node]):
        if sim.timeline.at[entry] > latest:
            break
        if sim.timeline.at[entry] > last and _must_wait_for(sim, job, entry):
            last = sim.timeline.at[entry]
    return last


@inlined_kernel
def _must_wait_for(sim: Sim, job: int, entry: int) -> bool:
    other = running_job(sim, entry)
    if other == NONE:
        return False
    return not (sim.tiers.can_preempt[sim.jobs.tier[job]] and may_preempt(sim, job, other))

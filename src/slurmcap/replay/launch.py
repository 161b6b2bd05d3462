"""Starting a waiting job, by preemption if it has to be."""

import math

from slurmcap.cluster.arrays import NONE
from slurmcap.cluster.fit import share
from slurmcap.cluster.jit import kernel
from slurmcap.replay import queue
from slurmcap.replay.lifecycle import end_attempt, occupy
from slurmcap.replay.placement import can_host, place
from slurmcap.replay.preemption import deciding_preemptee, next_preemptee
from slurmcap.replay.schedule import Outcome
from slurmcap.replay.state import Sim

PREEMPTED = int(Outcome.PREEMPTED)


@kernel
def can_start(sim: Sim, job: int) -> bool:
    """Whether the job could start now. If so, its slots say where, and `start` may follow."""
    if place(sim, job, False):
        return True
    is_wanted_then = sim.counters.now + sim.policy.preempt_seconds < sim.jobs.cancelled_at[job]
    can_preempt = sim.tiers.can_preempt[sim.jobs.tier[job]]
    return bool(can_preempt and is_wanted_then and place(sim, job, True))


@kernel
def start(sim: Sim, job: int, is_backfilled: bool) -> None:
    queue.leave(sim, job)
    sim.progress.is_backfilled[job] = is_backfilled
    start_at = sim.counters.now
    if sim.tiers.can_preempt[sim.jobs.tier[job]] and _preempt_for(sim, job):
        start_at += sim.policy.preempt_seconds
    occupy(sim, job, start_at)


@kernel
def _preempt_for(sim: Sim, job: int) -> bool:
    """Preempts what is in the way on the job's nodes, and says whether anything was."""
    has_preempted = False
    for rank in range(sim.requests.nodes[job]):
        node, need = sim.slot_node[sim.jobs.first_slot[job] + rank], share(sim.requests, job, rank)
        # Slurm tries again with the deciding preemptee first, which often spares the others.
        preemptee = deciding_preemptee(sim, job, node, need)
        while not can_host(sim, job, node, need, False):
            if preemptee == NONE:
                slot = next_preemptee(sim, job, node, -math.inf)
                if slot == NONE:
                    break
                preemptee = sim.timeline.job[slot]
            end_attempt(sim, preemptee, PREEMPTED, job)
            preemptee, has_preempted = NONE, True
    if has_preempted:
        # The preemptees may have left more room than the job needs.
        sim.counters.has_changed = True
    return has_preempted

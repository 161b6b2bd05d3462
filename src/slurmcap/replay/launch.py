"""Starting a waiting job, by preemption if it has to be."""

import math

from slurmcap.cluster.arrays import NONE
from slurmcap.cluster.fit import share
from slurmcap.cluster.jit import kernel
from slurmcap.replay import lifecycle, queue
from slurmcap.replay.placement import can_host, place
from slurmcap.replay.preemption import deciding_preemptee, next_preemptee
from slurmcap.replay.state import Sim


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
    can_preempt = sim.tiers.can_preempt[sim.jobs.tier[job]]
    lifecycle.occupy(sim, job, _preempt_for(sim, job) if can_preempt else sim.counters.now)


@kernel
def _preempt_for(sim: Sim, job: int) -> float:
    """Preempts what is in the way on the job's nodes, and says when the job can start."""
    progress, now = sim.progress, sim.counters.now
    cleared_at, in_grace = -math.inf, 0
    for rank in range(sim.requests.nodes[job]):
        node, need = sim.slot_node[sim.jobs.first_slot[job] + rank], share(sim.requests, job, rank)
        # Slurm tries again with the deciding preemptee first, which often spares the others.
        preemptee = deciding_preemptee(sim, job, node, need)
        while not can_host(sim, job, node, need, False):
            if preemptee == NONE:
                entry = next_preemptee(sim, job, node, -math.inf)
                if entry == NONE:
                    break
                preemptee = sim.timeline.owner[entry]
            if sim.tiers.grace_seconds[sim.jobs.tier[preemptee]]:
                _begin_grace(sim, preemptee, job)
                lifecycle.free_nodes(sim, preemptee)  # only so as to see what else is in the way
                sim.scratch.in_grace[in_grace] = preemptee
                in_grace += 1
                cleared_at = max(cleared_at, progress.ends_at[preemptee])
            else:
                lifecycle.end_attempt(sim, preemptee, lifecycle.PREEMPTED, job)
                cleared_at = max(cleared_at, now)
            preemptee = NONE
            # The preemptees may have left more room than the job needs.
            sim.counters.has_changed = True
    for index in range(in_grace):
        preemptee = sim.scratch.in_grace[index]
        lifecycle.hold_nodes(sim, preemptee, progress.ends_at[preemptee])
    return max(now, cleared_at + sim.policy.preempt_seconds)


@kernel
def _begin_grace(sim: Sim, preemptee: int, job: int) -> None:
    """Until its grace time ends, both jobs hold the nodes, so that nothing else takes them."""
    progress = sim.progress
    grace_ends_at = sim.counters.now + sim.tiers.grace_seconds[sim.jobs.tier[preemptee]]
    progress.preempted_by[preemptee] = job
    progress.ends_at[preemptee] = min(progress.ends_at[preemptee], grace_ends_at)
    lifecycle.set_timer(sim, preemptee, progress.ends_at[preemptee])

"""Whom to preempt. Slurm goes through the candidates in order until the job fits somewhere."""

import math

from slurmcap.cluster.arrays import NONE
from slurmcap.cluster.fit import Amount, amount_at
from slurmcap.cluster.jit import kernel
from slurmcap.cluster.nodes import CPU, GPU, MEMORY
from slurmcap.replay.state import Sim
from slurmcap.replay.timeline import may_preempt


@kernel
def next_preemptee(sim: Sim, job: int, node: int, after: float) -> int:
    """The entry on this node of the first preemptee whose order is beyond `after`, or NONE."""
    best, best_order = NONE, math.inf
    for entry in range(sim.timeline.first[node], sim.timeline.end[node]):
        other = sim.timeline.owner[entry]
        if other >= 0 and may_preempt(sim, job, other):
            order = sim.tiers.preemptee_order[other]
            if after < order < best_order:
                best, best_order = entry, order
    return best


@kernel
def deciding_preemptee(sim: Sim, job: int, node: int, need: Amount) -> int:
    """The preemptee after which, in their order, the job fits here. NONE if it fits already."""
    gpus, cpus, memory = amount_at(sim.free, node)
    preemptee, order = NONE, -math.inf
    while gpus < need[GPU] or cpus < need[CPU] or memory < need[MEMORY]:
        entry = next_preemptee(sim, job, node, order)
        if entry == NONE:
            break
        freed = amount_at(sim.timeline.amount, entry)
        gpus, cpus, memory = gpus + freed[GPU], cpus + freed[CPU], memory + freed[MEMORY]
        preemptee = sim.timeline.owner[entry]
        order = sim.tiers.preemptee_order[preemptee]
    return preemptee


@kernel
def preemption_cost(sim: Sim, job: int, node: int, need: Amount) -> float:
    """How far down the order of preemptees Slurm must go before the job fits on this node."""
    preemptee = deciding_preemptee(sim, job, node, need)
    return -1.0 if preemptee == NONE else float(sim.tiers.preemptee_order[preemptee])

"""Whom to preempt. Slurm goes through the candidates in order until the job fits somewhere."""

import math

from slurmcap.cluster.arrays import NONE
from slurmcap.cluster.fit import Amount, amount_at
from slurmcap.cluster.jit import kernel
from slurmcap.cluster.nodes import CPU, GPU, MEMORY
from slurmcap.replay.state import Sim
from slurmcap.replay.timeline import may_preempt


@kernel
def next_victim(sim: Sim, job: int, node: int, after: float) -> int:
    """The slot on this node of the first victim whose order is beyond `after`, or NONE."""
    best, best_order = NONE, math.inf
    mark: int = sim.timeline.first[node]
    while mark != NONE:
        other = sim.timeline.job[mark]
        if other != NONE and may_preempt(sim, job, other):
            order = sim.tiers.victim_order[other]
            if after < order < best_order:
                best, best_order = mark, order
        mark = sim.timeline.next[mark]
    return best


@kernel
def deciding_victim(sim: Sim, job: int, node: int, need: Amount) -> int:
    """The victim whose going, after those before it, makes room here. NONE if none need go."""
    gpus, cpus, memory = amount_at(sim.free, node)
    victim, order = NONE, -math.inf
    while gpus < need[GPU] or cpus < need[CPU] or memory < need[MEMORY]:
        slot = next_victim(sim, job, node, order)
        if slot == NONE:
            break
        freed = amount_at(sim.timeline.amount, slot)
        gpus, cpus, memory = gpus + freed[GPU], cpus + freed[CPU], memory + freed[MEMORY]
        victim = sim.timeline.job[slot]
        order = sim.tiers.victim_order[victim]
    return victim


@kernel
def harm_on(sim: Sim, job: int, node: int, need: Amount) -> float:
    """How far down the order of victims Slurm must go before the job fits on this node."""
    victim = deciding_victim(sim, job, node, need)
    return -1.0 if victim == NONE else float(sim.tiers.victim_order[victim])

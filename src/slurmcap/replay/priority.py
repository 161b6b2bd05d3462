"""Multifactor priority. Like Slurm's, it is worked out afresh only every so often."""

import numpy as np

from slurmcap.cluster.arrays import Floats, Ints, floats
from slurmcap.cluster.jit import inlined_kernel
from slurmcap.cluster.nodes import CPU, GPU, Nodes, Requests, sizes
from slurmcap.replay.jobs import Jobs
from slurmcap.replay.policy import Policy
from slurmcap.replay.state import Sim
from slurmcap.replay.timeline import later


def base_priorities(nodes: Nodes, jobs: Jobs, policy: Policy, preemptor_levels: Ints) -> Floats:
    """The part of each job's priority that never changes.

    Slurm puts a job ahead of those that it may preempt, and then goes by partition tier,
    before it looks at priorities. `preemptor_levels` counts the levels of preemptors above a job.
    """
    priority = (
        jobs.fixed_priority
        + policy.weight_qos * jobs.qos_factor
        + policy.weight_partition * jobs.partition_factor
        + policy.weight_size * size_factors(nodes, jobs.requests)
    )
    spread = np.ptp(priority) + abs(policy.weight_age) + abs(policy.weight_fair_share) + 1
    level = jobs.partition_tier - preemptor_levels * (np.ptp(jobs.partition_tier) + 1)
    return floats(priority + level * spread)


def size_factors(nodes: Nodes, requests: Requests) -> Floats:
    """Slurm's is the mean of a job's share of the nodes and its share of the CPUs."""
    cluster = np.maximum(nodes.capacity.sum(axis=0), 1)
    if nodes.is_flat.any():
        whole = np.where(requests.total[:, GPU] > 0, cluster[GPU], cluster[CPU])
        return floats(sizes(requests.total) / whole)
    return floats((requests.nodes / len(nodes.pool) + requests.total[:, CPU] / cluster[CPU]) / 2)


@inlined_kernel
def priority_of(sim: Sim, group: int, row: int) -> float:
    policy = sim.policy
    age_seconds = sim.counters.prioritized_at - sim.groups.rows.joined_at[row]
    priority: float = (
        sim.groups.base_priority[group]
        + policy.weight_age * min(1.0, later(0.0, age_seconds) / policy.max_age_seconds)
        + policy.weight_fair_share * sim.fair_share.factor[sim.groups.association[group]]
    )
    return priority

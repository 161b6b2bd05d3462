"""The main scheduler: strict priority order, up to the first job that waits in each partition."""

from slurmcap.cluster.arrays import NONE
from slurmcap.cluster.calendar import reserved_from
from slurmcap.cluster.fit import fits
from slurmcap.cluster.jit import kernel
from slurmcap.cluster.nodes import RESOURCES
from slurmcap.replay import queue
from slurmcap.replay.launch import can_start, start
from slurmcap.replay.state import Sim


@kernel
def main_pass(sim: Sim) -> None:
    queue.begin_pass(sim)
    while True:
        group = queue.next_group(sim)
        if group == NONE:
            return
        if queue.set_aside_if_limited(sim, group):
            continue
        job = sim.groups.rows.job[sim.groups.head[group]]
        if can_start(sim, job):
            start(sim, job, False)
        elif _only_needs_jobs_to_end(sim, job):
            partition = sim.groups.partition[group]
            for node_set in range(len(sim.scratch.closed_in)):
                if sim.groups.partition_sets[partition, node_set]:
                    _block_nodes(sim, node_set)
        else:
            # Slurm's ReqNodeNotAvail: such a job holds nobody back.
            queue.set_aside(sim, group, len(sim.limit_use.held))


@kernel
def _block_nodes(sim: Sim, node_set: int) -> None:
    """Keeps a set's nodes from all jobs of lower priority, for the rest of this pass."""
    sim.scratch.closed_in[node_set] = sim.counters.pass_number
    if sim.counters.ranked_groups > sim.groups.order.size[node_set]:
        for member in range(sim.nodes.set_first[node_set], sim.nodes.set_first[node_set + 1]):
            sim.scratch.blocked_in[sim.nodes.set_nodes[member]] = sim.counters.pass_number


@kernel
def _only_needs_jobs_to_end(sim: Sim, job: int) -> bool:
    """Whether it would fit on the nodes that are up and unreserved, were they empty."""
    if not sim.counters.known_reservations:
        return fits(sim.nodes, sim.up, sim.requests, job)
    now, own, node_set = sim.counters.now, sim.requests.reservation[job], sim.requests.node_set[job]
    until = now + min(sim.jobs.time_limit_seconds[job], sim.policy.reservation_notice_seconds)
    for member in range(sim.nodes.set_first[node_set], sim.nodes.set_first[node_set + 1]):
        node = sim.nodes.set_nodes[member]
        for resource in range(RESOURCES):
            reserved = reserved_from(sim.reservations, node, resource, now, until, own)
            sim.scratch.usable[node, resource] = sim.up[node, resource] - reserved
    return fits(sim.nodes, sim.scratch.usable, sim.requests, job)

"""Does this job fit? `free` is a table of (node, resource), and may go below zero."""

from slurmcap.cluster.arrays import Ints
from slurmcap.cluster.jit import kernel
from slurmcap.cluster.nodes import CPU, GPU, MEMORY, RESOURCES, Nodes, Requests

Amount = tuple[int, int, int]


@kernel
def share(requests: Requests, job: int, rank: int) -> Amount:
    """What the job takes on its `rank`-th node, counting from 0. No later share is larger."""
    return (
        requests.per_node[job, GPU] + (rank < requests.remainder[job, GPU]),
        requests.per_node[job, CPU] + (rank < requests.remainder[job, CPU]),
        requests.per_node[job, MEMORY] + (rank < requests.remainder[job, MEMORY]),
    )


@kernel
def has_room(free: Ints, node: int, need: Amount) -> bool:
    return bool(
        (free[node, GPU] >= need[GPU])
        & (free[node, CPU] >= need[CPU])
        & (free[node, MEMORY] >= need[MEMORY])
    )


@kernel
def add(table: Ints, row: int, amount: Amount, sign: int) -> None:
    """Adds an amount to a row (sign 1), or takes it away (sign -1)."""
    table[row, GPU] += sign * amount[GPU]
    table[row, CPU] += sign * amount[CPU]
    table[row, MEMORY] += sign * amount[MEMORY]


@kernel
def amount_at(table: Ints, row: int) -> Amount:
    return table[row, GPU], table[row, CPU], table[row, MEMORY]


@kernel
def fits(nodes: Nodes, free: Ints, requests: Requests, job: int) -> bool:
    """Whether enough of the nodes that the job may use each have room for a share of it."""
    for resource in range(RESOURCES):
        larger_shares = requests.remainder[job, resource]
        if larger_shares and not _fits_first(nodes, free, requests, job, larger_shares):
            return False
    return _fits_first(nodes, free, requests, job, requests.nodes[job])


@kernel
def _fits_first(nodes: Nodes, free: Ints, requests: Requests, job: int, count: int) -> bool:
    need = share(requests, job, count - 1)
    node_set = requests.node_set[job]
    for member in range(nodes.set_first[node_set], nodes.set_first[node_set + 1]):
        count -= has_room(free, nodes.set_nodes[member], need)
        if count == 0:
            return True
    return False

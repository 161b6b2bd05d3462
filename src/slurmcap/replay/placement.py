"""Which nodes a job would get if it started now."""

import math

from slurmcap.cluster.arrays import NONE
from slurmcap.cluster.fit import Amount, has_room, share
from slurmcap.cluster.jit import inlined_kernel, kernel
from slurmcap.cluster.limits import DISTINCT_NODES, is_binding
from slurmcap.cluster.nodes import CPU, GPU, MEMORY
from slurmcap.replay.preemption import preemption_cost
from slurmcap.replay.state import Sim
from slurmcap.replay.timeline import find_gap, preemptible_by

NEW_NODE_COST = 1e12  # above any other cost of a node


@inlined_kernel
def can_host(sim: Sim, job: int, node: int, need: Amount, preempting: bool) -> bool:
    now, limit = sim.counters.now, sim.jobs.time_limit_seconds[job]
    if not preempting and sim.requests.reservation[job] == NONE:
        if not has_room(sim.free, node, need):
            return False
        if sim.timeline.reserved_at[node] >= now + limit:
            return True
    return find_gap(sim, job, limit, node, need, now, now, preempting)[0] == now


@kernel
def place(sim: Sim, job: int, preempting: bool) -> bool:
    """Writes the job's nodes in its slots and is true, if there are enough of them."""
    first_slot, count = sim.jobs.first_slot[job], sim.requests.nodes[job]
    placed = 0
    while placed < count:
        need = share(sim.requests, job, placed)
        wanted = 1
        while placed + wanted < count and share(sim.requests, job, placed + wanted) == need:
            wanted += 1
        found = _find_candidates(sim, job, need, preempting)
        if found < wanted:
            break
        _rate_candidates(sim, job, need, found, wanted, preempting)
        if len(sim.node_limits):
            _prefer_counted_nodes(sim, job, found)
        _take_cheapest(sim, found, first_slot + placed, wanted)
        placed += wanted
    for slot in range(first_slot, first_slot + placed):
        sim.scratch.is_chosen[sim.slot_node[slot]] = False
    return bool(placed == count and (not len(sim.node_limits) or _is_within_node_limits(sim, job)))


@kernel
def _prefer_counted_nodes(sim: Sim, job: int, found: int) -> None:
    """Under a limit on nodes, Slurm first tries those that the limit counts already."""
    use, limits = sim.limit_use, sim.limit_use.limits
    for row in range(limits.job_first[job], limits.job_first[job + 1]):
        limit = limits.charge_limit[row]
        if limits.kind[limit] == DISTINCT_NODES and is_binding(limits, row, sim.counters.now):
            for index in range(found):
                if not use.jobs_on[use.node_row[limit], sim.scratch.candidates[index]]:
                    sim.scratch.costs[index] += NEW_NODE_COST


@kernel
def _is_within_node_limits(sim: Sim, job: int) -> bool:
    use, limits = sim.limit_use, sim.limit_use.limits
    for row in range(limits.job_first[job], limits.job_first[job + 1]):
        limit, asked = limits.charge_limit[row], limits.charge_asked[row]
        if limits.kind[limit] == DISTINCT_NODES and is_binding(limits, row, sim.counters.now):
            for slot in range(sim.jobs.first_slot[job], sim.jobs.first_slot[job + 1]):
                asked -= use.jobs_on[use.node_row[limit], sim.slot_node[slot]] > 0
            if use.held[limit] + asked > limits.cap[limit]:
                return False
    return True


@kernel
def _find_candidates(sim: Sim, job: int, need: Amount, preempting: bool) -> int:
    nodes, scratch, node_set = sim.nodes, sim.scratch, sim.requests.node_set[job]
    is_ordinary = sim.requests.reservation[job] == NONE
    found = 0
    for member in range(nodes.set_first[node_set], nodes.set_first[node_set + 1]):
        node = nodes.set_nodes[member]
        gpus, cpus, memory = preemptible_by(sim, job, node) if preempting else (0, 0, 0)
        lacking = need[GPU] - gpus, need[CPU] - cpus, need[MEMORY] - memory
        if is_ordinary and not has_room(sim.free, node, lacking):
            continue
        if scratch.is_chosen[node] or scratch.blocked_in[node] == sim.counters.pass_number:
            continue
        if can_host(sim, job, node, need, preempting):
            scratch.candidates[found] = node
            found += 1
    return found


@kernel
def _rate_candidates(
    sim: Sim, job: int, need: Amount, found: int, wanted: int, preempting: bool
) -> None:
    candidates, costs = sim.scratch.candidates, sim.scratch.costs
    if preempting:
        for index in range(found):
            costs[index] = preemption_cost(sim, job, candidates[index], need)
    else:
        _rate_by_runs(sim, found, wanted)


@kernel
def _rate_by_runs(sim: Sim, found: int, wanted: int) -> None:
    """Slurm takes the shortest run of neighbouring nodes that is enough, else the longest runs."""
    candidates = sim.scratch.candidates
    first = 0
    for end in range(1, found + 1):
        if end == found or candidates[end] != candidates[end - 1] + 1:
            length = end - first
            for index in range(first, end):
                sim.scratch.costs[index] = length if length >= wanted else 2 * found - length
            first = end


@kernel
def _take_cheapest(sim: Sim, found: int, first_slot: int, wanted: int) -> None:
    candidates, costs = sim.scratch.candidates, sim.scratch.costs
    best, cost = found, math.inf
    for slot in range(first_slot, first_slot + wanted):
        # Neighbours mostly cost the same, which saves a wide job a search for each node.
        best += 1
        if best >= found or costs[best] != cost:
            cost = math.inf
            for index in range(found):
                if costs[index] < cost:
                    best, cost = index, costs[index]
        costs[best] = math.inf
        sim.slot_node[slot] = candidates[best]
        sim.scratch.is_chosen[candidates[best]] = True

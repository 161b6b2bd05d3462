"""Backfill's planned starts: nodes are reserved for each waiting job from its earliest start.

They are costly to work out, and matter only to a later job that would fit now. So they are made
only once such a job is reached, and only while one of them could still rule it out.
A job passed over is known by its shape and time limit alone: any job of that shape stands for it.
"""

import math

import numpy as np

from slurmcap.cluster.arrays import NONE
from slurmcap.cluster.fit import Amount, amount_at, share
from slurmcap.cluster.jit import inlined_kernel, kernel
from slurmcap.replay import timeline
from slurmcap.replay.batches import end_of_batch
from slurmcap.replay.launch import can_start
from slurmcap.replay.state import Sim
from slurmcap.replay.timeline import PLANNED, find_gap, later

# After so many plans in a pass, no start is planned beyond the end of the job being tried. It could
# affect that job only by displacing another plan.
PLANS_OVER_WHOLE_WINDOW = 16


@kernel
def delays_nobody(sim: Sim, job: int, ahead: int) -> bool:
    """Whether the job can start, with nodes reserved for the first so many jobs passed over."""
    if not can_start(sim, job):
        return False
    scratch, groups, now = sim.scratch, sim.groups, sim.counters.now
    component = groups.component[sim.requests.node_set[job]]
    window_end = now + sim.policy.backfill_window_seconds
    ends_at = now + sim.jobs.time_limit_seconds[job] + sim.policy.backfill_resolution_seconds
    rival = failed_shape = NONE
    failed_limit = failed_until = 0.0
    for index in range(ahead):
        if scratch.not_before[index] >= ends_at:
            continue
        shape, limit = scratch.passed_shape[index], scratch.passed_limit[index]
        if shape == failed_shape and limit >= failed_limit:
            scratch.not_before[index] = failed_until
            continue
        if groups.component[sim.requests.node_set[groups.shape_job[shape]]] != component:
            continue
        if rival < index:
            rival = _next_rival(sim, job, ends_at, index, ahead)
            if rival == NONE:
                return True
        is_near = sim.counters.plans >= PLANS_OVER_WHOLE_WINDOW and ends_at < window_end
        scratch.not_before[index] = math.inf
        if not _plan(sim, shape, limit, ends_at if is_near else window_end):
            failed_shape, failed_limit = shape, limit
            scratch.not_before[index] = failed_until = ends_at if is_near else math.inf
        elif _has_lost_a_node(sim, job):
            if not can_start(sim, job):
                return False
            rival = NONE
    return True


@kernel
def _next_rival(sim: Sim, job: int, ends_at: float, first: int, ahead: int) -> int:
    """The next job passed over that one of this job's nodes could hold before it ends, or NONE."""
    safe_shape, safe_limit, now = NONE, 0.0, sim.counters.now
    for index in range(first, ahead):
        shape, limit = sim.scratch.passed_shape[index], sim.scratch.passed_limit[index]
        is_safe = shape == safe_shape and limit >= safe_limit
        if is_safe or sim.scratch.not_before[index] >= ends_at:
            continue
        other = sim.groups.shape_job[shape]
        need = share(sim.requests, other, sim.requests.nodes[other] - 1)
        preempting = sim.tiers.can_preempt[sim.jobs.tier[other]]
        for slot in range(sim.jobs.first_slot[job], sim.jobs.first_slot[job + 1]):
            node = sim.slot_node[slot]
            if sim.groups.set_has[sim.requests.node_set[other], node]:
                gap = find_gap(sim, other, limit, node, need, now, ends_at, preempting)
                if gap[0] < ends_at:
                    return index
        safe_shape, safe_limit = shape, limit
    return NONE


@kernel
def _has_lost_a_node(sim: Sim, job: int) -> bool:
    """Whether the last plan is for a node in the job's slots, before the job would end."""
    if sim.counters.kept_from >= sim.counters.now + sim.jobs.time_limit_seconds[job]:
        return False
    for slot in range(sim.jobs.first_slot[job], sim.jobs.first_slot[job + 1]):
        if sim.scratch.last_plan[sim.slot_node[slot]] == sim.counters.plans:
            return True
    return False


@kernel
def _plan(sim: Sim, shape: int, limit: float, latest: float) -> bool:
    """Reserves nodes for such a job from its earliest start, if that is no later than `latest`."""
    known, job = sim.counters, sim.groups.shape_job[shape]
    if known.planned_shape != shape:
        known.planned_shape, known.planned_limit = shape, math.inf
        known.first_end_at = known.batch_ends_at = math.inf
        known.gaps_number += 1
    # A job that is no shorter than the last of its shape can start no sooner.
    since = known.planned_at if limit >= known.planned_limit else known.now
    start_at = _earliest_gang_start(sim, job, limit, since, latest)
    if sim.policy.plans_coarsely and since < start_at < math.inf:
        noticed_at = end_of_batch(sim, job, start_at)
        if noticed_at > start_at:
            window_end = known.now + sim.policy.backfill_window_seconds
            start_at = _earliest_gang_start(sim, job, limit, noticed_at, window_end)
    if start_at == math.inf:
        return False
    known.planned_at, known.planned_limit = start_at, limit
    _reserve_nodes(sim, job, start_at, start_at + limit)
    return True


@kernel
def _reserve_nodes(sim: Sim, job: int, start_at: float, end_at: float) -> None:
    """Takes the first nodes that are ready then, by `scratch.costs`."""
    nodes, scratch, counters = sim.nodes, sim.scratch, sim.counters
    step, node_set = sim.policy.backfill_resolution_seconds, sim.requests.node_set[job]
    kept_from = np.floor(start_at / step) * step if step else start_at
    kept_until = max(np.floor(end_at / step) * step, kept_from + step) if step else end_at
    counters.plans += 1
    counters.kept_from = kept_from
    member = nodes.set_first[node_set]
    for rank in range(sim.requests.nodes[job]):
        while scratch.costs[nodes.set_nodes[member]] > start_at:
            member += 1
        node = nodes.set_nodes[member]
        member += 1
        is_whole = sim.policy.plans_whole_nodes and not nodes.is_flat[node]
        kept = amount_at(nodes.capacity, node) if is_whole else share(sim.requests, job, rank)
        timeline.insert(sim, PLANNED, node, kept_from, kept, -1)
        timeline.insert(sim, PLANNED, node, kept_until, kept, 1)
        if not scratch.last_plan[node]:
            scratch.planned_nodes[counters.planned_nodes] = node
            counters.planned_nodes += 1
        scratch.last_plan[node], scratch.gap_lasts_until[node] = counters.plans, -math.inf


@kernel
def _earliest_gang_start(sim: Sim, job: int, limit: float, since: float, latest: float) -> float:
    """When enough nodes are ready at once. Each node's time is left in `scratch.costs`."""
    nodes, node_set, count = sim.nodes, sim.requests.node_set[job], sim.requests.nodes[job]
    ready_at, soonest = sim.scratch.costs, sim.scratch.smallest
    need = share(sim.requests, job, count - 1)
    while since <= latest and since < math.inf:
        for place in range(count):
            soonest[place] = math.inf
        last, bound = math.inf, latest
        for member in range(nodes.set_first[node_set], nodes.set_first[node_set + 1]):
            node = nodes.set_nodes[member]
            at = ready_at[node] = _ready_at(sim, job, limit, node, need, since, bound)
            if at < last and at <= bound:
                place = count - 1
                while place and soonest[place - 1] > at:
                    soonest[place] = soonest[place - 1]
                    place -= 1
                soonest[place] = at
                last = soonest[count - 1]
                if last == since:
                    return since
                bound = min(bound, last)
        # A node that is ready sooner than the rest may be taken again by the time that they are.
        if soonest[0] == last:
            return float(last)
        since = last
    return math.inf


@inlined_kernel
def _ready_at(
    sim: Sim, job: int, limit: float, node: int, need: Amount, since: float, latest: float
) -> float:
    """When the node can hold the job, or else some time after `latest`.

    A plan changes only its own nodes, so the gap found for the last job of this shape mostly holds.
    """
    scratch = sim.scratch
    if (
        scratch.gap_number[node] == sim.counters.gaps_number
        and scratch.longest_before[node] < limit
    ):
        at = later(scratch.gap_opens_at[node], since)
        if at > latest or at + limit <= scratch.gap_lasts_until[node]:
            return at
    preempting = sim.tiers.can_preempt[sim.jobs.tier[job]]
    opens_at, lasts_until, longest = find_gap(
        sim, job, limit, node, need, since, latest, preempting
    )
    scratch.gap_number[node], scratch.longest_before[node] = sim.counters.gaps_number, longest
    scratch.gap_opens_at[node], scratch.gap_lasts_until[node] = opens_at, lasts_until
    return later(opens_at, since)


@kernel
def drop_plans(sim: Sim) -> None:
    for index in range(sim.counters.planned_nodes):
        node = sim.scratch.planned_nodes[index]
        sim.scratch.last_plan[node] = 0
        timeline.erase(sim.timeline, node, PLANNED, math.inf)
    sim.counters.plans = sim.counters.planned_nodes = 0
    sim.counters.planned_shape = NONE

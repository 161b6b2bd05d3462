"""Backfill: a job may start out of turn if, by the time limits, it delays no promised start.

Slurm promises each waiting job its earliest start, in priority order. Promises are costly and
matter only to a later job that would fit now, so here they are made only once such a job is
reached, and only until one of them rules it out.
"""

import math

import numpy as np

from slurmcap.cluster.arrays import NONE
from slurmcap.cluster.fit import amount_at, share
from slurmcap.cluster.jit import kernel
from slurmcap.replay import queue, timeline
from slurmcap.replay.batches import end_of_batch
from slurmcap.replay.launch import can_start, start
from slurmcap.replay.state import Sim


@kernel
def backfill_pass(sim: Sim) -> None:
    queue.begin_pass(sim)
    lanes, this_pass, passed_over = sim.lanes, sim.counters.pass_number, sim.scratch.passed_over
    hopeful = _count_hopeful_lanes(sim)
    tested = waiting = 0
    while hopeful and tested < sim.policy.backfill_depth:
        job = queue.next_job(sim)
        lane = lanes.of_job[job]
        is_hopeful = lanes.refused_in[lane] != this_pass
        if queue.park_if_limited(sim, job):
            hopeful -= is_hopeful
            continue
        tested += 1
        if is_hopeful:
            if _delays_nobody(sim, job, min(waiting, sim.policy.backfill_plans)):
                hopeful -= _start_from_lane(sim, job)
                continue
            lanes.refused_in[lane] = this_pass
            hopeful -= 1
        passed_over[waiting] = job
        waiting += 1
        queue.offer(sim, lane, lanes.behind[job])
    _end_pass(sim, waiting)


@kernel
def _delays_nobody(sim: Sim, job: int, owed: int) -> bool:
    """Whether the job can start, once the first `owed` jobs passed over have their promises."""
    islands, promised = sim.lanes.island, sim.scratch.promised
    island = islands[sim.requests.node_set[job]]
    has_room = can_start(sim, job)
    while has_room and promised[island] < owed:
        other, first_mark = sim.scratch.passed_over[promised[island]], sim.counters.next_mark
        promised[island] += 1
        if islands[sim.requests.node_set[other]] == island:
            _promise(sim, other)
            has_room = not _touches(sim, job, first_mark) or can_start(sim, job)
    return has_room


@kernel
def _count_hopeful_lanes(sim: Sim) -> int:
    """Refuses the lanes that plainly cannot start, looking no deeper than the pass could."""
    lanes, order, reach = sim.lanes, sim.lanes.order, sim.scratch.reach
    hopeful = sim.counters.listed_lanes
    for node_set in range(len(order.size)):
        if not order.size[node_set]:
            continue
        for tier in range(len(reach)):
            reach[tier, 0] = NONE
        first = order.first[node_set]
        for place in range(first, first + min(order.size[node_set], sim.policy.backfill_depth)):
            lane = order.items[place]
            if _is_still_refused(sim, lane) or _is_out_of_reach(sim, lanes.head[lane]):
                lanes.refused_in[lane] = sim.counters.pass_number
                hopeful -= 1
    return hopeful


@kernel
def _is_still_refused(sim: Sim, lane: int) -> bool:
    """An arrival, or a change on other nodes, makes no room for a lane that had none.

    That is inexact while a job overruns its time limit, so the textbook policies always look.
    """
    changed_in = sim.scratch.changed_in[sim.lanes.island[sim.lanes.node_set[lane]]]
    return bool(sim.policy.backfill_interval_seconds and sim.lanes.refused_in[lane] > changed_in)


@kernel
def _is_out_of_reach(sim: Sim, job: int) -> bool:
    """Whether too few GPUs are free or preemptible. Counted once for each tier and node set."""
    nodes, reach, tier = sim.nodes, sim.scratch.reach, sim.jobs.tier[job]
    resource, node_set = nodes.resource, sim.requests.node_set[job]
    if reach[tier, 0] == NONE:
        total = most = 0
        for member in range(nodes.set_first[node_set], nodes.set_first[node_set + 1]):
            node = nodes.set_nodes[member]
            room = sim.free[node, resource] + sim.exposed[tier * len(sim.free) + node, resource]
            total, most = total + max(0, room), max(most, room)
        reach[tier, 0], reach[tier, 1] = total, most
    return sim.requests.reservation[job] == NONE and bool(
        sim.requests.total[job, resource] > reach[tier, 0]
        or sim.requests.per_node[job, resource] > reach[tier, 1]
    )


@kernel
def _start_from_lane(sim: Sim, job: int) -> bool:
    """Starts a lane's first job, and says whether that was its last."""
    start(sim, job, True)
    return bool(sim.lanes.behind[job] == NONE)


@kernel
def _touches(sim: Sim, job: int, first_mark: int) -> bool:
    """Whether the promises from this mark on are for any of the nodes in the job's slots."""
    for mark in range(first_mark, sim.counters.next_mark, 2):
        for slot in range(sim.jobs.first_slot[job], sim.jobs.first_slot[job + 1]):
            if sim.slot_node[slot] == sim.timeline.node[mark]:
                return True
    return False


@kernel
def _promise(sim: Sim, job: int) -> None:
    """Keeps nodes for the job from its earliest start, if that is within the window."""
    lanes, lane = sim.lanes, sim.lanes.of_job[job]
    is_repeat = lanes.planned_in[lane] == sim.counters.pass_number
    since = lanes.planned_at[lane] if is_repeat else sim.counters.now
    start_at = _earliest_gang_start(sim, job, since)
    if sim.policy.plans_coarsely and since < start_at < math.inf:
        later = end_of_batch(sim, job, start_at)
        if later > start_at:
            start_at = _earliest_gang_start(sim, job, later)
    lanes.planned_in[lane], lanes.planned_at[lane] = sim.counters.pass_number, start_at
    if start_at == math.inf:
        return
    end_at = start_at + sim.jobs.time_limit_seconds[job]
    step = sim.policy.backfill_resolution_seconds
    kept_from = np.floor(start_at / step) * step if step else start_at
    kept_until = max(np.floor(end_at / step) * step, kept_from + step) if step else end_at
    nodes, node_set = sim.nodes, sim.requests.node_set[job]
    rank = 0
    for member in range(nodes.set_first[node_set], nodes.set_first[node_set + 1]):
        node = nodes.set_nodes[member]
        if sim.scratch.costs[node] <= start_at and rank < sim.requests.nodes[job]:
            is_whole = sim.policy.plans_whole_nodes and not nodes.is_flat[node]
            kept = amount_at(nodes.capacity, node) if is_whole else share(sim.requests, job, rank)
            mark = sim.counters.next_mark
            timeline.insert(sim.timeline, mark, node, kept_from, kept, -1)
            timeline.insert(sim.timeline, mark + 1, node, kept_until, kept, 1)
            sim.counters.next_mark += 2
            rank += 1


@kernel
def _earliest_gang_start(sim: Sim, job: int, since: float) -> float:
    """When enough nodes are ready at once. The first such are left with a cost no later."""
    nodes, node_set, count = sim.nodes, sim.requests.node_set[job], sim.requests.nodes[job]
    ready_at, soonest = sim.scratch.costs, sim.scratch.smallest
    need = share(sim.requests, job, count - 1)
    preempting = sim.tiers.can_preempt[sim.jobs.tier[job]]
    while True:
        latest = sim.counters.now + sim.policy.backfill_window_seconds
        if since > latest or since == math.inf:
            return math.inf
        for place in range(count):
            soonest[place] = math.inf
        for member in range(nodes.set_first[node_set], nodes.set_first[node_set + 1]):
            node = nodes.set_nodes[member]
            at = timeline.earliest_start(sim, job, node, need, since, latest, preempting)
            ready_at[node] = at
            if at < soonest[count - 1]:
                place = count - 1
                while place and soonest[place - 1] > at:
                    soonest[place] = soonest[place - 1]
                    place -= 1
                soonest[place] = at
                latest = min(latest, soonest[count - 1])
                if soonest[count - 1] == since:
                    break
        # A node that is ready sooner than the rest may be taken again by the time that they are.
        if soonest[0] == soonest[count - 1] or soonest[count - 1] == math.inf:
            return float(soonest[count - 1])
        since = soonest[count - 1]


@kernel
def _end_pass(sim: Sim, waiting: int) -> None:
    """Forgets the promises, and has each lane offer its first job again."""
    first, end = sim.timeline.first_promise_mark, sim.counters.next_mark
    for mark in range(first, end, 2):
        node = sim.timeline.node[mark]
        if sim.scratch.fenced_in[node] != sim.counters.pass_number:
            sim.scratch.fenced_in[node] = sim.counters.pass_number  # so as to clear it only once
            timeline.erase(sim.timeline, node, first, end)
    sim.counters.next_mark = first
    for island in range(len(sim.scratch.promised)):
        sim.scratch.promised[island] = 0
    for index in range(waiting):
        lane = sim.lanes.of_job[sim.scratch.passed_over[index]]
        if sim.lanes.cursor[lane] != sim.lanes.head[lane]:
            queue.offer(sim, lane, sim.lanes.head[lane])

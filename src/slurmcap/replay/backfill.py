"""Backfill: a job may start out of turn if, by the time limits, it delays no planned start.

Slurm reserves nodes for each waiting job from its earliest start, in priority order. These backfill
reservations are costly to compute and matter only to a later job that would fit now. So here they
are made only once such a job is reached, and only until one of them rules it out.
"""

import math

import numpy as np

from slurmcap.cluster.arrays import NONE
from slurmcap.cluster.fit import amount_at, share
from slurmcap.cluster.jit import kernel
from slurmcap.cluster.nodes import CPU, GPU
from slurmcap.replay import queue, timeline
from slurmcap.replay.batches import end_of_batch
from slurmcap.replay.launch import can_start, start
from slurmcap.replay.state import Sim


@kernel
def backfill_pass(sim: Sim) -> None:
    queue.begin_pass(sim)
    groups, this_pass, passed_over = sim.groups, sim.counters.pass_number, sim.scratch.passed_over
    candidates = _count_candidate_groups(sim)
    tested = waiting = skipped = 0
    while candidates and tested < sim.policy.backfill_depth:
        job = queue.next_job(sim)
        if job == NONE:
            break
        group = groups.of_job[job]
        is_candidate = groups.refused_in[group] != this_pass
        if queue.set_aside_if_limited(sim, job):
            candidates -= is_candidate
            continue
        if sim.policy.backfill_jobs_per_user:
            if sim.scratch.tested[sim.jobs.user[job]] == sim.policy.backfill_jobs_per_user:
                queue.rank_by(sim, group, NONE)
                sim.scratch.skipped[skipped] = group
                skipped += 1
                candidates -= is_candidate
                continue
            sim.scratch.tested[sim.jobs.user[job]] += 1
        tested += 1
        if is_candidate:
            if _delays_nobody(sim, job, min(waiting, sim.policy.backfill_plans)):
                candidates -= _start_from_group(sim, job)
                continue
            groups.refused_in[group] = this_pass
            candidates -= 1
        passed_over[waiting] = job
        waiting += 1
        queue.rank_by(sim, group, groups.behind[job])
    _end_pass(sim, waiting)
    for index in range(skipped):
        queue.rank_by(sim, sim.scratch.skipped[index], groups.head[sim.scratch.skipped[index]])
    for user in range(len(sim.scratch.tested) if sim.policy.backfill_jobs_per_user else 0):
        sim.scratch.tested[user] = 0


@kernel
def _delays_nobody(sim: Sim, job: int, to_plan: int) -> bool:
    """Whether the job can start, once nodes are reserved for the first jobs passed over."""
    components, planned = sim.groups.component, sim.scratch.planned
    component = components[sim.requests.node_set[job]]
    fits = can_start(sim, job)
    while fits and planned[component] < to_plan:
        other, first_entry = sim.scratch.passed_over[planned[component]], sim.counters.next_entry
        planned[component] += 1
        if components[sim.requests.node_set[other]] == component:
            _reserve_nodes(sim, other)
            fits = not _reserves_its_nodes(sim, job, first_entry) or can_start(sim, job)
    return fits


@kernel
def _count_candidate_groups(sim: Sim) -> int:
    """Refuses the groups that plainly cannot start, looking no deeper than the pass could."""
    groups, order, available = sim.groups, sim.groups.order, sim.scratch.available
    candidates = sim.counters.ranked_groups
    for node_set in range(len(order.size)):
        if not order.size[node_set]:
            continue
        for tier in range(len(available)):
            available[tier, 0] = NONE
        first = order.first[node_set]
        for place in range(first, first + min(order.size[node_set], sim.policy.backfill_depth)):
            group = order.items[place]
            if _is_still_refused(sim, group) or _lacks_room(sim, groups.head[group]):
                groups.refused_in[group] = sim.counters.pass_number
                candidates -= 1
    return candidates


@kernel
def _is_still_refused(sim: Sim, group: int) -> bool:
    """An arrival, or a change on other nodes, frees nothing for a group that did not fit.

    That is inexact while a job overruns its time limit, so the textbook policies always look.
    """
    changed_in = sim.scratch.changed_in[sim.groups.component[sim.groups.node_set[group]]]
    return bool(sim.policy.backfill_interval_seconds and sim.groups.refused_in[group] > changed_in)


@kernel
def _lacks_room(sim: Sim, job: int) -> bool:
    """Whether too few GPUs or CPUs are free or preemptible, by a count for the node set."""
    nodes, available, tier = sim.nodes, sim.scratch.available, sim.jobs.tier[job]
    node_set = sim.requests.node_set[job]
    resource = GPU if sim.requests.total[job, GPU] else CPU
    row = 2 * tier + resource
    if available[row, 0] == NONE:
        total = most = 0
        for member in range(nodes.set_first[node_set], nodes.set_first[node_set + 1]):
            node = nodes.set_nodes[member]
            usable = (
                sim.free[node, resource] + sim.preemptible[tier * len(sim.free) + node, resource]
            )
            total, most = total + max(0, usable), max(most, usable)
        available[row, 0], available[row, 1] = total, most
    return sim.requests.reservation[job] == NONE and bool(
        sim.requests.total[job, resource] > available[row, 0]
        or sim.requests.per_node[job, resource] > available[row, 1]
    )


@kernel
def _start_from_group(sim: Sim, job: int) -> bool:
    """Starts a group's first job, and says whether that was its last."""
    start(sim, job, True)
    return bool(sim.groups.behind[job] == NONE)


@kernel
def _reserves_its_nodes(sim: Sim, job: int, first_entry: int) -> bool:
    """Whether the reservations from this entry on are for any of the nodes in the job's slots."""
    for entry in range(first_entry, sim.counters.next_entry, 2):
        for slot in range(sim.jobs.first_slot[job], sim.jobs.first_slot[job + 1]):
            if sim.slot_node[slot] == sim.timeline.node[entry]:
                return True
    return False


@kernel
def _reserve_nodes(sim: Sim, job: int) -> None:
    """Reserves nodes for the job from its earliest start, if that is within the window."""
    groups, group = sim.groups, sim.groups.of_job[job]
    is_repeat = groups.planned_in[group] == sim.counters.pass_number
    since = groups.planned_at[group] if is_repeat else sim.counters.now
    start_at = _earliest_gang_start(sim, job, since)
    if sim.policy.plans_coarsely and since < start_at < math.inf:
        later = end_of_batch(sim, job, start_at)
        if later > start_at:
            start_at = _earliest_gang_start(sim, job, later)
    groups.planned_in[group], groups.planned_at[group] = sim.counters.pass_number, start_at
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
            entry = sim.counters.next_entry
            timeline.insert(sim.timeline, entry, node, kept_from, kept, -1)
            timeline.insert(sim.timeline, entry + 1, node, kept_until, kept, 1)
            sim.counters.next_entry += 2
            rank += 1


@kernel
def _earliest_gang_start(sim: Sim, job: int, since: float) -> float:
    """When enough nodes are ready at once. Each node's time is left in `scratch.costs`."""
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
    """Drops the backfill reservations, and ranks each group by its first job again."""
    first, end = sim.timeline.first_backfill_entry, sim.counters.next_entry
    for entry in range(first, end, 2):
        node = sim.timeline.node[entry]
        if sim.scratch.blocked_in[node] != sim.counters.pass_number:
            sim.scratch.blocked_in[node] = sim.counters.pass_number  # so as to clear it only once
            timeline.erase(sim.timeline, node, first, end)
    sim.counters.next_entry = first
    for component in range(len(sim.scratch.planned)):
        sim.scratch.planned[component] = 0
    for index in range(waiting):
        group = sim.groups.of_job[sim.scratch.passed_over[index]]
        if sim.groups.cursor[group] != sim.groups.head[group]:
            queue.rank_by(sim, group, sim.groups.head[group])

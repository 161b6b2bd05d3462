"""Backfill: a job may start out of turn if, by the time limits, it delays no planned start.

Once a job is refused, so is every later one of its shape whose time limit is no shorter. The pass
ends when that leaves no group with a job that could start.
"""

import math

from slurmcap.cluster.arrays import NONE
from slurmcap.cluster.jit import inlined_kernel, kernel
from slurmcap.cluster.nodes import CPU, GPU
from slurmcap.replay import queue
from slurmcap.replay.launch import start
from slurmcap.replay.plans import delays_nobody, drop_plans
from slurmcap.replay.state import Sim


@kernel
def backfill_pass(sim: Sim) -> None:
    queue.begin_pass(sim)
    groups, counters, scratch = sim.groups, sim.counters, sim.scratch
    counters.tested = counters.passed_over = visited = 0
    candidates = _count_candidate_groups(sim)
    while candidates and counters.tested < len(scratch.passed_shape):
        group = queue.next_group(sim)
        if group == NONE:
            break
        was_candidate = _is_candidate(sim, group)
        if groups.visited_in[group] != counters.pass_number:
            groups.visited_in[group], groups.passed_over[group] = counters.pass_number, 0
            scratch.visited[visited] = group
            visited += 1
        is_done = queue.set_aside_if_limited(sim, group) or _try_group(sim, group)
        if was_candidate and (is_done or not _is_candidate(sim, group)):
            candidates -= 1
    drop_plans(sim)
    for index in range(visited):
        group = scratch.visited[index]
        scratch.tested[groups.user[group]] = 0
        if groups.cursor[group] != groups.head[group]:
            queue.rank_by(sim, group, groups.head[group])


@kernel
def _try_group(sim: Sim, group: int) -> bool:
    """Tries its jobs until one starts or another group ranks higher. True if none is left."""
    groups, counters, scratch, policy = sim.groups, sim.counters, sim.scratch, sim.policy
    shape, user = groups.shape[group], groups.user[group]
    rows, row = groups.rows, groups.cursor[group]
    allowed = groups.most_passed_over[group] - groups.passed_over[group]
    if policy.backfill_jobs_per_user:
        allowed = min(allowed, policy.backfill_jobs_per_user - scratch.tested[user])
    refused_limit = min(_refused_limit(sim, group), _refused_limit_of_shape(sim, shape))
    rival, first = queue.runner_up(sim, group), counters.passed_over
    is_all_ahead = queue.outranks(sim, group, groups.tail[group], rival)
    most, count, has_started = min(allowed, len(scratch.passed_shape) - counters.tested), 0, False
    while row != NONE and count < most:
        if count and not (is_all_ahead or queue.outranks(sim, group, row, rival)):
            break
        index, limit = first + count, rows.time_limit_seconds[row]
        if limit < refused_limit:
            has_started = delays_nobody(sim, rows.job[row], min(index, policy.backfill_plans))
            if has_started:
                break
            refused_limit = scratch.shape_refused_limit[shape] = limit
        scratch.not_before[index] = -math.inf
        scratch.passed_shape[index], scratch.passed_limit[index] = shape, limit
        row, count = rows.behind[row], count + 1
    groups.refused_in[group], groups.refused_limit[group] = counters.pass_number, refused_limit
    groups.passed_over[group] += count
    counters.passed_over += count
    counters.tested += count + has_started
    scratch.tested[user] += count + has_started
    if has_started:
        start(sim, rows.job[row], True)
        row, counters.planned_shape = rows.behind[row], NONE
    if count == allowed:
        row = NONE
    if groups.cursor[group] != row:
        queue.rank_by(sim, group, row)
    return bool(row == NONE)


@kernel
def _refused_limit(sim: Sim, group: int) -> float:
    """The time limit from which on this pass has refused the group's jobs."""
    is_refused = sim.groups.refused_in[group] == sim.counters.pass_number
    return float(sim.groups.refused_limit[group]) if is_refused else math.inf


@inlined_kernel
def _refused_limit_of_shape(sim: Sim, shape: int) -> float:
    scratch = sim.scratch
    if scratch.shape_refused_in[shape] != sim.counters.pass_number:
        scratch.shape_refused_in[shape] = sim.counters.pass_number
        lacks_room = _lacks_room(sim, sim.groups.shape_job[shape])
        scratch.shape_refused_limit[shape] = -math.inf if lacks_room else math.inf
    return float(scratch.shape_refused_limit[shape])


@kernel
def _is_candidate(sim: Sim, group: int) -> bool:
    return bool(sim.groups.shortest_limit[group] < _refused_limit(sim, group))


@kernel
def _count_candidate_groups(sim: Sim) -> int:
    """Refuses the groups that plainly cannot start, looking no deeper than the pass could."""
    groups, order, scratch = sim.groups, sim.groups.order, sim.scratch
    candidates, this_pass = sim.counters.ranked_groups, sim.counters.pass_number
    for node_set in range(len(order.size)):
        if not order.size[node_set]:
            continue
        # An arrival, or a change on other nodes, frees nothing for a job that did not fit. That is
        # inexact while a job overruns its time limit, so the textbook policies always look.
        changed_in = scratch.changed_in[groups.component[node_set]]
        if not sim.policy.backfill_interval_seconds:
            changed_in = this_pass
        first = order.first[node_set]
        for place in range(first, first + min(order.size[node_set], sim.policy.backfill_depth)):
            group = order.items[place]
            if groups.refused_in[group] <= changed_in:
                groups.refused_limit[group] = _refused_limit_of_shape(sim, groups.shape[group])
            groups.refused_in[group] = this_pass
            candidates -= groups.refused_limit[group] <= groups.shortest_limit[group]
    return candidates


@kernel
def _lacks_room(sim: Sim, job: int) -> bool:
    """Whether too few GPUs or CPUs are free or preemptible, by a count for the node set."""
    nodes, available, tier = sim.nodes, sim.scratch.available, sim.jobs.tier[job]
    node_set = sim.requests.node_set[job]
    resource = GPU if sim.requests.total[job, GPU] else CPU
    row = 2 * (node_set * len(sim.tiers.can_preempt) + tier) + resource
    if available[row, 2] != sim.counters.pass_number:
        available[row, 2] = sim.counters.pass_number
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

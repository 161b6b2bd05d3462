"""The waiting jobs, in priority order.

Only each group's next job is ranked, and a group that a limit holds back is set aside until
that limit eases. So no pass costs more for a longer queue.
"""

from slurmcap.cluster.arrays import NONE, Ints
from slurmcap.cluster.jit import inlined_kernel, kernel
from slurmcap.cluster.limits import RUN_MINUTES, blocking_limit
from slurmcap.replay import heap
from slurmcap.replay.fair_share import rank_associations
from slurmcap.replay.priority import priority_of
from slurmcap.replay.state import QUEUED, Sim

# With more groups than this, priorities are refreshed less often, to keep a pass's cost bounded.
GROUPS_REFRESHED_PER_PASS = 256


@kernel
def join(sim: Sim, job: int) -> None:
    groups, rows = sim.groups, sim.groups.rows
    group, row = groups.of_job[job], rows.of_job[job]
    sim.progress.stage[job] = QUEUED
    rows.joined_at[row], rows.join_number[row] = sim.counters.now, sim.counters.joined
    sim.counters.joined += 1
    sim.counters.queued += 1
    last, limit = groups.tail[group], sim.jobs.time_limit_seconds[job]
    rows.ahead[row], rows.behind[row], groups.tail[group] = last, NONE, row
    if last == NONE:
        groups.head[group], groups.shortest_limit[group] = row, limit
        rank_by(sim, group, row)
    else:
        rows.behind[last] = row
        groups.shortest_limit[group] = min(groups.shortest_limit[group], limit)


@kernel
def leave(sim: Sim, job: int) -> None:
    groups, rows = sim.groups, sim.groups.rows
    group, row = groups.of_job[job], rows.of_job[job]
    sim.progress.was_limited[job] = groups.limited_until[group] > rows.joined_at[row]
    sim.counters.queued -= 1
    ahead, behind = rows.ahead[row], rows.behind[row]
    if behind == NONE:
        groups.tail[group] = ahead
    else:
        rows.ahead[behind] = ahead
    if ahead == NONE:
        groups.head[group] = behind
        rank_by(sim, group, behind)
    else:
        rows.behind[ahead] = behind


@kernel
def rank_by(sim: Sim, group: int, row: int) -> None:
    """Ranks a group by this row of its own, or takes it out of the ranking for NONE."""
    groups, node_set = sim.groups, sim.groups.node_set[group]
    groups.cursor[group] = row
    sim.counters.ranked_groups -= groups.order.size[node_set]
    if row == NONE or groups.is_set_aside[group]:
        heap.remove(groups.order, node_set, group)
    else:
        key, tie = -priority_of(sim, group, row), groups.rows.join_number[row]
        heap.put(groups.order, node_set, group, key, tie)
    sim.counters.ranked_groups += groups.order.size[node_set]


@kernel
def next_group(sim: Sim) -> int:
    """The group of highest priority on the node sets that this pass has not closed, or NONE."""
    order = sim.groups.order
    best = NONE
    for node_set in range(len(order.size)):
        if order.size[node_set] and sim.scratch.closed_in[node_set] != sim.counters.pass_number:
            top = order.first[node_set]
            if best == NONE or heap.precedes(order, top, best):
                best = top
    return NONE if best == NONE else order.items[best]


@kernel
def runner_up(sim: Sim, group: int) -> int:
    """The place of the group that ranks next after this one, which is first, or NONE."""
    order = sim.groups.order
    best = NONE
    for node_set in range(len(order.size)):
        # In a heap, the second is one of the two after the first.
        first = order.first[node_set]
        for place in range(first, first + min(order.size[node_set], 3)):
            if order.items[place] != group and (best == NONE or heap.precedes(order, place, best)):
                best = place
    return best


@inlined_kernel
def outranks(sim: Sim, group: int, row: int, place: int) -> bool:
    key, tie = -priority_of(sim, group, row), sim.groups.rows.join_number[row]
    return place == NONE or heap.is_before(sim.groups.order, key, tie, place)


@kernel
def set_aside_if_limited(sim: Sim, group: int) -> bool:
    use, now = sim.limit_use, sim.counters.now
    limit = blocking_limit(use, sim.groups.example[group], now)
    if limit == NONE:
        return False
    set_aside(sim, group, limit)
    if use.limits.kind[limit] == RUN_MINUTES and use.held[limit]:
        # Slurm takes off the minutes that have been run when it works out the priorities.
        period = max(1.0, sim.policy.priority_period_seconds)
        sim.counters.limits_due_at = (now // period + 1) * period
    return True


@kernel
def set_aside(sim: Sim, group: int, reason: int) -> None:
    """`reason` is a limit's number, or one more than the last for nodes that are unavailable."""
    groups = sim.groups
    groups.is_set_aside[group] = True
    groups.next_set_aside[group] = groups.first_set_aside[reason]
    groups.first_set_aside[reason] = group
    if reason < len(sim.limit_use.held):
        groups.limited_until[group] = float("inf")
    rank_by(sim, group, groups.head[group])


@kernel
def put_back(sim: Sim, reason: int) -> None:
    groups = sim.groups
    group = groups.first_set_aside[reason]
    groups.first_set_aside[reason] = NONE
    while group != NONE:
        groups.is_set_aside[group] = False
        groups.limited_until[group] = min(groups.limited_until[group], sim.counters.now)
        rank_by(sim, group, groups.head[group])
        group = groups.next_set_aside[group]


@kernel
def put_back_all(sim: Sim, limits: Ints) -> None:
    for index in range(len(limits)):
        put_back(sim, limits[index])


@kernel
def put_back_for(sim: Sim, job: int) -> None:
    """Puts back the groups that any of this job's limits held."""
    limits = sim.limit_use.limits
    for row in range(limits.job_first[job], limits.job_first[job + 1]):
        put_back(sim, limits.charge_limit[row])


@kernel
def begin_pass(sim: Sim) -> None:
    counters, policy = sim.counters, sim.policy
    counters.pass_number += 1
    passes = counters.pass_number - counters.prioritized_in
    if (
        (policy.weight_age or policy.weight_fair_share)
        and counters.now >= counters.prioritized_at + policy.priority_period_seconds
        and 1 < counters.ranked_groups <= passes * GROUPS_REFRESHED_PER_PASS
    ):
        _refresh_priorities(sim)


@kernel
def _refresh_priorities(sim: Sim) -> None:
    sim.counters.prioritized_at = sim.counters.now
    sim.counters.prioritized_in = sim.counters.pass_number
    if sim.policy.weight_fair_share:
        rank_associations(sim)
    order = sim.groups.order
    for node_set in range(len(order.size)):
        # Emptied and refilled in place: each group goes back at or before the place it had.
        first, size = order.first[node_set], order.size[node_set]
        order.size[node_set] = 0
        for place in range(first, first + size):
            group = order.items[place]
            order.place[group] = NONE
            key = -priority_of(sim, group, sim.groups.cursor[group])
            heap.put(order, node_set, group, key, order.tie[place])

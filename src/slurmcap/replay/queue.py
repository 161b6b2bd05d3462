"""The waiting jobs, in priority order.

Only each lane's next job is ranked, and a lane that a limit holds back is parked until that
limit eases. So no pass costs more for a longer queue.
"""

from slurmcap.cluster.arrays import NONE
from slurmcap.cluster.jit import kernel
from slurmcap.cluster.limits import blocking_limit
from slurmcap.replay import heap
from slurmcap.replay.fair_share import rank_associations
from slurmcap.replay.priority import priority_of
from slurmcap.replay.state import QUEUED, Sim

# With more lanes than this, priorities are refreshed less often, to keep a pass's cost bounded.
LANES_REFRESHED_PER_PASS = 256


@kernel
def join(sim: Sim, job: int) -> None:
    lanes, lane = sim.lanes, sim.lanes.of_job[job]
    sim.progress.stage[job] = QUEUED
    sim.progress.joined_at[job] = sim.counters.now
    sim.progress.turn[job] = sim.counters.joined
    sim.counters.joined += 1
    last = lanes.tail[lane]
    lanes.ahead[job], lanes.behind[job], lanes.tail[lane] = last, NONE, job
    if last == NONE:
        lanes.head[lane] = job
        offer(sim, lane, job)
    else:
        lanes.behind[last] = job


@kernel
def leave(sim: Sim, job: int) -> None:
    lanes, lane = sim.lanes, sim.lanes.of_job[job]
    sim.progress.was_limited[job] = lanes.limited_until[lane] > sim.progress.joined_at[job]
    ahead, behind = lanes.ahead[job], lanes.behind[job]
    if behind == NONE:
        lanes.tail[lane] = ahead
    else:
        lanes.ahead[behind] = ahead
    if ahead == NONE:
        lanes.head[lane] = behind
        offer(sim, lane, behind)
    else:
        lanes.behind[ahead] = behind


@kernel
def offer(sim: Sim, lane: int, job: int) -> None:
    """Ranks a lane by this job of its own, or takes it out of the ranking for NONE."""
    lanes, node_set = sim.lanes, sim.lanes.node_set[lane]
    lanes.cursor[lane] = job
    sim.counters.listed_lanes -= lanes.order.size[node_set]
    if job == NONE or lanes.is_parked[lane]:
        heap.remove(lanes.order, node_set, lane)
    else:
        heap.put(lanes.order, node_set, lane, -priority_of(sim, job), sim.progress.turn[job])
    sim.counters.listed_lanes += lanes.order.size[node_set]


@kernel
def next_job(sim: Sim) -> int:
    """The job of highest priority on the node sets that this pass has not closed, or NONE."""
    order = sim.lanes.order
    best = NONE
    for node_set in range(len(order.size)):
        if order.size[node_set] and sim.scratch.closed_in[node_set] != sim.counters.pass_number:
            lane = order.items[order.first[node_set]]
            if best == NONE or heap.precedes(order, lane, best):
                best = lane
    return NONE if best == NONE else sim.lanes.cursor[best]


@kernel
def park_if_limited(sim: Sim, job: int) -> bool:
    limit = blocking_limit(sim.limits, sim.limit_used, job, sim.counters.now)
    if limit != NONE:
        park(sim, sim.lanes.of_job[job], limit)
    return limit != NONE


@kernel
def park(sim: Sim, lane: int, shelf: int) -> None:
    """Sets a lane aside. There is a shelf for each limit, then one for want of nodes."""
    lanes = sim.lanes
    lanes.is_parked[lane] = True
    lanes.next_parked[lane] = lanes.first_parked[shelf]
    lanes.first_parked[shelf] = lane
    if shelf < len(sim.limit_used):
        lanes.limited_until[lane] = float("inf")
    offer(sim, lane, lanes.head[lane])


@kernel
def unpark(sim: Sim, shelf: int) -> None:
    lanes = sim.lanes
    lane = lanes.first_parked[shelf]
    lanes.first_parked[shelf] = NONE
    while lane != NONE:
        lanes.is_parked[lane] = False
        lanes.limited_until[lane] = min(lanes.limited_until[lane], sim.counters.now)
        offer(sim, lane, lanes.head[lane])
        lane = lanes.next_parked[lane]


@kernel
def begin_pass(sim: Sim) -> None:
    counters, policy = sim.counters, sim.policy
    counters.pass_number += 1
    passes = counters.pass_number - counters.prioritized_in
    if (
        (policy.weight_age or policy.weight_fair_share)
        and counters.now >= counters.prioritized_at + policy.priority_period_seconds
        and 1 < counters.listed_lanes <= passes * LANES_REFRESHED_PER_PASS
    ):
        _refresh_priorities(sim)


@kernel
def _refresh_priorities(sim: Sim) -> None:
    sim.counters.prioritized_at = sim.counters.now
    sim.counters.prioritized_in = sim.counters.pass_number
    if sim.policy.weight_fair_share:
        rank_associations(sim)
    order = sim.lanes.order
    for node_set in range(len(order.size)):
        # Emptied and refilled in place: each lane goes back at or before the place it had.
        first, size = order.first[node_set], order.size[node_set]
        order.size[node_set] = 0
        for place in range(first, first + size):
            lane = order.items[place]
            order.position[lane] = NONE
            heap.put(
                order, node_set, lane, -priority_of(sim, sim.lanes.cursor[lane]), order.tie[lane]
            )

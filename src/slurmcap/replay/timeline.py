"""What the scheduler expects of each node: time limits running out, and reservations."""

import math

from slurmcap.cluster.arrays import NONE
from slurmcap.cluster.fit import Amount, add, amount_at
from slurmcap.cluster.jit import inlined_kernel, kernel
from slurmcap.cluster.nodes import CPU, GPU, MEMORY
from slurmcap.replay.state import RUNNING, Sim, Timeline

# A job that has outrun its time limit is expected to end this soon, but not yet to have ended.
MOMENT_SECONDS = 1e-3

# An entry's owner is a running job, or backfill, or row r of the reservations as RESERVED - r.
PLANNED, RESERVED = -1, -2


@kernel
def insert(sim: Sim, owner: int, node: int, at: float, amount: Amount, sign: int) -> None:
    """Expects the node to get an amount back (sign 1), or to give it up (sign -1)."""
    timeline = sim.timeline
    if timeline.end[node] == timeline.room_end[node] and not _make_room(sim, node):
        return
    first, end = timeline.first[node], timeline.end[node]
    # Within one moment, what is given back comes before what is taken.
    place, beyond = first, end
    while place < beyond:
        middle = (place + beyond) >> 1
        if timeline.at[middle] < at or (timeline.at[middle] == at and sign < 0):
            place = middle + 1
        else:
            beyond = middle
    if sign < 0:
        timeline.reserved_at[node] = min(timeline.reserved_at[node], at)
    twin = place - (sign < 0)
    if first <= twin < end and timeline.at[twin] == at and timeline.owner[twin] == owner:
        add(timeline.amount, twin, amount, sign)
        return
    while end > place:
        _copy(timeline, end - 1, end)
        end -= 1
    timeline.end[node] += 1
    timeline.at[place], timeline.owner[place] = at, owner
    timeline.amount[place, GPU] = sign * amount[GPU]
    timeline.amount[place, CPU] = sign * amount[CPU]
    timeline.amount[place, MEMORY] = sign * amount[MEMORY]


@kernel
def _make_room(sim: Sim, node: int) -> bool:
    """Moves the node's entries to twice the space, if there is that much left."""
    timeline, first = sim.timeline, sim.counters.entries
    count = timeline.end[node] - timeline.first[node]
    sim.counters.entries += 2 * count
    if sim.counters.entries > len(timeline.at):
        return False
    for index in range(count):
        _copy(timeline, timeline.first[node] + index, first + index)
    timeline.first[node], timeline.end[node] = first, first + count
    timeline.room_end[node] = sim.counters.entries
    return True


@inlined_kernel
def _copy(timeline: Timeline, entry: int, to: int) -> None:
    gpus, cpus, memory = amount_at(timeline.amount, entry)
    timeline.at[to], timeline.owner[to] = timeline.at[entry], timeline.owner[entry]
    timeline.amount[to, GPU], timeline.amount[to, CPU] = gpus, cpus
    timeline.amount[to, MEMORY] = memory


@kernel
def erase(timeline: Timeline, node: int, owner: int, until: float) -> None:
    """Removes the owner's entries on the node, up to that time."""
    kept, reserved_at = timeline.first[node], math.inf
    for entry in range(kept, timeline.end[node]):
        if timeline.owner[entry] != owner or timeline.at[entry] > until:
            if timeline.owner[entry] < 0 and min(amount_at(timeline.amount, entry)) < 0:
                reserved_at = min(reserved_at, timeline.at[entry])
            if kept != entry:
                _copy(timeline, entry, kept)
            kept += 1
    timeline.end[node], timeline.reserved_at[node] = kept, reserved_at


@inlined_kernel
def running_job(sim: Sim, entry: int) -> int:
    """The running job that an entry belongs to, or NONE."""
    owner: int = sim.timeline.owner[entry]
    return owner if owner >= 0 and sim.progress.stage[owner] == RUNNING else NONE


@inlined_kernel
def may_preempt(sim: Sim, job: int, other: int) -> bool:
    tier = sim.jobs.tier[other]
    return bool(
        sim.tiers.preempts[sim.jobs.tier[job], tier]
        and sim.progress.stage[other] == RUNNING
        and sim.counters.now >= sim.progress.started_at[other] + sim.tiers.exempt_seconds[tier]
    )


@inlined_kernel
def preemptible_by(sim: Sim, job: int, node: int) -> Amount:
    """The most that the job could gain on a node by preempting."""
    return amount_at(sim.preemptible, sim.jobs.tier[job] * len(sim.free) + node)


@inlined_kernel
def _is_open_to(sim: Sim, job: int, entry: int, preempting: bool) -> bool:
    """Whether the entry is for the job's own reservation, or for a job that it may preempt."""
    owner, own = sim.timeline.owner[entry], sim.requests.reservation[job]
    if owner >= 0:
        return preempting and may_preempt(sim, job, owner)
    is_reserved = owner != PLANNED and own != NONE
    return bool(is_reserved and own == sim.reservations.reservation[RESERVED - owner])


@inlined_kernel
def find_gap(
    sim: Sim,
    job: int,
    seconds: float,
    node: int,
    need: Amount,
    since: float,
    latest: float,
    preempting: bool,
) -> tuple[float, float, float]:
    """The first stretch in which the node can hold `need` for so many seconds, from `since`.

    Gives when it opens, a time until which it lasts at least, and the length of the longest stretch
    before it. Beyond `latest` it gives up, with a time before which the stretch does not open.
    """
    timeline = sim.timeline
    entries = range(timeline.first[node], timeline.end[node])
    gpus = sim.free[node, GPU] - need[GPU]
    cpus = sim.free[node, CPU] - need[CPU]
    memory = sim.free[node, MEMORY] - need[MEMORY]
    preempting = preempting and preemptible_by(sim, job, node) != (0, 0, 0)
    is_privileged = preempting or sim.requests.reservation[job] != NONE
    if is_privileged:
        for entry in entries:
            if _is_open_to(sim, job, entry, preempting):
                change = amount_at(timeline.amount, entry)
                gpus, cpus, memory = gpus + change[GPU], cpus + change[CPU], memory + change[MEMORY]

    opens_at, soon = sim.counters.now, sim.counters.now + MOMENT_SECONDS
    length = longest = -1.0
    for entry in entries:
        at = later(timeline.at[entry], soon)
        if (gpus | cpus | memory) < 0:
            opens_at, longest = at, later(longest, length)
            if opens_at > latest:
                return opens_at, -math.inf, longest
        elif at >= later(opens_at, since) + seconds:
            return opens_at, at, longest
        else:
            length = at - opens_at
        if not (is_privileged and _is_open_to(sim, job, entry, preempting)):
            change = amount_at(timeline.amount, entry)
            gpus, cpus, memory = gpus + change[GPU], cpus + change[CPU], memory + change[MEMORY]
    if (gpus | cpus | memory) < 0:
        return math.inf, -math.inf, later(longest, length)
    return opens_at, math.inf, longest


@inlined_kernel
def later(one: float, other: float) -> float:
    """`max` in one instruction, which does not look out for NaN."""
    return one if one > other else other

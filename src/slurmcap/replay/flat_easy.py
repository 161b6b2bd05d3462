"""A short cut for the textbook case: FCFS or EASY on one flat pool, with nothing else going on.

It gives the same schedule as the engine, several times faster, and compiles in a moment.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from slurmcap.cluster.arrays import NONE, Bools, Floats, Ints, bools, ints
from slurmcap.cluster.jit import compiled, kernel
from slurmcap.cluster.limits import Limits
from slurmcap.cluster.model import Cluster
from slurmcap.cluster.nodes import CPU, GPU
from slurmcap.cluster.reference import by_reference
from slurmcap.replay.jobs import Jobs
from slurmcap.replay.policy import EASY, FCFS, Policy, Tier
from slurmcap.replay.schedule import Outcome, Schedule
from slurmcap.replay.timeline import MOMENT_SECONDS


class Pool(NamedTuple):
    """The jobs are numbered in order of arrival."""

    arrives_at: Floats
    run_seconds: Floats
    limit_seconds: Floats
    width: Ints
    started_at: Floats
    is_backfilled: Bools
    queue: Ints
    # The running jobs in two orders, each with the soonest last.
    ends_at: Floats
    by_end: Ints
    expected_at: Floats
    by_expected_end: Ints


def applies(
    cluster: Cluster, jobs: Jobs, policy: Policy, limits: Limits, tiers: Sequence[Tier]
) -> bool:
    nodes, requests = cluster.nodes, jobs.requests
    resource = _resource(jobs)
    width = requests.total[:, resource]
    return bool(
        policy in (EASY, FCFS)
        and len(nodes.pool) == 1
        and nodes.is_flat[0]
        and len(nodes.set_nodes) == len(nodes.set_first) - 1
        and not (len(cluster.outages.node) or len(cluster.reservations.node) or len(limits.cap))
        and all(tier == Tier() for tier in tiers)
        and len(jobs.started_on) == len(width)
        and width.max() <= nodes.capacity[0, resource]
        and requests.total.sum() == width.sum()
        and jobs.cancelled_at.min() == math.inf
        and jobs.after.max() == NONE
        and not (jobs.partition_tier.any() or jobs.fixed_priority.any())
        and jobs.speed_row.max() == NONE
        and np.isnan(jobs.started_at).all()
    )


def _resource(jobs: Jobs) -> int:
    return GPU if jobs.requests.total[:, GPU].any() else CPU


def schedule(cluster: Cluster, jobs: Jobs, policy: Policy, most_queued: float) -> Schedule | None:
    """None if the queue grows too long: only the engine can stop halfway."""
    count, resource = len(jobs.tier), _resource(jobs)
    order = np.argsort(jobs.eligible_at, kind="stable")
    pool = Pool(
        arrives_at=jobs.eligible_at[order],
        run_seconds=jobs.run_seconds[order],
        limit_seconds=jobs.time_limit_seconds[order],
        width=jobs.requests.total[:, resource][order],
        started_at=np.empty(count),
        is_backfilled=bools(False, count),
        queue=np.empty(count, np.int64),
        ends_at=np.empty(count),
        by_end=np.empty(count, np.int64),
        expected_at=np.empty(count),
        by_expected_end=np.empty(count, np.int64),
    )
    capacity = int(cluster.nodes.capacity[0, resource])
    if not _run(by_reference(pool), capacity, policy.backfill_depth, most_queued):
        return None
    started_at, is_backfilled = np.empty(count), np.empty(count, np.bool_)
    started_at[order], is_backfilled[order] = pool.started_at, pool.is_backfilled
    return Schedule(
        job=np.arange(count),
        eligible_at=jobs.eligible_at.copy(),
        started_at=started_at,
        ended_at=started_at + jobs.run_seconds,
        outcome=ints(Outcome.FINISHED, count),
        cause=ints(NONE, count),
        lost_seconds=np.zeros(count),
        overhead_seconds=np.zeros(count),
        is_backfilled=is_backfilled,
        was_limited=bools(False, count),
        first_node=np.arange(count),
        node=np.zeros(count, np.int64),
    )


@compiled
def _run(pool: Pool, free: int, depth: int, most_queued: float) -> bool:
    count = len(pool.width)
    head = arrived = running = 0  # the queue is pool.queue[head:arrived]
    while head < count:
        now = pool.arrives_at[arrived] if arrived < count else math.inf
        if running:
            now = min(now, pool.ends_at[running - 1])
        while running and pool.ends_at[running - 1] <= now:
            free += _end_soonest(pool, running)
            running -= 1
        while arrived < count and pool.arrives_at[arrived] <= now:
            pool.queue[arrived] = arrived
            arrived += 1
        while head < arrived and pool.width[pool.queue[head]] <= free:
            free -= _start(pool, pool.queue[head], now, running)
            head, running = head + 1, running + 1
        # A job that takes no time has ended before backfill looks.
        if depth and head + 1 < arrived and pool.ends_at[running - 1] > now:
            started, free = _backfill(pool, head, min(arrived, head + depth), now, free, running)
            head, running = head + started, running + started
        if arrived - head > most_queued:
            return False
    return True


@kernel
def _backfill(
    pool: Pool, head: int, end: int, now: float, free: int, running: int
) -> tuple[int, int]:
    """Starts what cannot delay the first job. Gives how many started, and what is left free."""
    planned_at, spare = math.nan, 0
    started = 0
    for place in range(head + 1, end):
        job = pool.queue[place]
        if pool.width[job] > free:
            continue
        if math.isnan(planned_at):
            planned_at, spare = _planned_start(
                pool, pool.width[pool.queue[head]], now, free, running
            )
        if now + pool.limit_seconds[job] > planned_at:
            if pool.width[job] > spare:
                continue
            spare -= pool.width[job]
        free -= _start(pool, job, now, running + started)
        pool.is_backfilled[job] = True
        for gap in range(place, head + started, -1):
            pool.queue[gap] = pool.queue[gap - 1]
        started += 1
    return started, free


@kernel
def _planned_start(
    pool: Pool, width: int, now: float, free: int, running: int
) -> tuple[float, int]:
    """When a job this wide can start by the time limits, and what it will leave spare."""
    at = now + MOMENT_SECONDS
    while running and (free < width or pool.expected_at[running - 1] <= at):
        running -= 1
        at = max(at, pool.expected_at[running])
        free += pool.width[pool.by_expected_end[running]]
    return at, free - width


@kernel
def _start(pool: Pool, job: int, now: float, running: int) -> int:
    pool.started_at[job] = now
    _insert(pool.ends_at, pool.by_end, running, now + pool.run_seconds[job], job)
    _insert(pool.expected_at, pool.by_expected_end, running, now + pool.limit_seconds[job], job)
    width: int = pool.width[job]
    return width


@kernel
def _insert(times: Floats, jobs: Ints, place: int, at: float, job: int) -> None:
    while place and times[place - 1] < at:
        times[place], jobs[place] = times[place - 1], jobs[place - 1]
        place -= 1
    times[place], jobs[place] = at, job


@kernel
def _end_soonest(pool: Pool, running: int) -> int:
    job, place = pool.by_end[running - 1], running - 1
    while pool.by_expected_end[place] != job:
        place -= 1
    for gap in range(place, running - 1):
        pool.expected_at[gap] = pool.expected_at[gap + 1]
        pool.by_expected_end[gap] = pool.by_expected_end[gap + 1]
    width: int = pool.width[job]
    return width

"""Caps on what a group of jobs may hold at once: a user's, an account's or a QOS's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from slurmcap.cluster.arrays import NONE, Floats, Ints, floats, ints, offsets
from slurmcap.cluster.fit import has_room, share
from slurmcap.cluster.jit import inlined_kernel, kernel
from slurmcap.cluster.nodes import GPU, Nodes, Requests
from slurmcap.units import DAY, MINUTE

# Slurm plans a job without a time limit as if it would run for a year.
UNLIMITED_SECONDS = 365.0 * DAY

# The kinds of limit, by how they add up the running jobs' amounts.
HELD = 0  # as they are
DISTINCT_NODES = 1  # they are numbers of nodes, and a node that the jobs share counts once
RUN_MINUTES = 2  # each times the minutes left of its job's time limit, as in GrpTRESRunMins

# A `Limit` counts GPU, CPU or MEMORY, or one of these.
NODES, JOBS = 3, 4


@dataclass(frozen=True)
class Limit:
    """One cap on one group. MaxTRESPerUser is one of these for each user.

    A cap that changed is one limit for each of its values, with `since` and `until`.
    """

    jobs: ArrayLike  # the indices of the jobs that count towards it
    cap: int
    measure: int = GPU
    since: float = -math.inf
    until: float = math.inf


class Limits(NamedTuple):
    """One row for each limit, and a charge for each job and limit that it counts towards."""

    cap: Ints
    since: Floats
    until: Floats
    kind: Ints
    job_first: Ints  # job j has the charges job_first[j] to job_first[j + 1]
    charge_limit: Ints
    charge_amount: Ints  # what the job holds while it runs
    charge_asked: Ints  # what must be left for it to start; 0 where another limit overrides this
    time_limit_seconds: Floats  # (job)


class LimitUse(NamedTuple):
    """How much of each limit the running jobs hold."""

    limits: Limits
    nodes: Nodes
    requests: Requests
    free: Ints  # (node, resource), which the caller keeps up to date
    held: Ints
    held_until: Ints  # the sum of each amount times its job's `expected_end_at`
    expected_end_at: Ints  # (job)
    node_row: Ints  # a limit on distinct nodes has a row of `jobs_on`
    jobs_on: NDArray[np.int32]  # (row, node)


def limits_from_charges(
    job_count: int,
    job: ArrayLike,
    limit: ArrayLike,
    amount: ArrayLike,
    *,
    cap: ArrayLike,
    asked: ArrayLike | None = None,
    since: ArrayLike = -math.inf,
    until: ArrayLike = math.inf,
    kind: ArrayLike = HELD,
    time_limit_seconds: ArrayLike = math.nan,
) -> Limits:
    """`job`, `limit`, `amount` and `asked` have a row for each charge, in any order."""
    job, limit, amount, cap = ints(job), ints(limit), ints(amount), ints(cap)
    asked = amount if asked is None else ints(asked)
    order = np.argsort(job, kind="stable")
    order = order[(amount[order] > 0) | (asked[order] > 0)]
    return Limits(
        cap=cap,
        since=floats(since, len(cap)),
        until=floats(until, len(cap)),
        kind=ints(kind, len(cap)),
        job_first=offsets(np.bincount(job[order], minlength=job_count)),
        charge_limit=limit[order],
        charge_amount=amount[order],
        charge_asked=asked[order],
        time_limit_seconds=np.fmin(floats(time_limit_seconds, job_count), UNLIMITED_SECONDS),
    )


def make_limits(requests: Requests, limits: Sequence[Limit] = ()) -> Limits:
    groups = [np.unique(ints(limit.jobs)) for limit in limits]
    job = np.concatenate([ints([]), *groups])
    limit = np.repeat(np.arange(len(limits)), ints([len(group) for group in groups]))
    measure = ints([each.measure for each in limits])
    measures = np.column_stack([requests.total[job], requests.nodes[job], np.ones_like(job)])
    return limits_from_charges(
        len(requests.nodes),
        job,
        limit,
        measures[np.arange(len(job)), measure[limit]],
        cap=[each.cap for each in limits],
        since=[each.since for each in limits],
        until=[each.until for each in limits],
        kind=np.where(measure == NODES, DISTINCT_NODES, HELD),
    )


def make_limit_use(limits: Limits, nodes: Nodes, requests: Requests, free: Ints) -> LimitUse:
    counts_nodes = limits.kind == DISTINCT_NODES
    return LimitUse(
        limits,
        nodes,
        requests,
        free,
        held=ints(0, len(limits.cap)),
        held_until=ints(0, len(limits.cap)),
        expected_end_at=np.zeros(len(requests.nodes), np.int64),
        node_row=np.cumsum(counts_nodes) - 1,
        jobs_on=np.zeros((counts_nodes.sum(), len(nodes.pool)), np.int32),
    )


@kernel
def blocking_limit(use: LimitUse, job: int, now: float) -> int:
    """The first limit that starting the job now would break, or NONE."""
    limits = use.limits
    for row in range(limits.job_first[job], limits.job_first[job + 1]):
        if is_binding(limits, row, now):
            limit: int = limits.charge_limit[row]
            asked, held, cap = limits.charge_asked[row], use.held[limit], limits.cap[limit]
            if limits.kind[limit] == RUN_MINUTES:
                asked *= int(limits.time_limit_seconds[job])
                held = max(0, use.held_until[limit] - held * int(now))
                cap *= MINUTE
            elif limits.kind[limit] == DISTINCT_NODES and held + asked > cap:
                asked -= min(asked, _nodes_to_share(use, job, limit))
            if held + asked > cap:
                return limit
    return NONE


@inlined_kernel
def is_binding(limits: Limits, row: int, now: float) -> bool:
    limit = limits.charge_limit[row]
    return bool(limits.charge_asked[row] > 0 and limits.since[limit] <= now < limits.until[limit])


@kernel
def _nodes_to_share(use: LimitUse, job: int, limit: int) -> int:
    """How many of the nodes that the limit counts already have room for the job."""
    nodes, node_set = use.nodes, use.requests.node_set[job]
    need, count = share(use.requests, job, use.requests.nodes[job] - 1), 0
    for member in range(nodes.set_first[node_set], nodes.set_first[node_set + 1]):
        node = nodes.set_nodes[member]
        count += use.jobs_on[use.node_row[limit], node] > 0 and has_room(use.free, node, need)
    return count


@kernel
def charge(use: LimitUse, job: int, sign: int, now: float, ran_on: Ints, first_slot: int) -> None:
    """Counts a job that starts (sign 1) or ends (sign -1) towards its limits.

    Its nodes are in `ran_on` from `first_slot` on, and are NONE where unknown.
    """
    limits = use.limits
    for row in range(limits.job_first[job], limits.job_first[job + 1]):
        limit, amount = limits.charge_limit[row], limits.charge_amount[row]
        if limits.kind[limit] == RUN_MINUTES:
            if sign > 0:
                use.expected_end_at[job] = int(now) + int(limits.time_limit_seconds[job])
            use.held_until[limit] += sign * amount * use.expected_end_at[job]
        elif limits.kind[limit] == DISTINCT_NODES:
            for slot in range(first_slot, first_slot + use.requests.nodes[job]):
                node = ran_on[slot]
                if node != NONE and not use.nodes.is_flat[node]:
                    before = use.jobs_on[use.node_row[limit], node]
                    use.jobs_on[use.node_row[limit], node] += sign
                    amount -= min(before, before + sign) > 0
        use.held[limit] += sign * amount

"""Caps on what a group of jobs may hold at once: a user's, an account's or a QOS's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from slurmcap.cluster.arrays import NONE, Floats, Ints, floats, ints, offsets
from slurmcap.cluster.jit import kernel
from slurmcap.cluster.nodes import GPU, Requests

# A limit counts GPU, CPU or MEMORY, or one of these.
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
    """Limits in the order given. Callers keep a `used` array with one number for each."""

    cap: Ints
    since: Floats
    until: Floats
    job_first: Ints  # job j has the charges job_first[j] to job_first[j + 1]
    charge_limit: Ints
    charge_amount: Ints


def make_limits(requests: Requests, limits: Sequence[Limit] = ()) -> Limits:
    job_count = len(requests.nodes)
    groups = [np.unique(ints(limit.jobs)) for limit in limits]
    job = np.concatenate([ints([]), *groups])
    limit = np.repeat(np.arange(len(limits)), ints([len(group) for group in groups]))
    # Slurm counts a node once however many of the group's jobs share it; this counts each.
    measures = np.column_stack([requests.total[job], requests.nodes[job], np.ones_like(job)])
    amount = measures[np.arange(len(job)), ints([each.measure for each in limits])[limit]]
    order = np.argsort(job, kind="stable")
    order = order[amount[order] > 0]
    return Limits(
        cap=ints([each.cap for each in limits]),
        since=floats([each.since for each in limits]),
        until=floats([each.until for each in limits]),
        job_first=offsets(np.bincount(job[order], minlength=job_count)),
        charge_limit=ints(limit[order]),
        charge_amount=ints(amount[order]),
    )


@kernel
def blocking_limit(limits: Limits, used: Ints, job: int, now: float) -> int:
    """The first limit that starting the job now would break, or NONE."""
    for row in range(limits.job_first[job], limits.job_first[job + 1]):
        limit: int = limits.charge_limit[row]
        is_over = used[limit] + limits.charge_amount[row] > limits.cap[limit]
        if is_over and limits.since[limit] <= now < limits.until[limit]:
            return limit
    return NONE


@kernel
def charge(limits: Limits, used: Ints, job: int, sign: int) -> None:
    """Counts a job that starts (sign 1) or ends (sign -1) towards its limits."""
    for row in range(limits.job_first[job], limits.job_first[job + 1]):
        used[limits.charge_limit[row]] += sign * limits.charge_amount[row]

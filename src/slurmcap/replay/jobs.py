"""The work to replay."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from slurmcap.cluster.arrays import NONE, Floats, Ints, floats, ints, offsets
from slurmcap.cluster.limits import UNLIMITED_SECONDS
from slurmcap.cluster.nodes import Requests, sizes


class Jobs(NamedTuple):
    """One row for each whole job, in any order; ties in the queue go to the earlier row."""

    requests: Requests
    eligible_at: Floats
    run_seconds: Floats  # the work, without interruptions or checkpoints; no policy sees it
    time_limit_seconds: Floats  # what the scheduler plans with; it does not end the job
    cancelled_at: Floats  # the job ends then, whether it is waiting or running
    after: Ints  # it is not eligible until this earlier row has ended, however it ended
    tier: Ints  # its place in the replay's `tiers`
    partition: Ints  # any number for it; NONE for a queue of just those with the same node set
    qos_factor: Floats  # its QOS's priority over the highest QOS's
    partition_factor: Floats  # the same for its partition's PriorityJobFactor
    partition_tier: Ints  # PriorityTier: a higher one goes first, whatever the priorities
    fixed_priority: Floats  # added to its priority: PriorityWeightTRES and PriorityWeightAssoc
    usage_rate: Floats  # what a second of it adds to fair share: billing times UsageFactor
    speed_row: Ints  # its row of the replay's `speeds`, or NONE to run as fast on any node
    user: Ints
    account: Ints
    started_at: Floats  # NaN, but for a job that was already running: it starts then, unqueued
    first_slot: Ints  # job j has a slot for each node: first_slot[j] to first_slot[j + 1]
    started_on: Ints  # (slot): where such a job was running, or NONE


def make_jobs(
    requests: Requests,
    eligible_at: ArrayLike,
    run_seconds: ArrayLike,
    time_limit_seconds: ArrayLike = math.inf,
    *,
    cancelled_at: ArrayLike = math.inf,
    after: ArrayLike = NONE,
    tier: ArrayLike = 0,
    partition: ArrayLike = NONE,
    qos_factor: ArrayLike = 0,
    partition_factor: ArrayLike = 0,
    partition_tier: ArrayLike = 0,
    fixed_priority: ArrayLike = 0,
    usage_rate: ArrayLike | None = None,
    speed_row: ArrayLike = NONE,
    user: ArrayLike = 0,
    account: ArrayLike = 0,
    started_at: ArrayLike = math.nan,
    started_on: Mapping[int, Sequence[int]] | None = None,
) -> Jobs:
    """Jobs with the columns of `Jobs`. A single number stands for every job.

    A time limit or cancellation of NaN means none. `started_on` gives the nodes of jobs that
    have a `started_at`; without it they go wherever there is room, or else join the queue.
    Without a `usage_rate`, a job is billed for its GPUs, or its CPUs if it has none.
    """
    count = len(requests.nodes)
    first_slot = offsets(requests.nodes)
    slots = np.full(first_slot[-1], NONE, np.int64)
    for job, nodes in (started_on or {}).items():
        if len(set(nodes)) != requests.nodes[job]:
            raise ValueError(f"job {job} must be started on as many nodes as it asks for")
        slots[first_slot[job] : first_slot[job + 1]] = nodes
    return Jobs(
        requests=requests,
        eligible_at=floats(eligible_at, count),
        run_seconds=floats(run_seconds, count),
        time_limit_seconds=np.fmin(floats(time_limit_seconds, count), UNLIMITED_SECONDS),
        cancelled_at=np.fmin(floats(cancelled_at, count), math.inf),
        after=ints(after, count),
        tier=ints(tier, count),
        partition=ints(partition, count),
        qos_factor=floats(qos_factor, count),
        partition_factor=floats(partition_factor, count),
        partition_tier=ints(partition_tier, count),
        fixed_priority=floats(fixed_priority, count),
        usage_rate=floats(sizes(requests.total) if usage_rate is None else usage_rate, count),
        speed_row=ints(speed_row, count),
        user=ints(user, count),
        account=ints(account, count),
        started_at=floats(started_at, count),
        first_slot=first_slot,
        started_on=slots,
    )

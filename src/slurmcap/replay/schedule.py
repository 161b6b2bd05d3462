"""What a replay gives back."""

import math
from enum import IntEnum
from typing import NamedTuple

from slurmcap.cluster.arrays import Bools, Floats, Ints


class Outcome(IntEnum):
    FINISHED = 0  # did all of its work
    CANCELLED = 1
    PREEMPTED = 2
    NODE_FAIL = 3
    RUNNING = 4  # when the replay was stopped
    PENDING = 5  # when the replay was stopped
    STRANDED = 6  # would wait for ever: too large for its nodes or a limit, or after such a job


class Schedule(NamedTuple):
    """One row for each attempt, by job and then in time. Every job has at least one."""

    job: Ints
    eligible_at: Floats  # NaN if it never became eligible
    started_at: Floats  # NaN if it never ran
    ended_at: Floats  # NaN if it has not ended
    outcome: Ints
    cause: Ints  # the job that preempted it, the node that failed under it, or NONE
    lost_seconds: Floats  # run time after its last checkpoint, if it was interrupted
    overhead_seconds: Floats  # run time spent on checkpoints and on resuming from one
    is_backfilled: Bools
    was_limited: Bools  # a limit held it back at some point
    first_node: Ints  # where its nodes begin in `node`, or NONE if it never ran
    node: Ints  # as many for each attempt as its job asks for, larger shares first
    stopped_at: float = math.inf  # when the queue grew beyond `most_queued`, if it did

    @property
    def wait_seconds(self) -> Floats:
        """NaN for an attempt that never ran: count those before trusting a percentile."""
        return self.started_at - self.eligible_at

    @property
    def run_seconds(self) -> Floats:
        return self.ended_at - self.started_at

"""What the sweep reads, and what it keeps up to date."""

from typing import NamedTuple

import numpy as np

from slurmcap.analysis.causes.job_groups import NO_LIMIT, JobGroups, JobTraits
from slurmcap.analysis.causes.names import CLOCKS
from slurmcap.analysis.causes.node_state import reaches
from slurmcap.analysis.recorded import Recorded
from slurmcap.cluster.arrays import NONE, Bools, Floats, Ints, ints

# The columns of `Queue.table`. One row has all that decides a group's cause, side by side in
# memory, because every event looks at every group that has a job waiting.
(
    GROUP, JOB, NODE_SET, VIEW, BAND, UNLISTED_LIMIT, IS_FILLER, CAN_BLOCK,
    RESOURCE, REACH, WIDTH, NODES, LARGER_NODES, NEED_GPU, NEED_CPU, NEED_MEMORY,
    # How many nodes can hold a share, and a share with one more GPU or CPU; then the same, had
    # no node been down.
    FITTING, LARGER_FITTING, FITTING_IF_UP, LARGER_FITTING_IF_UP,
    WAITING, COUNTED, HEAD, CAUSE, COLUMNS,
) = range(25)  # fmt: skip


class Queue(NamedTuple):
    initial_rows: Ints  # (group, column): each group's row of `table`, before any job has joined it
    table: Ints  # (row, column): the groups in which jobs are waiting now
    rows: Ints  # one number: how many they are
    row_of: Ints  # (group): or NONE
    is_waiting: Bools  # (job)
    clocks: Floats  # (group, clock): the time for which each has applied to the group so far
    behind: Floats  # a Fenwick tree over `JobGroups.members`: each place's time behind another job
    fits_since: Floats  # (group): infinite while it does not fit
    last_limit: Ints  # (group): the last that held it
    earliest: Ints  # (is filler, node set): the first to arrive of the jobs that cannot start
    highest: Ints  # (is filler, node set): the one of them with the highest priority


class WaitTotals(NamedTuple):
    seconds: Floats  # (job, clock)
    last_fit_seconds: Floats  # (job): how long it had fitted without a break when it left
    last_limit: Ints  # (job): the last that held it, if any did
    limit_seconds: Floats  # (limit, resource, 2): of the counted jobs; in all, and full anyway
    trace_at: Floats  # an interval of the watched jobs' waiting begins
    trace: Ints  # (interval, 3): its cause or NONE, the limit or job in the way, what was free


def empty_queue(recorded: Recorded, groups: JobGroups, traits: JobTraits) -> Queue:
    job, requests = groups.members[groups.first[:-1]], recorded.requests
    resource, sets = recorded.resources[job], len(recorded.cluster.nodes.set_first) - 1
    initial_rows = np.zeros((len(job), COLUMNS), np.int64)
    columns = {
        GROUP: np.arange(len(job)),
        JOB: job,
        NODE_SET: requests.node_set[job],
        VIEW: traits.can_preempt_filler[job],
        BAND: groups.band[job],
        UNLISTED_LIMIT: traits.unlisted_limit[job],
        IS_FILLER: groups.is_filler[job],
        CAN_BLOCK: ~traits.is_impossible[job] & (traits.unlisted_limit[job] == NO_LIMIT),
        RESOURCE: resource,
        REACH: reaches(recorded)[job],
        WIDTH: requests.total[job, resource],
        NODES: requests.nodes[job],
        LARGER_NODES: requests.remainder[job, resource],
    }
    for column, values in columns.items():
        initial_rows[:, column] = values
    initial_rows[:, NEED_GPU : NEED_MEMORY + 1] = requests.per_node[job]
    return Queue(
        initial_rows=initial_rows,
        table=np.zeros_like(initial_rows),
        rows=ints(0),
        row_of=ints(NONE, len(job)),
        is_waiting=np.zeros(len(groups.group), np.bool_),
        clocks=np.zeros((len(job), CLOCKS)),
        behind=np.zeros(len(groups.members) + 2),
        fits_since=np.full(len(job), np.inf),
        last_limit=ints(NONE, len(job)),
        earliest=np.full((2, sets), NONE),
        highest=np.full((2, sets), NONE),
    )


def empty_totals(jobs: int, limits: int, intervals: int) -> WaitTotals:
    return WaitTotals(
        seconds=np.zeros((jobs, CLOCKS)),
        last_fit_seconds=np.zeros(jobs),
        last_limit=ints(NONE, jobs),
        limit_seconds=np.zeros((limits, 2, 2)),
        trace_at=np.full(intervals, np.nan),
        trace=np.full((intervals, 3), NONE),
    )

"""What the sweep reads, and what it keeps up to date."""

from typing import NamedTuple

import numpy as np

from slurmcap.analysis.causes.names import CLOCKS
from slurmcap.analysis.causes.queues import NO_LIMIT, Lines, Standing
from slurmcap.cluster.arrays import NONE, Bools, Floats, Ints, ints
from slurmcap.cluster.nodes import Requests

# The columns of `Queue.table`. One row has all that is needed to judge a line, side by side in
# memory, because every event looks at every line that has a job waiting.
(
    LINE, JOB, NODE_SET, VIEW, BAND, UNSEEN_LIMIT, IS_FILLER, CAN_BLOCK, WIDTH,
    NODES, LARGER_NODES, NEED_GPU, NEED_CPU, NEED_MEMORY,
    # How many nodes have room for a share, and for a share with one more GPU; then the same, had
    # no node been down.
    ROOM, LARGER_ROOM, REPAIRED_ROOM, REPAIRED_LARGER_ROOM,
    WAITING, COUNTED, HEAD, CAUSE, COLUMNS,
) = range(23)  # fmt: skip


class Queue(NamedTuple):
    blank: Ints  # (line, column): each line's row of `table`, before any job has joined it
    table: Ints  # (row, column): the lines in which jobs are waiting now
    rows: Ints  # one number: how many they are
    row_of: Ints  # (line): or NONE
    is_waiting: Bools  # (job)
    clocks: Floats  # (line, clock): the time for which each has applied to the line so far
    behind: Floats  # a Fenwick tree over `Lines.members`: each place's time behind another job
    fits_since: Floats  # (line): infinite while it does not fit
    earliest: Ints  # (is filler, node set): the first to arrive of the jobs that cannot start
    highest: Ints  # (is filler, node set): the one of them with the highest priority
    limit_used: Ints


class Tally(NamedTuple):
    seconds: Floats  # (job, clock)
    last_fit_seconds: Floats  # (job): how long it had fitted without a break when it left
    limit_seconds: Floats  # (limit, 2): of the counted jobs; in all, and with the pool full anyway
    trace_at: Floats  # a stretch of the watched jobs' waiting begins
    trace: Ints  # (stretch, 3): its cause or NONE, the limit or job in the way, the free GPUs


def empty_queue(
    lines: Lines, standing: Standing, requests: Requests, resource: int, sets: int, limits: int
) -> Queue:
    job = lines.members[lines.first[:-1]]
    blank = np.zeros((len(job), COLUMNS), np.int64)
    columns = {
        LINE: np.arange(len(job)),
        JOB: job,
        NODE_SET: requests.node_set[job],
        VIEW: standing.can_preempt_filler[job],
        BAND: lines.band[job],
        UNSEEN_LIMIT: standing.unseen_limit[job],
        IS_FILLER: lines.is_filler[job],
        CAN_BLOCK: ~standing.is_impossible[job] & (standing.unseen_limit[job] == NO_LIMIT),
        WIDTH: requests.total[job, resource],
        NODES: requests.nodes[job],
        LARGER_NODES: requests.remainder[job, resource],
    }
    for column, values in columns.items():
        blank[:, column] = values
    blank[:, NEED_GPU : NEED_MEMORY + 1] = requests.per_node[job]
    return Queue(
        blank=blank,
        table=np.zeros_like(blank),
        rows=ints(0),
        row_of=ints(NONE, len(job)),
        is_waiting=np.zeros(len(lines.line), np.bool_),
        clocks=np.zeros((len(job), CLOCKS)),
        behind=np.zeros(len(lines.members) + 2),
        fits_since=np.full(len(job), np.inf),
        earliest=np.full((2, sets), NONE),
        highest=np.full((2, sets), NONE),
        limit_used=np.zeros(limits, np.int64),
    )


def empty_tally(jobs: int, limits: int, stretches: int) -> Tally:
    return Tally(
        seconds=np.zeros((jobs, CLOCKS)),
        last_fit_seconds=np.zeros(jobs),
        limit_seconds=np.zeros((limits, 2)),
        trace_at=np.full(stretches, np.nan),
        trace=np.full((stretches, 3), NONE),
    )

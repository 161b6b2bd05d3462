"""Everything that changed the cluster or its queue, in order of time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from slurmcap.analysis.causes.job_groups import JobGroups
from slurmcap.analysis.recorded import Recorded
from slurmcap.cluster.arrays import Floats, Ints, floats, ints

# At one moment, jobs leave the queue first and join it last, which keeps the groups few.
LEAVE, RUN, OUTAGE, RESERVATION, ENTER, LOOK_AGAIN = range(6)


class Events(NamedTuple):
    at: Floats
    kind: Ints
    row: Ints  # the job, outage or reservation
    sign: Ints  # 1 as a run, an outage or a reservation begins, and -1 as it ends


def list_events(recorded: Recorded, groups: JobGroups, limit_dates: Floats) -> Events:
    outages, reservations = recorded.cluster.outages, recorded.cluster.reservations
    intervals = {
        RUN: (recorded.numbers("used_from_at"), recorded.numbers("used_until_at")),
        OUTAGE: (outages.start_at, outages.end_at),
        RESERVATION: (reservations.start_at, reservations.end_at),
    }
    parts = [_part(groups.leave_at[groups.members], LEAVE, groups.members)]
    for kind, (start_at, end_at) in intervals.items():
        rows = np.flatnonzero(end_at > start_at)
        parts += [_part(end_at[rows], kind, rows, -1), _part(start_at[rows], kind, rows)]
    parts.append(_part(groups.enter_at[groups.members], ENTER, groups.members))
    parts.append(_part(limit_dates, LOOK_AGAIN, 0))
    parts.append(
        _part(
            _times_limits_reach_reservations(groups, np.unique(reservations.start_at)),
            LOOK_AGAIN,
            0,
        )
    )
    at, kinds, row, sign = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(at, kind="stable")
    order = order[at[order] <= groups.leave_at[groups.members].max(initial=-np.inf)]
    return Events(at[order], kinds[order], row[order], sign[order])


def _part(at: Floats, kind: int, row: ArrayLike, sign: int = 1) -> Events:
    count = len(at)
    return Events(floats(at), ints(kind, count), ints(row, count), ints(sign, count))


def _times_limits_reach_reservations(groups: JobGroups, starts: Floats) -> Floats:
    """The moments at which a waiting job's time limit came to reach a reservation."""
    jobs = groups.members[groups.horizon_seconds[groups.members] > 0]
    horizon, leave_at = groups.horizon_seconds[jobs], groups.leave_at[jobs]
    following = np.searchsorted(starts, groups.enter_at[jobs] + horizon)
    starts, found = np.append(starts, np.inf), [floats([])]
    while len(following):
        moment = starts[following] - horizon
        is_waiting = moment < leave_at
        found.append(moment[is_waiting])
        following = following[is_waiting] + 1
        horizon, leave_at = horizon[is_waiting], leave_at[is_waiting]
    return np.unique(np.concatenate(found))

"""Sorts the waiting jobs into groups. The jobs of one group always wait for the same reason.

The sweep looks at groups, not jobs, so an array of ten thousand tasks costs as much as one task.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from slurmcap.analysis.recorded import Recorded
from slurmcap.analysis.recorded.tables import row_kinds
from slurmcap.cluster.arrays import NONE, Bools, Floats, Ints, bools, floats, ints, offsets
from slurmcap.cluster.limits import RUN_MINUTES, Limits
from slurmcap.cluster.settings.limits import MATCHED_COLUMNS
from slurmcap.units import WEEK

# Nothing records when a reservation was made, so it is taken to be known this far ahead.
NOTICE_SECONDS = 2.0 * WEEK
# sacct shows one priority for a job whose priority kept changing, so finer steps would be noise.
PRIORITY_BANDS = 16

# What a job's Reason shows of a limit that no rule describes.
NO_LIMIT, LIMIT_WHEN_IT_FITS, LIMIT_THROUGHOUT = 0, 1, 2


class JobTraits(NamedTuple):
    """One row for each attempt."""

    priority: Floats  # higher goes first
    can_preempt_filler: Bools
    unlisted_limit: Ints
    is_impossible: Bools  # it never ran, and could not have on an empty cluster


class JobGroups(NamedTuple):
    """Group n is the jobs members[first[n] : first[n + 1]], in order of arrival."""

    first: Ints
    members: Ints
    group: Ints  # (job): NONE if it did not wait
    place: Ints  # (job): where it is in `members`
    enter_at: Floats  # (job)
    leave_at: Floats  # (job)
    is_counted: Bools  # (job): it arrived in the period, and is not filler
    is_filler: Bools  # (job)
    band: Ints  # (job): of priority
    horizon_seconds: Floats  # (job): how far ahead a reservation is in its way


def group_jobs(recorded: Recorded, traits: JobTraits, limits: Limits) -> JobGroups:
    eligible_at = recorded.numbers("eligible_at")
    enter_at = np.maximum(eligible_at, recorded.from_at)
    leave_at = eligible_at + recorded.numbers("queued_seconds")
    waited = np.flatnonzero(leave_at > enter_at)
    band = _bands(traits.priority)
    horizon = _horizons(recorded, enter_at, leave_at)
    is_filler = recorded.flags("is_filler")
    requests = recorded.requests
    columns = (
        *requests.total.T, requests.nodes, requests.node_set, requests.reservation, band, horizon,
        is_filler, traits.can_preempt_filler, traits.unlisted_limit, traits.is_impossible,
    )  # fmt: skip
    keys = pl.DataFrame({str(number): trait for number, trait in enumerate(columns)})
    keys = keys.hstack(_charges(recorded.attempts, limits))
    _, own = row_kinds(keys[waited])
    members = waited[np.argsort(own, kind="stable")]
    group, place = np.full((2, len(enter_at)), NONE)
    group[waited], place[members] = own, np.arange(len(members))
    return JobGroups(
        first=offsets(np.bincount(own)),
        members=ints(members),
        group=ints(group),
        place=ints(place),
        enter_at=floats(enter_at),
        leave_at=floats(leave_at),
        is_counted=bools(recorded.flags("is_arrival") & ~is_filler),
        is_filler=is_filler,
        band=band,
        horizon_seconds=horizon,
    )


def _bands(priority: Floats) -> Ints:
    edges = np.unique(priority)
    if len(edges) > PRIORITY_BANDS:
        edges = np.quantile(priority, np.arange(PRIORITY_BANDS) / PRIORITY_BANDS)
    return ints(np.searchsorted(edges, priority, side="right"))


def _horizons(recorded: Recorded, enter_at: Floats, leave_at: Floats) -> Floats:
    """A job's time limit, where it could reach a reservation. Elsewhere it makes no difference."""
    seconds = recorded.numbers("time_limit_seconds")
    seconds = (
        np.zeros_like(seconds) if np.isnan(seconds).all() else np.fmin(seconds, NOTICE_SECONDS)
    )
    starts = np.unique(recorded.cluster.reservations.start_at)
    is_near = np.searchsorted(starts, leave_at + seconds) > np.searchsorted(
        starts, enter_at, "right"
    )
    return floats(np.where(is_near, seconds, 0))


def _charges(attempts: pl.DataFrame, limits: Limits) -> pl.DataFrame:
    """Columns that are the same for any two jobs that the limits treat alike."""
    first, is_limited = limits.job_first[:-1], np.diff(limits.job_first) > 0
    # Jobs that have the same names count towards the same limits, so their amounts tell them apart.
    running_total = offsets(limits.charge_amount)
    return attempts.select(
        pl.when(pl.Series(is_limited)).then(pl.col(*MATCHED_COLUMNS, "nodes")),
        charged=running_total[limits.job_first[1:]] - running_total[first],
        time_limit=limits.time_limit_seconds * (is_limited & (limits.kind == RUN_MINUTES).any()),
    )

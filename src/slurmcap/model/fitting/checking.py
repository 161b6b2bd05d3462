"""Replays the fitted period, and stops if the queue grows without end, unlike the real one."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from slurmcap.cluster.scenario import Scenario
from slurmcap.config import Resource
from slurmcap.model import Model, Result, Workload
from slurmcap.model.record import Check
from slurmcap.model.replays import RunawayError, replay_jobs

# A replayed queue has run away once it is so many times the longest real one, and so many jobs
# more. On real traces, replays that were merely too high reached two thirds of that.
RUNAWAY_FACTOR, RUNAWAY_JOBS = 4, 500


def checked_replay(
    model: Model, workload: Workload, observed: Result, attempts: pl.DataFrame, main: Resource
) -> tuple[Workload, Result, Check]:
    """The jobs that can be replayed, and their replay."""
    longest = _most_queued(attempts)
    allowed = RUNAWAY_FACTOR * longest + RUNAWAY_JOBS if observed.stats().count else math.inf
    check = Check(False, longest, allowed)
    with suppress(RunawayError):
        return workload, replay_jobs(model, workload, Scenario(), allowed), check
    # Oversubscribed cores, say, are no reason to give no advice on the GPUs.
    others = tuple(workload.jobs.filter(pl.col("resource") != main)["resource"].unique())
    if others:
        own = replace(workload, jobs=workload.jobs.filter(resource=main))
        with suppress(RunawayError):
            bare = replay_jobs(model, own, Scenario(), allowed)
            return own, bare, replace(check, failed_resources=others)
    nothing = replace(observed, attempts=observed.attempts.clear())
    return workload, nothing, replace(check, has_failed=True, failed_resources=(main, *others))


def _most_queued(attempts: pl.DataFrame) -> int:
    """The most that waited at once. One that did not wait counts for a moment, as in a replay."""
    queued = attempts.drop_nulls(["eligible_at", "queued_seconds"])
    came_at = queued["eligible_at"].sort().to_numpy()
    left_at = (queued["eligible_at"] + queued["queued_seconds"]).sort().to_numpy()
    return int((np.arange(len(came_at)) + 1 - np.searchsorted(left_at, came_at)).max(initial=0))

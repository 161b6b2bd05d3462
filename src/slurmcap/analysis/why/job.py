"""Finds the job that an id stands for, and its preemptor."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from slurmcap.analysis.recorded import Recorded
from slurmcap.analysis.why.lookup import Lookup
from slurmcap.cluster.arrays import NONE
from slurmcap.sources.sacct.arrays import has_task
from slurmcap.units import MINUTE

Attempt = dict[str, Any]  # a row of `attempts`
Preemptor = tuple[str, str | None, str | None]  # its id, user and QOS


@dataclass(frozen=True)
class Job:
    id: str  # as it was asked for
    attempts: list[Attempt]
    part_count: int  # of its array's tasks or its components, of which this one waited longest
    is_id_reused: bool
    preemptors: dict[float, Preemptor]  # by Submit


def find_jobs(lookup: Lookup, job_ids: list[str]) -> dict[str, Job]:
    """In one pass. Where the selection has dates, only those submitted between them count."""
    lookup.history.compute("job_attempts")
    rows = lookup.rows("attempts", job_ids=job_ids, arrays=[each.split("_")[0] for each in job_ids])
    if lookup.has_dates:
        period = lookup.period(lookup.selection)
        rows = [row for row in rows if period.from_at <= row["first_submitted_at"] < period.to_at]
    found = {
        each: [row for row in rows if each in row["ids"]]
        or [row for row in rows if has_task(row["job_id"] or "", each)]
        for each in job_ids
    }
    return {job_id: _job(lookup, job_id, own) for job_id, own in found.items() if own}


def _job(lookup: Lookup, job_id: str, rows: list[Attempt]) -> Job:
    jobs: dict[str, list[Attempt]] = {}
    for row in rows:
        jobs.setdefault(row["first_attempt_id"], []).append(row)
    attempts, part_count = _choose(list(jobs.values()), job_id)
    return Job(job_id, attempts, part_count, part_count < len(jobs), _preemptors(lookup, attempts))


def _preemptors(lookup: Lookup, attempts: list[Attempt]) -> dict[float, Preemptor]:
    if not any(each["has_run"] for each in attempts):
        return {}
    lookup.history.compute("events")
    logged = lookup.rows("preemptors", job_id_raw=attempts[0]["job_id_raw"])
    return {row["submitted_at"]: (row["job_id"], row["user_name"], row["qos"]) for row in logged}


def _choose(jobs: list[list[Attempt]], job_id: str) -> tuple[list[Attempt], int]:
    """The last job to have this id, and if it has several parts, the one that waited longest."""
    is_plain, user_name = jobs[-1][0]["job_id"] == job_id, jobs[-1][0]["user_name"]
    parts = {
        job[0]["job_id"]: job
        for job in jobs
        if (job[0]["job_id"] == job_id) == is_plain and job[0]["user_name"] == user_name
    }
    latest = list(parts.values())
    chosen = max(latest, key=lambda job: job[0]["job_queued_seconds"] or 0)
    return chosen, len(latest)


def likely_preemptor(recorded: Recorded, row: int) -> Preemptor | None:
    """Only the log names it. Failing that, it is the waiting job that took the nodes over."""
    preempted: dict[str, Any] = recorded.attempts.row(row, named=True)
    if preempted["state"] != "PREEMPTED" or preempted["ended_at"] is None or recorded.is_flat:
        return None
    first = recorded.first_slot
    nodes = recorded.ran_on[first[row] : first[row + 1]]
    slots = np.flatnonzero(np.isin(recorded.ran_on, nodes[nodes != NONE]))
    successors = recorded.attempts[np.searchsorted(first, slots, side="right") - 1].filter(
        (pl.col("started_at") - preempted["ended_at"]).is_between(-1, MINUTE),
        pl.col("eligible_at") <= preempted["ended_at"],
        pl.col("qos").ne_missing(preempted["qos"])
        | pl.col("partition_name").ne_missing(preempted["partition_name"]),
    )
    if successors.is_empty():
        return None
    return successors.sort("started_at").select("job_id", "user_name", "qos").row(0)

"""Finds the job that an id stands for, and the job that preempted it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from slurmcap.analysis.recorded import Recorded
from slurmcap.cluster.arrays import NONE
from slurmcap.config import Config
from slurmcap.errors import SlurmcapError
from slurmcap.units import MINUTE
from slurmcap.warehouse import settings, views
from slurmcap.warehouse.history import attach_history
from slurmcap.warehouse.period import Period, Selection, choose_period
from slurmcap.warehouse.statements import run, sql_text

Attempt = dict[str, Any]  # a row of `attempts`
Preemptor = tuple[str, str | None, str | None]  # its id, user and QOS


@dataclass(frozen=True)
class Job:
    attempts: list[Attempt]
    period: Period  # the one that was asked for, or else the default one
    part_count: int  # of its array's tasks or its components, of which this one waited longest
    is_id_reused: bool
    preemptors: dict[float, Preemptor]  # by Submit


def _has_dates(selection: Selection) -> bool:
    return replace(selection, cluster=None).is_narrowed


def find_job(db: Path, config: Config, selection: Selection, job_id: str) -> Job:
    with attach_history(db, config) as con:
        settings.apply_rules(con, config, selection)
        views.create_views(con, ("job_attempts", "events"))
        period = choose_period(con, config, selection)
        found = con.sql(
            sql_text("why/attempts"), params={"cluster": period.cluster, "job_id": job_id}
        )
        rows = [dict(zip(found.columns, row, strict=True)) for row in found.fetchall()]
        jobs: dict[str, list[Attempt]] = {}
        for row in rows:
            if (
                not _has_dates(selection)
                or period.from_at <= row["first_submitted_at"] < period.to_at
            ):
                jobs.setdefault(row["first_attempt_id"], []).append(row)
        if not jobs:
            when = f" submitted in {period.label}" if _has_dates(selection) else ""
            raise SlurmcapError(
                f"Cluster {period.cluster} has no job {job_id!r}{when}.\n"
                "Give the id as sacct prints it, such as 4711 or 4711_3. A job that is new, or "
                "still held, may need a fresh export: sacct lists it only once it is eligible."
            )
        attempts, part_count = _choose(list(jobs.values()), job_id)
        raw = attempts[0]["job_id_raw"]
        logged = run(con, "why/preemptors", cluster=period.cluster, job_id_raw=raw)
    preemptors = {at: (by, user, qos) for at, by, user, qos in logged}
    return Job(attempts, period, part_count, part_count < len(jobs), preemptors)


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

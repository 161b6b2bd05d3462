"""Finds the job that an id stands for."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from slurmcap.config import Config
from slurmcap.errors import SlurmcapError
from slurmcap.warehouse import settings, views
from slurmcap.warehouse.history import attach_history
from slurmcap.warehouse.period import Period, Selection, choose_period
from slurmcap.warehouse.statements import run, sql_text

Attempt = dict[str, Any]  # a row of `attempts`


@dataclass(frozen=True)
class Job:
    attempts: list[Attempt]
    period: Period  # the one that was asked for, or else the default one
    notes: list[str]
    preemptors: dict[float, tuple[str, str | None, str | None]]  # by Submit: id, user and QOS


def _has_dates(selection: Selection) -> bool:
    return replace(selection, cluster=None).is_narrowed


def find_job(db: Path, config: Config, selection: Selection, job_id: str) -> Job:
    # A step waited as part of its job.
    job_id = job_id.strip().partition(".")[0]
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
        attempts, notes = _choose(list(jobs.values()), job_id)
        raw = attempts[0]["job_id_raw"]
        preemptors = run(con, "why/preemptors", cluster=period.cluster, job_id_raw=raw)
    return Job(attempts, period, notes, {at: (by, user, qos) for at, by, user, qos in preemptors})


def _choose(jobs: list[list[Attempt]], job_id: str) -> tuple[list[Attempt], list[str]]:
    """The last job to have this id, and if it has several parts, the one that waited longest."""
    is_plain, user_name = jobs[-1][0]["job_id"] == job_id, jobs[-1][0]["user_name"]
    parts = {
        job[0]["job_id"]: job
        for job in jobs
        if (job[0]["job_id"] == job_id) == is_plain and job[0]["user_name"] == user_name
    }
    latest = list(parts.values())
    chosen = max(latest, key=lambda job: job[0]["job_queued_seconds"] or 0)
    notes = []
    if len(latest) > 1:
        notes.append(
            f"Job {job_id} has {len(latest):,} tasks or components. This one waited longest."
        )
    if len(latest) < len(jobs):
        notes.append(f"An earlier job also had the id {job_id}. Choose it with --quarter.")
    return chosen, notes

"""Brings the history up to date, and checks what has come in lately."""

import time
from datetime import datetime, timedelta
from pathlib import Path

from slurmcap.errors import SlurmcapError, TemporaryError
from slurmcap.mail.alerts import Problem
from slurmcap.pipeline.loading import collect, ingest
from slurmcap.pipeline.site import Site
from slurmcap.pipeline.timetable import Extent
from slurmcap.quality.results import Quality
from slurmcap.units import counted, duration, parse_duration
from slurmcap.warehouse.history import open_period
from slurmcap.warehouse.load import LoadResult
from slurmcap.warehouse.period import Selection

CHECKED_DAYS = 28
QUIET_SECONDS = 3
COPY_WAIT_SECONDS = 300


def load_new_data(site: Site, cluster: str | None) -> None:
    """Loads the drop folder if there is one, and else collects from Slurm."""
    loaded: LoadResult | None = None
    if folder := site.config.schedule.drop_folder:
        if _wait_for_copies(folder):
            loaded = ingest(site.without_file_names(), [folder], cluster=cluster)
        elif not site.db.exists():
            raise SlurmcapError(f"The drop folder {folder} is empty.\nPut an export in it.")
    else:
        collected = collect(site, cluster=cluster)
        for warning in collected.warnings:
            site.progress(warning)
        loaded = collected.load
    for file in loaded.passed_over if loaded else ():
        name = "a file" if site.config.review.anonymize else file
        site.progress(f"Passed over {name}, as it is in no format that slurmcap reads")
    site.progress(f"Loaded {counted(loaded.new_attempts if loaded else 0, 'new attempt')}")


def _wait_for_copies(folder: Path) -> bool:
    """Whether the folder has files. Half of an export would load as a whole one."""
    if not folder.is_dir():
        raise SlurmcapError(
            f"The drop folder {folder} is not there.\nMake it, or correct `drop_folder`."
        )
    deadline = time.monotonic() + COPY_WAIT_SECONDS
    while True:
        changed = [path.stat().st_mtime for path in folder.rglob("[!.]*") if path.is_file()]
        if all(abs(time.time() - moment) >= QUIET_SECONDS for moment in changed):
            return bool(changed)
        if time.monotonic() > deadline:
            raise TemporaryError(
                f"A file in {folder} is still being written.\n"
                "Copy it under a name that starts with a dot, and rename it when it is whole."
            )
        time.sleep(0.5)


def check_recent_data(site: Site, extent: Extent) -> Quality:
    """Runs the checks on the last four weeks of data, so that a fault shows before the review."""
    from slurmcap.quality.checks import validate

    last_day = extent.to_at.astimezone(extent.zone).date() - timedelta(days=1)
    first_day = last_day - timedelta(days=CHECKED_DAYS - 1)
    selection = Selection(extent.cluster, first_day=first_day, last_day=last_day)
    if first_day <= extent.from_at.astimezone(extent.zone).date():
        selection = Selection(extent.cluster, quarter="all")
    site.progress("Checking the latest data")
    with open_period(site.db, site.config, selection) as history:
        return validate(history)


def blocking_problems(quality: Quality) -> list[Problem]:
    return [
        Problem(
            f"The latest data failed a check: {check.check}",
            f"{check.problem}. {check.way_out or ''}".strip(),
        )
        for check in quality.failed
        if check.is_blocking
    ]


def staleness(site: Site, extent: Extent, now: datetime) -> list[Problem]:
    schedule, age_seconds = site.config.schedule, (now - extent.to_at).total_seconds()
    if age_seconds <= parse_duration(schedule.stale_after):
        return []
    way_out = (
        f"Put a newer export in {schedule.drop_folder}, or raise `stale_after` under [schedule]."
        if schedule.drop_folder
        else "Run `slurmcap collect` to see why."
    )
    whose = "the cluster" if site.config.review.anonymize else f"cluster {extent.cluster}"
    detail = (
        f"The history of {whose} ends {duration(age_seconds)} ago, at "
        f"{extent.to_at.astimezone(extent.zone):%Y-%m-%d %H:%M %Z}.\n{way_out}"
    )
    return [Problem("The data is stale", detail)]

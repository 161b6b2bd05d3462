"""Brings the history up to date, and checks what has come in lately."""

import time
from datetime import datetime, timedelta
from pathlib import Path

from tenacity import RetryError, Retrying, retry_if_result, stop_after_delay, wait_fixed

from slurmcap.errors import SlurmcapError, TemporaryError
from slurmcap.mail.alerts import Problem
from slurmcap.pipeline.loading import collect, ingest
from slurmcap.pipeline.reviewing import validate
from slurmcap.pipeline.site import Site
from slurmcap.pipeline.timetable import Extent
from slurmcap.quality.results import Quality
from slurmcap.units import counted, duration, parse_duration
from slurmcap.warehouse.load import LoadResult
from slurmcap.warehouse.period import Selection
from slurmcap.warehouse.snapshot import take_snapshot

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
        collected = collect(site.without_file_names(), cluster=cluster)
        for warning in collected.warnings:
            site.progress(site.without_names(warning))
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

    def ages() -> list[float]:
        files = (path for path in folder.rglob("[!.]*") if path.is_file())
        return [abs(time.time() - path.stat().st_mtime) for path in files]

    until_quiet = Retrying(
        retry=retry_if_result(lambda found: any(age < QUIET_SECONDS for age in found)),
        stop=stop_after_delay(COPY_WAIT_SECONDS),
        wait=wait_fixed(0.5),
    )
    try:
        return bool(until_quiet(ages))
    except RetryError:
        raise TemporaryError(
            f"A file in {folder} is still being written.\n"
            "Copy it under a name that starts with a dot, and rename it when it is whole."
        ) from None


def check_recent_data(site: Site, extent: Extent) -> Quality:
    """Runs the checks on the last four weeks of data, so that a fault shows before the review."""
    last_day = extent.to_at.astimezone(extent.zone).date() - timedelta(days=1)
    first_day = last_day - timedelta(days=CHECKED_DAYS - 1)
    selection = Selection(extent.cluster, first_day=first_day, last_day=last_day)
    if first_day <= extent.from_at.astimezone(extent.zone).date():
        selection = Selection(extent.cluster, quarter="all")
    with take_snapshot(site.db, site.config, selection) as data:
        return validate(site, data)


def problems_in(quality: Quality) -> list[Problem]:
    """What blocks a review, and a load unlike the others: Slurm may soon purge what it lacks."""
    return [
        Problem(
            f"The latest data failed a check: {check.check}",
            "\n".join([f"{check.problem}.", *check.examples, check.way_out or ""]).strip(),
        )
        for check in quality.failed
        if check.is_blocking or check.suite == "loads"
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

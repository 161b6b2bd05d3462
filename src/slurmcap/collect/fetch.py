"""One collection: the snapshots, the jobs that are new or were unfinished, and sreport's totals."""

import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl

from slurmcap.collect import commands
from slurmcap.collect.commands import Command
from slurmcap.collect.job_ids import missing_ids
from slurmcap.collect.raw import RawFiles, open_raw_files
from slurmcap.collect.site import Site, examine
from slurmcap.collect.slurm import QueryTooLarge, Slurm
from slurmcap.collect.windows import Window, gaps, history_start, split
from slurmcap.config import Config
from slurmcap.errors import SlurmcapError
from slurmcap.sources import UnrecognisedFile, read
from slurmcap.sources.reading import RECORDS, ReadOptions, Stamp

# Records often arrive a little late, so the newest hours are fetched twice.
OVERLAP = timedelta(hours=6)
IDS_PER_QUERY = 1000
_SHORTEST_WINDOW = timedelta(minutes=10)
_SREPORT_WINDOW = timedelta(days=31)
# slurmdbd adds up its totals once an hour, and may take a while to go over old ones again.
_ROLLUP_DELAY = timedelta(hours=6)
_SECOND, _HOUR = timedelta(seconds=1), timedelta(hours=1)
_JOB_COLUMNS = ("job_id_raw", "user_name", "submitted_at", "started_at", "ended_at")
_HELD_BACK = (
    "slurmdbd has no records for some hours, and the controller is holding some back (see "
    "`sdiag`). That time is not counted as covered, and will be fetched again."
)


@dataclass
class Collected:
    cluster: str
    files: list[Path] = field(default_factory=list)  # saved by this collection
    warnings: list[str] = field(default_factory=list)


def _now() -> datetime:
    return datetime.now(UTC)


def collect(
    config: Config,
    unfinished: Mapping[str, Collection[int]],
    *,
    cluster: str | None = None,
    progress: Callable[[str], object] = lambda _: None,
    clock: Callable[[], datetime] = _now,
) -> Collected:
    """Saves whatever is new under the archive. What was saved before a failure stays.

    `unfinished` has, for each cluster, the raw ids of the jobs last seen pending or running.
    `cluster` picks one of several that share a slurmdbd.
    """
    cluster = cluster and commands.check_cluster_name(cluster)
    slurm = Slurm(config)
    site = examine(slurm, cluster, has_steps=config.collect.steps)
    with open_raw_files(config, site.cluster) as files:
        fetch = _Fetch(config, slurm, site, files, progress, clock)
        fetch.snapshots()
        fetch.jobs(set(unfinished.get(site.cluster, ())))
        fetch.totals()
    return fetch.collected


class _Fetch:
    def __init__(
        self,
        config: Config,
        slurm: Slurm,
        site: Site,
        files: RawFiles,
        progress: Callable[[str], object],
        clock: Callable[[], datetime],
    ) -> None:
        self.collected = Collected(site.cluster, warnings=list(site.warnings))
        self._config, self._slurm, self._site, self._files = config, slurm, site, files
        self._progress, self._clock = progress, clock
        self._longest = timedelta(days=config.collect.window_days)
        self._owes_pause = False
        self._users: set[str] = set()
        self._earlier_from, self._earlier_jobs = _last_jobs(files)

    def snapshots(self) -> None:
        """Keeps each listing that says something new. One that fails costs only itself."""
        cluster = self._site.cluster
        listings = {
            **self._site.snapshots,
            "events": commands.events(cluster, self._since("events")),
            "reservations": commands.reservations(cluster, self._since("reservations")),
        }
        self._progress(f"Listing the nodes, limits and events of {cluster}")
        for kind, command in listings.items():
            # Saved with the settings, they tell the history which time Slurm had purged.
            tables = self._try(kind, command, self._site.purge_settings if kind == "config" else "")
            if tables and not _same(tables, self._last_tables(kind)):
                self._keep(kind)

    def jobs(self, unfinished: set[int]) -> None:
        now = self._clock().replace(microsecond=0)
        fetched = [each.window for each in self._files.saved("sacct")]
        start = history_start(self._config, now, fetched)
        settled = min(now, max((end for _, end in fetched), default=start)) - OVERLAP
        done = [(begin, min(end, settled)) for begin, end in fetched if begin < settled]
        seen = [_no_jobs()]
        # sacct leaves out a job that became eligible in the very second that ends the window.
        for at, end in gaps((start, now + _SECOND), done):
            while at < end:
                window = next(split((at, end), self._longest))
                if (jobs := self._window(window)) is not None:
                    seen.append(jobs)
                    at = window[1]
        new = pl.concat(seen)
        missing = missing_ids(
            pl.concat([self._earlier_jobs, new]),
            self._earlier_from or start,
            self._site.next_job_id,
        )
        self._fetch_by_id(sorted((unfinished | missing) - set(new["job_id_raw"])), settled, now)
        user = self._site.limited_user
        if user and self._users == {user}:
            self.collected.warnings.append(
                f"Every job collected is {user}'s own. If others use this cluster, PrivateData is "
                "hiding their jobs: delete these files and collect as root or a Slurm operator."
            )

    def totals(self) -> None:
        """sreport knows only whole hours, and the last one may not be added up yet."""
        covered = [each.window for each in self._files.saved("sacct") if not each.is_empty]
        if not covered:
            return
        now = self._clock()
        last_hour = _whole_hour(min(now, max(end for _, end in covered))) - _HOUR
        wanted = (_whole_hour(covered[0][0] + _HOUR - _SECOND), last_hour)
        saved, notes = self._files.saved("sreport"), self._files.saved("revised")
        revised = [
            each
            for each in saved
            if any(n.window[0] < each.window[1] and each.window[0] < n.window[1] for n in notes)
        ]
        for each in revised:
            if not self._total(each.window, _tables(each.path, str(each.path))):
                return
        for note in notes:
            if now - note.window[1] >= _ROLLUP_DELAY:
                note.path.unlink()
        for gap in gaps(wanted, (each.window for each in saved)):
            for window in split(gap, _SREPORT_WINDOW):
                if not self._total(window, []):
                    return

    def _total(self, window: Window, before: list[pl.DataFrame]) -> bool:
        """Whether sreport answered."""
        command = commands.sreport(self._site.cluster, window, has_gpus=self._site.tracks_gpus)
        totals = self._try("sreport totals", command)
        if totals and not _same(totals, before):
            self._keep("sreport", asked=window)
        return totals is not None

    def _window(self, window: Window) -> pl.DataFrame | None:
        """The window's jobs, or None if it was too much at once and the next will be shorter."""
        start, end = window
        try:
            jobs = self._export(commands.in_window(window))
        except QueryTooLarge:
            if end - start <= _SHORTEST_WINDOW:
                raise
            self._longest = (end - start) / 2
            return None
        if (end := self._arrived_until(window, jobs)) <= start:
            return jobs
        earlier = (each for each in self._files.saved("sacct") if each.window[0] < start)
        if all(each.is_empty for each in earlier):
            # Before the first job, the cluster did not exist. To call that time covered would be
            # to call it idle.
            if jobs.is_empty():
                self._files.note_empty("sacct", window)
                return jobs
            start = min(max(start, jobs.select(pl.min("submitted_at")).item()), end - _SECOND)
        self._progress(f"Fetching jobs: up to {end:%Y-%m-%d}")
        if start > window[0]:
            self._files.note_empty("sacct", (window[0], start))
        self._keep("sacct", asked=(start, end), covers=(start, end))
        return jobs

    def _arrived_until(self, window: Window, jobs: pl.DataFrame) -> datetime:
        """While the controller holds records back, hours of silence may be theirs."""
        start, end = window
        if not self._site.has_backlog:
            return end
        newest = jobs.select(pl.max_horizontal("submitted_at", "started_at", "ended_at").max())
        last: datetime = max(start, newest.item() or start)
        if end - last <= OVERLAP:
            return end
        if _HELD_BACK not in self.collected.warnings:
            self.collected.warnings.append(_HELD_BACK)
        return last + _SECOND if last > start else start

    def _fetch_by_id(self, job_ids: list[int], settled: datetime, now: datetime) -> None:
        """A job that is not eligible, came late, or was closed in the past is in no new window."""
        for batch, at in enumerate(range(0, len(job_ids), IDS_PER_QUERY)):
            jobs = self._export(commands.with_ids(job_ids[at : at + IDS_PER_QUERY]))
            # Slurm revises its totals from the start of a late record, or of a fixed runaway job.
            late = jobs.filter(pl.col("ended_at") < settled)
            if revised_from := late.select(pl.min("started_at")).item():
                self._files.note_empty("revised", (revised_from, now))
            if jobs.height:
                # A few jobs picked by id cover no time.
                self._keep(f"unfinished-{batch + 1}", covers=(now, now))

    def _export(self, choice: Command) -> pl.DataFrame:
        if self._owes_pause:
            time.sleep(self._config.collect.pause_seconds)
        self._slurm.save((*self._site.sacct, *choice), self._files.scratch)
        jobs = _jobs(self._files.scratch, "sacct's output")
        self._owes_pause = not jobs.is_empty()
        self._users.update(jobs["user_name"].drop_nulls().unique())
        return jobs

    def _try(self, what: str, command: Command, more: str = "") -> list[pl.DataFrame] | None:
        """What the command said, as tables. None, with a warning, if it failed."""
        try:
            self._slurm.save(command, self._files.scratch)
            with self._files.scratch.open("a") as output:
                output.write(more and f"\n{more}")
            return _tables(self._files.scratch)
        except SlurmcapError as error:
            # With nothing to list, scontrol answers in a sentence.
            if isinstance(error, UnrecognisedFile) and what == "current-reservations":
                return []
            self.collected.warnings.append(f"Left out the {what}: {error}")
            return None

    def _last_tables(self, kind: str) -> list[pl.DataFrame]:
        saved = self._files.saved(kind)
        return _tables(saved[-1].path, str(saved[-1].path)) if saved else []

    def _since(self, kind: str) -> datetime | None:
        """Events queue up with the jobs' records, so any after the newest job can be late."""
        if not (saved := self._files.saved(kind)):
            return None
        newest: datetime | None = self._earlier_jobs.select(pl.max("submitted_at")).item()
        return min(filter(None, [saved[-1].window[1], newest])) - OVERLAP

    def _keep(self, kind: str, asked: Window | None = None, covers: Window | None = None) -> None:
        stamp = Stamp(self._site.cluster, self._clock(), covers)
        self.collected.files.append(self._files.keep(kind, stamp, asked))


def _no_jobs() -> pl.DataFrame:
    return pl.DataFrame(schema=RECORDS).select(_JOB_COLUMNS)


def _jobs(path: Path, name: str) -> pl.DataFrame:
    readings = read(path, ReadOptions(), name)
    return pl.concat([_no_jobs(), *(r.tables["records"].select(_JOB_COLUMNS) for r in readings)])


def _last_jobs(files: RawFiles) -> tuple[datetime | None, pl.DataFrame]:
    """The start and the jobs of the last saved window that has any."""
    for each in reversed(files.saved("sacct")):
        if not each.is_empty and (jobs := _jobs(each.path, str(each.path))).height:
            return each.window[0], jobs
    return None, _no_jobs()


def _tables(path: Path, name: str = "its output") -> list[pl.DataFrame]:
    frames = [
        frame for reading in read(path, ReadOptions(), name) for frame in reading.tables.values()
    ]
    return [_without_counters(frame) for frame in frames if frame.height]


def _without_counters(frame: pl.DataFrame) -> pl.DataFrame:
    """These change with every job or restart, and say nothing of policy."""
    if "setting" not in frame.columns:
        return frame
    return frame.filter(~pl.col("setting").is_in(["next_job_id", "boot_time"]))


def _same(tables: list[pl.DataFrame], others: list[pl.DataFrame]) -> bool:
    return len(tables) == len(others) and all(map(pl.DataFrame.equals, tables, others))


def _whole_hour(moment: datetime) -> datetime:
    return moment.replace(minute=0, second=0, microsecond=0)

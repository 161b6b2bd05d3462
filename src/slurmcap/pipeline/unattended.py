"""One unattended run: whatever is due, however many runs were missed or cut off before it."""

import tempfile
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from pathlib import Path

from slurmcap.config.mail import Mail
from slurmcap.errors import SlurmcapError
from slurmcap.locks import locked
from slurmcap.mail.alerts import Problem, alert
from slurmcap.mail.archive import Archive, Entry, file_name, place_of
from slurmcap.mail.message import text_of
from slurmcap.mail.records import read_record, write_record
from slurmcap.mail.release import Delivery, doubt_about_server, everyone_has_it, hold_of
from slurmcap.mail.servers import Server
from slurmcap.mail.statements import StatementArchive
from slurmcap.pipeline import nightly, reviewing
from slurmcap.pipeline.mailing import archive_review, is_outdated, mail_review
from slurmcap.pipeline.promises import check_promises
from slurmcap.pipeline.site import Runner, Site, call
from slurmcap.pipeline.statements import (
    Mailed,
    finish_mailing,
    require_statement_settings,
    statements,
)
from slurmcap.pipeline.timetable import (
    Extent,
    latest_due,
    quarters_between,
    read_extent,
    statements_due,
)
from slurmcap.quality.results import Quality
from slurmcap.statements.charges import Days
from slurmcap.warehouse.load import DEFAULT_CLUSTER
from slurmcap.warehouse.period import Selection
from slurmcap.warehouse.quarters import Quarter

# Long enough for a nightly run to outlast a review that is being written.
_TURN_WAIT_SECONDS = 3600

# Takes a period's name, what its checks found and any memo, as soon as they are known.
Show = Callable[[str, Quality, str | None], None]


@dataclass
class Outcome:
    archived: list[Entry] = field(default_factory=list)
    deliveries: list[Delivery] = field(default_factory=list)
    statements: list[Mailed] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    # The admin hears of these too, but they fail no run, or cron would mail them every night.
    warnings: list[Problem] = field(default_factory=list)

    def raise_problems(self) -> None:
        if self.problems:
            raise SlurmcapError("\n".join(f"{p.title}. {p.detail}" for p in self.problems))


@dataclass
class _Memory:
    """What one run leaves for the next."""

    # Older quarters are never mailed unasked, however much history is loaded.
    first_quarter: str
    running_since: datetime | None = None
    told_at: dict[str, datetime] = field(default_factory=dict)
    server: Server | None = None
    statements_since: date | None = None  # likewise, from when the config first asked for them


def run_due(
    site: Site,
    cluster: str | None = None,
    *,
    run: Runner = call,
    show: Show = lambda *_: None,
    now: datetime | None = None,
) -> Outcome:
    """Loads and checks new data, mails what is due, and tells the admin of faults."""
    now, outcome = now or datetime.now(UTC), Outcome()
    with _remembering(site, cluster, now) as (memory, path):
        if memory.running_since:
            # Said first, since what killed that run may kill this one too.
            _tell(site, [_cut_off(memory.running_since)], memory, now, call)
        server = Server.of(site.config.mail)
        if memory.server and not memory.server.may_be(server):
            memory.told_at.clear()
        is_new_server, memory.server = memory.server != server, server
        memory.running_since = now
        due = statements_due(site.config, memory.statements_since, now)
        memory.statements_since = next((each.first for each in due), memory.statements_since)
        if not site.config.statements.every:
            memory.statements_since = None
        write_record(path, memory)

        first = Quarter.parse(memory.first_quarter, site.config.first_month)
        _do_what_is_due(_Job(site, run, show, outcome, now, is_new_server), cluster, first, due)

        to_tell = [*outcome.problems, *outcome.warnings]
        titles = {each.title for each in to_tell}
        memory.told_at = {title: at for title, at in memory.told_at.items() if title in titles}
        outcome.problems += _tell(site, to_tell, memory, now, run)
        memory.running_since = None
    return outcome


def backfill(
    site: Site,
    first: str,
    cluster: str | None = None,
    *,
    run: Runner = call,
    show: Show = lambda *_: None,
    now: datetime | None = None,
) -> Outcome:
    """Archives the reviews that are missing from `first` (a quarter, or `all`) on. Mails nobody."""
    job = _Job(site, run, show, Outcome(), now or datetime.now(UTC))
    extent = run(read_extent, site, cluster)
    start = None if first == "all" else Quarter.parse(first, site.config.first_month)
    for quarter, share in extent.covered_shares.items():
        # The schedule would mail its own quarter as archived, so that one must be whole.
        is_waiting = quarter >= job.latest and extent.stops_short_of(quarter)
        if share and (start or quarter) <= quarter <= job.latest and not is_waiting:
            with job.noting(f"The review of {quarter} failed"):
                if not job.archive.find(place_of(extent.cluster, str(quarter))):
                    job.write(extent, quarter)
    return job.outcome


def report_failure(site: Site, cluster: str | None, problem: Problem) -> None:
    """Tells the admin of a failure outside any run."""
    now = datetime.now(UTC)
    with _remembering(site, cluster, now) as (memory, _):
        for each in _tell(site, [problem], memory, now, call):
            site.progress(f"{each.title}. {each.detail}")


@dataclass(frozen=True)
class _Job:
    site: Site
    run: Runner
    show: Show
    outcome: Outcome
    now: datetime
    is_new_server: bool = False

    @property
    def archive(self) -> Archive:
        return Archive(self.site.config.archive)

    @property
    def latest(self) -> Quarter:
        return latest_due(self.site.config, self.now)

    @contextmanager
    def noting(
        self, title: str, *, reads_new_data: bool = False, fails_run: bool = True
    ) -> Iterator[None]:
        """A failure in here becomes a problem for the admin, and the run goes on."""
        try:
            yield
        except Exception as error:
            # DuckDB reports a signal to stop as an error of its own.
            if str(error) == "Query interrupted":
                raise
            fault = f"This is a fault in slurmcap; please report it.\n{traceback.format_exc()}"
            detail = str(error) if isinstance(error, SlurmcapError) else fault
            detail = self.site.without_names(detail, is_of_new_data=reads_new_data)
            told = self.outcome.problems if fails_run else self.outcome.warnings
            told.append(Problem(title, detail))

    def write(self, extent: Extent, quarter: Quarter) -> Entry:
        self.site.progress(f"Reviewing {quarter}")
        selection = Selection(extent.cluster, quarter=str(quarter))
        with tempfile.TemporaryDirectory(prefix="slurmcap-") as out:
            page = reviewing.review(self.site, selection, Path(out), run=self.run)
            entry = self.run(archive_review, self.site, page, Path(out))
        self.show(entry.period, page.review.quality, text_of(self.archive.mail(entry)))
        self.outcome.archived.append(entry)
        return entry


def _do_what_is_due(
    job: _Job, cluster: str | None, first: Quarter, due: dict[Days, Selection]
) -> None:
    site, problems, extent = job.site, job.outcome.problems, None
    with job.noting("Loading new data failed", reads_new_data=True):
        job.run(nightly.load_new_data, site, cluster)
    is_loaded = not problems
    if is_loaded or site.db.exists():
        with job.noting("Checking the data failed"):
            extent = job.run(read_extent, site, cluster)
            problems += nightly.staleness(site, extent, job.now)
            quality = job.run(nightly.check_recent_data, site, extent)
            job.show("latest", quality, None)
            problems += nightly.problems_in(quality)
    if not extent:
        return
    for quarter in quarters_between(first, job.latest):
        with job.noting(f"The review of {quarter} has not gone out"):
            _see_to(job, extent, quarter, is_loaded=is_loaded)
    for days, selection in due.items():
        period = selection.quarter or f"{days.first} to {days.last}"
        with job.noting(f"The statements of {period} have not all gone out"):
            _see_to_statements(job, extent, days, selection, days == max(due), is_loaded=is_loaded)
    with job.noting("Looking for stuck jobs failed", fails_run=False):
        job.outcome.warnings += job.run(check_promises, site, extent)


def _see_to_statements(
    job: _Job, extent: Extent, days: Days, selection: Selection, is_latest: bool, *, is_loaded: bool
) -> None:
    site, ends_on = job.site, extent.to_at.astimezone(extent.zone).date()
    archive = StatementArchive(site.config, extent.cluster, extent.all_clusters)
    require_statement_settings(site.config)
    if charges := archive.find(days):
        mailed = finish_mailing(site, charges, archive, is_latest=is_latest, run=job.run)
        notes = mailed.doubts if mailed else []
    else:
        charged = {day for sent in archive.all_sent() for day in sent.new_dates}
        if charged >= set(days.dates) or extent.from_at.astimezone(extent.zone).date() > days.last:
            return
        if not is_loaded:
            raise SlurmcapError("They wait for a load that succeeds.")
        if not extent.reaches_end_of(days):
            raise SlurmcapError(
                f"The data ends on {ends_on}, before the period does.\nThey follow by themselves "
                "once the rest is loaded."
            )
        chosen = replace(selection, cluster=extent.cluster)
        with tempfile.TemporaryDirectory(prefix="slurmcap-") as out:
            done = statements(
                site, chosen, Path(out), email=True, is_checked=True, run=job.run, now=job.now
            )
        mailed, notes = done.mailed, done.notes
    if mailed:
        if notes:
            title = f"The statements of {mailed.period} need a look"
            job.outcome.problems.append(Problem(title, site.without_names("\n".join(notes))))
        if mailed.sent:
            job.outcome.statements.append(mailed)
        mailed.raise_failures()


def _see_to(job: _Job, extent: Extent, quarter: Quarter, *, is_loaded: bool) -> None:
    settings = job.site.config.mail
    entry = job.archive.find(place_of(extent.cluster, str(quarter)))
    if not entry and DEFAULT_CLUSTER not in extent.all_clusters:
        # A later export may have given a name to the cluster that this quarter was mailed for.
        entry = job.archive.find(place_of(DEFAULT_CLUSTER, str(quarter)))
    if not entry:
        if extent.starts_after(quarter):
            return
        _require_whole(extent, quarter, is_loaded=is_loaded)
        entry = job.write(extent, quarter)
    elif entry.is_rejected:
        return
    elif hold_of(entry, settings) == "blocked" and quarter == job.latest:
        has_new_data = job.site.db.stat().st_mtime > entry.written_at.timestamp()
        if has_new_data and is_loaded and not extent.stops_short_of(quarter):
            entry = job.write(extent, quarter)

    is_latest = quarter == job.latest
    if is_latest and job.is_new_server and (doubt := doubt_about_server(entry, settings)):
        title = f"The review of {quarter} went through another mail server"
        job.outcome.problems.append(Problem(title, doubt))
    # The admin must not be left with a copy for approval that `send` would refuse.
    is_wanted = (is_latest and hold_of(entry, settings)) or _is_owed(entry, settings, is_latest)
    if is_wanted and not everyone_has_it(entry, settings) and is_outdated(job.site, entry):
        _require_whole(extent, quarter, is_loaded=is_loaded)
        entry = job.write(extent, quarter)
    if _is_owed(entry, settings, is_latest):
        job.outcome.deliveries.append(job.run(mail_review, job.site, entry))


def _is_owed(entry: Entry, settings: Mail, is_latest: bool) -> bool:
    """Neither a new recipient nor a new server gets every past quarter."""
    hold, server = hold_of(entry, settings), Server.of(settings)
    if not (settings.to or (hold and settings.admin)):
        return False
    if not is_latest and entry.state == "sent":
        return False
    if everyone_has_it(entry, settings):
        return is_latest and any(r.status == "unconfirmed" for r in entry.to.values())
    own = [r for r in (entry.admin if hold else entry.to).values() if r.counts_for(server)]
    is_in_doubt = is_latest and any(each.status == "unconfirmed" for each in own)
    return is_in_doubt or not own or not all(each.may_have_arrived for each in own)


def _require_whole(extent: Extent, quarter: Quarter, *, is_loaded: bool) -> None:
    if not is_loaded:
        raise SlurmcapError("It waits for a load that succeeds.")
    if extent.stops_short_of(quarter):
        raise SlurmcapError(
            f"The data ends on {extent.to_at.astimezone(extent.zone):%Y-%m-%d}, before the quarter "
            "does.\nThe review follows by itself once the rest is loaded. To mail what there is, "
            f"run `slurmcap review --quarter {quarter} --email`."
        )


@contextmanager
def _remembering(site: Site, cluster: str | None, now: datetime) -> Iterator[tuple[_Memory, Path]]:
    path = site.config.archive / "schedule" / f"{file_name(cluster or 'site')}.json"
    with locked(site.config.archive / ".schedule.lock", _TURN_WAIT_SECONDS):
        memory = read_record(path, _Memory) or _Memory(str(latest_due(site.config, now)))
        yield memory, path
        write_record(path, memory)


def _tell(
    site: Site, problems: Sequence[Problem], memory: _Memory, now: datetime, run: Runner
) -> list[Problem]:
    """Gives the further problem that the admin could not be told, if so."""
    try:
        if problems:
            memory.told_at = run(alert_admin, site, problems, memory.told_at, now)
    except SlurmcapError as error:
        return [Problem("The admin could not be told", str(error))]
    return []


def alert_admin(
    site: Site, problems: Sequence[Problem], told_at: dict[str, datetime], now: datetime
) -> dict[str, datetime]:
    """Mails the problems if any is news, and gives when the admin last heard of each."""
    told_at = dict(told_at)
    alert(site.config.mail, problems, told_at, now)
    return told_at


def _cut_off(started_at: datetime) -> Problem:
    return Problem(
        "A run was cut off",
        f"The run that began at {started_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC never finished, "
        "and this one takes up its work.\nIf it recurs, look for a limit on memory or time.",
    )

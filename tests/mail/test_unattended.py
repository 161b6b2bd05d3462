"""What is due, night after night, with the clock in the test's hands."""

import json
import os
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from histories import run_cli
from mail.rig import ADMIN, CFO, DIRECTOR, MailServer, write_config, write_jobs

from slurmcap.config import Config, load_config
from slurmcap.errors import SlurmcapError
from slurmcap.pipeline import Site, nightly, reviewing, unattended
from slurmcap.pipeline.timetable import latest_due, quarterly_cron
from slurmcap.warehouse.quarters import Quarter
from slurmcap.warehouse.snapshot import take_snapshot

pytestmark = pytest.mark.usefixtures("without_pdf")


def day(text):
    return datetime.fromisoformat(text).replace(hour=12, tzinfo=UTC)


@pytest.fixture
def night(tmp_path, server, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_config(tmp_path, server.port)

    def run(text):
        site = Site(tmp_path / "slurmcap.duckdb", load_config())
        return [each.title for each in unattended.run_due(site, now=day(text)).problems]

    return run


@pytest.fixture
def drop(tmp_path):
    def put(first, last, **options):
        path = write_jobs(tmp_path / "drop" / f"{first}.csv", day(first), day(last), **options)
        os.utime(path, (0, 0))

    return put


@pytest.fixture
def quick(written, monkeypatch, drawing_once):
    """Leaves out the measuring and the checks, for tests of what happens around them."""
    real = written[0].review

    def review(site, selection, out, **_):
        for name in ("review.html", "review.json"):
            (out / name).write_text(selection.quarter)
        last_day = Quarter.parse(selection.quarter).shifted(1).first_day - timedelta(days=1)
        coverage = replace(real.coverage, last_day=last_day)
        changed = replace(real, cluster="default", period=selection.quarter, coverage=coverage)
        return replace(written[0], review=changed)

    monkeypatch.setattr(reviewing, "review", review)
    monkeypatch.setattr(nightly, "check_recent_data", lambda *_: real.quality)


def quarters(subjects):
    return [subject.partition(":")[0][-6:] for subject in subjects]


@pytest.mark.parametrize(
    ("first_month", "zone", "local_time", "due", "months"),
    [
        (1, "UTC", "2026-01-04 06:59", "2025Q3", "1,4,7,10"),
        (1, "UTC", "2026-01-04 07:00", "2025Q4", "1,4,7,10"),
        (1, "Pacific/Auckland", "2026-04-04 07:00", "2026Q1", "1,4,7,10"),
        (1, "America/Los_Angeles", "2026-04-04 06:59", "2025Q4", "1,4,7,10"),
        # The US government's fiscal 2026 ran from October 2025, and Nvidia's from February 2025.
        (10, "UTC", "2026-01-04 07:00", "2026Q1", "1,4,7,10"),
        (2, "UTC", "2026-01-31 23:00", "2026Q3", "2,5,8,11"),
        (2, "UTC", "2026-02-04 07:00", "2026Q4", "2,5,8,11"),
        (12, "UTC", "2026-03-05 00:00", "2026Q1", "3,6,9,12"),
    ],
)
def test_the_timetable_follows_zone_and_fiscal_year(first_month, zone, local_time, due, months):
    config = Config(timezone=zone, first_month=first_month)
    now = datetime.fromisoformat(local_time).replace(tzinfo=ZoneInfo(zone)).astimezone(UTC)
    assert str(latest_due(config, now)) == due
    assert quarterly_cron(config) == f"0 7 4 {months} *"


@pytest.mark.usefixtures("quick")
def test_missed_quarters_are_caught_up_and_old_ones_only_backfilled(night, drop, server, tmp_path):
    drop("2024-09-30", "2025-04-05")
    assert night("2025-04-05") == []
    assert quarters(server.subjects(DIRECTOR)) == ["2025Q1"]

    drop("2025-04-06", "2025-10-20")
    write_config(tmp_path, server.port, to=[DIRECTOR, "new@example.org"])
    assert night("2025-10-20") == night("2025-10-21") == []
    assert quarters(server.subjects(DIRECTOR)) == ["2025Q1", "2025Q2", "2025Q3"]
    assert quarters(server.subjects("new@example.org")) == ["2025Q2", "2025Q3"]

    site = Site(tmp_path / "slurmcap.duckdb", load_config())
    filled = unattended.backfill(site, "2024Q4", now=day("2025-10-21"))
    assert [each.period for each in filled.archived] == ["2024Q4"]
    assert len(server.received) == 3
    index = (tmp_path / "slurmcap-archive/index.html").read_text()
    places = [index.index(f"/{each}/review.html") for each in ("2025Q3", "2025Q1", "2024Q4")]
    assert places == sorted(places)


@pytest.mark.usefixtures("quick")
def test_a_quarter_waits_for_its_last_weeks_and_the_admin_hears_weekly(night, drop, server):
    drop("2025-06-30", "2025-09-10")
    for each in ("2025-10-05", "2025-10-06", "2025-10-12"):
        assert night(each) == ["The data is stale", "The review of 2025Q3 has not gone out"]
    assert [each.recipients for each in server.received] == [[ADMIN], [ADMIN]]
    assert "2025-09-10" in server.inbox(ADMIN)[0].get_content()

    drop("2025-09-11", "2025-10-13")
    assert night("2025-10-13") == []
    assert quarters(server.subjects(DIRECTOR)) == ["2025Q3"]


@pytest.mark.usefixtures("quick")
def test_a_blocked_quarter_goes_out_once_its_data_is_whole(night, drop, server, monkeypatch):
    unchecked = reviewing.review

    def checked(site, selection, out, **_):
        page = unchecked(site, selection, out)
        with take_snapshot(site.db, site.config, selection) as data:
            quality = reviewing.validate(site, data)
        return replace(page, review=replace(page.review, quality=quality))

    monkeypatch.setattr(reviewing, "review", checked)
    drop("2025-09-01", "2025-10-05")
    night("2025-10-05")
    night("2025-10-06")
    assert [each.recipients for each in server.received] == [[ADMIN]]
    assert server.subjects(ADMIN)[0].startswith("[Blocked]")

    drop("2025-06-30", "2025-08-31")
    assert night("2025-10-07") == []
    assert quarters(server.subjects(DIRECTOR)) == ["2025Q3"]


def test_bad_data_is_reported_the_night_that_it_comes(night, drop, server):
    drop("2025-10-02", "2025-11-10", users=1)
    [problem] = night("2025-11-10")
    assert "more than one user" in problem
    assert [each.recipients for each in server.received] == [[ADMIN]]


@pytest.mark.usefixtures("quick")
def test_a_failed_delivery_is_finished_the_next_night(night, drop, server):
    drop("2025-06-30", "2025-10-05")
    server.stop()
    assert night("2025-10-05") == [
        "The review of 2025Q3 has not gone out",
        "The admin could not be told",
    ]
    server.start()
    server.replies[CFO] = ["550 Mailbox closed"]
    night("2025-10-06")
    assert "550 Mailbox closed" in server.inbox(ADMIN)[0].get_content()
    assert night("2025-10-07") == []
    assert [each.recipients for each in server.received] == [[DIRECTOR], [ADMIN], [CFO]]


@pytest.mark.usefixtures("quick")
def test_a_failed_load_holds_the_review_back(night, drop, server, tmp_path):
    drop("2025-06-30", "2025-10-05")
    run_cli("ingest", "drop")
    bad = tmp_path / "drop/late.csv"
    bad.write_text("submitted_at,runtime_seconds,gpus_needed\nnever,1,1\n")
    os.utime(bad, (0, 0))
    assert night("2025-10-05")[0] == "Loading new data failed"
    assert [each.recipients for each in server.received] == [[ADMIN]]
    assert "late.csv" in server.inbox(ADMIN)[0].get_content()


@pytest.mark.usefixtures("quick")
def test_the_schedule_releases_nothing_outdated_or_rejected_and_no_trial_counts(
    night, drop, server, tmp_path, monkeypatch
):
    drop("2025-06-30", "2025-10-05")
    page = tmp_path / "slurmcap-archive/reviews/default/2025Q3/review.html"
    with MailServer() as trial:
        write_config(tmp_path, trial.port)
        night("2025-10-05")
    assert len(trial.inbox(DIRECTOR)) == 1
    monkeypatch.setattr(nightly, "load_new_data", lambda *_: None)

    write_config(tmp_path, server.port, hold_for_approval=True)
    night("2025-10-05")
    write_config(tmp_path, server.port, more='review.notes.2025Q3 = "A"', hold_for_approval=True)
    night("2025-10-05")
    night("2025-10-05")
    assert [each.recipients for each in server.received] == [[ADMIN], [ADMIN]]

    page.write_text("as held")
    write_config(tmp_path, server.port, more='review.notes.2025Q3 = "B"')
    record = page.with_name("delivery.json").read_bytes()
    run_cli("send", "--reject")
    assert night("2025-10-05") == []
    assert server.inbox(DIRECTOR) == []

    page.with_name("delivery.json").write_bytes(record)
    assert night("2025-10-05") == night("2025-10-06") == []
    assert len(server.inbox(DIRECTOR)) == 1
    assert page.read_text() == "2025Q3"

    # The same relay under another name, which is never reached: there is nothing to send.
    # A test's server can only be on this machine, which would make it a trial.
    monkeypatch.setattr("slurmcap.mail.servers.Server.is_for_trials", False)
    record = json.loads(page.with_name("delivery.json").read_text())
    for receipt in record["to"].values():
        receipt["server"]["host"] = "old-name.example.org"
    page.with_name("delivery.json").write_text(json.dumps(record))
    (tmp_path / "slurmcap-archive/schedule/site.json").unlink()
    assert night("2025-10-06") == ["The review of 2025Q3 went through another mail server"]
    assert night("2025-10-06") == []
    assert "--resend" in server.inbox(ADMIN)[-1].get_content()
    assert len(server.inbox(DIRECTOR)) == 1


@pytest.mark.usefixtures("quick")
def test_an_alert_names_nobody_under_anonymize(night, drop, server, tmp_path, monkeypatch):
    def fail(*_):
        raise SlurmcapError("The job of u1 in /home/U2 is odd.")

    write_config(tmp_path, server.port, more="review.anonymize = true")
    drop("2025-10-02", "2025-10-05")
    run_cli("ingest", "drop")
    monkeypatch.setattr(nightly, "load_new_data", fail)
    monkeypatch.setattr(nightly, "check_recent_data", fail)
    night("2025-10-05")
    text = server.inbox(ADMIN)[0].get_content()
    assert text.count("The job of") == text.count("The job of user-2 in /home/user-3 is odd.") == 1


def test_without_a_drop_folder_it_collects(night, server, tmp_path):
    (tmp_path / "slurm").write_text("echo 'slurmdbd is on holiday' >&2; exit 1")
    config = tmp_path / "slurmcap.toml"
    collect = f'[collect]\nprefix = "sh {tmp_path}/slurm"\npause_seconds = 0'
    config.write_text(config.read_text().replace('drop_folder = "drop"', collect))
    assert night("2025-10-05") == ["Loading new data failed"]
    assert "on holiday" in server.inbox(ADMIN)[0].get_content()


def test_a_bug_reaches_the_admin_too(night, server, monkeypatch):
    monkeypatch.setattr(nightly, "load_new_data", lambda site, cluster: 1 / 0)
    night("2025-10-05")
    assert "ZeroDivisionError" in server.inbox(ADMIN)[0].get_content()


def test_a_file_that_is_being_copied_is_waited_for(night, tmp_path, monkeypatch):
    path, start = tmp_path / "drop/jobs.csv", day("2025-10-02")
    write_jobs(path, start, start + timedelta(days=1))

    def finish_copying(seconds):
        os.utime(write_jobs(path, start, start + timedelta(days=5)), (0, 0))

    monkeypatch.setattr(nightly, "QUIET_SECONDS", 600)
    monkeypatch.setattr(nightly.time, "sleep", finish_copying)
    said = []
    nightly.load_new_data(Site(tmp_path / "db", load_config(), said.append), None)
    assert said[-1] == "Loaded 11 new attempts"


def test_once_fails_with_the_cause(night, server):
    result = run_cli("schedule", "--once", "--json", status=1)
    assert "is empty" in json.loads(result.stdout)["problems"][0]["detail"]
    assert server.subjects(ADMIN) == ["[slurmcap] Loading new data failed"]

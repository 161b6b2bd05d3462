"""A promise at risk reaches the admin, through a real mail server."""

import os
from datetime import timedelta

import pytest
from causes.paper import HEADER, job
from histories import DAY, HOUR, START
from mail.rig import ADMIN, write_config

from slurmcap.config import load_config
from slurmcap.pipeline import Site, nightly, promises, unattended
from slurmcap.pipeline.timetable import read_extent
from slurmcap.quality.results import Quality

TIERS = """
[[tiers]]
name = "spare"
qos = "low"
filler = true
[[tiers]]
name = "owners"
target = "p95=4h"
"""
TITLE = "The promise to GPU jobs in tier owners is at risk"


def queued(number, at, **given):
    return job(number, at, None, None, 8, state="PENDING", **given)


@pytest.fixture
def night(tmp_path, server, monkeypatch):
    """Drops an export of these jobs and of one that fills the node, and runs so many days in."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(nightly, "check_recent_data", lambda *_: Quality("passed", []))

    def run(days, jobs=None, more=""):
        write_config(tmp_path, server.port, {"stale_after": "30d"}, more + TIERS)
        if jobs is not None:
            path, until = tmp_path / "drop" / f"{days}.psv", days * DAY
            full = job(days, 10 * DAY, 10 * DAY, until, 8, user="hector")
            path.write_text("\n".join([HEADER, full, *jobs]) + "\n")
            os.utime(path, (0, 0))
        site = Site(tmp_path / "slurmcap.duckdb", load_config())
        outcome = unattended.run_due(site, now=START + timedelta(days=days))
        outcome.raise_problems()
        return [each.title for each in outcome.warnings]

    return run


def test_the_admin_hears_at_once_and_then_weekly_and_the_run_succeeds(night, server):
    assert night(12, [queued(101, 11 * DAY)]) == night(13) == [TITLE]
    [mail] = server.inbox(ADMIN)
    text = mail.get_content()
    assert mail["Subject"] == f"[slurmcap] {TITLE}"
    assert "It had waited 24 h." in text
    assert "Job 101 of user ann" in text
    assert "user hector" in text
    night(19)
    assert len(server.received) == 2


def test_no_alert_for_what_is_held_filler_within_its_target_or_long_gone(night, server):
    assert night(11, [queued(100, 11 * DAY - HOUR)]) == []
    jobs = [
        queued(101, 11 * DAY, eligible=None, reason="Dependency"),
        queued(102, 11 * DAY, reason="JobHeldUser"),
        queued(103, 11 * DAY, reason="Dependency"),
        queued(104, 11 * DAY, qos="low"),
        queued(105, 11 * DAY, eligible=14 * DAY - 3 * HOUR, reason="Dependency"),
    ]
    assert night(14, jobs) == []
    assert not server.received


def test_a_long_queue_makes_a_short_mail_without_names(night, server):
    jobs = [queued(n, 11 * DAY + n % 100, user="flora") for n in range(1000, 6000)]
    night(12, [*jobs, queued(101, 11 * DAY + HOUR)], "[review]\nanonymize = true\n")
    [mail] = server.inbox(ADMIN)
    text = mail.get_content()
    assert "5,001 jobs of 2 users" in text
    assert "Job 101 of" in text
    assert len(text) < 10_000
    assert "flora" not in text
    assert "hector" not in text


def test_a_fault_in_the_check_is_told_and_fails_nothing(night, server, monkeypatch):
    monkeypatch.setattr("slurmcap.review.why.stuck.find_stuck", lambda *_: 1 / 0)
    assert night(12, []) == ["Looking for stuck jobs failed"]
    assert "ZeroDivisionError" in server.inbox(ADMIN)[0].get_content()


def test_the_universitys_stuck_jobs(university):
    """Its export has them as PENDING, eligible 109, 7, 12 and 34 to 37 hours before its end."""
    found = promises.check_promises(university, read_extent(university, None))
    assert "It waited 4 d 13 h while eligible" in found[0].detail
    assert "It could use 4 nodes with 256 CPUs." in found[0].detail
    told = {
        each.title.removeprefix("The promise to ").removesuffix(" is at risk"): [
            line.split()[1] for line in each.detail.splitlines() if line.startswith("Job ")
        ]
        for each in found
    }
    assert told == {
        "CPU jobs in tier owners": ["56751", "57226_0"],
        "GPU jobs in tier owners": ["57171"],
        "CPU jobs in tier shared": ["57052", "57065", "57069", "57070"],
    }

"""slurmctld.log and jobcomp, against slurmdbd's own account of the same jobs."""

import json
import os
import re
from datetime import datetime
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from sources.job_files import load, load_text, utc

from slurmcap.errors import SlurmcapError

NEW_YORK = "America/New_York"
TIMES = ("submitted_at", "started_at", "ended_at")
STAMPS = {
    "iso8601_ms": lambda t: f"[{t:%Y-%m-%dT%H:%M:%S}.{t.microsecond // 1000:03}]",
    "iso8601": lambda t: f"[{t:%Y-%m-%dT%H:%M:%S}]",
    "rfc5424_ms": lambda t: f"[{t.isoformat(timespec='milliseconds')}]",
    "rfc3339": lambda t: f"[{t.isoformat(timespec='seconds')}]",
    "short": lambda t: f"[{t:%b %d %H:%M:%S}]",
    "thread_id": lambda t: f"[{t:%b %e %H:%M:%S}.{t.microsecond:<6} 812 srvcn  0x7f3a2c0]",
    "syslog": lambda t: f"{t:%b %e %H:%M:%S} ctl slurmctld[812]:",
}


@pytest.fixture(params=["22.05", "25.11"])
def lab(data, request):
    return data / "slurm-lab" / request.param


def runs(loaded):
    ran = loaded.records.filter("has_run")
    return sorted(ran.select("job_id_raw", pl.col(*TIMES).dt.epoch("s"), "state").rows())


def true_runs(lab):
    rows = json.loads((lab / "truth.json").read_text())["snapshots"]["closed"]["rows"]
    keys = ("job_id_raw", "submit", "start", "end", "state")
    return sorted(tuple(row[key] for key in keys) for row in rows if row["ran"])


@pytest.mark.parametrize("name", ["slurmctld.log", "jobcomp.txt"])
def test_each_run_is_slurms_to_the_second(lab, name):
    loaded = load(lab / "logs" / name)
    assert loaded.rejected.is_empty()
    # Job 12 is resized, which neither file shows as sacct does.
    read, right = ([run for run in each if run[0] != 12] for each in (runs(loaded), true_runs(lab)))
    assert [(run[0], run[4]) for run in read] == [(run[0], run[4]) for run in right]
    assert [run[1:4] for run in read] == [pytest.approx(run[1:4], abs=1) for run in right]


@pytest.mark.parametrize("form", STAMPS)
def test_each_timestamp_format_across_a_change_of_clocks(data, tmp_path, form):
    def restamp(found):
        return STAMPS[form](utc(found[1]).astimezone(ZoneInfo(NEW_YORK)))

    original = data / "slurm-lab/25.11/logs/slurmctld.log"
    path = tmp_path / "log"
    path.write_text(re.sub(r"(?m)^\[(.{23})\]", restamp, original.read_text(errors="replace")))
    os.utime(path, (utc("2027-02-01").timestamp(),) * 2)
    loaded = load(path, timezone=NEW_YORK)
    assert runs(loaded) == runs(load(original))
    assert bool(loaded.warned("no year")) == (form in ("short", "thread_id", "syslog"))


def test_rotated_logs_joined_in_any_order(data, tmp_path):
    original = data / "slurm-lab/25.11/logs/slurmctld.log"
    lines = original.read_bytes().splitlines(keepends=True)
    half = len(lines) // 2
    assert runs(load_text(tmp_path, b"".join(lines[half:] + lines))) == runs(load(original))


def test_a_log_with_no_year_runs_into_a_new_one(tmp_path):
    path = tmp_path / "log"
    path.write_text(
        "[Dec 31 23:59:00] _slurm_rpc_submit_batch_job: JobId=7 InitPrio=1 usec=1\n"
        "[Jan 01 00:01:00] sched: Allocate JobId=7 NodeList=g1 #CPUs=4 Partition=gpu\n"
    )
    os.utime(path, (datetime.fromisoformat("2026-01-05T00:00Z").timestamp(),) * 2)
    assert load(path).records.select(TIMES).rows() == [
        (utc("2025-12-31T23:59"), utc("2026-01-01T00:01"), None)
    ]


def test_the_messages_of_17_11(tmp_path):
    loaded = load_text(
        tmp_path,
        "[2018-03-02T09:00:00.100] _slurm_rpc_submit_batch_job: JobId=7 InitPrio=1 usec=1\n"
        "[2018-03-02T09:01:00.100] backfill: Started JobID=7 in gpu on g[1-2]\n"
        "[2018-03-02T09:03:00.100] _job_complete: JobID=7 State=0x1 NodeCnt=2 WEXITSTATUS 3\n",
    )
    facts = loaded.records.select("state", "exit_code", "nodes", "run_seconds", "is_backfilled")
    assert facts.rows() == [("FAILED", "3:0", 2, 120, True)]


def test_a_log_of_clock_ticks_is_refused(tmp_path):
    with pytest.raises(SlurmcapError, match="LogTimeFormat=clock"):
        load_text(tmp_path, "[12345] sched: Allocate JobId=7 NodeList=g1 #CPUs=4 Partition=gpu\n")


def test_jobcomp_keeps_awkward_names(lab):
    names = dict(load(lab / "logs/jobcomp.txt").records.select("job_id", "name").rows())
    assert (names["13"], names["20"]) == ("train|eval|v2", "line1\nline2")
    assert "JobState=" in names["29"]

"""slurmctld.log and jobcomp, against slurmdbd's own account of the same jobs."""

import json
import os
import random
import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from sources.job_files import load, load_text, utc

from slurmcap.errors import SlurmcapError
from slurmcap.sources.logs import slurmctld
from slurmcap.sources.reading import ReadOptions
from slurmcap.sources.source import Source

NEW_YORK = "America/New_York"
TIMES = ("submitted_at", "started_at", "ended_at")
STAMPS = {
    "iso8601_ms": lambda t: f"[{t:%Y-%m-%dT%H:%M:%S}.{t.microsecond // 1000:03}]",
    "iso8601": lambda t: f"[{t:%Y-%m-%dT%H:%M:%S}]",
    "rfc5424_ms": lambda t: f"[{t.isoformat(timespec='milliseconds')}]",
    "rfc3339": lambda t: f"[{t.isoformat(timespec='seconds')}]",
    "short": lambda t: f"[{t:%b %d %H:%M:%S}]",
    "thread_id": lambda t: f"[{t:%b %e %H:%M:%S}.{t.microsecond:<6} 812 srvcn  0x7f3a2c0]",
    "thread_id 24.11": lambda t: f"[{t:%b %e %H:%M:%S}.{t.microsecond:<6} 812 worker[3]    0x7f3a]",
    "thread_id stderr": lambda t: f"{t:%b %e %H:%M:%S}.{t.microsecond:<6} 812 srvcn  0x7f3a2c0:",
    "syslog": lambda t: f"{t:%b %e %H:%M:%S} ctl slurmctld[812]:",
    "syslog RFC 5424": lambda t: f"<30>1 {t.isoformat()} ctl slurmctld 812 - -",
    "journal of stderr": lambda t: f"{t:%b %d %H:%M:%S.%f} slurmctld[812]: slurmctld:",
    "journal 25.05": lambda t: f"{t:%b %d %H:%M:%S} ctl slurmctld[812]: {STAMPS['iso8601_ms'](t)}",
    "short-iso": lambda t: f"{t:%Y-%m-%dT%H:%M:%S%z} ctl slurmctld[812]:",
    "short-full": lambda t: f"{t:%a %Y-%m-%d %H:%M:%S %Z} ctl slurmctld[812]:",
    "with-unit": lambda t: f"{t.astimezone(UTC):%a %F %T %Z} ctl slurmctld.service[812]:",
    "short-unix": lambda t: f"{t.timestamp():.6f} ctl slurmctld[812]:",
    "short-monotonic": lambda t: f"[  812.123456] ctl slurmctld[812]: {STAMPS['iso8601'](t)}",
    "kubernetes": lambda t: f"{t.astimezone(UTC):%FT%T.%f}123Z stderr F slurmctld:",
    "grep": lambda t: f"/var/log/slurmctld.log.1:{STAMPS['iso8601_ms'](t)}",
}
LACK_A_YEAR = ("short", "thread_id", "thread_id 24.11", "thread_id stderr", "syslog")
LACK_A_YEAR += ("journal of stderr",)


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
    # Job 12 is resized. jobcomp loses its first start, and sacct 22.05 repeats that as its second.
    left_out = () if (name, lab.name) == ("slurmctld.log", "25.11") else (12,)
    read, right = (
        [run for run in each if run[0] not in left_out] for each in (runs(loaded), true_runs(lab))
    )
    assert [(run[0], run[4]) for run in read] == [(run[0], run[4]) for run in right]
    assert [run[1:4] for run in read] == [pytest.approx(run[1:4], abs=1) for run in right]


@pytest.fixture(scope="module")
def plain_runs(data):
    return runs(load(data / "slurm-lab/25.11/logs/slurmctld.log"))


@pytest.mark.parametrize("form", [*STAMPS, "mixed"])
def test_each_timestamp_format_across_a_change_of_clocks(data, plain_runs, tmp_path, form):
    chance = random.Random(1)

    def restamp(found):
        moment = utc(found[1]).astimezone(ZoneInfo(NEW_YORK))
        if form == "mixed":
            return chance.choice(list(STAMPS.values()))(moment.replace(microsecond=0))
        return STAMPS[form](moment)

    original = data / "slurm-lab/25.11/logs/slurmctld.log"
    path = tmp_path / "log"
    path.write_text(re.sub(r"(?m)^\[(.{23})\]", restamp, original.read_text(errors="replace")))
    os.utime(path, (utc("2027-02-01").timestamp(),) * 2)
    loaded = load(path, timezone=NEW_YORK)
    assert (runs(loaded), loaded.rejected.height) == (plain_runs, 0)
    assert bool(loaded.warned("no year")) == (form in (*LACK_A_YEAR, "mixed"))


def test_a_journal_as_json_in_reverse_and_with_each_message_twice(data, plain_runs, tmp_path):
    text = (data / "slurm-lab/25.11/logs/slurmctld.log").read_text(errors="replace")
    entries = [
        {"MESSAGE": message, "__REALTIME_TIMESTAMP": str(round(utc(time).timestamp() * 1e6) + late)}
        for time, said in re.findall(r"(?m)^\[(.{23})\] (.*)", text)
        for message, late in ((said, 0), (f"slurmctld: {said}", 40))
    ]
    loaded = load_text(tmp_path, "\n".join(map(json.dumps, reversed(entries))))
    assert (runs(loaded), loaded.rejected.height) == (plain_runs, 0)


def test_the_what_if_run_is_sacct_to_the_second(data):
    log, sacct = (load(data / "what-if/32gpu" / name) for name in ("slurmctld.log", "sacct.psv"))
    assert log.rejected.is_empty()
    assert [(run[0], run[4]) for run in runs(log)] == [(run[0], run[4]) for run in runs(sacct)]
    assert [run[1:4] for run in runs(log)] == [pytest.approx(r[1:4], abs=1) for r in runs(sacct)]


def test_rotated_logs_joined_in_any_order(data, tmp_path):
    original = data / "slurm-lab/25.11/logs/slurmctld.log"
    lines = original.read_bytes().splitlines(keepends=True)
    half = len(lines) // 2
    assert runs(load_text(tmp_path, b"".join(lines[half:] + lines))) == runs(load(original))


@pytest.mark.parametrize("order", [1, -1])
def test_a_log_with_no_year_runs_into_a_new_one(tmp_path, order):
    path = tmp_path / "log"
    lines = [
        "[Dec 31 23:59:00] _slurm_rpc_submit_batch_job: JobId=7 InitPrio=1 usec=1\n",
        "[Jan 01 00:01:00] sched: Allocate JobId=7 NodeList=g1 #CPUs=4 Partition=gpu\n",
    ]
    path.write_text("".join(lines[::order]))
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


@pytest.mark.parametrize("start", ["[12345] ", "slurmctld: ", "[ 81.123456] ctl slurmctld[8]: "])
def test_a_log_with_no_time_of_day_is_refused(tmp_path, start):
    with pytest.raises(SlurmcapError, match="LogTimeFormat=clock"):
        load_text(tmp_path, f"{start}sched: Allocate JobId=7 NodeList=g1 #CPUs=4 Partition=gpu\n")


def test_jobcomp_keeps_awkward_names(lab):
    names = dict(load(lab / "logs/jobcomp.txt").records.select("job_id", "name").rows())
    assert (names["13"], names["20"]) == ("train|eval|v2", "line1\nline2")
    assert "JobState=" in names["29"]


@pytest.mark.parametrize(
    ("request_", "gpus", "shards"),
    [
        ("Tres=cpu=8,gres/gpu=4,gres/gpu:a100=4", 4, None),
        ("Tres=cpu=8,gres/shard=3", 0, 3),
        ("Gres=gpu:a100:4", 8, None),
        ("Gres=PER_JOB:gpu:4", 4, None),
    ],
)
def test_jobcomp_counts_gpus_for_the_whole_job(tmp_path, request_, gpus, shards):
    loaded = load_text(
        tmp_path,
        "JobId=7 SLUID=s8GDQ2K7M4A100 UserId=ann(1) GroupId=domain users(1) Name=x "
        "JobState=COMPLETED Partition=gpu TimeLimit=60 StartTime=2026-03-02T09:01:00 "
        "EndTime=2026-03-02T10:00:00 NodeList=g[1-2] NodeCnt=2 ProcCnt=8 WorkDir=/ "
        f"ReservationName=spring school {request_} Account=lab QOS=normal WcKey= Cluster=c "
        "SubmitTime=2026-03-02T09:00:00 EligibleTime=2026-03-02T09:00:00 DerivedExitCode=0:0 "
        "ExitCode=0:0 \n",
    )
    facts = loaded.records.select("gpus", "gpu_shards", "reservation")
    assert facts.rows() == [(gpus, shards, "spring school")]


def test_no_other_file_of_a_cluster_passes_for_its_log(lab):
    files = (path for path in lab.rglob("*") if path.is_file())
    logs = [path.name for path in files if slurmctld.READER.recognise(Source(path), ReadOptions())]
    assert logs == ["slurmctld.log"]

import polars as pl
import pytest
from sources.job_files import load, load_text, utc

START = "; UnixStartTime: 1772442000\n"


def line(job, submit, wait, run, status=1, queue=1):
    return f"{job} {submit} {wait} {run} 4 10 2048 4 600 1024 {status} 5 6 7 {queue} 2 -1 -1\n"


def seconds(loaded, column):
    return [time and (time - utc("2026-03-02T09:00")).total_seconds() for time in loaded[column]]


@pytest.mark.parametrize(
    ("name", "jobs", "processors", "months", "ran", "mean_wait", "mean_run"),
    [
        ("KTH-SP2", 28_489, 100, (1997, 1), 7936, 18_821.5, 8153.3),
        ("KTH-SP2", 28_489, 100, (1997, 2), 9637, 9259.4, 7968.3),
        ("UniLu-Gaia", 51_987, 2004, (2014, 3), 44_037, 779.4, 10_562.1),
    ],
)
def test_real_traces(data, name, jobs, processors, months, ran, mean_wait, mean_run):
    loaded = load(data / f"swf/{name}.swf.gz")
    first = loaded.readings[0]
    local = pl.col("submitted_at").dt.convert_time_zone(first.stated_timezone).dt
    quarter = loaded.records.filter(
        "has_run", local.year() == months[0], local.quarter() == months[1]
    )
    waits = (quarter["started_at"] - quarter["submitted_at"]).dt.total_seconds()
    assert (loaded.records.height, quarter.height) == (jobs, ran)
    assert waits.mean() == pytest.approx(mean_wait, abs=0.05)
    assert quarter["run_seconds"].mean() == pytest.approx(mean_run, abs=0.05)
    assert first.tables["capacity_records"].select("resource", "capacity").rows() == [
        ("cpu", processors)
    ]


def test_fields(tmp_path):
    text = START + "; Queue: 0 debug\n" + line(1, 0, 5, 60, queue=0) + line(2, 9, 30, -1, status=5)
    loaded = load_text(tmp_path, text)
    columns = (
        "qos",
        "is_interactive",
        "account",
        "partition_name",
        "state",
        "has_run",
        "memory_mib",
    )
    assert loaded.records.select(columns).rows() == [
        ("debug", True, "6", "2", "COMPLETED", True, 4),
        ("1", False, "6", "2", "CANCELLED", False, 4),
    ]
    assert (seconds(loaded, "started_at"), seconds(loaded, "ended_at")) == ([5, None], [65, 39])


@pytest.mark.parametrize("last_part", [line(1, -1, 20, 40, 3), line(1, 0, 85, 40, 3)])
def test_an_interrupted_job_counts_each_second_once(tmp_path, last_part):
    loaded = load_text(tmp_path, START + line(1, 0, 5, 100) + line(1, 0, 5, 60, 2) + last_part)
    assert (loaded["state"], loaded.total("folded")) == (["PREEMPTED", "COMPLETED"], 1)
    assert (seconds(loaded, "submitted_at"), seconds(loaded, "started_at")) == ([0, 65], [5, 85])


def test_bad_lines_are_listed(tmp_path):
    loaded = load_text(
        tmp_path, line(1, 0, 5, 60) + "2 0 5\n" + line(3, -1, 5, 60) + line(4, 0, 5, "x")
    )
    assert loaded.rejected["line"].to_list() == [2, 3, 4]
    assert loaded.warned("UnixStartTime") == 1

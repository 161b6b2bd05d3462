"""`slurmcap sql`, its shell and its named queries."""

import csv
import io
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from histories import DAY, HOUR, job, rows, run_cli, write_export
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput

import slurmcap
from slurmcap.cli.shell import run_shell
from slurmcap.config import Config
from slurmcap.warehouse.period import Selection
from slurmcap.warehouse.queries import named_queries

JOBS = [
    job(1, 0, run=0, user="ada", name="=cmd()"),
    job(2, 0, wait=HOUR, run=2 * HOUR, gpus=4, user="ada", name="\x1b[2Jwipe"),
    job(3, 60, wait=5 * HOUR, user="bo", account="vision", state="FAILED"),
    job(4, 60, wait=DAY, run=None, user="bo", state="CANCELLED"),
    job(5, 2 * HOUR, run=3 * HOUR, user="cy", state="TIMEOUT", limit_minutes=180),
    job(6, 2 * HOUR, user="cy", state="PREEMPTED"),
    job(7, 30 * DAY, run=2 * DAY, user="cy", account="vision"),
]
EVENTS = """\
Cluster|NodeName|TimeStart|TimeEnd|State|Reason|User
test|n-1|2026-01-05T00:00:00|2026-01-05T06:00:00|DOWN|fan|root(0)
test|n-2|2026-02-01T00:00:00|Unknown|DRAIN|disk|root(0)
"""
# Each named query, with its parameters, some of its columns, and their rows.
ANSWERS = {
    "hours_by_account": ("", "account resource_hours", [("vision", 49), ("lab", 12)]),
    "hours_by_user": ("top=2", "user_name resource_hours", [("cy", 52), ("ada", 8)]),
    "hours_by_month": ("account=vis*", "month gpu_hours", [("2026-01", 25), ("2026-02", 24)]),
    "longest_waits": ("top=2", "job_id queued_hours", [("4", 24), ("3", 5)]),
    "waits_by_tier": ("", "count mean_seconds left_queue", [(6, HOUR, 1)]),
    "waits_by_partition": ("", "partition_name count mean_seconds", [("gpu", 6, HOUR)]),
    "waits_by_size": ("", "size_up_to count mean_seconds", [(1, 5, HOUR), (4, 1, HOUR)]),
    "queue_at": ("at=2026-01-01T02:01:00", "job_id queued_seconds", [("3", 7200), ("4", 7200)]),
    "running_at": ("at=2026-01-01T02:30:00", "job_id gpus", [("2", 4), ("5", 1), ("6", 1)]),
    "job": ("id=3", "user_name state", [("bo", "FAILED")]),
    "failures_by_user": ("", "user_name failed percent", [("bo", 1, 100)]),
    "timeouts": ("", "user_name resource_hours", [("cy", 3)]),
    "loose_time_limits": ("top=1", "user_name completed", [("ada", 2)]),
    "idle_gpu_jobs": ("", "job_id busy_percent", [("2", 3)]),
    "preemptions": ("", "account preemptions resource_hours", [("lab", 1, 1)]),
    "node_downtime": ("", "node_name down_hours", [("n-2", 24), ("n-1", 6)]),
    "busiest_hours": ("top=1", "arrivals", [(4,)]),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sql")
    write_export(folder / "jobs.psv", JOBS)
    (folder / "events.psv").write_text(EVENTS)
    (folder / "use.csv").write_text("job_id,mean_gpu_util\n2,3\n5,90\n")
    run_cli("ingest", folder, "--db", folder / "slurmcap.duckdb", "--timezone", "UTC")
    return folder


@pytest.fixture(autouse=True)
def inside(folder, monkeypatch, tmp_path):
    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))


@pytest.mark.parametrize("name", named_queries())
def test_named_query(name):
    parameter, columns, expected = ANSWERS[name]
    found = rows(name, *(["--param", parameter] if parameter else []))
    assert [tuple(row[column] for column in columns.split()) for row in found] == expected


def test_formats_keep_users_text_harmless(tmp_path):
    query = "select job_id, name, wait_seconds from attempts where job_id < '3' order by 1"
    assert rows(query)[1] == {"job_id": "2", "name": "\x1b[2Jwipe", "wait_seconds": HOUR}
    assert "\\x1b[2Jwipe" in run_cli("sql", query).stdout
    cells = list(csv.reader(io.StringIO(run_cli("sql", query, "--format", "csv").stdout)))
    assert cells[:2] == [["job_id", "name", "wait_seconds"], ["1", "'=cmd()", "0"]]
    run_cli("sql", query, "--format", "parquet", "--out", tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == rows(query)


@pytest.mark.parametrize(
    "statement",
    [
        "delete from merged_records",
        "drop table stored.files",
        "select 1; delete from merged_records",
        "copy attempts to 'slurmcap.duckdb'",
        "delete from merged_records /* pivot */",
        "copy attempts to 'slurmcap.duckdb' /* pivot */",
        "explain analyze delete from merged_records",
    ],
)
def test_a_query_cannot_change_the_database(statement):
    before = Path("slurmcap.duckdb").read_bytes()
    run_cli("sql", statement, status=1)
    assert Path("slurmcap.duckdb").read_bytes() == before


def test_mistakes_say_what_to_do():
    assert "--param at=" in run_cli("sql", "queue_at", status=1).stderr
    assert "It takes: top" in run_cli("sql", "timeouts", "--param", "n=1", status=1).stderr
    assert "show tables" in run_cli("sql", "from atempts", status=1).stderr


def test_editing_a_rule_needs_no_reload(tmp_path):
    config = tmp_path / "rules.toml"
    config.write_text('[[tiers]]\nname = "eyes"\naccount = "vis*"\n')
    query = "select job_id from attempts where tier = 'eyes' order by 1"
    assert rows(query, "--config", config) == [{"job_id": "3"}, {"job_id": "7"}]


def test_the_shell_survives_a_mistake_and_remembers(capsys, tmp_path):
    typed = "selec;\rselect sum(gpus) * 1000\rfrom attempts;\rjob id=5\r.columns jobs\r.quit\r"
    with create_pipe_input() as keys, create_app_session(input=keys, output=DummyOutput()):
        keys.send_text(typed)
        run_shell(Path("slurmcap.duckdb"), Config(), Selection())
    printed = capsys.readouterr()
    assert "selec" in printed.err
    assert all(text in printed.out for text in ("10000", "TIMEOUT", "How many attempts"))
    assert "job id=5" in (tmp_path / "slurmcap" / "sql_history").read_text()


def test_every_table_and_column_has_a_comment():
    with slurmcap.connect() as con:
        uncommented = con.sql(
            """
            select table_name, column_name from duckdb_columns()
            where not internal and comment is null
            union select table_name, null from duckdb_tables() where comment is null
            union select view_name, null from duckdb_views()
            where not internal and not starts_with(comment, 'One row')
            """
        ).fetchall()
    assert uncommented == []

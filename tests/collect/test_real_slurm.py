"""`collect` against a real Slurm. The right answers come from slurmdbd's own tables."""

import json
import re
import shlex
import subprocess
from contextlib import chdir
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from collect.lab import eventually, started
from histories import run_cli

AWKWARD_NAME = "a|b\nc; $(d)"
ATTEMPTS = "select * exclude (versions) from attempts order by attempt_id"


@pytest.fixture(scope="module")
def lab(require, tmp_path_factory):
    site = Path(__file__).with_name("site")
    with started(require, tmp_path_factory.mktemp("slurm"), site) as own:
        yield own


def succeed(folder, *arguments):
    with chdir(folder):
        return run_cli(*arguments).stdout


def query(folder, sql, db="slurmcap.duckdb"):
    return json.loads(succeed(folder, "sql", sql, "--format", "json", "--db", db))


def configure(folder, prefix):
    since = (datetime.now(UTC) - timedelta(days=10)).date()
    (folder / "slurmcap.toml").write_text(
        'timezone = "Asia/Kolkata"\nmachine.threads = 1\n'
        f'[collect]\nprefix = "{shlex.join(prefix)}"\nsince = {since}\npause_seconds = 0\n'
    )


def test_collects_what_slurmdbd_holds(lab, tmp_path):
    lab.submit("ada", "--gres=gpu:2", f"--job-name={AWKWARD_NAME}", script="srun sleep 2")
    lab.submit("bo", "--gres=gpu:1", "--array=0-2")
    lab.submit("bo", "--gres=gpu:1", script="sleep 1; exit 3")
    lab.wait_for_books("time_end > 0", 5)
    running = lab.submit("ada", "--gres=gpu:4", "--nodelist=gpu1", script="sleep 300")
    lab.wait_for_books("time_end = 0 and time_start > 0", 1)
    lab.run("scontrol", "update", "NodeName=gpu2", "State=DRAIN", "Reason=fan | PSU")
    pending = lab.submit("bo", "--gres=gpu:2")
    lab.wait_for_books("time_end = 0 and time_eligible > 0", 2)
    reservation = ["ReservationName=r", "Nodes=gpu2", "Users=ada", "StartTime=now", "Duration=5"]
    lab.run("scontrol", "create", "reservation", *reservation, "Flags=MAINT")
    eventually(lambda: lab.ask("select 1 from test_resv_table"), "the reservation")

    configure(tmp_path, lab.prefix())
    first = json.loads(succeed(tmp_path, "collect", "--json"))
    assert first["warnings"] == []
    assert not any(file["rejected"] or file["warnings"] for file in first["load"]["files"])
    states = {row["job_id"]: row["state"] for row in query(tmp_path, ATTEMPTS)}
    assert (len(states), states[running], states[pending]) == (7, "RUNNING", "PENDING")

    # A job that is held loses its Eligible, so that no window of time shows it any more.
    lab.run("scontrol", "hold", pending)
    lab.wait_for_books(f"id_job = {pending} and time_eligible = 0", 1)
    lab.run("scancel", pending, running)
    lab.run("scontrol", "update", "NodeName=gpu2", "State=RESUME")
    lab.run("sacctmgr", "-i", "modify", "account", "science", "set", "GrpTRES=gres/gpu=5")
    lab.wait_for_books("time_end > 0", 7)
    succeed(tmp_path, "collect")

    attempts = query(tmp_path, ATTEMPTS)
    assert len(attempts) == 7
    assert {row["state"] for row in attempts if row["job_id"] in (running, pending)} == {
        "CANCELLED"
    }
    assert sum(row["gpu_seconds"] for row in attempts) == lab.gpu_seconds() > 0
    assert AWKWARD_NAME in {row["name"] for row in attempts}
    [shape] = query(
        tmp_path,
        """select
            (select list(gpus) from nodes) as gpus,
            (select max(capacity) from capacity_records where gpu_type = 'h100') as registered,
            (select list([reason, node_name]) from node_outages where state = 'DRAIN') as drains,
            (select list(node_names) from reservations) as reserved,
            (select list(max_gpus order by valid_from_at) from limits
                where accounts = ['science', 'vision']) as account_caps,
            (select list(max_gpus) from limits where gpu_type = 'h100') as user_caps,
            (select min(from_at) > now() - interval 1 hour from coverage) as covers_only_its_life
        """,
    )
    assert shape.pop("drains")[0] == ["fan | PSU", "gpu2"]
    assert shape == {
        "gpus": [4, 4],
        "registered": 8,
        "reserved": [["gpu2"]],
        "account_caps": [7, 5],
        "user_caps": [6],
        "covers_only_its_life": True,
    }

    succeed(tmp_path, "ingest", "slurmcap-archive/raw", "--db", "rebuilt.duckdb")
    assert query(tmp_path, ATTEMPTS, "rebuilt.duckdb") == attempts

    by_hand = tmp_path / "by-hand"
    by_hand.mkdir()
    subprocess.run(["sh", "-ec", succeed(tmp_path, "collect", "--print")], cwd=by_hand, check=True)
    succeed(tmp_path, "ingest", "by-hand", "--db", "by-hand.duckdb")
    total = "select sum(gpu_seconds) as seconds from attempts"
    assert query(tmp_path, total, "by-hand.duckdb") == [{"seconds": lab.gpu_seconds()}]


def test_finds_a_held_job_and_the_purge_settings_whatever_the_environment(
    lab, tmp_path, monkeypatch
):
    done = lab.submit("bo", "--gres=gpu:1", script="true")
    held = lab.submit("ada", "--hold")
    lab.wait_for_books(f"id_job = {held} or (id_job = {done} and time_end > 0)", 2)
    configure(tmp_path, lab.prefix())
    monkeypatch.setenv("SLURM_CLUSTERS", "elsewhere")
    succeed(tmp_path, "collect")
    assert query(
        tmp_path,
        f"""select
            (select state from attempts where job_id = '{held}') as state,
            (select bool_and(date_diff('day', cutoff_at, now()) between 330 and 397)
                from purge_cutoffs where kind = 'job') as is_a_year_ago
        """,
    ) == [{"state": "PENDING", "is_a_year_ago": True}]


def test_private_data_stops_an_ordinary_user_but_not_an_operator(lab, tmp_path):
    configure(tmp_path, lab.prefix("ada"))
    with chdir(tmp_path):
        refused = run_cli("collect", status=1)
    assert "PrivateData=jobs" in refused.stderr
    assert not (tmp_path / "slurmcap-archive").exists()

    advice = re.search(r"sacctmgr modify .*", refused.stderr)[0]
    lab.run(*advice.split(), "-i")
    job = lab.submit("bo", "--gres=gpu:1", script="true")
    lab.wait_for_books(f"id_job = {job} and time_eligible > 0", 1)
    succeed(tmp_path, "collect", "--cluster", "test")
    assert query(tmp_path, f"select user_name from attempts where job_id = '{job}'") == [
        {"user_name": "bo"}
    ]

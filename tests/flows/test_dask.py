import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from flows.processes import BIN, ROOT, clean_environment
from histories import run_cli
from planning.planted import plan, schedule, site, stream

LOCAL = '\n[plan.dask]\ncluster = "local"\nworkers = 2\n'


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The site's options, and its plan from one process."""
    options = site(tmp_path_factory.mktemp("dask"), schedule(stream(7.7, hours=8), 8), {"h100": 8})
    alone = plan(*options)
    assert alone["verdict"] == "buy"
    options[-1].write_text(options[-1].read_text() + LOCAL)
    return options, alone


@pytest.fixture(autouse=True)
def _no_finished_plan(cluster):
    shutil.rmtree(cluster[0][-1].parent / "slurmcap-archive/plans/finished", ignore_errors=True)


def run(*command, folder):
    environment = clean_environment()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_a_local_dask_cluster_gives_the_same_plan(cluster, tmp_path):
    options, alone = cluster
    done = run(BIN / "slurmcap", "plan", "--json", *options, folder=tmp_path)
    assert json.loads(done.stdout) == alone
    assert "Traceback" not in done.stderr


def test_in_a_flow_the_replays_are_prefect_tasks(cluster, tmp_path):
    options, alone = cluster
    run(sys.executable, ROOT / "flows" / "review.py", *options, folder=tmp_path)
    assert json.loads((tmp_path / "review.json").read_text())["plan"] == alone
    state = options[-1].parent / "slurmcap-archive" / "prefect" / "prefect.db"
    with closing(sqlite3.connect(state)) as con:
        assert con.execute(
            "select count(*) from task_run where name like 'replay: %Q1'"
        ).fetchone()[0]


def test_options_that_dask_refuses_are_explained(cluster, tmp_path):
    options, _ = cluster
    config = tmp_path / "slurm.toml"
    wrong = options[-1].read_text().replace('"local"', '"slurm"') + "options.colour = 1\n"
    config.write_text(wrong)
    refusal = run_cli("plan", *options[:2], "--config", config, status=1).stderr
    assert "[plan.dask]" in refusal
    assert "colour" in refusal

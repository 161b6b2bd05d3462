"""Dask workers as Slurm jobs, under an sbatch that runs each script on this machine."""

import os
import signal
import sys

import pytest

from slurmcap.config import Config
from slurmcap.errors import SlurmcapError
from slurmcap.flows import dask_runner

SBATCH = """
import pathlib, subprocess, sys
script = pathlib.Path(sys.argv[1]).read_text()
quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
job = subprocess.Popen(["bash", "-c", script], start_new_session=True, **quiet)
with pathlib.Path(sys.argv[0]).with_name("submitted").open("a") as log:
    print(job.pid, file=log)
print("Submitted batch job", job.pid)
"""
SCANCEL = "import os, sys; os.killpg(int(sys.argv[1]), 9)"
REFUSAL = "sbatch: error: Batch job submission failed: Invalid account"


@pytest.fixture
def workers(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    scheduler = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    options = {"cores": 1, "nanny": False, "death_timeout": 90, "scheduler_options": scheduler}
    options |= {"local_directory": str(tmp_path), "worker_extra_args": ["--host=127.0.0.1"]}
    dask = {"cluster": "slurm", "workers": 1, "options": options}

    def start(sbatch=SBATCH):
        for name, code in {"sbatch": sbatch, "scancel": SCANCEL}.items():
            (tmp_path / name).write_text(f"#!{sys.executable} -S\n{code}")
            (tmp_path / name).chmod(0o700)
        config = Config(archive=tmp_path / "archive", plan={"dask": dask})
        return dask_runner.workers_for(config)("2026Q1")

    return start


def squaring(folder, limits):
    """Its worker reaches the time limit during the replay of 3, so many times."""

    class Bench:
        def run(self, trial):
            if trial == 3 and len((folder / "submitted").read_text().split()) <= limits:
                os.kill(os.getpid(), signal.SIGKILL)
            return trial**2

    return Bench()


def test_a_worker_that_reaches_its_time_limit_is_replaced(workers, tmp_path):
    with workers() as run_all:
        assert run_all(squaring(tmp_path, limits=1), [1, 2, 3, 4]) == [1, 4, 9, 16]
    assert len((tmp_path / "submitted").read_text().split()) == 2


def test_a_replay_that_outlasts_every_worker_ends_the_plan(workers, tmp_path, monkeypatch):
    monkeypatch.setattr(dask_runner, "WORKER_SETS_PER_REPLAY", 1)
    with pytest.raises(SlurmcapError, match="walltime"), workers() as run_all:
        run_all(squaring(tmp_path, limits=99), [3])


def test_a_refused_sbatch_fails_with_its_reason(workers):
    with pytest.raises(SlurmcapError, match=REFUSAL), workers(f"import sys; sys.exit({REFUSAL!r})"):
        pass

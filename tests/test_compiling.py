import sys

import numba
import pytest
from causes.paper import explained, job

from slurmcap import compiling
from slurmcap.analysis.causes import sweep
from slurmcap.cluster.jit import is_missing_from_cache
from slurmcap.replay import engine

DOUBLING = """
from slurmcap.cluster.jit import compiled

@compiled
def double(value):
    return 2 * value
"""


def test_one_job_compiles_the_sweep_that_a_history_needs(tmp_path):
    compiling.run_on_one_job("sweep")
    assert len(sweep._sweep.signatures) == 1
    explained(tmp_path, [job(1, 0, 0, 100, 4), job(2, 10, 100, 200, 4)])
    assert len(sweep._sweep.signatures) == 1


def test_one_job_compiles_the_engine_and_not_the_short_cut(monkeypatch):
    kinds, run = [], engine.run
    monkeypatch.setattr(engine, "run", lambda *args: (kinds.append(numba.typeof(args)), run(*args)))
    compiling.run_on_one_job("replay")
    assert [kind.types for kind in kinds] == run.signatures


def test_a_function_is_missing_from_the_cache_until_it_has_run(tmp_path, monkeypatch):
    (tmp_path / "doubling.py").write_text(DOUBLING)
    monkeypatch.syspath_prepend(tmp_path)
    import doubling

    assert is_missing_from_cache(doubling)
    assert doubling.double(21) == 42
    assert not is_missing_from_cache(doubling)


@pytest.fixture
def other_process(tmp_path, monkeypatch):
    """Stands in for Python, with this shell script."""

    def write(script):
        (python := tmp_path / "python").write_text(f"#!/bin/sh\n{script}\n")
        python.chmod(0o700)
        monkeypatch.setattr(sys, "executable", str(python))
        monkeypatch.setattr(compiling, "is_missing_from_cache", lambda module: True)

    return write


def test_the_block_waits_for_the_other_process_and_outlives_its_failure(tmp_path, other_process):
    other_process(f'sleep 0.2; echo "$@" > {tmp_path}/done; exit 1')
    with compiling.compiling_meanwhile("replay", print):
        pass
    assert (tmp_path / "done").read_text() == "-P -m slurmcap.compiling replay\n"


def test_an_error_in_the_block_ends_the_other_process(tmp_path, other_process):
    other_process(f"sleep 5; touch {tmp_path}/done")
    with pytest.raises(KeyError), compiling.compiling_meanwhile("replay", print):
        raise KeyError
    assert not (tmp_path / "done").exists()

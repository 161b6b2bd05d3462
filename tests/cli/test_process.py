"""How the command behaves as a process."""

import os
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from histories import job, write_export

SLURMCAP = [sys.executable, "-m", "slurmcap"]
HEAVY = {"prefect", "great_expectations", "numba", "matplotlib", "scipy"}


@pytest.fixture
def loaded(cli):
    cli("ingest", write_export(Path("jobs.psv"), [job(1, 0), job(2, 60)]))


@pytest.mark.parametrize(
    "command", ["--help", "model --gpus 8 --jobs-per-hour 1 --runtime 1h", "sql waits_by_tier"]
)
def test_quick_commands_import_nothing_heavy(loaded, command):
    run = [sys.executable, "-X", "importtime", "-m", "slurmcap", *command.split()]
    log = subprocess.run(run, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in imported
    assert not imported & HEAVY


def endless():
    command = [*SLURMCAP, "sql", "from range(20000000)", "--format", "csv"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert process.stdout.readline() == b"range\n"
    return process


def test_a_closed_pipe_ends_quietly(loaded):
    with endless() as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 1


def test_ctrl_c_ends_quietly(loaded):
    with endless() as process:
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate()
    assert process.returncode == 130
    assert not errors.strip()


def test_a_locale_without_unicode():
    command = [*SLURMCAP, "model", "--gpus", "8", "--jobs-per-hour", "1", "--runtime", "1h"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "latin-1"})
    assert b"Cunneen" in printed


def test_version_and_completion(cli):
    assert version("slurmcap") in cli("--version").stdout
    asked = {"_SLURMCAP_COMPLETE": "bash_complete", "COMP_WORDS": "slurmcap rev", "COMP_CWORD": "1"}
    assert subprocess.check_output(SLURMCAP, env=os.environ | asked) == b"plain,review\n"

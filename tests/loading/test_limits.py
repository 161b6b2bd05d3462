"""Small files that ask for a great deal are refused within a cap on memory and time."""

import bz2
import json
import subprocess
import sys

import pytest
from sources.job_files import HEADER, row

CAPPED_LOADS = """
import json, resource, sys
from pathlib import Path
resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from slurmcap import pipeline
from slurmcap.config import Config
from slurmcap.errors import SlurmcapError
for path in map(Path, sys.argv[1:]):
    try:
        pipeline.ingest(pipeline.Site(path.with_suffix(".duckdb"), Config()), [path])
    except SlurmcapError as error:
        print(json.dumps([path.name, str(error)]), flush=True)
"""
START = (HEADER + row(1)).encode()
JOB = '{"jobs": [{"job_id": 1, "time": {"submission": 1772442000}, '
DOWN = "[2026-03-02T09:00:00.000] update_node: node {}[1-150000] state set to DOWN\n"


def bomb():
    return bz2.compress(START) + bz2.compress(b"a,b\n" * 10**6) * 10**4


FILES = {
    "long line": (lambda: START + b"a" * (17 << 20), "line of over 16 MiB"),
    "blank lines": (lambda: START + b"\n" * 10**7, "millions of lines"),
    "40 GB compressed": (bomb, "expands to over 500 times"),
    "deep JSON": (lambda: f'{JOB}"a": {"[" * 10**6}'.encode(), "nested over 64"),
    "array range": (lambda: (HEADER + row("1_[0-999999999999]")).encode(), "100,000,000 tasks"),
    "array mask": (
        lambda: f'{JOB}"array": {{"job_id": 1, "task": "0x{"f" * 10**7}"}}}}]}}'.encode(),
        "not the shape of a job",
    ),
    "node list": (lambda: b"NodeName=n[1-99999][1-99999] CPUs=4\n", "over 200,000"),
    "node lists": (
        lambda: "".join(f"NodeName=r{n}n[1-150000] CPUs=4\n" for n in range(999)).encode(),
        "over 1,000,000 nodes",
    ),
    "nodes in a log": (
        lambda: "".join(DOWN.format(f"r{n}n") for n in range(999)).encode(),
        "over 200,000 nodes",
    ),
    "far date": (lambda: (HEADER + row(1).replace("2026", "9026")).encode(), "1980 to 2099"),
}


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, (content, _) in FILES.items():
        (folder / name).write_bytes(content())
    command = [sys.executable, "-c", CAPPED_LOADS, *(folder / name for name in FILES)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return dict(map(json.loads, done.stdout.splitlines()))


@pytest.mark.parametrize("name", FILES)
def test_the_refusal_states_the_limit(refusals, name):
    assert FILES[name][1] in refusals[name]

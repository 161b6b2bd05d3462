"""Real processes for the end-to-end tests, and ways to watch them."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
from mail.rig import write_jobs

from slurmcap.config import Config
from slurmcap.pipeline.timetable import latest_due

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent
# The mail has its chart only where the cluster's size is known.
CAPACITY = "[[capacity]]\ngpus = 8"


def clean_environment(**more):
    """Nothing of the developer's own Prefect, mail or proxy settings."""
    kept = {name: os.environ[name] for name in ("HOME", "TMPDIR") if name in os.environ}
    paths = filter(None, [str(ROOT / "tests/flows/startup"), os.environ.get("PYTHONPATH")])
    own = {"PATH": f"{BIN}:{os.environ['PATH']}", "PYTHONPATH": ":".join(paths)}
    # Idle threads spin.
    threads = dict.fromkeys(("OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "1")
    # slurmcap uses no blocks, which each new server would spend seconds on.
    quick = {"PYTHONUNBUFFERED": "1", "PREFECT_API_BLOCKS_REGISTER_ON_START": "false"}
    return kept | own | threads | quick | more


@contextmanager
def running(command, folder, environment, name, **options):
    """Its output goes to NAME.log, and is shown if the test fails."""
    log = folder / f"{name}.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            **options,
        )
    try:
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(60)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        print(f"--- {name}\n{log.read_text()[-6000:]}")


def wait_for(find, what, *alive):
    # Long enough for a whole review on a machine that is busy with other tests.
    deadline = time.monotonic() + 600
    while time.monotonic() < deadline:
        assert all(each.poll() is None for each in alive), f"a process ended before {what}"
        with suppress(httpx.TransportError, FileNotFoundError):
            if found := find():
                return found
        time.sleep(2)  # each look costs the server more than its own work does
    raise AssertionError(f"gave up waiting for {what}")


def drop_export(folder):
    """Covers the quarter that is due today, and gives that quarter's name."""
    now = datetime.now(UTC).replace(microsecond=0)
    quarter = latest_due(Config(timezone="UTC"), now)
    first_at = quarter.bounds(UTC)[0] - timedelta(days=1)
    export = write_jobs(folder / "drop/.jobs.csv", first_at, now)
    os.utime(export, (0, 0))  # or the load would wait to see if it still grows
    export.rename(folder / "drop/jobs.csv")
    return str(quarter)


class Api:
    def __init__(self, port, login):
        self.url, self.login = f"http://127.0.0.1:{port}/api", login
        self.client = httpx.Client(timeout=60, trust_env=False, headers={"Connection": "close"})

    def post(self, path, auth, **body):
        return self.client.post(f"{self.url}/{path}", json=body, auth=auth)

    def list(self, kind, **filters):
        answer = self.post(f"{kind}/filter", tuple(self.login.split(":", 1)), **filters)
        return answer.raise_for_status().json()

    def runs(self, *states):
        wanted = {"state": {"type": {"any_": states}}}
        return self.list("flow_runs", flow_runs=wanted, sort="EXPECTED_START_TIME_ASC")

    def tasks(self, run):
        found = self.list("task_runs", flow_runs={"id": {"any_": [run["id"]]}})
        return {each["name"].partition(":")[0]: each for each in found}

    def assert_needs_password(self):
        for auth in (None, ("slurmcap", ""), ("slurmcap", "guess")):
            assert self.post("flow_runs/filter", auth).status_code == 401

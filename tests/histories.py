"""Small histories that a test can work out on paper, and ways to ask about them."""

import json
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from click.testing import CliRunner

from slurmcap import pipeline
from slurmcap.cli import main
from slurmcap.config import Config
from slurmcap.warehouse.history import open_period
from slurmcap.warehouse.period import Selection

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
HOUR = 3600
DAY = 24 * HOUR
START = datetime(2026, 1, 1, tzinfo=UTC)
HEADER = (
    "JobID|JobIDRaw|Cluster|User|Account|Partition|QOS|State|Submit|Eligible|Start|End|"
    "TimelimitRaw|NodeList|ReqTRES|AllocTRES|JobName"
)


def stamp(seconds):
    if seconds is None:
        return "Unknown"
    return (START + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%S")


def job(
    number,
    at,
    wait=0,
    run=HOUR,
    *,
    gpus=1,
    gpu_type=None,
    held=0,
    job_id=None,
    user=None,
    account="lab",
    partition="gpu",
    qos="normal",
    state="COMPLETED",
    limit_minutes=10_000,
    nodes=1,
    name="train",
):
    """One line of sacct, submitted `at` seconds into 2026. With `run=None` it never started."""
    start = at + held + wait
    is_open = state in ("PENDING", "RUNNING")
    tres = f"cpu=1,node={nodes}" + (f",gres/gpu={gpus}" if gpus else "")
    tres += f",gres/gpu:{gpu_type}={gpus}" if gpu_type else ""
    cells = [
        *(job_id or number, number, "test", user or f"user{number % 3}", account, partition, qos),
        *(state, stamp(at), stamp(at + held), stamp(None if run is None else start)),
        stamp(None if is_open else start + (run or 0)),
        *(limit_minutes, "None assigned" if run is None else f"{gpu_type or 'n'}-1"),
        *(tres, "" if run is None else tres, name),
    ]
    return "|".join(map(str, cells))


def write_export(path, jobs):
    path.write_text("\n".join([HEADER, *jobs]) + "\n")
    return path


@contextmanager
def opened(folder, jobs, settings=None, **selection):
    """The `History` of these jobs, or of these files. The period is all of it, unless chosen."""
    # On so few rows, a second thread only adds to the time.
    usual = {"timezone": "UTC", "machine": {"threads": 1}}
    config = Config.model_validate(usual | (settings or {}))
    is_text = isinstance(jobs[0], str)
    files = [write_export(folder / "jobs.psv", jobs)] if is_text else jobs
    site = pipeline.Site(folder / "history.duckdb", config)
    pipeline.ingest(site, files)
    if not {"quarter", "first_day"} & selection.keys():
        selection["quarter"] = "all"
    with open_period(site.db, config, Selection(**selection)) as history:
        yield history


def run_cli(*arguments, status=0, stdin=None):
    result = CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def rows(query, *options):
    return json.loads(run_cli("sql", query, "--format", "json", *options).stdout)

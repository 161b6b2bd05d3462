"""How the cost of explaining waits grows: ten times the attempts, against fifteen times the time.

    python benchmarks/causes.py

The history is synthetic: 512 GPUs, served in order of arrival, with a queue 3,000 deep throughout
and a cap on each of 40 users. The time is that of reading the schedule from the database,
the sweep, and the search for hidden limits.
"""

import argparse
import heapq
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from slurmcap import pipeline
from slurmcap.analysis.causes import CAUSES, explain
from slurmcap.analysis.recorded import read_recorded
from slurmcap.config import Config
from slurmcap.warehouse.history import open_period
from slurmcap.warehouse.period import Selection

NODES, NODE_GPUS, USERS, DEPTH = 64, 8, 40, 3000
FIRST_AT = 1_767_225_600
MOST_GROWTH = 15


def schedule(gpus, run_seconds):
    """Each job's start and node, first come first served."""
    free, running, now, placed = [NODE_GPUS] * NODES, [], 0, []
    for need, seconds in zip(gpus.tolist(), run_seconds.tolist(), strict=True):
        node = next((node for node, room in enumerate(free) if room >= need), None)
        while node is None:
            now, ended_on, released = heapq.heappop(running)
            free[ended_on] += released
            node = ended_on if free[ended_on] >= need else None
        free[node] -= need
        heapq.heappush(running, (now + seconds, node, need))
        placed.append((now, node))
    return np.array(placed).T


def write_history(folder, count):
    random = np.random.default_rng(1)
    gpus = random.choice([1, 2, 4, 8], count, p=[0.55, 0.2, 0.15, 0.1])
    run_seconds = random.exponential(3600, count).astype(int) + 1
    start, node = schedule(gpus, run_seconds)
    submit = np.concatenate([np.zeros(DEPTH, int), start[:-DEPTH]])
    columns = {
        "JobID": np.arange(count) + 1,
        "User": random.integers(USERS, size=count),
        "Submit": FIRST_AT + submit,
        "Start": FIRST_AT + start,
        "End": FIRST_AT + start + run_seconds,
        "NodeList": node,
        "AllocTRES": gpus,
    }
    pl.DataFrame(columns).with_columns(
        User=pl.format("u{}", "User"),
        NodeList=pl.format("n{}", "NodeList"),
        AllocTRES=pl.format("cpu={},gres/gpu={},node=1", "AllocTRES", "AllocTRES"),
        State=pl.lit("COMPLETED"),
        QOS=pl.lit("normal"),
    ).write_csv(folder / "jobs.psv", separator="|")
    (folder / "qos.psv").write_text("Name|Priority|Preempt|MaxTRESPU\nnormal|1||gres/gpu=256\n")
    return [folder / "jobs.psv", folder / "qos.psv"]


def cpu_seconds(function):
    started = time.process_time()
    result = function()
    return time.process_time() - started, result


def measure(count):
    config = Config.model_validate({"timezone": "UTC"})
    with tempfile.TemporaryDirectory() as folder:
        site = pipeline.Site(Path(folder) / "history.duckdb", config)
        pipeline.ingest(site, write_history(Path(folder), count))
        with open_period(site.db, config, Selection(quarter="all")) as history:
            reading, recorded = cpu_seconds(lambda: read_recorded(history))
            # The first round also compiles.
            rounds = [cpu_seconds(lambda: explain(history, recorded)) for _ in range(2)]
    seconds = rounds[0][1].seconds[:, : len(CAUSES)].sum(axis=1)
    assert np.array_equal(seconds, recorded.numbers("queued_seconds"))
    return reading, min(seconds for seconds, _ in rounds)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--most", type=int, default=1_000_000, help="attempts in the last history")
    most = parser.parse_args().most
    print(f"{'attempts':>10}{'reading':>10}{'explaining':>12}{'growth':>8}  (CPU seconds)")
    totals = []
    for count in (most // 100, most // 10, most):
        reading, explaining = measure(count)
        totals.append(reading + explaining)
        growth = f"{totals[-1] / totals[-2]:.1f}x" if totals[1:] else ""
        print(f"{count:>10,}{reading:>10.2f}{explaining:>12.2f}{growth:>8}", flush=True)
    return int(max(np.divide(totals[1:], totals[:-1])) > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())

"""How the ledger, fairness, hardware and drift grow with the history: ten times the attempts.

python benchmarks/ledger.py [ATTEMPTS]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from slurmcap import pipeline
from slurmcap.analysis.drift import measure_drift
from slurmcap.analysis.fairness import measure_fairness
from slurmcap.analysis.hardware import measure_hardware
from slurmcap.analysis.ledger import measure_ledger
from slurmcap.config import Config
from slurmcap.units import DAY
from slurmcap.warehouse.history import open_period
from slurmcap.warehouse.period import Selection

MOST_RATIO = 15
NEW_YEAR = 1_767_225_600


def synthetic_jobs(count: int) -> pl.DataFrame:
    """One quarter on 2,000 nodes with no events, so that every job's node list has to be read."""
    rng = np.random.default_rng(0)
    submit = NEW_YEAR + rng.integers(0, 90 * DAY, count)
    start = submit + rng.exponential(20_000, count).astype(int)
    first, nodes = rng.integers(1000, 3000, count), rng.choice([1, 1, 1, 1, 1, 2, 8], count)
    return pl.DataFrame(
        {
            "submit": submit,
            "start": start,
            "end": start + rng.exponential(4000, count).astype(int),
            "gpus": nodes * 4,
            "nodes": nodes,
            "node_list": [f"n[{a}-{a + n - 1}]" for a, n in zip(first, nodes, strict=True)],
            "account": rng.choice([f"account{n}" for n in range(200)], count),
            "state": rng.choice(["COMPLETED", "FAILED", "NODE_FAIL"], count, p=[0.9, 0.099, 0.001]),
        }
    )


def cpu_seconds(count: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        site = pipeline.Site(Path(folder, "jobs.duckdb"), Config(timezone="UTC"))
        synthetic_jobs(count).write_csv(path := Path(folder, "jobs.csv"))
        pipeline.ingest(site, [path])
        with open_period(site.db, site.config, Selection(quarter="2026Q1")) as history:
            history.compute("totals")
            began = time.process_time()
            for measure in (measure_ledger, measure_fairness, measure_hardware, measure_drift):
                measure(history)
            return time.process_time() - began


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    small, large = cpu_seconds(count // 10), cpu_seconds(count)
    print(f"{count // 10:,} attempts: {small:.1f} CPU-s. {count:,}: {large:.1f} CPU-s.")
    print(f"Ten times the attempts took {large / small:.1f} times as long; at most {MOST_RATIO}.")
    sys.exit(large > MOST_RATIO * small)


if __name__ == "__main__":
    main()

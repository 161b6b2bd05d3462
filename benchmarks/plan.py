"""What the plan adds to a review: of the demo, or with --large of a quarter of 250,000 attempts."""

import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import histories
from timing import best, measure, report

# The first tier misses its target and the second keeps its own, so every kind of option is tried.
LARGE_CONFIG = """
timezone = "UTC"
capacity = [{ pool = "h100", gpus = 512 }, { pool = "a100", gpus = 256 }]
tiers = [
    { name = "deadline", qos = "deadline", target = "p95=5m" },
    { name = "ordinary", qos = ["normal", "low"], target = "p95=4h" },
]
cost = { purchase = 30000, life_years = 5, running_per_year = 2000, lead_weeks = 12 }
"""


def load_large(folder, site):
    (folder / "slurmcap.toml").write_text(LARGE_CONFIG)
    measure(
        "-m", "slurmcap", "ingest", *histories.write_quarters(histories.draw(92), folder), *site
    )


def main(is_large):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        site = "--db", folder / "slurmcap.duckdb", "--config", folder / "slurmcap.toml"
        if is_large:
            load_large(folder, site)
        else:
            measure("-m", "slurmcap", "demo", "--no-plan", "--out", folder)
        review = "-m", "slurmcap", "review", *site, "--out", folder
        # A review would otherwise reuse the finished plan.
        afresh = partial(shutil.rmtree, folder / "slurmcap-archive", ignore_errors=True)
        commands = {"review": review, "review --no-plan": (*review, "--no-plan")}
        costs = best(commands, 1 if is_large else 2, afresh)
    report(costs, ("review", "review --no-plan", "3 or less"))


if __name__ == "__main__":
    main("--large" in sys.argv)

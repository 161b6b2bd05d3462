"""What the plan adds to a review: of the demo, or with --large of a quarter of 250,000 attempts."""

import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import histories
from timing import best, measure, report

CAPACITY = """
timezone = "UTC"
capacity = [{ pool = "h100", gpus = 512 }, { pool = "a100", gpus = 256 }]
"""
# The first tier misses its target and the second keeps its own, so every kind of option is tried.
PROMISES = """
tiers = [
    { name = "deadline", qos = "deadline", target = "p95=5m" },
    { name = "ordinary", qos = ["normal", "low"], target = "p95=4h" },
]
cost = { purchase = 30000, life_years = 5, running_per_year = 2000, lead_weeks = 12 }
"""


def with_and_without(folder, site, rounds):
    review = "-m", "slurmcap", "review", *site, "--out", folder
    # A review would otherwise reuse the finished plan.
    afresh = partial(shutil.rmtree, folder / "slurmcap-archive", ignore_errors=True)
    costs = best({"review": review, "review --no-plan": (*review, "--no-plan")}, rounds, afresh)
    report(costs, ("review", "review --no-plan", "3 or less"))


def main(folder, is_large):
    site = "--db", folder / "slurmcap.duckdb", "--config", folder / "slurmcap.toml"
    if not is_large:
        measure("-m", "slurmcap", "demo", "--no-plan", "--out", folder)
        with_and_without(folder, site, 2)
        return
    (folder / "slurmcap.toml").write_text(CAPACITY)
    exports = histories.write_quarters(histories.draw(92), folder)
    measure("-m", "slurmcap", "ingest", *exports, *site)
    for name, promises in {"With no targets": "", "With a target that is missed": PROMISES}.items():
        print(name)
        (folder / "slurmcap.toml").write_text(CAPACITY + promises)
        with_and_without(folder, site, 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), "--large" in sys.argv)

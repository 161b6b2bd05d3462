"""What the plan adds to the time of the demo's review."""

import shutil
import tempfile
from functools import partial
from pathlib import Path

from timing import best, measure, report


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        measure("-m", "slurmcap", "demo", "--no-plan", "--out", folder)
        site = "--db", folder / "slurmcap.duckdb", "--config", folder / "slurmcap.toml"
        review = "-m", "slurmcap", "review", *site, "--out", folder
        # A review would otherwise reuse the finished plan.
        afresh = partial(shutil.rmtree, folder / "slurmcap-archive", ignore_errors=True)
        costs = best({"review": review, "review --no-plan": (*review, "--no-plan")}, 2, afresh)
    report(costs, ("review", "review --no-plan", "3 or less"))


if __name__ == "__main__":
    main()

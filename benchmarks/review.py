"""What a review costs however small the data, as a ratio to one query."""

import tempfile
from pathlib import Path

import histories
from timing import best, measure, report

JOBS = 1000
IMPORT_ONLY = """
import gc, os
gc.disable()
os.environ["OPENBLAS_NUM_THREADS"] = "1"
import great_expectations
os._exit(0)
"""


def main():
    with tempfile.TemporaryDirectory() as scratch:
        export, site = Path(scratch, "jobs.psv"), ("--db", Path(scratch, "jobs.duckdb"))
        attempts = histories.draw(30)
        some = attempts.gather_every(attempts.height // JOBS)
        histories.with_steps(some).write_csv(export, separator="|", quote_style="never")
        measure("-m", "slurmcap", "ingest", export, *site, "--timezone", "UTC")
        commands = {
            "review --no-plan": ("-m", "slurmcap", "review", "--no-plan", *site, "--out", scratch),
            "sql": ("-m", "slurmcap", "sql", "select count(*) from attempts", *site),
            "importing Great Expectations": ("-c", IMPORT_ONLY),
        }
        costs = best(commands, rounds=3)
    report(
        costs,
        ("review --no-plan", "sql", "8 or less"),
        ("importing Great Expectations", "sql", "none; every review pays this"),
    )


if __name__ == "__main__":
    main()

"""What a small review costs beside one query, and what a second resource adds to a review."""

import tempfile
from pathlib import Path

import histories
import polars as pl
from timing import best, measure, report

SMALL_JOBS, CENTRE_DAYS = 1000, 30
IMPORT_ONLY = """
import gc, os
gc.disable()
os.environ["OPENBLAS_NUM_THREADS"] = "1"
import great_expectations
os._exit(0)
"""


def load(rows, folder, name):
    export, site = Path(folder, f"{name}.psv"), ("--db", Path(folder, f"{name}.duckdb"))
    rows.write_csv(export, separator="|", quote_style="never")
    measure("-m", "slurmcap", "ingest", export, *site, "--timezone", "UTC")
    return site


def centre(attempts):
    """The same schedule, in which the A100 nodes and their jobs have only CPUs."""
    rows = histories.sacct_rows(attempts).select(histories.USUAL_FIELDS)
    is_cpu_job, tres = pl.col("Partition") == "a100", pl.col("ReqTRES", "AllocTRES")
    return rows.with_columns(
        pl.when(is_cpu_job).then(tres.str.replace_all(r"gres/gpu[^,]*,", "")).otherwise(tres),
        pl.col("Partition").replace("a100", "cpu"),
    )


def main():
    with tempfile.TemporaryDirectory() as scratch:
        attempts = histories.draw(CENTRE_DAYS)
        some = attempts.gather_every(attempts.height // SMALL_JOBS)
        small = load(histories.with_steps(some), scratch, "small")
        both = load(centre(attempts), scratch, "centre")
        review = ("-m", "slurmcap", "review", "--no-plan", "--out", scratch)
        commands = {
            "review --no-plan": (*review, *small),
            "sql": ("-m", "slurmcap", "sql", "select count(*) from attempts", *small),
            "importing Great Expectations": ("-c", IMPORT_ONLY),
            "both resources": (*review, *both),
            "one resource": (*review, *both, "--resource", "gpu"),
        }
        costs = best(commands, rounds=3)
    report(
        costs,
        ("review --no-plan", "sql", "8 or less"),
        ("importing Great Expectations", "sql", "none; every review pays this"),
        ("both resources", "one resource", "1.5 or less"),
    )


if __name__ == "__main__":
    main()

"""The speed of loading, as ratios to its peers in the same run.

    python benchmarks/ingest.py            # 100,000 jobs with their steps
    python benchmarks/ingest.py --large    # loads and reviews 10 million; needs 6 GB of disk

Each figure is for a whole process, from its start to its exit.
"""

import argparse
import os
import tempfile
from functools import partial
from pathlib import Path

import histories
import polars as pl
from timing import best, measure, report

JOBS = 100_000
COPY_AS_TEXT = """
import sys, duckdb, polars
rows = polars.read_csv(sys.argv[1], separator="|", quote_char=None, infer_schema=False)
with duckdb.connect(sys.argv[2]) as con:
    con.register("rows", rows)
    con.execute("create table jobs as from rows")
"""
SLURM2SQL = "import sys, slurm2sql; slurm2sql.main(sys.argv[1:])"


def ingest(db, *paths):
    return "-m", "slurmcap", "ingest", *paths, "--db", db, "--timezone", "UTC"


def review(db):
    return (
        "-m",
        "slurmcap",
        "review",
        "--quarter",
        "2026Q3",
        "--db",
        db,
        "--out",
        db.with_suffix(""),
    )


def against_peers(folder):
    attempts = histories.draw(1.1 * JOBS / histories.ATTEMPTS_PER_DAY).head(JOBS)
    rows = histories.with_steps(attempts)
    clean, awkward, as_csv, db = (folder / name for name in ("clean", "awkward", "csv", "db"))
    name = pl.when(pl.col("JobID") == str(JOBS // 2)).then(pl.lit("a|b\nc")).otherwise("JobName")
    rows.write_csv(clean, separator="|", quote_style="never")
    rows.with_columns(JobName=name).write_csv(awkward, separator="|", quote_style="never")
    rows.write_csv(as_csv)
    print(f"{rows.height:,} rows of {rows.width} columns, {clean.stat().st_size >> 20} MiB")
    quick = {
        "slurmcap": ingest(db, clean),
        "slurmcap, one awkward name": ingest(db, awkward),
        "polars to DuckDB": ("-c", COPY_AS_TEXT, clean, db),
    }
    slow = {"slurm2sql": ("-c", SLURM2SQL, db, "--csv-input", as_csv)}
    afresh = partial(db.unlink, missing_ok=True)
    report(
        best(quick, 5, afresh) | best(slow, 1, afresh),
        ("slurm2sql", "slurmcap", "20 or more"),
        ("slurmcap", "polars to DuckDB", "1 or less"),
        ("slurmcap, one awkward name", "slurmcap", "1.3 or less"),
    )


def at_scale(folder):
    attempts = histories.draw(3652)
    quarters = histories.write_quarters(attempts, folder)
    day = histories.write_next_day(attempts, folder / "day.psv")
    del attempts
    year, decade = folder / "one-year.duckdb", folder / "ten-years.duckdb"
    costs = {
        "1 million": measure(*ingest(year, *quarters[-4:])),
        "10 million": measure(*ingest(decade, *quarters)),
        "one more day": measure(*ingest(decade, day)),
        "review, 1 million stored": measure(*review(year)),
        "review, 10 million stored": measure(*review(decade)),
    }
    print(f"The database takes {decade.stat().st_size >> 20} MiB")
    report(
        costs,
        ("10 million", "1 million", "12 or less"),
        ("one more day", "10 million", "0.1 or less"),
        ("review, 10 million stored", "review, 1 million stored", "1.5 or less"),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--large", action="store_true", help="measure ten million attempts")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="an empty folder to work in")
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory() as scratch:
        (at_scale if options.large else against_peers)(options.keep or Path(scratch))


if __name__ == "__main__":
    main()

"""The speed of `slurmcap ingest`, as ratios to its peers in the same run.

    python benchmarks/ingest.py            # 100,000 jobs with their steps
    python benchmarks/ingest.py --large    # 10 million attempts; needs 6 GB of disk

Each figure is for a whole process, from its start to its exit.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import histories
import polars as pl

JOBS = 100_000
COPY_AS_TEXT = """
import sys, duckdb, polars
rows = polars.read_csv(sys.argv[1], separator="|", quote_char=None, infer_schema=False)
with duckdb.connect(sys.argv[2]) as con:
    con.register("rows", rows)
    con.execute("create table jobs as from rows")
"""
SLURM2SQL = "import sys, slurm2sql; slurm2sql.main(sys.argv[1:])"


class Cost(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    memory_mib: float


def measure(*arguments):
    """A small process starts the real one, whose peak memory would otherwise begin at ours."""
    launcher = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "use = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(use.ru_utime + use.ru_stime, use.ru_maxrss / 1024)"
    )
    started = time.perf_counter()
    command = [sys.executable, "-Sc", launcher, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return Cost(time.perf_counter() - started, *map(float, done.stdout.split()))


def ingest(db, *paths):
    return "-m", "slurmcap", "ingest", *paths, "--db", db, "--timezone", "UTC"


def best(commands, db, rounds):
    """The least cost of each, taking turns so that a busy machine slows all alike."""
    costs = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            db.unlink(missing_ok=True)
            costs[name].append(measure(*command))
    return {name: Cost(*map(min, zip(*each, strict=True))) for name, each in costs.items()}


def report(costs, *ratios):
    for name, cost in costs.items():
        print(f"{name:34}{cost[0]:8.2f} s wall{cost[1]:8.2f} s CPU{cost[2]:7.0f} MiB")
    for upper, lower, target in ratios:
        wall, cpu = (costs[upper][at] / costs[lower][at] for at in (0, 1))
        print(f"{upper} / {lower}: {wall:.2f} wall, {cpu:.2f} CPU (target: {target})")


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
    report(
        best(quick, db, rounds=3) | best(slow, db, rounds=1),
        ("slurm2sql", "slurmcap", "15 or more"),
        ("slurmcap", "polars to DuckDB", "1 or less"),
        ("slurmcap, one awkward name", "slurmcap", "1.3 or less"),
    )


def at_scale(folder):
    attempts = histories.draw(3652)
    quarters = histories.write_quarters(attempts, folder)
    day = histories.write_next_day(attempts, folder / "day.psv")
    del attempts
    decade = folder / "ten-years.duckdb"
    costs = {
        "1 million": measure(*ingest(folder / "one-year.duckdb", *quarters[-4:])),
        "10 million": measure(*ingest(decade, *quarters)),
        "one more day": measure(*ingest(decade, day)),
    }
    print(f"The database takes {decade.stat().st_size >> 20} MiB")
    report(
        costs,
        ("10 million", "1 million", "12 or less"),
        ("one more day", "10 million", "0.1 or less"),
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

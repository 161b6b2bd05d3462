"""How far off the prediction of a new period is, on the real clusters in ../shared/data.

Each cluster is scored with the constants that did best on the others. Polaris is no part of any
choice. With --quick, only the constants that slurmcap ships with are tried.
"""

import sys
import tempfile
import time
import tomllib
from dataclasses import dataclass, replace
from datetime import date
from itertools import pairwise, product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from click.testing import CliRunner

from slurmcap.cli import main as slurmcap
from slurmcap.config import Config
from slurmcap.model import prediction
from slurmcap.model.anchoring.earlier import Constants
from slurmcap.model.unseen import blind_test
from slurmcap.warehouse.history import open_period
from slurmcap.warehouse.period import Selection
from slurmcap.warehouse.quarters import Quarter

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
CHOICES = ((3.0, 6.0), (0.3, 0.6), (0.25, 0.5), (20, 200), (0.0, 0.5))
CANDIDATES = [Constants(*each) for each in product(*CHOICES)]
FEWEST_JOBS = 100  # in a queue or a class of width, in both periods, for it to be scored
MINUTE = 60  # added to a queue's or a class's waits, as 2 s against 6 s is no miss that matters


@dataclass(frozen=True)
class Trace:
    name: str
    path: Path
    periods: list[Selection]


def traces():
    for trace in tomllib.loads((DATA / "swf" / "quarters.toml").read_text())["trace"]:
        quarters = [Quarter.parse(trace["first"], 1)]
        while str(quarters[-1]) != trace["last"]:
            quarters.append(quarters[-1].shifted(1))
        periods = [Selection(quarter=str(each)) for each in quarters]
        yield Trace(trace["file"].split(".")[0], DATA / "swf" / trace["file"], periods)


def polaris():
    months = [
        Selection(first_day=date(2023, m, 1), last_day=date(2023, m, days), capacity={None: 2240})
        for m, days in ((9, 30), (10, 31), (11, 30), (12, 31))
    ]
    return Trace("Polaris", DATA / "alcf-polaris.csv.gz", months)


def once(function):
    """No constant changes a replay, so each is run for the first candidate only."""
    results = []

    def first_result(*given):
        if not results:
            results.append(function(*given))
        return results[0]

    return first_result


def figures(waits, widest):
    """The mean and p95 of all jobs, of each queue, and of three classes of width."""
    size = pl.col("size")
    width = pl.when(size <= widest / 50).then(pl.lit("narrow"))
    width = (
        width.when(size <= widest / 8).then(pl.lit("medium")).when(size > 0).then(pl.lit("wide"))
    )
    wait = pl.col("wait_seconds")
    groups = {"all": pl.lit("all"), "queue": pl.col("tier"), "width": width}
    return pl.concat(
        waits.group_by(group=name)
        .agg(mean=wait.mean(), p95=wait.quantile(0.95, "linear"), count=pl.len())
        .filter(pl.col("count") >= FEWEST_JOBS, pl.len() > (by == "queue"))
        .select("group", "mean", "p95", by=pl.lit(by))
        for by, name in groups.items()
    )


def recorded(history):
    attempts = history.frame("period_attempts", "tier", "size", "wait_seconds", "has_run")
    return attempts.filter("has_run").drop_nulls("wait_seconds")


def scores(trace, candidates, scratch):
    """One row for each pair of periods, candidate, group of jobs and figure."""
    db, parts = Path(scratch, f"{trace.name}.duckdb"), []
    CliRunner().invoke(
        slurmcap, ["ingest", str(trace.path), "--db", str(db)], catch_exceptions=False
    )
    for before, after in pairwise(trace.periods):
        with open_period(db, Config(), before) as seen, open_period(db, Config(), after) as unseen:
            model, workload, scenario = blind_test(seen, unseen)
            widest = sum(pool.capacity for pool in model.pools.values())
            real, last = (figures(recorded(each), widest) for each in (unseen, seen))
        replays = {
            name: once(getattr(prediction, name)) for name in ("with_plain_replay", "_what_if")
        }
        for place, constants in enumerate(candidates):
            own = replace(workload, earlier=replace(workload.earlier, constants=constants))
            with patch.multiple(prediction, **replays):
                found = prediction.predict(model, own, scenario)
            sides = {"real": real, "last": last, "predicted": figures(found.attempts, widest)}
            long = (
                each.unpivot(index=["by", "group"], variable_name="figure", value_name=name)
                for name, each in sides.items()
            )
            parts.append(
                pl.concat(long, how="align_inner").with_columns(
                    cluster=pl.lit(trace.name),
                    period=pl.lit(unseen.period.label),
                    candidate=pl.lit(place),
                    error_scale=pl.lit(found.earlier_weeks.error_scale),
                )
            )
    floor = (pl.col("by") != "all") * MINUTE
    ratios = (pl.col("predicted", "last") + floor) / (pl.col("real") + floor)
    return pl.concat(parts).with_columns(ratios).with_columns(miss=pl.col("predicted").log().abs())


def best_candidate(rows):
    misses = rows.filter(by="all").group_by("candidate").agg(pl.col("miss").mean())
    return misses.sort("miss")["candidate"][0]


def range_errors(rows):
    """By figure, as in model/anchoring/ranges.py."""
    scaled = (pl.col("miss") / pl.col("error_scale")).quantile(0.8, "linear")
    return rows.filter(by="all").group_by("figure").agg(error=scaled).sort("figure")


def chosen_on(others, rows):
    best = best_candidate(others)
    errors = range_errors(others.filter(candidate=best))
    own = rows.filter(candidate=best).join(errors, on="figure")
    return own.with_columns(allowed=pl.col("error") * pl.col("error_scale"))


def print_misses(name, rows):
    def typical(column):
        misses = (rows.filter(figure=each)[column].log().abs().mean() for each in ("mean", "p95"))
        return " / ".join(f"{np.exp(miss):.2f}" for miss in misses)

    print(f"{name:22}{rows.height // 2:6}{typical('predicted'):>14}{typical('last'):>14}")


def print_ranges(name, rows):
    for (figure,), own in rows.sort("figure").group_by("figure", maintain_order=True):
        held, width = (own["miss"] <= own["allowed"]).mean(), np.exp(2 * own["allowed"].median())
        print(f"{name}, {figure}: {held:.0%} in range; median width {width:.2f}×")


def print_cost(scratch):
    def seconds(name, quarter):
        began, db = time.process_time(), str(Path(scratch, f"{name}.duckdb"))
        CliRunner().invoke(slurmcap, ["backtest", "--predict", quarter, "--db", db])
        return time.process_time() - began

    ratio = seconds("CEA-Curie", "2012Q3") / seconds("KTH-SP2", "1997Q2")
    print(f"Curie's backtest takes {ratio:.1f}× the CPU time of KTH's, imports aside")


def main(scratch):
    candidates = [Constants()] if "--quick" in sys.argv else CANDIDATES
    tried = pl.concat(scores(trace, candidates, scratch) for trace in traces())
    scored = pl.concat(
        chosen_on(tried.filter(pl.col("cluster") != name), own)
        for (name,), own in tried.group_by("cluster", maintain_order=True)
    )
    print(f"{'Typical miss, mean / p95':22}{'Cases':>4}{'slurmcap':>14}{'Repeating':>14}")
    for (name,), own in scored.filter(by="all").group_by("cluster", maintain_order=True):
        print_misses(name, own)
    for by in ("all", "queue", "width"):
        print_misses(by, scored.filter(by=by))
    print_ranges("Traces", scored.filter(by="all"))
    best = best_candidate(tried)
    print("Best on all:", candidates[best], range_errors(tried.filter(candidate=best)).rows())

    months = chosen_on(tried, scores(polaris(), candidates, scratch))
    for (name,), own in months.sort("by", "group").group_by("group", maintain_order=True):
        print_misses(f"Polaris, {name}", own)
    print_ranges("Polaris", months.filter(by="all"))
    print(months.filter(by="all").select("period", "figure", "predicted", "last"))
    print_cost(scratch)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)

"""How far what-ifs on the same jobs are off, and how unexplained waiting follows the load.

The data is in ../shared/data. Name parts to run only those: slurm, university, easy, load.
"""

import math
import sys
import tempfile
import tomllib
from datetime import date
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
import polars as pl

from slurmcap import pipeline
from slurmcap.cluster.scenario import Assumptions, Scenario, TierPolicy
from slurmcap.cluster.settings import Owner, Setting
from slurmcap.config import Config, load_config
from slurmcap.model import WORK, predict
from slurmcap.model.correction import NEGLIGIBLE_SHARE
from slurmcap.model.fitting import fit
from slurmcap.model.record import HAS_WAIT
from slurmcap.units import WEEK
from slurmcap.warehouse.history import open_period
from slurmcap.warehouse.period import Selection
from slurmcap.warehouse.quarters import Quarter

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
# The mean wait in the partition `gpu` over today's, from the site's own scheduler.
UNIVERSITY = {"2026Q2": (0.82, 1.93, 5.97), "2026Q3": (1.12, 2.63, 5.54)}
CAP = Setting(Owner("qos", "normal"), "MaxTRESPerUser", 16, "gres/gpu")


def loaded(path, scratch, config=None):
    """A function that fits a model to a quarter of these files."""
    site = pipeline.Site(Path(tempfile.mkdtemp(dir=scratch), "db"), config or Config())
    pipeline.ingest(site, sorted(path.iterdir()) if path.is_dir() else [path])

    def fitted(quarter=None, **days):
        with open_period(site.db, site.config, Selection(quarter=quarter, **days)) as history:
            return fit(history)

    return fitted


def scored(name, truth, predicted, bounds):
    low, high = bounds
    print(f"{name:44}{truth:10.1f}{predicted:10.1f}{low:10.1f} to {high:.1f}")
    # A second is added, as Slurm records no less.
    return (predicted + 1) / (truth + 1), low <= truth <= high, (high + 1) / (low + 1)


def compared(title, truth, found):
    """The mean and the p95, of all jobs and of each tier."""
    scores = []
    for tier in (None, *found.tiers):
        own, true = found.stats(tier=tier), truth.stats(tier=tier)
        name = f"{title}, {tier or 'all'}"
        scores += [
            scored(f"{name}: mean", true.mean_seconds, own.mean_seconds, own.mean_range_seconds),
            scored(f"{name}: p95", true.p95_seconds, own.p95_seconds, own.p95_range_seconds),
        ]
    return scores


def print_summary(scores):
    ratios, is_held, widths = zip(*scores, strict=True)
    miss = geometric_mean(max(ratio, 1 / ratio) for ratio in ratios)
    print(
        f"Typical miss {miss:.2f}. The range holds {sum(is_held)} of {len(scores)}, "
        f"and its ends are typically {median(widths):.2f}× apart.\n"
    )


def slurm(scratch):
    folder, scores = DATA / "what-if", []
    runs = ("32gpu-repeat", "40gpu", "48gpu", "32gpu-preempt")
    real = [loaded(folder / run / "sacct.psv", scratch)().observed for run in runs]
    for source in ("", "sacct.psv"):
        base = loaded(folder / "32gpu" / source, scratch)()
        [pool] = base.observed.of(resource="gpu").capacity
        scenarios = [Scenario(add_nodes={pool: count}) for count in range(3)]
        scenarios.append(Scenario(policy=TierPolicy(preemptible=("scavenger",))))
        for run, truth, scenario in zip(runs, real, scenarios, strict=True):
            found = predict(base.model, base.workload, scenario)
            scores += compared(f"{run}, {source or 'all files'}", truth, found)
    print_summary(scores)


def university(scratch):
    folder, scores = DATA / "sites" / "university", []
    fitted = loaded(folder / "exports", scratch, load_config(folder / "slurmcap.toml"))
    for quarter, factors in UNIVERSITY.items():
        base = fitted(quarter)
        scenarios = {
            "16 GPUs for each user": Scenario(settings=base.model.settings.with_rows([CAP])),
            "cs03 doubles": Scenario(growth={"cs03": 2}),
            "no V100s": Scenario(retire=("v100",)),
        }
        today = base.observed.of(partition_name="gpu").stats().mean_seconds
        for (name, scenario), factor in zip(scenarios.items(), factors, strict=True):
            own = predict(base.model, base.workload, scenario).of(partition_name="gpu").stats()
            truth = today * factor
            scores.append(
                scored(f"{quarter}, {name}", truth, own.mean_seconds, own.mean_range_seconds)
            )
    print_summary(scores)
    # The site's own run had no V100s from its first day, so each quarter began with a backlog.
    longer = fitted(first_day=date(2026, 1, 1), last_day=date(2026, 9, 30))
    found = predict(longer.model, longer.workload, Scenario(retire=("v100",)))
    quarter = pl.from_epoch(pl.col("eligible_at").cast(pl.Int64)).dt.quarter()
    then, today = (
        dict(
            each.attempts.filter(HAS_WAIT, partition_name="gpu")
            .group_by(quarter)
            .agg(pl.col("wait_seconds").mean())
            .rows()
        )
        for each in (found, longer.observed)
    )
    for name, factors in UNIVERSITY.items():
        factor = then[int(name[-1])] / today[int(name[-1])]
        print(f"{name}, no V100s since January: {factor:.2f}× today's, where it was {factors[2]}×")


def easy(scratch):
    for path in sorted((DATA / "swf" / "easy-reference").iterdir()):
        base = loaded(path, scratch)("all")
        found = predict(base.model, base.workload, Scenario(assumptions=Assumptions("easy")))
        ratio = found.stats().mean_seconds / base.observed.stats().mean_seconds
        print(f"EASY on {path.name}: {ratio:.4f} of the reference's mean wait")


def lighter_over_heavier(fitted):
    """Logarithms of replayed and unexplained waiting: a quarter's lighter weeks over the rest."""
    week = (pl.col("eligible_at") - fitted.workload.from_at) // WEEK
    rows = fitted.replayed.attempts.filter(HAS_WAIT, ~pl.col("is_filler"), week < 13)
    loads = rows.group_by(week=week).agg(work=WORK.sum()).sort("work")["week"].to_list()
    is_light = week.is_in(loads[: len(loads) // 2])
    unexplained = pl.col("carried_seconds")
    light, heavy = (
        rows.filter(part)
        .select((pl.col("wait_seconds") - unexplained).mean(), unexplained.mean())
        .row(0)
        for part in (is_light, ~is_light)
    )
    if len(loads) < 6 or not light[1] or not heavy[1]:
        return None
    floor = NEGLIGIBLE_SHARE * heavy[1]
    return math.log((light[0] + floor) / (heavy[0] + floor)), math.log(light[1] / heavy[1])


def load(scratch):
    print("Unexplained waiting changes as the replayed waiting does, to the power of")
    for trace in tomllib.loads((DATA / "swf" / "quarters.toml").read_text())["trace"]:
        fitted, quarters = loaded(DATA / "swf" / trace["file"], scratch), [trace["first"]]
        while quarters[-1] != trace["last"]:
            quarters.append(str(Quarter.parse(quarters[-1], 1).shifted(1)))
        if pairs := list(filter(None, (lighter_over_heavier(fitted(own)) for own in quarters))):
            replayed, unexplained = np.array(pairs).T
            power = replayed @ unexplained / (replayed @ replayed)
            print(f"{trace['file']:24}{power:6.2f} in {len(pairs)} quarters", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (slurm, university, easy, load)}
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or parts:
            parts[name](scratch)

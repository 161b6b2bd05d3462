"""How good the plan's odds are, on the real clusters in ../shared/data.

It stands at the end of each quarter with a copy of the trace that ends there, plans against targets
of 0.7, 1.5 and 3 times that quarter's p95, and scores what then happened. Each cluster's odds are
scored with the constants that did best on the others. The verdicts and sizes are those of the
constants that slurmcap ships with. Name a folder to keep the plans in, for a second run to reuse.
"""

import gzip
import math
import pickle
import re
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise, product
from pathlib import Path
from statistics import NormalDist, fmean, median
from unittest.mock import patch

import numpy as np
from backtests import recorded, traces

from slurmcap import pipeline
from slurmcap.analysis.recorded.tables import read_table
from slurmcap.config import Config, Target
from slurmcap.pipeline.reviewing import explain_and_replay
from slurmcap.planning import odds, thresholds
from slurmcap.planning.trial import Predictor
from slurmcap.quality.results import Quality
from slurmcap.review.advice.plan import write_plan
from slurmcap.scenarios.workers import threads
from slurmcap.warehouse.history import open_period
from slurmcap.warehouse.snapshot import take_snapshot

FACTORS = (0.7, 1.5, 3.0)
WEIGHTS = (0.0, 0.15, 0.3, 0.5)  # of the second half
# This is never recommended, so it changes no score.
CONFIG = Config(plan={"rule_out": ["time_limits"]})


@dataclass(frozen=True)
class Case:
    cluster: str
    quarter: str
    last: float  # its p95, as far as that was known at its end
    later: list[float]  # the real p95 of up to four quarters after it
    pulls: dict  # by WEIGHTS
    plans: dict  # by FACTORS

    def seconds(self, weight):
        """Next quarter's p95. Where the replay failed its check, only the record is left."""
        options, shipped = self.plans[1.5].options, self.pulls[thresholds.LATE_WEIGHT]
        return (options[0].p95_seconds / shipped if options else self.last) * self.pulls[weight]

    def error(self, weight):
        return abs(math.log(self.seconds(weight) / self.later[0]))


def cut_off(trace, end, folder):
    """What was queued then left the queue, and what was running ended."""
    text = gzip.decompress(trace.path.read_bytes()).decode("latin-1")
    end -= int(re.search(r"UnixStartTime:\s*(\d+)", text)[1]) + 1
    lines = []
    for line in text.splitlines():
        cells = line.split()
        if not cells or line.lstrip().startswith(";"):
            lines.append(line)
        elif (submit := float(cells[1])) < end:
            wait, run = float(cells[2]), float(cells[3])
            if submit + wait >= end:
                cells[2:6], cells[10] = [f"{end - submit:.0f}", "-1", "-1", "-1"], "5"
            elif submit + wait + run > end:
                cells[3], cells[5] = f"{end - submit - wait:.0f}", "-1"
            lines.append(" ".join(cells))
    path = folder / f"{trace.name}.swf"
    path.write_text("\n".join(lines) + "\n")
    return path


def p95(history):
    return float(np.percentile(recorded(history)["wait_seconds"], 95))


def planned(trace, selection, end, later):
    with tempfile.TemporaryDirectory() as scratch:
        site = pipeline.Site(Path(scratch, "db"), CONFIG)
        pipeline.ingest(site, [cut_off(trace, end, Path(scratch))])
        with take_snapshot(site.db, CONFIG, selection) as data:
            evidence, _ = explain_and_replay(site, data, Quality("passed", []), None)
            # No target changes a replay, so each is run once.
            replays, predicted = {}, Predictor.predicted

            def once(predictor, trial):
                if trial not in replays:
                    replays[trial] = predicted(predictor, trial)
                return replays[trial]

            with data.open() as history, patch.object(Predictor, "predicted", once):
                last, plan = (
                    p95(history),
                    partial(write_plan, history, evidence, partial(threads, 2)),
                )
                plans = {k: plan(Target(percentile=95, seconds=round(k * last))) for k in FACTORS}
                waits, model = read_table(history, "earlier_attempts"), evidence.fitted.model
    pulls = {}
    for weight in WEIGHTS:
        with patch.object(thresholds, "LATE_WEIGHT", weight):
            pulls[weight] = odds.pull(waits, model.from_at, model.to_at)
    return Case(trace.name, selection.quarter, last, later, pulls, plans)


def cases_of(trace, kept):
    @cache
    def real():
        site = pipeline.Site(kept / f"{trace.name}.duckdb", CONFIG)
        pipeline.ingest(site, [trace.path])
        found = []
        for selection in trace.periods:
            with open_period(site.db, CONFIG, selection) as history:
                found.append((history.period.to_at.timestamp(), p95(history)))
        return found

    for place, selection in enumerate(trace.periods[:-1]):
        path = kept / f"{trace.name}-{selection.quarter}.pickle"
        if not path.exists():
            later = [seconds for _, seconds in real()[place + 1 : place + 5]]
            path.write_bytes(pickle.dumps(planned(trace, selection, real()[place][0], later)))
        yield pickle.loads(path.read_bytes())


def constants_for(cases):
    weight = min(WEIGHTS, key=lambda own: fmean(case.error(own) for case in cases))
    reach = float(np.quantile([case.error(weight) for case in cases], 0.8))
    return weight, reach / odds.DEVIATIONS_IN_RANGE


def scores(case, weight, deviation):
    seconds, real = case.seconds(weight), case.later[0]
    with patch.object(thresholds, "QUARTER_DEVIATION", deviation):
        estimate = odds.estimate(seconds, case.last, 1, 0)
    low, high = estimate.range_seconds
    missed = {k: real > k * case.last for k in FACTORS}
    return {
        "miss": case.error(weight),
        "repeating": abs(math.log(case.last / real)),
        "in range": low <= real <= high,
        "Brier": fmean((estimate.chance_over(k * case.last) - missed[k]) ** 2 for k in FACTORS),
        "one line": fmean(
            (NormalDist().cdf(math.log(1 / k) / 0.5) - missed[k]) ** 2 for k in FACTORS
        ),
    }


def print_scores(name, rows):
    mean = {key: fmean(row[key] for row in rows) for key in rows[0]}
    misses = f"{math.exp(mean['miss']):10.3f}{math.exp(mean['repeating']):11.3f}"
    chances = f"{mean['in range']:10.0%}{mean['Brier']:8.4f}{mean['one line']:10.4f}"
    print(f"{name:12}{len(rows):6}{misses}{chances}")


def print_as_stated(cases):
    """The chances that the plans themselves gave. These constants were chosen on all clusters."""
    pairs = [
        (options[0].sla_miss_probability, case.later[0] > k * case.last)
        for case, k in product(cases, FACTORS)
        if (options := case.plans[k].options)
    ]
    brier = fmean((chance - is_missed) ** 2 for chance, is_missed in pairs)
    print(f"Brier score of the {len(pairs)} chances that the plans stated: {brier:.4f}")


def print_verdicts(cases):
    for k in FACTORS:
        print(
            f"Verdicts at {k}×:",
            dict(Counter(case.plans[k].verdict for case in cases).most_common()),
        )
    calm = [
        (case, k)
        for case, k in product(cases, FACTORS)
        if case.plans[k].verdict in ("nothing", "retire")
    ]
    print("`nothing` or `retire` after a quarter that missed:", sum(k < 1 for _, k in calm))
    print(
        f"Of {len(calm)} such verdicts, next quarter missed:",
        sum(c.later[0] > k * c.last for c, k in calm),
    )


def print_lasting(cases):
    """A quarter is said to be safe if it comes before the one in which the cluster runs out."""
    tally = Counter()
    for case, k in product(cases, FACTORS):
        for promise in case.plans[k].promises[:1]:
            is_safe = True
            for said, real in zip(promise.without_change, case.later, strict=False):
                is_safe &= said.miss_probability <= case.plans[k].risk
                tally[is_safe, real > k * case.last] += 1
    for is_safe, words in ((True, "before it runs out"), (False, "from then on")):
        missed, kept = tally[is_safe, True], tally[is_safe, False]
        print(f"Quarters {words}: {missed} of {missed + kept} missed")


def print_swings(cases):
    """Each target follows its quarter's p95, so the same size would be advised if all else held."""

    def size(plan):
        return plan.recommended.capacity / plan.sizing.today if plan.recommended else None

    for k in FACTORS:
        pairs = ((a, b) for a, b in pairwise(cases) if a.cluster == b.cluster)
        sizes = [(size(a.plans[k]), size(b.plans[k])) for a, b in pairs]
        swings = [abs(b / a - 1) for a, b in sizes if a and b]
        figures = f"median {median(swings):.0%}, most {max(swings):.0%}, in {len(swings)} pairs"
        print(f"Swing of the size advised at {k}×: {figures}")


def main(kept):
    by_cluster = {trace.name: list(cases_of(trace, kept)) for trace in traces()}
    cases, everything = [case for own in by_cluster.values() for case in own], []
    print("             Pairs  slurmcap  Repeating  In range   Brier  One line")
    for name, own in by_cluster.items():
        constants = constants_for([case for case in cases if case.cluster != name])
        rows = [scores(case, *constants) for case in own]
        print_scores(name, rows)
        everything += rows
    print_scores("All", everything)
    print("Best on all:", constants_for(cases))
    print_as_stated(cases)
    print_verdicts(cases)
    print_lasting(cases)
    print_swings(cases)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1] if sys.argv[1:] else folder))

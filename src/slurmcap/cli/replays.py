"""Prints what-ifs and backtests."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from slurmcap.cli.output import print_table, say
from slurmcap.units import counted, duration, number, percent

if TYPE_CHECKING:
    from slurmcap.model import Stats, Waits
    from slurmcap.model.accuracy import Backtest
    from slurmcap.model.model import Mechanism
    from slurmcap.model.simulation import Figures, Simulation


def print_simulation(result: "Simulation") -> None:
    from slurmcap.phrases import UNIT
    from slurmcap.review.replay_wording import cautions, change_in_words, in_sample_error

    unit = UNIT[result.resource]
    sides = {"observed": "Observed", "unchanged": "Replayed"}
    if result.is_changed:
        sides["predicted"] = "What-if"
    say(f"Cluster {result.cluster}, {result.period}, {change_in_words(result, unit)}.")
    say()
    rows = _by_tier([getattr(result, side) for side in sides])
    if len(result.pools) > 1:
        for name, pool in result.pools.items():
            rows[f"{name} pool"] = [getattr(pool, side).all for side in sides]
    for resource, other in result.resources.items():
        if resource != result.resource:
            rows = {f"All {unit} jobs": rows.pop("All jobs"), **rows}
            rows[f"All {UNIT[resource]} jobs"] = [getattr(other, side).all for side in sides]
    _print_waits(list(sides.values()), rows)
    if result.is_changed:
        _print_ranges("What-if", {name: own[-1] for name, own in rows.items()})
    say()
    figures: dict[str, Callable[[Figures], str]] = {
        f"{unit}s": lambda own: number(round(own.capacity, 1)),
        "Utilization": lambda own: percent(own.utilization),
        "Fairness among users (1 is even)": lambda own: number(own.fairness),
        "Preemptions": lambda own: number(own.preemptions),
        f"{unit}-hours lost to them": lambda own: number(own.lost_hours),
    }
    if result.scenario.assumptions.checkpoints:
        figures[f"{unit}-hours on checkpoints"] = lambda own: number(own.checkpoint_hours)
    cells = [
        [name, *(show(result.figures[side]) for side in sides)] for name, show in figures.items()
    ]
    print_table(["", *sides.values()], cells)
    _print_mechanisms(result.mechanisms)
    predicted = result.figures["predicted"]
    say(in_sample_error(result))
    for line in cautions(
        unit, predicted.never_started, predicted.carried_share, result.dependent_work_share
    ):
        say(line)


def print_backtest(result: "Backtest") -> None:
    from slurmcap.model.accuracy import ratio
    from slurmcap.review.sections.replay import how_predicted
    from slurmcap.units import times

    accuracy, observed = result.accuracy, result.accuracy.overall.observed
    jobs = "The GPU jobs" if result.resource == "gpu" else "The jobs"
    say(f"{jobs} of {result.period}, predicted by a model fitted on {accuracy.fitted_on}.")
    say()
    methods = {
        "Predicted": result.predictions.replay,
        "Kingman": result.predictions.kingman,
        "Allen–Cunneen": result.predictions.allen_cunneen,
        f"Same as {accuracy.fitted_on}": result.fitted_period,
    }
    rows = [["Observed", duration(observed.mean_seconds), "", duration(observed.p95_seconds), ""]]
    for name, own in methods.items():
        rows.append([name])
        for figure in ("mean_seconds", "p95_seconds"):
            error = ratio(getattr(own, figure), getattr(observed, figure))
            rows[-1] += [duration(getattr(own, figure)), "–" if error is None else times(error)]
    header = [counted(observed.count, "attempt"), "Mean wait", "of observed", "p95", "of observed"]
    print_table(header, rows)
    ranges = {"All jobs": accuracy.overall.predicted}
    if len(accuracy.tiers) > 1 or len(accuracy.pools) > 1:
        say()
        scores = accuracy.tiers | {
            f"{name} pool": own for name, own in accuracy.pools.items() if len(accuracy.pools) > 1
        }
        waits = {name: [own.observed, own.predicted] for name, own in scores.items()}
        _print_waits(["Observed", "Predicted"], waits)
        ranges |= {name: own.predicted for name, own in scores.items()}
    _print_ranges("Predicted", ranges)
    _print_mechanisms(accuracy.mechanisms)
    for line in how_predicted(accuracy):
        say(line)


def _by_tier(sides: Sequence["Waits"]) -> dict[str, list["Stats"]]:
    from slurmcap.model import Stats

    tiers = dict.fromkeys(tier for side in sides for tier in side.by_tier)
    rows = {tier: [side.by_tier.get(tier, Stats()) for side in sides] for tier in tiers}
    return {"All jobs": [side.all for side in sides], **(rows if len(rows) > 1 else {})}


def _print_waits(sides: Sequence[str], rows: dict[str, list["Stats"]]) -> None:
    def cell(own: "Stats") -> str:
        return f"{duration(own.mean_seconds)} / {duration(own.p95_seconds)}" if own.count else "–"

    print_table(
        ["Wait, mean / p95", "Attempts", *sides],
        [
            [name, number(own[0].count or own[1].count), *map(cell, own)]
            for name, own in rows.items()
        ],
    )


def _print_ranges(title: str, rows: dict[str, "Stats"]) -> None:
    from slurmcap.model.uncertainty import PredictedStats

    cells = [
        [name, *(" to ".join(map(duration, each)) for each in (mean, p95))]
        for name, own in rows.items()
        if isinstance(own, PredictedStats)
        and (mean := own.mean_range_seconds)
        and (p95 := own.p95_range_seconds)
    ]
    if cells:
        say()
        print_table([f"{title}, 4 times in 5", "Mean wait", "p95"], cells)


def _print_mechanisms(mechanisms: Sequence["Mechanism"]) -> None:
    say()
    rows = [[each.name, each.setting, each.source] for each in mechanisms]
    print_table(["Fitted model", "", "From"], rows, [False] * 3)
    say()

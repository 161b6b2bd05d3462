"""The tables of a comparison."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from slurmcap.config import Resource
from slurmcap.model import Stats
from slurmcap.model.uncertainty import Range
from slurmcap.phrases import UNIT, sentence
from slurmcap.review.compare.figures import (
    direction,
    lost_jobs,
    mean_range,
    p95_range,
    promises_kept,
    rough,
    verdicts,
)
from slurmcap.review.table import CHANCE, WORD, Column, Status, Table, Unit, verdict
from slurmcap.scenarios.comparison import Compared, Comparison
from slurmcap.scenarios.promises import Verdict, any_miss_probability
from slurmcap.units import duration, money

WAIT = Unit("seconds", rough)
_EFFECTS = {
    "shorter": Status("Gains", "met"),
    "maybe shorter": Status("May gain"),
    "same": Status("The same"),
    "maybe longer": Status("May lose"),
    "longer": Status("Loses", "missed"),
    None: None,
}


def overview(result: Comparison) -> Table:
    main = result.resources[0]

    def stats(own: Compared) -> Stats:
        return own.outcomes[main].waits.without_filler if main in own.outcomes else Stats()

    has_nodes = any(own.price.items for own in result.scenarios)
    has_promises = any(verdicts(result.today.outcomes))
    columns = [
        *_with_range(
            f"Average wait of {UNIT[main]} jobs",
            lambda own: stats(own).mean_seconds,
            lambda own: None if own is result.today else mean_range(stats(own)),
        ),
        Column("Promises kept", lambda own: promises_kept(own.outcomes), WORD, has_promises),
        Column("Jobs lost", lambda own: lost_jobs(own.outcomes)),
        Column("Cost once", "price.once", _money(result, is_signed=False), has_nodes),
        Column("Cost a year", "price.per_year", _money(result, is_signed=True), has_nodes),
    ]
    return _of_each(Table("scenarios", "Scenario", columns), result)


def waits(result: Comparison, resource: Resource) -> Table:
    def stats(own: Compared) -> Stats:
        return own.outcomes[resource].waits.without_filler

    def span(of: Callable[[Stats], Range | None], own: Compared) -> Range | None:
        return None if own is result.today else of(stats(own))

    def chance(own: Compared) -> float | None:
        return any_miss_probability(own.outcomes[resource].promises.values())

    unit, today = UNIT[resource], result.today.outcomes[resource]
    columns = [
        *_with_range(
            "Average wait", lambda own: stats(own).mean_seconds, partial(span, mean_range)
        ),
        *_with_range("95% start within", lambda o: stats(o).p95_seconds, partial(span, p95_range)),
        Column("Chance of any miss", chance, CHANCE, bool(today.promises)),
        Column(f"{unit}s", lambda own: round(own.outcomes[resource].capacity)),
        Column(f"{unit}-hours lost", lambda own: own.outcomes[resource].lost.hours),
    ]
    table = Table(f"scenario_{resource}_waits", f"{unit} jobs", columns)
    return _of_each(table, result, lambda own: resource in own.outcomes)


def promises(result: Comparison, own: Compared, place: int) -> Table:
    """A row is today's verdict and the scenario's."""
    columns = [
        Column("Today", lambda row: row[0] and _judged(row[0]), WORD),
        Column("With this", lambda row: _judged(row[1]), WORD),
        *_with_range("With this", lambda row: None, lambda row: row[1].range_seconds)[1:],
        Column("Chance of a miss", lambda row: row[1].miss_probability, CHANCE),
    ]
    table = Table(f"scenario_{place}_promises", "Promise", columns)
    for resource, tier, then in verdicts(own.outcomes):
        group = f"{UNIT[resource]} jobs" if len(result.resources) > 1 else None
        label = f"{tier}: {_promise(then)}"
        table.add(label, (result.today.outcomes[resource].promises.get(tier), then), group=group)
    return table


def gains(result: Comparison, own: Compared, place: int, resource: Resource) -> Table:
    """A row is today's waits and the scenario's."""
    columns = [
        Column("Effect", lambda row: _EFFECTS[direction(*row)], WORD),
        Column("Average wait today", lambda row: row[0].mean_seconds, WAIT),
        *_with_range("With this", lambda row: row[1].mean_seconds, lambda row: mean_range(row[1])),
        Column("Jobs today", lambda row: row[0].count),
    ]
    table = Table(f"scenario_{place}_{resource}_gains", f"{UNIT[resource]} jobs", columns)
    today, then = (each.outcomes[resource].waits for each in (result.today, own))
    largest_first = sorted(today.by_department.items(), key=lambda each: -each[1].count)
    for group, before, after in (
        ("By tier", today.by_tier, then.by_tier),
        ("By department", dict(largest_first), then.by_department),
    ):
        rows = {name: (stats, after.get(name, Stats())) for name, stats in before.items()}
        table.add_each({name: row for name, row in rows.items() if row[0].count}, group)
    return table


def _of_each(
    table: Table, result: Comparison, is_shown: Callable[[Compared], bool] = lambda own: True
) -> Table:
    table.add(sentence(result.today.name), result.today, is_bold=True)
    return table.add_each({own.name: own for own in result.scenarios if is_shown(own)})


def _with_range(
    heading: str, value: Callable[[Any], float | None], span: Callable[[Any], Range | None]
) -> list[Column]:
    def end(place: int, row: object) -> float | None:
        return (ends := span(row)) and ends[place]

    return [
        Column(heading, value, WAIT),
        Column(f"{heading}, low", partial(end, 0), WAIT, is_in_brackets=True),
        Column(f"{heading}, high", partial(end, 1), WAIT, is_in_brackets=True),
    ]


def _money(result: Comparison, *, is_signed: bool) -> Unit:
    show = partial(money, currency=result.currency, signed=is_signed)
    return Unit(result.currency, show, unknown="Not given")


def _promise(own: Verdict) -> str:
    limit = duration(own.target.seconds).replace(" ", "\N{NO-BREAK SPACE}")
    return f"{own.target.percentile:g}% start within {limit}"


def _judged(own: Verdict) -> Status:
    status = verdict(own.is_met) or Status("May be holds", "warned")
    wait = "some never start" if math.isinf(own.achieved_seconds) else rough(own.achieved_seconds)
    if own.is_met is False and wait == rough(own.target.seconds):
        wait = f"just over {wait}"
    return Status(f"{status}: {wait}", status.style)

"""The demand that is expected in the next four quarters."""

from slurmcap.phrases import UNIT
from slurmcap.planning.hardware import pool_name
from slurmcap.review import palette
from slurmcap.review.axis import Axis
from slurmcap.review.chart import Chart, Key
from slurmcap.review.results import Review
from slurmcap.review.schema.plan import Forecast, Plan
from slurmcap.review.section import Finding, Section
from slurmcap.review.table import Column, Table
from slurmcap.units import number
from slurmcap.warehouse.history import History

MOST_PAST_QUARTERS = 4


def build(history: History, review: Review) -> Section | None:
    plan = review.plan
    if plan is None or not plan.forecast.is_available:
        return None
    pools = {name: pool for name, pool in plan.pools.items() if pool.forecast.is_available}
    columns = [Column("Expected", "expected"), Column("Low", "low"), Column("High", "high")]
    ahead = Table("forecast", "Mean number asked for", columns)
    charts = []
    for name, pool in pools.items():
        unit = UNIT[pool.resource]
        group = f"{pool_name(name)} {unit}s" if len(pools) > 1 else None
        ahead.add_each({each.quarter: each for each in pool.forecast.quarters}, group)
        title = "Demand by quarter" + (f": {group}" if group else "")
        charts.append(_chart(title, pool.forecast, pool.capacity, unit))
    return Section("Forecast", _finding(plan), [ahead, _past_table(plan)], {"demand": charts})


def _past_table(plan: Plan) -> Table:
    columns = [
        Column("Observed", "observed"),
        Column("Forecast", "forecast"),
        Column("Repeating the quarter before", "repeated"),
    ]
    tested = {each.quarter: each for each in plan.forecast.past if each.forecast is not None}
    return Table("past_forecasts", "Quarter", columns).add_each(tested)


def _finding(plan: Plan) -> Finding:
    headline, _, record = plan.forecast.statement.partition(". ")
    assumptions = (line for pool in plan.pools.values() for line in pool.forecast.assumptions)
    details = [record, *dict.fromkeys(assumptions)]
    if (earlier := plan.previous) and earlier.observed is not None:
        details.append(
            f"The plan of {earlier.made_for} expected {number(earlier.expected)} (likely "
            f"{number(earlier.low)} to {number(earlier.high)}). "
            f"It came to {number(earlier.observed)}."
        )
    return Finding(headline, details)


def _chart(title: str, forecast: Forecast, capacity: float, unit: str) -> Chart:
    past, ahead = forecast.past[-MOST_PAST_QUARTERS:], forecast.quarters
    labels = [each.quarter for each in past] + [each.quarter for each in ahead]
    chart = Chart(
        title,
        f"From {number(forecast.observed)} {unit}s now to {number(ahead[-1].expected)} in "
        f"{ahead[-1].quarter}, against a capacity of {number(capacity)}.",
        Axis("Quarter", ticks=dict(list(enumerate(labels))[:: 1 + len(labels) // 6])),
        Axis(f"Mean {unit}s asked for"),
    )
    chart.bars(Key("observed", palette.FILLER), range(len(past)), [q.observed for q in past])
    for place, each in enumerate(ahead, len(past)):
        chart.plot(Key("forecast", palette.ACCENT, "dot"), [place], [each.expected], 1.3)
        chart.plot(Key("its 80% range", palette.ACCENT, "line"), [place] * 2, [each.low, each.high])
    chart.level(Key("capacity today", palette.INK, "dashed"), capacity)
    return chart

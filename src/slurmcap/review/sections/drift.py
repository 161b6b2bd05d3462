"""What is different from earlier quarters."""

from functools import partial

from slurmcap.analysis.drift import LEAST_WEEKS, Drift, Trend, measure_drift
from slurmcap.phrases import listed, sentence
from slurmcap.review import palette
from slurmcap.review.axis import Axis
from slurmcap.review.chart import Chart, Key
from slurmcap.review.results import Review
from slurmcap.review.section import Finding, Section
from slurmcap.review.table import NUMBER, SECONDS, SHARE, WORD, Column, Table, as_json
from slurmcap.warehouse.history import History

_WORSE_WHEN_UP = {"p95_queued_seconds", "job_failure_share", "cluster_failure_share"}
# Each measure's name, and its unit.
_MEASURES = {
    "demand_hours": ("weekly demand in {unit}-hours", NUMBER),
    "arrivals": ("the number of jobs a week", NUMBER),
    "hourly_cv": ("the variation in hourly arrivals", NUMBER),
    "mean_size": ("the mean job's size in {unit}s", NUMBER),
    "p50_run_seconds": ("the median run time", SECONDS),
    "multi_node_share": ("the multi-node share of demand", SHARE),
    "p95_queued_seconds": ("the wait that 95% of jobs stay within", SECONDS),
    "job_failure_share": ("the share of jobs that fail", SHARE),
    "cluster_failure_share": ("the share of jobs that a node fails", SHARE),
}


def build(history: History, review: Review) -> Section:
    drift = measure_drift(history)
    tables = [_table(review, drift)]
    changed = [(name, trend) for name, trend in drift.by_measure.items() if trend.direction]
    charts = {"changes": [_chart(name, trend, review.unit) for name, trend in changed[:4]]}
    return Section("What changed", _finding(review, drift), tables, charts, drift, as_json(tables))


def _table(review: Review, drift: Drift) -> Table:
    def mean_in(quarter: str, trend: Trend) -> float | None:
        return next((level.mean for level in trend.earlier if level.quarter == quarter), None)

    def change(trend: Trend) -> str:
        return trend.direction.capitalize() if trend.direction else "No"

    columns = [
        Column(review.period, "now.mean"),
        Column("Beyond noise", change, WORD),
        *(Column(quarter, partial(mean_in, quarter)) for quarter in drift.earlier_quarters),
    ]
    table = Table("drift", "Mean of the weeks", columns)
    for name, trend in drift.by_measure.items():
        table.add(_title(name, review.unit), trend, unit=_MEASURES[name][1])
    return table


def _label(measure: str, unit: str) -> str:
    return _MEASURES[measure][0].format(unit=unit)


def _title(measure: str, unit: str) -> str:
    return sentence(_label(measure, unit).removeprefix("the "))


def _shown(measure: str, value: float) -> str:
    return _MEASURES[measure][1].show(value)


def _finding(review: Review, drift: Drift) -> Finding:
    unit = review.unit
    if not drift.by_measure:
        if review.period == "all":
            way_out = "To compare one quarter with those before it, choose it with --quarter."
        elif drift.weeks < LEAST_WEEKS:
            way_out = f"The period needs {LEAST_WEEKS} whole weeks of data."
        else:
            way_out = "Ingest an export of the quarters before this one."
        return Finding("There is too little history to show what changed", [way_out])
    earlier = listed(drift.earlier_quarters[::-1])
    changes = {name: trend for name, trend in drift.by_measure.items() if trend.direction}
    if not changes:
        return Finding(f"Nothing differs from {earlier} by more than week-to-week noise")

    def change(name: str, trend: Trend) -> str:
        before, now = _shown(name, trend.earlier_mean), _shown(name, trend.now.mean)
        return f"{sentence(_label(name, unit))} went from {before} to {now}."

    name, first = next(iter(changes.items()))
    headline = (
        f"{sentence(_label(name, unit))} is {first.direction} from "
        f"{_shown(name, first.earlier_mean)} in {earlier} to {_shown(name, first.now.mean)}"
    )
    others = [change(*pair) for pair in list(changes.items())[1:]]
    return Finding(
        headline,
        others or ["Nothing else differs by more than week-to-week noise."],
        is_concern=any(n in _WORSE_WHEN_UP and t.direction == "up" for n, t in changes.items()),
    )


def _chart(measure: str, trend: Trend, unit: str) -> Chart:
    levels = [*reversed(trend.earlier), trend.now]
    starts, shown = [level.weeks[0].week for level in levels], _MEASURES[measure][1]
    chart = Chart(
        _title(measure, unit),
        "; ".join(f"{level.quarter}: {_shown(measure, level.mean)}" for level in levels) + ".",
        Axis("Week starting", ticks={day.toordinal(): f"{day:%b %Y}" for day in starts}),
        Axis(unit="seconds" if shown is SECONDS else "share" if shown is SHARE else "number"),
    )
    for level in levels:
        days = [week.week.toordinal() for week in level.weeks]
        chart.plot(Key("one week", palette.ACCENT, "dot"), days, [w.value for w in level.weeks])
        chart.plot(Key("mean of the weeks", palette.INK, "line"), days, [level.mean] * len(days))
    return chart

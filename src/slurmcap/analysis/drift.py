"""What has changed since the three quarters before, beyond week-to-week noise."""

from dataclasses import dataclass, replace
from datetime import date, datetime
from statistics import fmean
from typing import Literal
from zoneinfo import ZoneInfo

from slurmcap.queueing.change import carry_over, chance_of_difference, holm
from slurmcap.warehouse.history import History
from slurmcap.warehouse.quarters import Quarter

# The chance that a cluster in which nothing changed has anything at all flagged.
FALSE_ALARM_RATE = 0.05
LEAST_WEEKS = 6
# However regular the cluster, a smaller change than this alters no decision.
LEAST_CHANGE = 0.05

MEASURES = (
    *("demand_hours", "arrivals", "hourly_cv"),
    *("mean_size", "p50_run_seconds", "multi_node_share"),
    *("p95_queued_seconds", "job_failure_share", "cluster_failure_share"),
)


@dataclass(frozen=True)
class Week:
    week: date
    value: float


@dataclass(frozen=True)
class Level:
    """A measure in one quarter. An earlier one says how the period differs from it."""

    quarter: str
    mean: float
    weeks: list[Week]
    change: float | None = None
    p_value: float | None = None
    direction: Literal["up", "down"] | None = None


@dataclass(frozen=True)
class Trend:
    now: Level
    earlier: list[Level]  # the latest first
    changed_since: Level | None  # the latest that differs by more than noise


@dataclass(frozen=True)
class Drift:
    earlier_quarters: list[str]
    weeks: int
    by_measure: dict[str, Trend]
    least_weeks: int = LEAST_WEEKS
    false_alarm_rate: float = FALSE_ALARM_RATE


@dataclass(frozen=True)
class _Compared:
    quarters_back: int
    from_at: datetime


def measure_drift(history: History) -> Drift:
    labels = _labels(history)

    def weeks(measure: str, back: int) -> list[Week]:
        return history.rows("weekly_measures", Week, measure=measure, quarters_back=back)

    series = {name: {labels[back]: weeks(name, back) for back in labels} for name in MEASURES}
    trends = find_trends(series, labels[0])
    compared = {level.quarter for trend in trends.values() for level in trend.earlier}
    quarters = [label for label in labels.values() if label in compared]
    return Drift(quarters, len(weeks("arrivals", 0)), trends)


def find_trends(series: dict[str, dict[str, list[Week]]], now: str) -> dict[str, Trend]:
    """Tests each measure's weeks in the quarter `now` against each other quarter's."""
    levels: dict[str, Level] = {}
    chances: dict[tuple[str, str], float] = {}
    for name, quarters in series.items():
        values = {q: [w.value for w in ws] for q, ws in quarters.items() if len(ws) >= LEAST_WEEKS}
        # What is always nil, such as node failures in a trace, is no use as a test.
        if now in values and len(values) > 1 and any(map(any, values.values())):
            levels[name] = Level(now, fmean(values[now]), quarters[now])
            carry = carry_over(list(values.values()))
            for quarter in filter(now.__ne__, values):
                chances[name, quarter] = chance_of_difference(values[quarter], values[now], carry)

    earlier: dict[str, list[Level]] = {name: [] for name in levels}
    for (name, quarter), p_value in zip(chances, holm(list(chances.values())), strict=True):
        earlier[name].append(_compare(levels[name], quarter, series[name][quarter], p_value))
    return {
        name: Trend(level, earlier[name], next((e for e in earlier[name] if e.direction), None))
        for name, level in levels.items()
    }


def _compare(now: Level, quarter: str, weeks: list[Week], p_value: float) -> Level:
    mean = fmean(week.value for week in weeks)
    level = Level(quarter, mean, weeks, now.mean / mean - 1 if mean else None, p_value)
    # One wild week can pull the mean against all the others, and the two must agree.
    lead = sum((a.value > b.value) - (a.value < b.value) for a in now.weeks for b in weeks)
    is_clear = lead * (now.mean - mean) > 0 and abs(now.mean - mean) >= LEAST_CHANGE * mean
    if p_value <= FALSE_ALARM_RATE and is_clear:
        return replace(level, direction="up" if lead > 0 else "down")
    return level


def _labels(history: History) -> dict[int, str]:
    period, labels = history.period, {0: history.period.label}
    for each in history.rows("compared_quarters", _Compared)[1:]:
        day = each.from_at.astimezone(ZoneInfo(period.timezone)).date()
        quarter = Quarter.containing(day, history.config.first_month)
        labels[each.quarters_back] = (
            str(quarter) if quarter.first_day == day else f"the 3 months from {day}"
        )
    return labels

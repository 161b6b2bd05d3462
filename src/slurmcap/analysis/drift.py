"""What has changed since the three quarters before, beyond week-to-week noise."""

from dataclasses import dataclass
from datetime import date, datetime
from statistics import fmean
from typing import Literal
from zoneinfo import ZoneInfo

from slurmcap.queueing.change import chances_of_change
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
    quarter: str
    mean: float
    weeks: list[Week]


@dataclass(frozen=True)
class Trend:
    """The period against all the earlier weeks together. `direction` is None within the noise."""

    now: Level
    earlier: list[Level]  # the latest first
    earlier_mean: float
    p_value: float
    direction: Literal["up", "down"] | None


@dataclass(frozen=True)
class Drift:
    earlier_quarters: list[str]
    weeks: int
    by_measure: dict[str, Trend]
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
    """From each measure's weeks in each quarter, the latest first."""
    usable = {}
    for name, quarters in series.items():
        levels = [
            Level(quarter, fmean(week.value for week in weeks), weeks)
            for quarter, weeks in quarters.items()
            if len(weeks) >= LEAST_WEEKS
        ]
        # What is always nil, such as node failures in a trace, is no use as a test.
        if len(levels) > 1 and levels[0].quarter == now and any(each.mean for each in levels):
            usable[name] = levels
    chances = chances_of_change(
        {name: [[w.value for w in each.weeks] for each in own] for name, own in usable.items()}
    )
    return {name: _trend(own[0], own[1:], chances[name]) for name, own in usable.items()}


def _trend(now: Level, earlier: list[Level], p_value: float) -> Trend:
    before = [week.value for level in earlier for week in level.weeks]
    mean = fmean(before)
    # One extreme week can move the mean, so most pairs of weeks must differ the same way.
    lead = sum((week.value > old) - (week.value < old) for week in now.weeks for old in before)
    is_clear = lead * (now.mean - mean) > 0 and abs(now.mean - mean) >= LEAST_CHANGE * mean
    direction: Literal["up", "down"] | None = None
    if p_value <= FALSE_ALARM_RATE and is_clear:
        direction = "up" if lead > 0 else "down"
    return Trend(now, earlier, mean, p_value, direction)


def _labels(history: History) -> dict[int, str]:
    period, labels = history.period, {0: history.period.label}
    for each in history.rows("compared_quarters", _Compared)[1:]:
        day = each.from_at.astimezone(ZoneInfo(period.timezone)).date()
        quarter = Quarter.containing(day, history.config.first_month)
        labels[each.quarters_back] = (
            str(quarter) if quarter.first_day == day else f"the 3 months from {day}"
        )
    return labels

"""Each pool's demand in the next four quarters, and how well that would have been foretold."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from statistics import fmean
from typing import Any
from zoneinfo import ZoneInfo

from slurmcap.config import Resource
from slurmcap.config.plan import Planning, Project
from slurmcap.errors import SlurmcapError
from slurmcap.phrases import UNIT
from slurmcap.planning.demand.series import FEWEST_WEEKS, QUARTER_WEEKS, Days, describe, weekly
from slurmcap.planning.results import Demand, Forecast, PastQuarter
from slurmcap.units import counted, number, percent
from slurmcap.warehouse.history import History
from slurmcap.warehouse.quarters import Quarter

INTERVAL_SHARE = 0.8
QUARTERS_AHEAD = 4
# With fewer of its days covered, a quarter's mean is no test of a forecast.
FEWEST_SCORED_DAYS = 56
ONE_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Setting:
    first_day: date  # of the period
    first_month: int = 1
    resource: Resource = "gpu"
    growth_per_year: float | None = None


@dataclass(frozen=True)
class _Day:
    day: date
    demand: float


def forecast_pools(history: History, pools: Collection[str]) -> dict[str, Forecast]:
    """Nothing after the period's end is used, so an old quarter's forecast is an honest one."""
    period, config = history.period, history.config
    first_day = period.from_at.astimezone(ZoneInfo(period.timezone)).date()
    setting = Setting(first_day, config.first_month, period.resource, config.plan.growth_per_year)
    projects = _projects_by_pool(config.plan, pools, period.resource)
    unused = {row.day: 0.0 for row in history.rows("daily_demand", _Day)}
    forecasts = {}
    for pool in pools:
        days = {row.day: row.demand for row in history.rows("daily_demand", _Day, pool=pool)}
        forecasts[pool] = forecast(days or unused, setting, projects[pool])
    return forecasts


def forecast(days: Days, setting: Setting, projects: Sequence[Project] = ()) -> Forecast:
    last_day = max(days, default=setting.first_day)
    since = setting.first_day
    if (last_day - since).days >= 7 * (QUARTER_WEEKS + 1):
        since = last_day - timedelta(weeks=QUARTER_WEEKS) + ONE_DAY
    series = describe(days, since, last_day + ONE_DAY)
    if series is None:
        weeks = len(weekly({day: own for day, own in days.items() if day >= since})[0])
        return _without_forecast(weeks, bool(projects) or setting.growth_per_year is not None)

    past = _past_quarters(days, setting.first_month)
    misses = [(q.forecast - q.observed) ** 2 for q in past if q.forecast is not None]
    spread = series.half_width(INTERVAL_SHARE) * max(series.noise, math.sqrt(fmean(misses or [0])))
    quarters = []
    for ahead in range(1, QUARTERS_AHEAD + 1):
        quarter = Quarter.containing(last_day, setting.first_month).shifted(ahead)
        span = quarter.first_day, quarter.shifted(1).first_day - ONE_DAY
        expected = series.expected(*span)
        if setting.growth_per_year is not None:
            years = series.quarters_to(*span) / 4
            expected = series.level * (1 + setting.growth_per_year) ** years
        expected += _new_work(projects, setting.resource, last_day, *span)
        width = spread * math.sqrt(ahead)
        low, high = max(0.0, expected - width), expected + width
        quarters.append(Demand(str(quarter), *span, expected, low, high))
    made = Forecast(True, "", series.weeks, series.level, quarters, past)
    assumptions = _assumptions(setting, projects, last_day)
    return _stated(replace(made, assumptions=assumptions), setting.resource)


def combined(pools: Sequence[Forecast], resource: Resource) -> Forecast:
    """The pools' bounds are added, as if they were all high or all low together."""
    if not pools:
        return _without_forecast(0, has_assumptions=False)
    if len(pools) == 1 or not pools[0].is_available:
        return pools[0]
    quarters = [
        replace(own[0], **_summed(own, "expected", "low", "high"))
        for own in zip(*(pool.quarters for pool in pools), strict=True)
    ]
    past = [
        replace(own[0], **_summed(own, "observed", "forecast", "repeated"))
        for own in zip(*(pool.past for pool in pools), strict=True)
    ]
    assumptions = list(dict.fromkeys(each for pool in pools for each in pool.assumptions))
    total = replace(pools[0], quarters=quarters, past=past, assumptions=assumptions)
    return _stated(replace(total, **_summed(pools, "observed")), resource)


def _summed(rows: Sequence[object], *names: str) -> dict[str, Any]:
    known = (name for name in names if getattr(rows[0], name) is not None)
    return {name: sum(getattr(row, name) for row in rows) for name in known}


def _past_quarters(days: Days, first_month: int) -> list[PastQuarter]:
    by_quarter: dict[Quarter, list[float]] = {}
    for day in sorted(days):
        by_quarter.setdefault(Quarter.containing(day, first_month), []).append(days[day])
    past = []
    for quarter, own in by_quarter.items():
        if len(own) >= FEWEST_SCORED_DAYS:
            then = describe(days, quarter.shifted(-1).first_day, quarter.first_day)
            last_day = quarter.shifted(1).first_day - ONE_DAY
            said = (then.expected(quarter.first_day, last_day), then.level) if then else ()
            past.append(PastQuarter(str(quarter), fmean(own), *said))
    return past


def _new_work(
    projects: Iterable[Project], resource: Resource, known_until: date, first: date, last: date
) -> float:
    """A project counts in full in any quarter that it touches: its jobs do not wait for a mean."""
    return sum(
        _amount(project, resource)
        for project in projects
        # One that had begun is already in the history.
        if known_until < project.since <= last and project.until >= first
    )


def _amount(project: Project, resource: Resource) -> float:
    return (project.gpus if resource == "gpu" else project.cpus) or 0.0


def _projects_by_pool(
    settings: Planning, pools: Collection[str], resource: Resource
) -> dict[str, list[Project]]:
    by_pool: dict[str, list[Project]] = {pool: [] for pool in pools}
    for project in settings.projects:
        if not _amount(project, resource):
            continue
        pool = project.pool or (next(iter(pools)) if len(pools) == 1 else None)
        if pool is None or pool not in pools:
            cause = f"names the pool {pool!r}, which is not known" if pool else "names no pool"
            raise SlurmcapError(
                f"The config's project {project.name!r} {cause}.\n"
                f"Set its `pool` to one of: {', '.join(pools)}."
            )
        by_pool[pool].append(project)
    return by_pool


def _assumptions(setting: Setting, projects: Sequence[Project], last_day: date) -> list[str]:
    lines = []
    if (growth := setting.growth_per_year) is not None:
        way = "grows" if growth >= 0 else "falls"
        lines.append(f"Demand {way} by {percent(abs(growth))} a year, as the config says.")
    for project in projects:
        amount = counted(_amount(project, setting.resource), UNIT[setting.resource])
        until = "" if project.until == date.max else f" until {project.until}"
        lines.append(
            f"{project.name} adds {amount} from {project.since}{until}, in jobs like today's."
            if project.since > last_day
            else f"{project.name} began on {project.since}, so it is taken to be in the history."
        )
    return lines


def _without_forecast(weeks: int, has_assumptions: bool) -> Forecast:
    had = counted(weeks, "whole week") if weeks else "less than a week"
    unused = ", without the config's growth and projects" if has_assumptions else ""
    return Forecast(
        False,
        f"There is no forecast: that needs {FEWEST_WEEKS} weeks of history, and the period has "
        f"{had}. The history is replayed as it is{unused}.",
        weeks,
    )


def _stated(made: Forecast, resource: Resource) -> Forecast:
    scored = [each for each in made.past if each.forecast is not None]
    total = sum(each.observed for each in scored)
    error = repeat_error = None
    record = "There is no earlier quarter to test the forecast on."
    if total:
        error = sum(abs((q.forecast or 0) - q.observed) for q in scored) / total
        repeat_error = sum(abs((q.repeated or 0) - q.observed) for q in scored) / total
        record = (
            f"On {counted(len(scored), 'past quarter')} this method was off by {percent(error)}, "
            f"and repeating the quarter before by {percent(repeat_error)}."
        )
    ahead = made.quarters[0]
    statement = (
        f"Demand in {ahead.quarter} should average {counted(ahead.expected, UNIT[resource])} "
        f"(likely {number(ahead.low)} to {number(ahead.high)}), against {number(made.observed)} "
        f"now. {record}"
    )
    return replace(made, statement=statement, error_share=error, repeat_error_share=repeat_error)

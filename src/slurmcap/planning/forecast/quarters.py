"""Demand in the coming quarters, and how well the same method foretold the past ones."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from statistics import fmean, geometric_mean

from slurmcap.model.uncertainty import COVERAGE
from slurmcap.planning.forecast.trend import QUARTER_WEEKS, TREND_WEEKS, Days, Trend, fit_trend
from slurmcap.planning.forecast.unusual import UnusualDays, find_unusual_days
from slurmcap.warehouse.quarters import Quarter

# With fewer of its days covered, a quarter's mean is no test of a forecast.
FEWEST_SCORED_DAYS = 56
# Seasons are used once they have been tried on so many quarters, and left this much of the error.
FEWEST_SEASON_TESTS, SEASON_ERROR_SHARE = 2, 0.8
ONE_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Demand:
    """The mean number of GPUs or CPUs asked for in a quarter, without filler, and its range."""

    quarter: str
    expected: float
    low: float
    high: float


@dataclass(frozen=True)
class PastQuarter:
    """`forecast` and `repeated` are what could have been said at the end of the one before."""

    quarter: str
    observed: float
    forecast: float | None = None
    repeated: float | None = None


@dataclass(frozen=True)
class Forecast:
    weeks: int  # the whole weeks of history behind it
    observed: float  # in the period that is reviewed
    usual: float  # the same, with its unusual days evened out
    quarters: list[Demand]
    past: list[PastQuarter]
    is_seasonal: bool = False
    unusual: UnusualDays | None = None


def forecast(
    days: Days, since: date, coming: Sequence[Quarter], growth_per_year: float | None = None
) -> Forecast | None:
    """`since` is the period's first day. None with too few weeks."""
    last_day = max(days, default=since)
    if (last_day - since).days >= 7 * (QUARTER_WEEKS + 1):
        since = last_day - timedelta(weeks=QUARTER_WEEKS) + ONE_DAY
    means = _quarterly_means(days, coming[0].first_month)
    past, is_seasonal = _past_quarters(days, means)
    latest = coming[0].shifted(-1)
    is_seasonal &= _season(means, latest, 1) is not None
    # A season's factor has the deadlines of that time of year in it already.
    trend, unusual = _trend(days, since, last_day + ONE_DAY, evens_out=not is_seasonal)
    if trend is None:
        return None
    trend = _year_on_year(trend, means, latest) if is_seasonal else trend

    misses = [(own.forecast - own.observed) ** 2 for own in past if own.forecast is not None]
    width = trend.half_width(COVERAGE) * max(trend.noise, math.sqrt(fmean(misses or [0])))
    quarters = []
    for ahead, quarter in enumerate(coming, start=1):
        expected = trend.expected(*_span(quarter))
        if growth_per_year is not None:
            years = trend.quarters_to(*_span(quarter)) / 4
            expected = trend.level * (1 + growth_per_year) ** years
        expected *= (is_seasonal and _season(means, latest, ahead)) or 1
        reach = width * math.sqrt(ahead)
        quarters.append(Demand(str(quarter), expected, max(0, expected - reach), expected + reach))
    observed = fmean(demand for day, demand in days.items() if day >= since)
    return Forecast(trend.weeks, observed, trend.level, quarters, past, is_seasonal, unusual)


def _trend(
    days: Days, since: date, before: date, *, evens_out: bool = True
) -> tuple[Trend | None, UnusualDays | None]:
    known = {day: demand for day, demand in days.items() if day < before}
    unusual = find_unusual_days(known, since) if evens_out else None
    trend = fit_trend(unusual.evened(known) if unusual else known, since, before)
    # A rise that is counted in the level must not be counted again as a trend.
    if trend and unusual and not unusual.is_surge:
        trend = replace(trend, slope=0.0)
    return trend, unusual


def _span(quarter: Quarter) -> tuple[date, date]:
    return quarter.first_day, quarter.shifted(1).first_day - ONE_DAY


def _quarterly_means(days: Days, first_month: int) -> dict[Quarter, float]:
    by_quarter: dict[Quarter, list[float]] = {}
    for day in sorted(days):
        by_quarter.setdefault(Quarter.containing(day, first_month), []).append(days[day])
    return {name: fmean(own) for name, own in by_quarter.items() if len(own) >= FEWEST_SCORED_DAYS}


def _season(means: Mapping[Quarter, float], latest: Quarter, ahead: int) -> float | None:
    """How demand changed over the same quarters of earlier years, less those years' growth."""
    step, ratios = ahead % 4, []
    for back in (4, 8):
        start, then, year_on = (means.get(latest.shifted(each - back)) for each in (0, step, 4))
        if start and then and year_on:
            ratios.append(then / start / (year_on / start) ** (step / 4))
    return geometric_mean(ratios) if ratios else None


def _year_on_year(trend: Trend, means: Mapping[Quarter, float], latest: Quarter) -> Trend:
    """A line through one year takes its seasons for a trend, so compare like quarters instead."""
    pairs = ((means.get(latest.shifted(-n)), means.get(latest.shifted(-n - 4))) for n in range(4))
    changes = [now / then - 1 for now, then in pairs if now and then]
    is_steady = changes and min(changes) * max(changes) > 0
    return replace(trend, slope=trend.level * fmean(changes) / TREND_WEEKS if is_steady else 0.0)


def _past_quarters(days: Days, means: Mapping[Quarter, float]) -> tuple[list[PastQuarter], bool]:
    """Each as it would have been forecast, and whether seasons have by now proved better."""
    past, errors = [], list[tuple[float, float]]()

    def is_seasonal() -> bool:
        with_seasons, without = (sum(own[side] for own in errors) for side in (0, 1))
        return len(errors) >= FEWEST_SEASON_TESTS and with_seasons < SEASON_ERROR_SHARE * without

    for quarter, observed in means.items():
        before = quarter.shifted(-1)
        evened, whole = (
            _trend(days, before.first_day, quarter.first_day, evens_out=own)[0]
            for own in (True, False)
        )
        if evened is None or whole is None:
            past.append(PastQuarter(str(quarter), observed))
            continue
        said = plain = evened.expected(*_span(quarter))
        if season := _season(means, before, 1):
            seasonal = _year_on_year(whole, means, before).expected(*_span(quarter)) * season
            said = seasonal if is_seasonal() else plain
            errors.append((abs(seasonal - observed), abs(plain - observed)))
        past.append(PastQuarter(str(quarter), observed, said, whole.level))
    return past, is_seasonal()

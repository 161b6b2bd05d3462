"""Tells one deadline's surge from lasting demand, within the quarter that is reviewed."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from slurmcap.cluster.arrays import Floats
from slurmcap.planning.forecast.trend import TREND_WEEKS, Days, weekly

FEWEST_WEEKS = 8
# So many standard deviations of the other weeks, which chance does not reach.
BEYOND_CHANCE = 4
# A surge is so many times the usual week, lasts no longer, and adds this much to the quarter.
SURGE_FACTOR, LONGEST_SURGE_WEEKS, LEAST_SURGE_SHARE = 1.8, 3, 0.1
# If an earlier week of the year came this near to it, such surges are part of the site's demand.
LIKE_THE_SURGE = 0.75
# A smaller rise is left to the trend.
RISE_FACTOR = 1.25


@dataclass(frozen=True)
class UnusualDays:
    """Days that are unlike those to come: a surge, or the time before a lasting rise."""

    first_day: date
    last_day: date
    factor: float  # that brings their work to the usual level

    @property
    def is_surge(self) -> bool:
        return self.factor < 1

    def evened(self, days: Days) -> dict[date, float]:
        return {
            day: demand * (self.factor if self.first_day <= day <= self.last_day else 1)
            for day, demand in days.items()
        }


def find_unusual_days(days: Days, since: date) -> UnusualDays | None:
    """Among the days from `since` on."""
    week, demand = weekly({day: own for day, own in days.items() if day >= since})
    if len(week) < FEWEST_WEEKS:
        return None

    def last_day(place: int) -> date:
        return max(days) + timedelta(weeks=week[place])

    if start := _start_of_rise(demand):
        factor = demand[start:].mean() / demand[:start].mean()
        return UnusualDays(since, last_day(start - 1), float(factor))
    if surge := _surge(demand):
        high = demand[surge]
        earlier = weekly({day: own for day, own in days.items() if day < since})[1]
        if earlier[len(week) - TREND_WEEKS :].max(initial=0) < LIKE_THE_SURGE * high.mean():
            factor = np.delete(demand, surge).mean() / high.mean()
            first_day = last_day(surge[0]) - timedelta(days=6)
            return UnusualDays(first_day, last_day(surge[-1]), float(factor))
    return None


def _start_of_rise(demand: Floats) -> int | None:
    """The first week of a higher level that has outlasted any surge, and still holds."""

    def sureness(start: int) -> float:
        before, after = demand[:start], demand[start:]
        scatter = np.sqrt(before.var(ddof=1) / len(before) + after.var(ddof=1) / len(after))
        is_rise = after.mean() >= RISE_FACTOR * before.mean() > 0 and after.min() > before.mean()
        return float((after.mean() - before.mean()) / (scatter + 1e-9)) if is_rise else 0.0

    start = max(range(3, len(demand) - LONGEST_SURGE_WEEKS), key=sureness)
    return start if sureness(start) > BEYOND_CHANCE else None


def _surge(demand: Floats) -> list[int]:
    """The weeks of a single surge that is over. One that is still on may be a lasting rise."""
    usual = np.median(demand)
    deviation = 1.4826 * np.median(np.abs(demand - usual))
    high = np.flatnonzero(demand > max(SURGE_FACTOR * usual, usual + BEYOND_CHANCE * deviation))
    if not usual or not len(high) or high[-1] == len(demand) - 1:
        return []
    is_large = (demand[high] - usual).sum() >= LEAST_SURGE_SHARE * demand.sum()
    return list(range(high[0], high[-1] + 1)) * bool(
        is_large and np.ptp(high) < LONGEST_SURGE_WEEKS
    )

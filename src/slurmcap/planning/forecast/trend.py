"""The level, trend and noise of daily demand."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from statistics import NormalDist, fmean

import numpy as np

from slurmcap.cluster.arrays import Floats, floats

Days = Mapping[date, float]

QUARTER_WEEKS = 13
FEWEST_WEEKS = 4
# In less than this, a term's start or a conference deadline looks like a trend.
FEWEST_TREND_WEEKS = 20
TREND_WEEKS = 52
# The part of a trend that is taken to carry on from one quarter into the next.
DAMPING = 0.85


@dataclass(frozen=True)
class Trend:
    level: float  # the mean of the latest quarter
    middle: float  # that quarter's middle, as a day's ordinal
    slope: float  # a week
    noise: float  # the standard deviation of one quarter's mean about the one before
    weeks: int

    def expected(self, first_day: date, last_day: date) -> float:
        quarters = self.quarters_to(first_day, last_day)
        weeks = QUARTER_WEEKS * (1 - DAMPING**quarters) / (1 - DAMPING)
        return max(0.0, self.level + self.slope * float(weeks))

    def quarters_to(self, first_day: date, last_day: date) -> float:
        middle = (first_day.toordinal() + last_day.toordinal()) / 2
        return (middle - self.middle) / (7 * QUARTER_WEEKS)

    def half_width(self, share: float) -> float:
        """Student's t for an interval that holds this share, as the noise is itself measured."""
        z = NormalDist().inv_cdf((1 + share) / 2)
        return z + (z**3 + z) / (4 * (min(self.weeks, TREND_WEEKS) - 2))


def fit_trend(days: Days, since: date, before: date) -> Trend | None:
    """What could be known on the day `before`. The level is that of the days from `since`."""
    known = {day: demand for day, demand in days.items() if day < before}
    latest = {day: demand for day, demand in known.items() if day >= since}
    latest_weeks = len(weekly(latest)[0])
    if latest_weeks < FEWEST_WEEKS:
        return None
    week, demand = weekly(known)
    is_recent = week > -TREND_WEEKS
    slope = _slope(week[is_recent], demand[is_recent])
    rest = (demand - slope * week)[is_recent]
    return Trend(
        level=fmean(latest.values()),
        middle=fmean(day.toordinal() for day in latest),
        slope=slope,
        noise=_spread(rest) * math.sqrt(1 / QUARTER_WEEKS + 1 / latest_weeks),
        weeks=len(week),
    )


def weekly(days: Days) -> tuple[Floats, Floats]:
    """Weeks numbered up to 0, the latest, and their means. A week may lack one day."""
    last = max(days, default=date.min)
    weeks: dict[int, list[float]] = defaultdict(list)
    for day in sorted(days):
        weeks[-((last - day).days // 7)].append(days[day])
    whole = {week: fmean(own) for week, own in weeks.items() if len(own) >= 6}
    return floats(list(whole)), floats(list(whole.values()))


def _slope(week: Floats, demand: Floats) -> float:
    """The slope, shrunk by the doubt in it, and no more than the last two quarters bear out."""
    if len(week) < FEWEST_TREND_WEEKS:
        return 0.0
    centred = week - week.mean()
    slope = float(centred @ (demand - demand.mean()) / (centred @ centred))
    doubt = 2 * _spread(demand - slope * week) / math.sqrt(centred @ centred)
    last, earlier = slice(-QUARTER_WEEKS, None), slice(-2 * QUARTER_WEEKS, -QUARTER_WEEKS)
    lately = float(
        (demand[last].mean() - demand[earlier].mean()) / (week[last].mean() - week[earlier].mean())
    )
    if abs(slope) <= doubt + 1e-9 or slope * lately <= 0:
        return 0.0
    return min(slope * (1 - (doubt / slope) ** 2), lately, key=abs)


def _spread(values: Floats) -> float:
    """The standard deviation, widened where busy weeks follow busy weeks."""
    centred = values - values.mean()
    total = float(centred @ centred)
    if total < 1e-12:
        return 0.0
    memory = float(np.clip(centred[1:] @ centred[:-1] / total, 0, 0.7))
    return math.sqrt(total / (len(values) - 1) * (1 + memory) / (1 - memory))

"""A chart's axis: its range, and ticks at values that people would choose."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from slurmcap.units import DAY, HOUR, MINUTE, duration, latency

MOST_TICKS = 5  # what fits across a phone

_LABELS: dict[str, Callable[[float], str]] = {
    "number": lambda value: f"{value:,.10g}",
    "share": lambda share: f"{round(share * 100, 1):g}%",
    "seconds": lambda seconds: duration(seconds) if seconds else "0",
    "latency": lambda seconds: latency(seconds) if seconds else "0",
}
_ROUND_DURATIONS = (
    *(1, 2, 5, 10, 15, 30),
    *(n * MINUTE for n in (1, 2, 5, 10, 15, 30)),
    *(n * HOUR for n in (1, 2, 3, 6, 12)),
    *(n * DAY for n in (1, 2, 5, 10, 30, 100, 1000)),
)
_LANDMARKS = (1, 10, MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, 2 * DAY, 14 * DAY, 100 * DAY)


@dataclass(frozen=True)
class Axis:
    """Ends and ticks that are not given follow from what is drawn."""

    title: str = ""
    unit: Literal["number", "share", "seconds", "latency"] = "number"
    low: float | None = None
    high: float | None = None
    is_log: bool = False
    ticks: Mapping[float, str] | None = None

    def from_zero(self) -> "Axis":
        return replace(self, low=0) if self.low is None and not self.is_log else self

    def fitted(self, values: Sequence[float]) -> "Scale":
        known = [v for v in values if math.isfinite(v) and (v > 0 or not self.is_log)] or [1]
        least, most = min(known), max(known)
        if self.is_log:
            margin = max(1.2, (most / least) ** 0.08)
            low, high = least / margin, most * margin
        else:
            margin = 0.04 * (most - (least if self.low is None else self.low)) or 1
            low, high = least - margin, most + margin
        low = low if self.low is None else self.low
        high = high if self.high is None else self.high
        high = high if high > low else 2 * low + 1
        ticks = self.ticks or {at: _LABELS[self.unit](at) for at in self._round_values(low, high)}
        return Scale(low, high, self.is_log, {v: t for v, t in ticks.items() if low <= v <= high})

    def _round_values(self, low: float, high: float) -> Sequence[float]:
        if not self.is_log:
            least = (high - low) / (MOST_TICKS + 0.5)
            power = 10 ** math.floor(math.log10(least))
            steps = _ROUND_DURATIONS if self.unit == "seconds" else ()
            step = next(s for s in (*steps, *(n * power for n in (1, 2, 5, 10))) if s >= least)
            return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
        powers = [10.0**n for n in range(math.floor(math.log10(low)), int(math.log10(high)) + 1)]
        few, many = powers, [n * power for power in powers for n in (1, 2, 5)]
        if self.unit == "seconds":
            few, many = list(_LANDMARKS), list(_ROUND_DURATIONS)
        return few if sum(low <= value <= high for value in few) >= 3 else many


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    is_log: bool
    ticks: dict[float, str]

    def share(self, value: float) -> float:
        """0 at the low end and 1 at the high. Infinity stands for an end."""
        if math.isinf(value) or (self.is_log and value <= 0):
            return float(value > 0)
        if self.is_log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


def spaced(ticks: Mapping[int, str], most: int = MOST_TICKS) -> dict[float, str]:
    """Every second or third of them, if there are too many."""
    return dict(list(ticks.items())[:: math.ceil(len(ticks) / most) or 1])


def week_places(weeks: Sequence[date]) -> list[int]:
    return [(week - weeks[0]).days // 7 for week in weeks]


def week_axis(title: str, weeks: Sequence[date]) -> Axis:
    """For values at `week_places`."""
    labels = (f"{week.day} {week:%b}" for week in weeks)
    return Axis(title, ticks=spaced(dict(zip(week_places(weeks), labels, strict=True))))


def wait_axis(title: str, seconds: Sequence[float]) -> Axis:
    """A log scale from one second at the least, with room above and below these waits."""
    return Axis(title, "seconds", max(0.7, min(seconds) / 2), max(20, max(seconds) * 3), True)

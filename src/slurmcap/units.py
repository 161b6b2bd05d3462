"""Quantities as people write and read them."""

import math
import re
from datetime import date

MINUTE = 60
HOUR = 3600
DAY = 86400
WEEK = 7 * DAY

_UNIT_SECONDS = {
    **dict.fromkeys(("ms",), 0.001),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), MINUTE),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), HOUR),
    **dict.fromkeys(("d", "day", "days"), DAY),
    **dict.fromkeys(("w", "week", "weeks"), WEEK),
}
_TERM = re.compile(r"\s*(\d+(?:\.\d+)?|\.\d+)\s*([a-z]+)\s*")
_CLOCK = re.compile(r"(?:(\d+)-)?(\d+):([0-5]\d):([0-5]\d)")


def parse_duration(text: str) -> float:
    """Seconds in `4h`, `1h30m`, `90 min` or Slurm's `1-12:00:00`. A bare number is refused."""
    text = text.strip().lower()
    if clock := _CLOCK.fullmatch(text):
        days, hours, minutes, seconds = (int(part or 0) for part in clock.groups())
        return float(days * DAY + hours * HOUR + minutes * MINUTE + seconds)
    terms = _TERM.findall(text)
    if not terms or _TERM.sub("", text) or any(unit not in _UNIT_SECONDS for _, unit in terms):
        raise ValueError(f"{text!r} is not a duration; write it with a unit, as in 90s, 30m or 4h")
    return float(sum(float(number) * _UNIT_SECONDS[unit] for number, unit in terms))


def duration(seconds: float | None) -> str:
    """`3 h 20 min`: the two largest units, which is all that a reader takes in."""
    if seconds is None or not math.isfinite(seconds):
        return "–"
    if 0 < seconds < 0.95:
        return "under 1 s"
    if seconds < 9.95:
        return f"{round(seconds, 1):g} s"
    if round(seconds) < MINUTE:
        return f"{round(seconds)} s"
    if round(seconds) < 10 * MINUTE:
        return _two_units(round(seconds), MINUTE, "min", "s")
    if round(seconds / MINUTE) < 60:
        return f"{round(seconds / MINUTE)} min"
    if round(seconds / MINUTE) < 48 * 60:
        return _two_units(round(seconds / MINUTE), 60, "h", "min")
    if round(seconds / HOUR) < 30 * 24:
        return _two_units(round(seconds / HOUR), 24, "d", "h")
    return f"{round(seconds / DAY):,} days"


def _two_units(count: int, per_large: int, large: str, small: str) -> str:
    whole, rest = divmod(count, per_large)
    return f"{whole:,} {large} {rest} {small}" if rest else f"{whole:,} {large}"


def long_date(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def percent(share: float | None) -> str:
    """A share that never rounds to 0% or 100% unless it is exactly that."""
    if share is None:
        return "–"
    if 0 < share < 0.0005:
        return "under 0.1%"
    if 0.9995 <= share < 1:
        return "over 99.9%"
    return f"{share:.1%}" if 0 < share < 0.0995 or 0.99 < share < 1 else f"{share:.0%}"


def chance(probability: float | None) -> str:
    """To the nearest 5%, and never certain, as it is estimated from a few replays."""
    if probability is None:
        return "–"
    if probability < 0.05:
        return "under 5%"
    return "over 95%" if probability > 0.95 else f"{round(probability * 20) * 5}%"


def number(value: float | None) -> str:
    """Whole numbers in full, others to about three figures."""
    if value is None or not math.isfinite(value):
        return "–"
    if abs(value) >= 100 or math.isclose(value, round(value)):
        return f"{value:,.0f}"
    if abs(value) < 0.005:
        return "under 0.01"
    return f"{value:.1f}" if abs(value) >= 10 else f"{value:.2f}"


def counted(count: float, noun: str, plural: str | None = None) -> str:
    """`1 job`, `1,204 jobs`."""
    return f"{number(count)} {noun if count == 1 else plural or noun + 's'}"


def times(ratio: float) -> str:
    """`0.42×`, `2.0×`, `37×`."""
    if ratio < 0.01:
        return "under 0.01×"
    return f"{ratio:,.{2 if ratio < 1 else 1 if ratio < 10 else 0}f}×"


def money(amount: float | None, currency: str = "$", *, signed: bool = False) -> str:
    """`$2.75`, `$385,000`, `$1.25 million`: three figures, since no price is surer than that."""
    if amount is None:
        return "–"
    size = float(f"{abs(amount):.3g}")
    if size >= 1e6:
        figure = f"{size / 1e6:,g} million"
    elif size >= 100 or size == round(size):
        figure = f"{size:,.0f}"
    else:
        figure = f"{size:.2f}" if size >= 0.1 else f"{size:.2g}"
    sign = "−" if amount < 0 else "+" if signed and amount else ""
    return f"{sign}{currency}{' ' if currency.isalpha() else ''}{figure}"


def dollars(amount: float | None) -> str:
    if amount is None:
        return "–"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def latency(seconds: float | None) -> str:
    """`57 ms`, `4.39 s`: a request is timed more finely than a job."""
    if seconds is None or not math.isfinite(seconds):
        return "–"
    if seconds >= 99.95:
        return f"{seconds:,.0f} s"
    if 0 < seconds < 1e-5:
        return "under 0.01 ms"
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def per_second(rate: float) -> str:
    amount = number(rate) if rate >= 0.1 else f"{rate:.2g}"
    return f"{amount} {'request' if rate == 1 else 'requests'} a second"


def sizes(least: int, most: int) -> str:
    """`1`, `2–4`."""
    return f"{least:,}" if most <= least else f"{least:,}–{most:,}"

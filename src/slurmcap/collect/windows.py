"""Which stretches of time are still to be fetched."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from slurmcap.config import Config
from slurmcap.errors import SlurmcapError

Window = tuple[datetime, datetime]

# Five quarters: a year to fit and forecast from, before the one under way.
DEFAULT_HISTORY = timedelta(days=458)


def history_start(config: Config, now: datetime, fetched: Iterable[Window] = ()) -> datetime:
    """The configured day's start, else where the first collection began."""
    if since := config.collect.since:
        start = datetime.combine(since, time(), ZoneInfo(config.timezone or "UTC")).astimezone(UTC)
        if start > now:
            raise SlurmcapError(f"`since` is {since}, which is in the future. Give an earlier day.")
        return start
    default = (now - DEFAULT_HISTORY).replace(hour=0, minute=0, second=0, microsecond=0)
    return min((start for start, _ in fetched), default=default)


def gaps(wanted: Window, fetched: Iterable[Window]) -> Iterator[Window]:
    """The parts of `wanted` that no fetched window covers, oldest first."""
    at, end = wanted
    for start, stop in sorted(fetched):
        if at < min(start, end):
            yield at, min(start, end)
        at = max(at, stop)
    if at < end:
        yield at, end


def split(window: Window, longest: timedelta) -> Iterator[Window]:
    start, end = window
    step = timedelta(seconds=max(1, round(longest.total_seconds())))
    while start < end:
        yield start, min(start + step, end)
        start += step

"""What a server's own metrics say about why requests wait."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from slurmcap.sources.serving.prometheus import Scrape

Limit = Literal["configuration", "memory", "none", "unknown"]

# A batch dips under its cap for a moment whenever requests finish.
_AT_CAP = 0.95
FULL_CACHE = 0.9
_FEWEST_FOR_A_PLATEAU = 3


@dataclass(frozen=True)
class Server:
    """Peaks are of any one engine."""

    scrapes: int
    scrapes_with_waiting: int
    limited_by: Limit
    batch_cap: float | None
    is_cap_inferred: bool
    peak_waiting: float | None
    peak_running: float | None
    peak_kv_cache_share: float | None
    preemptions: float | None  # from the first scrape to the last
    mean_queue_seconds: float | None


def examine(scrapes: Sequence[Scrape], batch_cap: int | None) -> Server:
    if all(scrape.at is not None for scrape in scrapes):
        scrapes = sorted(scrapes, key=lambda scrape: scrape.at or 0)
    queued = [s for s in scrapes if s.values.get("waiting") and "running" in s.values]
    peak_running = _peak(scrapes, "running")
    cap = batch_cap or _plateau(queued, peak_running)
    at_cap = sum(s.values["running"] >= _AT_CAP * cap for s in queued) if cap else None
    seconds, requests = _increase(scrapes, "queued_seconds"), _increase(scrapes, "queued_requests")
    return Server(
        scrapes=sum("waiting" in scrape.values for scrape in scrapes),
        scrapes_with_waiting=len(queued),
        limited_by=_limit(scrapes, queued, at_cap),
        batch_cap=cap,
        is_cap_inferred=bool(cap and not batch_cap),
        peak_waiting=_peak(scrapes, "waiting"),
        peak_running=peak_running,
        peak_kv_cache_share=_peak(scrapes, "kv_cache_share"),
        preemptions=_increase(scrapes, "preemptions"),
        mean_queue_seconds=seconds / requests if requests and seconds is not None else None,
    )


def _limit(scrapes: Sequence[Scrape], queued: Sequence[Scrape], at_cap: int | None) -> Limit:
    if not queued:
        return "none" if _peak(scrapes, "waiting") == 0 else "unknown"
    if at_cap is not None:
        return "configuration" if 2 * at_cap > len(queued) else "memory"
    return "memory" if 2 * sum(map(_is_cache_full, queued)) > len(queued) else "unknown"


def _plateau(queued: Sequence[Scrape], peak_running: float | None) -> float | None:
    """A batch that keeps stopping at one size, with cache to spare, has met its cap."""
    level = [s for s in queued if s.values["running"] == peak_running and not _is_cache_full(s)]
    is_level = len(level) >= _FEWEST_FOR_A_PLATEAU and 2 * len(level) > len(queued)
    return peak_running if is_level else None


def _is_cache_full(scrape: Scrape) -> bool:
    return scrape.values.get("kv_cache_share", 0) >= FULL_CACHE


def _peak(scrapes: Sequence[Scrape], name: str) -> float | None:
    return max((s.values[name] for s in scrapes if name in s.values), default=None)


def _increase(scrapes: Sequence[Scrape], counter: str) -> float | None:
    """Over all engines. A counter starts again from 0 when its server does."""
    readings = defaultdict(list)
    for scrape in scrapes:
        if counter in scrape.values:
            readings[scrape.engine].append(scrape.values[counter])
    steps = [b - a if b >= a else b for each in readings.values() for a, b in pairwise(each)]
    return sum(steps) if steps else None

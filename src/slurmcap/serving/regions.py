"""Places each benchmark of one deployment on the load curve, and says what limits it."""

import math
from collections.abc import Sequence
from typing import Literal

from slurmcap.sources.serving.vllm import Run

Region = Literal["under-loaded", "knee", "saturated", "collapse"]
Cause = Literal["queueing", "kv_cache", "unclear"]

# docs/serving.md explains these to the user.
_KNEE_TTFT = 1.5  # times the lightest run's
_SATURATED_TTFT = 2
_BACKLOG_TTFT = 10
_JUMP_ITL = 2
_FALL = 0.9  # of the best throughput at a lighter load
_FLAT_GAIN = 0.25  # the share of the added load that became throughput
_KNEE_GAIN = 0.75
_COLLAPSE_FAILURES = 0.05


def is_burst(run: Run) -> bool:
    """Everything sent at once: it shows the top speed, but queues however good the server is."""
    return run.offered_rate is None and run.max_concurrency is None


def by_load(run: Run) -> tuple[float, float]:
    return run.offered_rate or math.inf, run.max_concurrency or math.inf


def throughput(run: Run) -> float:
    return run.completed / run.duration_seconds


def failure_share(run: Run) -> float:
    return run.failed / (run.completed + run.failed) if run.completed else 1


def keeps_up(run: Run) -> bool | None:
    """Whether requests finished as fast as they were offered. None where no rate was.

    Throughput alone cannot tell: a run's duration includes the decoding of its last requests, so a
    short run reports well under its rate even on an idle server.
    """
    if run.offered_rate is None:
        return None
    if not run.completed:
        return False
    sent = run.completed + run.failed
    sending = sent / run.offered_rate * (1.02 + 2 / math.sqrt(sent))
    # The run ends with a long request: take twice the mean length.
    last_request = 2 * (run.output_tokens or 0) / run.completed * (_token_gap(run) or 0)
    # Waiting before the first token is the backlog itself, so little is allowed for it.
    return run.duration_seconds <= sending + last_request + min(_typical_ttft(run) or 0, 1)


def regions(runs: Sequence[Run]) -> list[Region | None]:
    """For runs in order of load. None where there is nothing to compare a run with."""
    found: list[Region | None] = []
    for run in runs:
        lighter = [each for each in runs if by_load(each) < by_load(run) and each.completed]
        region = _region(run, lighter)
        if region == "under-loaded" and "knee" in found:
            region = "knee"
        found.append(region)
    if len({by_load(run) for run in runs}) == 1:
        return [None if region == "under-loaded" else region for region in found]
    return found


def _region(run: Run, lighter: Sequence[Run]) -> Region:
    if failure_share(run) > _COLLAPSE_FAILURES or _has_fallen(run, lighter):
        return "collapse"
    if keeps_up(run) is False or (is_burst(run) and lighter):
        return "saturated"
    if not lighter:
        return "under-loaded"
    climb = max(
        ratio(_typical_ttft(run), _typical_ttft(lighter[0])) or 1,
        ratio(run.latency("ttft", 99), lighter[0].latency("ttft", 99)) or 1,
    )
    gain = _gain(run, lighter[-1])
    # A short run ends before its backlog shows in the throughput.
    if (ttft_ratio(run, lighter[0]) or 1) >= _BACKLOG_TTFT:
        return "saturated"
    if gain < _FLAT_GAIN and (climb >= _SATURATED_TTFT or run.offered_rate is None):
        return "saturated"
    is_flattening = gain < _KNEE_GAIN and run.offered_rate is None
    return "knee" if climb >= _KNEE_TTFT or is_flattening else "under-loaded"


def _has_fallen(run: Run, lighter: Sequence[Run]) -> bool:
    best = max(map(throughput, lighter), default=0)
    if throughput(run) >= _FALL * best:
        return False
    # A shorter run reports less too, so a fall counts only where the server was also slow.
    return not keeps_up(run) or (token_gap_ratio(run, lighter[-1]) or 1) >= _JUMP_ITL


def _gain(run: Run, before: Run) -> float:
    added = ratio(run.offered_rate, before.offered_rate)
    if added in (None, 1):
        added = ratio(run.max_concurrency, before.max_concurrency)
    if added is None or added <= 1:
        return 1
    return (throughput(run) / throughput(before) - 1) / (added - 1)


def cause(run: Run, before: Run, region: Region, is_preempting: bool | None) -> Cause:
    """Why `run` is past the knee, from how it differs from the last run that was not."""
    gaps, climb = token_gap_ratio(run, before), ttft_ratio(run, before)
    if gaps is None or climb is None:
        return "unclear"
    if gaps >= _JUMP_ITL:
        is_short_of_cache = region == "collapse" if is_preempting is None else is_preempting
        return "kv_cache" if is_short_of_cache else "unclear"
    return "queueing" if region == "saturated" and climb >= _KNEE_TTFT else "unclear"


def ttft_ratio(run: Run, before: Run) -> float | None:
    return ratio(_typical_ttft(run), _typical_ttft(before))


def token_gap_ratio(run: Run, before: Run) -> float | None:
    return ratio(_token_gap(run), _token_gap(before))


def ratio(value: float | None, base: float | None) -> float | None:
    return value / base if value and base else None


def _typical_ttft(run: Run) -> float | None:
    return run.latency("ttft", 50) or run.latency("ttft", 99)


def _token_gap(run: Run) -> float | None:
    """A preempted request stalls for a few long gaps, which TPOT shows and the median gap hides."""
    medians = [run.latency("itl", 50), run.latency("tpot", 50)]
    return max(filter(None, medians), default=run.latency("itl", 99) or run.latency("tpot", 99))

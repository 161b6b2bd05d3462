"""How a fixed fleet serves a load, by formula or by replaying a log.

Replicas share one queue, first come first served, and each serves `concurrency` requests at once.
"""

import heapq
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from slurmcap.config.serving import Endpoint
from slurmcap.queueing.formulas import Queue, allen_cunneen, wait_percentile
from slurmcap.queueing.tails import SHARES, Floats, gamma_quantiles, response_percentile
from slurmcap.serving.traffic import Traffic

# From here on, compiling the replay takes less time than it saves.
_LONG_LOG = 60_000
_DRAWN_REQUESTS = 300_000


@dataclass(frozen=True)
class Outcome:
    """Waits are in the queue, and latencies end to end. All are None under overload."""

    replicas: int
    utilization: float
    is_met: bool = False
    probability_of_waiting: float | None = None
    mean_wait_seconds: float | None = None
    p95_wait_seconds: float | None = None
    p99_wait_seconds: float | None = None
    p95_latency_seconds: float | None = None
    p99_latency_seconds: float | None = None
    # At the percentiles that the targets name.
    achieved_wait_seconds: float | None = None
    achieved_latency_seconds: float | None = None


class Formula:
    """Allen–Cunneen, which is Erlang C for M/M/c and Pollaczek–Khinchine's mean for M/G/1."""

    def __init__(self, traffic: Traffic, endpoint: Endpoint) -> None:
        self.traffic = traffic
        self.endpoint = endpoint
        self.fixed_seconds = endpoint.network + endpoint.overhead

    def outcome(self, replicas: int, factor: float = 1, *, is_brief: bool = False) -> Outcome:
        """With arrivals `factor` times as fast. A brief one holds only what the targets need."""
        profile, target, latency = self.traffic.profile, self.endpoint.target, self.endpoint.latency
        utilization = factor * profile.busy_replicas / replicas if replicas else np.inf
        if not replicas or not self._queue(replicas, factor).is_stable:
            return Outcome(replicas, utilization)
        waits = self._waits(replicas, factor)
        wait = waits.wait(target.percentile) if target else None
        whole = self.fixed_seconds + waits.response(latency.percentile) if latency else None
        pairs = ((target, wait), (latency, whole))
        return Outcome(
            replicas=replicas,
            utilization=utilization,
            is_met=all(is_within(got or 0, goal.seconds) for goal, got in pairs if goal),
            probability_of_waiting=waits.chance,
            mean_wait_seconds=waits.mean,
            p95_wait_seconds=None if is_brief else waits.wait(95),
            p99_wait_seconds=None if is_brief else waits.wait(99),
            p95_latency_seconds=None if is_brief else self.fixed_seconds + waits.response(95),
            p99_latency_seconds=None if is_brief else self.fixed_seconds + waits.response(99),
            achieved_wait_seconds=wait,
            achieved_latency_seconds=whole,
        )

    def is_met(self, replicas: int, factor: float = 1) -> bool:
        return self.outcome(replicas, factor, is_brief=True).is_met

    def service_percentile(self, percentile: float) -> float:
        return float(np.interp(percentile / 100, SHARES, self.traffic.service_quantiles))

    def _queue(self, replicas: int, factor: float) -> Queue:
        load = self.traffic.profile
        slots = replicas * load.concurrency
        return Queue(slots, load.rate * factor, load.service_seconds, load.ca, load.cs)

    def _waits(self, replicas: int, factor: float) -> "_Predicted | _Replayed":
        queue = self._queue(replicas, factor)
        mean = allen_cunneen(queue).mean_seconds or 0
        chance = queue.probability_of_waiting if mean else 0
        return _Predicted(mean, chance, self.traffic.service_quantiles)


class Replay(Formula):
    """Request by request, so that it meets the busy periods that a formula averages away.

    What no log gives is drawn from a gamma distribution with the stated mean and CV.
    """

    def __init__(self, traffic: Traffic, endpoint: Endpoint) -> None:
        super().__init__(traffic, endpoint)
        arrivals, services, load = traffic.arrivals, traffic.services, traffic.profile
        random = np.random.default_rng(0)
        if arrivals is None:
            gaps = gamma_quantiles(1 / load.rate, load.ca, SHARES)
            arrivals = _drawn(gaps, _DRAWN_REQUESTS, random).cumsum()
        if services is None:
            services = _drawn(traffic.service_quantiles, len(arrivals), random)
        self._arrivals, self._services = arrivals, services

    def service_percentile(self, percentile: float) -> float:
        return float(np.percentile(self._services, percentile))

    def _waits(self, replicas: int, factor: float) -> "_Replayed":
        count = len(self._arrivals)
        slots = min(replicas * self.traffic.profile.concurrency, count)
        columns = (self._arrivals / factor, self._services, np.zeros(slots), np.zeros(count))
        if count > _LONG_LOG:
            waits = _compiled_serve()(*columns)
        else:
            waits = np.array(_serve(*(column.tolist() for column in columns)))
        return _Replayed(float(waits.mean()), float((waits > 1e-9).mean()), waits, self._services)


def is_within(seconds: float, limit_seconds: float) -> bool:
    return seconds <= limit_seconds + 1e-9


def _drawn(quantiles: Floats, count: int, random: np.random.Generator) -> Floats:
    """Evenly spaced quantiles in a random order, so that no luck is left in their mean."""
    return np.interp((random.permutation(count) + 0.5) / count, SHARES, quantiles)


def _serve(arrivals: Any, services: Any, idle_from: Any, waits: Any) -> Any:
    """Fills in each request's wait, when it takes the slot that is free first."""
    free_at = list(idle_from)
    for index in range(len(arrivals)):
        start = max(arrivals[index], free_at[0])
        heapq.heapreplace(free_at, start + services[index])
        waits[index] = start - arrivals[index]
    return waits


@cache
def _compiled_serve() -> Any:
    from slurmcap.cluster.jit import compiled

    return compiled(_serve)


@dataclass(frozen=True)
class _Predicted:
    mean: float
    chance: float
    service_quantiles: Floats

    def wait(self, percentile: float) -> float:
        return wait_percentile(self.mean, self.chance, percentile)

    def response(self, percentile: float) -> float:
        return response_percentile(self.service_quantiles, self.mean, self.chance, percentile)


@dataclass(frozen=True)
class _Replayed:
    mean: float
    chance: float
    waits: Floats
    services: Floats

    def wait(self, percentile: float) -> float:
        return float(np.percentile(self.waits, percentile))

    def response(self, percentile: float) -> float:
        return float(np.percentile(self.waits + self.services, percentile))

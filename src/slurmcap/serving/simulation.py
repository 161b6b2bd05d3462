"""Replicas behind one bounded queue, under Kubernetes' Horizontal Pod Autoscaler.

reports/serving/simulation.js is the same model for the page. Change the two together: a test holds
one against the other in a browser.
"""

import heapq
import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Policy = Literal["utilization", "queue_depth", "fixed"]
POLICIES: tuple[Policy, ...] = ("utilization", "queue_depth", "fixed")

SYNC_SECONDS = 15
# In each sync a fleet may double, or grow to this many replicas if that is more. Kubernetes'
# manual says "by", but that holds only for an autoscaler that sets `behavior`.
STEP_REPLICAS = 4


@dataclass(frozen=True)
class Scaling:
    replicas: int  # the fixed fleet, and what the others start with
    min_replicas: int
    max_replicas: int
    target_utilization: float
    target_queue: float  # waiting requests for each replica
    tolerance: float
    cooldown_seconds: float
    startup_seconds: float
    queue_limit: int
    concurrency: int


@dataclass(frozen=True)
class Period:
    """From one sync to the next."""

    seconds: float
    replicas: int  # ready or starting
    paid_replica_seconds: float
    ready_slot_seconds: float
    busy_slot_seconds: float
    queued_seconds: float


class Autoscaler:
    """desired = ceil(replicas × metric ÷ target), damped as Kubernetes does without `behavior`."""

    def __init__(self, policy: Policy, scaling: Scaling, replicas: int) -> None:
        self._policy = policy
        self._scaling = scaling
        self._recommended = deque([(0.0, replicas)])

    def decide(self, now: float, ready: int, period: Period) -> int:
        scaling, current = self._scaling, period.replicas
        if self._policy == "fixed":
            return current
        wanted = self._recommend(ready, period)
        while self._recommended and self._recommended[0][0] <= now - scaling.cooldown_seconds:
            self._recommended.popleft()
        self._recommended.append((now, wanted))
        # The highest recent need counts on the way up too, so growth can outlast its cause.
        highest = max(count for _, count in self._recommended)
        wanted = min(highest, max(2 * current, STEP_REPLICAS))
        return max(scaling.min_replicas, min(scaling.max_replicas, wanted))

    def _recommend(self, ready: int, period: Period) -> int:
        scaling, current = self._scaling, period.replicas
        if self._policy == "queue_depth":
            needed = period.queued_seconds / period.seconds / scaling.target_queue
            ratio = needed / current
        else:
            utilization = period.busy_slot_seconds / period.ready_slot_seconds
            ratio = utilization / scaling.target_utilization
            needed = ready * ratio
            # Replicas that are still starting count as idle, so they are not asked for twice.
            if ratio > 1:
                ratio = max(1, needed / current)
        return current if abs(ratio - 1) <= scaling.tolerance + 1e-9 else math.ceil(needed - 1e-9)


class Simulation:
    """Runs on creation. `waits` has each request's wait, or NaN if it was dropped."""

    def __init__(
        self,
        arrivals: Sequence[float],
        services: Sequence[float],
        duration_seconds: float,
        policy: Policy,
        scaling: Scaling,
    ) -> None:
        self.waits = [math.nan] * len(arrivals)
        self.periods: list[Period] = []
        self._arrivals, self._services, self._scaling = arrivals, services, scaling
        self._ready = scaling.replicas
        if policy != "fixed":
            self._ready = max(scaling.min_replicas, min(scaling.max_replicas, scaling.replicas))
        self._starting: deque[float] = deque()  # when each will be ready
        self._running: list[float] = []  # when each will end, as a heap
        self._queue: deque[int] = deque()
        self._now, self._next = 0.0, 0
        autoscaler = Autoscaler(policy, scaling, self._ready)
        for sync in range(1, math.ceil(duration_seconds / SYNC_SECONDS) + 1):
            period = self._run_until(min(sync * SYNC_SECONDS, duration_seconds))
            self.periods.append(period)
            if self._now < duration_seconds:
                self._resize(autoscaler.decide(self._now, self._ready, period))
        # Those still in the queue are served too: leaving them out would flatter an overload.
        self._run_until(max(duration_seconds, *self._starting, 0))
        while self._queue:
            self._run_until(self._running[0])

    def _run_until(self, end: float) -> Period:
        arrivals, queue = self._arrivals, self._queue
        running, starting = self._running, self._starting
        concurrency, replicas = self._scaling.concurrency, self._ready + len(starting)
        began = now = self._now
        ready_seconds = busy_seconds = draining_seconds = queued_seconds = 0.0
        while True:
            slots = self._ready * concurrency
            while queue and len(running) < slots:
                self._start(queue.popleft(), now)
            arrival = arrivals[self._next] if self._next < len(arrivals) else math.inf
            finish = running[0] if running else math.inf
            readied = starting[0] if starting else math.inf
            then = min(arrival, finish, readied, end)
            ready_seconds += slots * (then - now)
            queued_seconds += len(queue) * (then - now)
            if len(running) > slots:  # a replica that was removed first finishes its requests
                draining_seconds += (len(running) - slots) * (then - now)
                busy_seconds += slots * (then - now)
            else:
                busy_seconds += len(running) * (then - now)
            now = then
            if finish == now:
                heapq.heappop(running)
            elif readied == now:
                starting.popleft()
                self._ready += 1
            elif arrival == now:
                if len(running) < slots or len(queue) < self._scaling.queue_limit:
                    queue.append(self._next)
                self._next += 1
            else:
                break
        self._now = now
        paid = replicas * (now - began) + draining_seconds / concurrency
        return Period(now - began, replicas, paid, ready_seconds, busy_seconds, queued_seconds)

    def _start(self, request: int, now: float) -> None:
        self.waits[request] = now - self._arrivals[request]
        heapq.heappush(self._running, now + self._services[request])

    def _resize(self, replicas: int) -> None:
        while self._ready + len(self._starting) < replicas:
            self._starting.append(self._now + self._scaling.startup_seconds)
        while self._starting and self._ready + len(self._starting) > replicas:
            self._starting.pop()
        self._ready = min(self._ready, replicas)

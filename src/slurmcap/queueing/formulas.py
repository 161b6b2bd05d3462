"""Mean and tail waits of a queue in steady state.

Throughout, `ca` and `cs` are the coefficients of variation of the gaps between arrivals and of
service time. Rates are per second.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise


@dataclass(frozen=True)
class Wait:
    """What a model predicts. All None when the queue has no steady state."""

    mean_seconds: float | None = None
    p95_seconds: float | None = None
    queue_length: float | None = None


@dataclass(frozen=True)
class Queue:
    """Identical servers that share one line. `servers` need not be whole."""

    servers: float
    arrival_rate: float
    service_seconds: float
    ca: float = 1
    cs: float = 1

    @property
    def offered_load(self) -> float:
        return self.arrival_rate * self.service_seconds

    @property
    def utilization(self) -> float:
        return self.offered_load / self.servers

    @property
    def is_stable(self) -> bool:
        # Rounding can leave a load of exactly 1 a hair below it, with an absurd finite wait.
        return self.utilization < 1 - 1e-12

    @property
    def backlog_growth_rate(self) -> float:
        """Jobs added to the queue each second, for as long as the overload lasts."""
        return max(0.0, self.arrival_rate - self.servers / self.service_seconds)

    @property
    def probability_of_waiting(self) -> float:
        return erlang_c(self.servers, self.offered_load) if self.is_stable else 1.0


def erlang_c(servers: float, offered_load: float) -> float:
    """The chance that an arrival waits in M/M/c, interpolated between whole numbers of servers."""
    if offered_load >= servers:
        return 1.0
    whole = math.floor(servers)
    # The recursion for Erlang B, unlike the factorials in the textbook form, cannot overflow.
    blocking = 1.0
    for count in range(1, whole + 1):
        blocking = offered_load * blocking / (count + offered_load * blocking)
        if blocking == 0:
            return 0.0
    if part := servers - whole:
        above = offered_load * blocking / (whole + 1 + offered_load * blocking)
        blocking = blocking ** (1 - part) * above**part
    return blocking / (1 - offered_load / servers * (1 - blocking))


def kingman(queue: Queue) -> Wait:
    """G/G/1 in heavy traffic, with the pool as one fast server that makes every job wait."""
    if not queue.is_stable:
        return Wait()
    rho = queue.utilization
    mean = rho / (1 - rho) * _variability(queue) * queue.service_seconds / queue.servers
    return _wait(queue, mean, probability_of_waiting=1)


def allen_cunneen(queue: Queue) -> Wait:
    """G/G/c. With ca = cs = 1 it is M/M/c, and exact."""
    if not queue.is_stable:
        return Wait()
    waiting = queue.probability_of_waiting
    mean = waiting * queue.service_seconds / (queue.servers - queue.offered_load)
    return _wait(queue, mean * _variability(queue), waiting)


def pollaczek_khinchine(arrival_rate: float, service_seconds: float, cs: float) -> float | None:
    """The exact mean wait of M/G/1."""
    return kingman(Queue(1, arrival_rate, service_seconds, ca=1, cs=cs)).mean_seconds


def wait_percentile(mean_seconds: float, probability_of_waiting: float, percentile: float) -> float:
    """Takes the waits of those who wait at all to be exponential."""
    tail = 1 - percentile / 100
    if probability_of_waiting <= tail:
        return 0.0
    return mean_seconds / probability_of_waiting * math.log(probability_of_waiting / tail)


def priority_factors(loads: Sequence[float]) -> list[float]:
    """Cobham: each tier's wait over the pool's, under strict priority without preemption.

    `loads` are the tiers' utilizations, highest priority first, and sum to less than 1.
    """
    idle = 1 - sum(loads)
    cumulative = accumulate(loads, initial=0.0)
    return [idle / ((1 - above) * (1 - through)) for above, through in pairwise(cumulative)]


def _variability(queue: Queue) -> float:
    return (queue.ca**2 + queue.cs**2) / 2


def _wait(queue: Queue, mean_seconds: float, probability_of_waiting: float) -> Wait:
    return Wait(
        mean_seconds=mean_seconds,
        p95_seconds=wait_percentile(mean_seconds, probability_of_waiting, 95),
        queue_length=queue.arrival_rate * mean_seconds,
    )

"""The requests that a simulation serves, made so that a browser can make the very same ones."""

import math
from dataclasses import dataclass

import numpy as np

from slurmcap.errors import SlurmcapError
from slurmcap.queueing.tails import SHARES, Floats
from slurmcap.serving.traffic import Traffic, busiest
from slurmcap.units import DAY, HOUR, duration

MOST_REQUESTS = 3_000_000
MOST_SECONDS = 31 * DAY
BURST_SHARES = (0.4, 0.6)  # of the run
_SERVICE_STEPS = 4096


@dataclass(frozen=True)
class Stream:
    """Requests at a rate of 1 and a mean service time of 1, ready to be scaled to any."""

    seed: int
    duration_seconds: float | None  # None where the gaps of a log decide it
    gaps: Floats | None  # a log's; else they are exponential
    services: Floats | None  # a log's
    service_steps: Floats | None  # equally likely service times; else they are exponential

    def requests(
        self, rate: float, service_seconds: float, burst: float
    ) -> tuple[Floats, Floats, float]:
        """Each one's arrival and service time, and the length of the run."""
        if self.gaps is not None:
            arrivals = np.cumsum(self.gaps) / rate
            seconds = float(arrivals[-1])
        else:
            assert self.duration_seconds
            seconds = self.duration_seconds
            arrivals = self._poisson(rate, seconds, burst)
        return arrivals, self._unit_services(len(arrivals)) * service_seconds, seconds

    def _poisson(self, rate: float, seconds: float, burst: float) -> Floats:
        start, end = (share * seconds for share in BURST_SHARES)
        # A burst is a stretch in which the stream's own clock runs fast.
        extra = (burst - 1) * (end - start)
        expected = rate * (seconds + extra)
        draws = uniforms(self.seed, math.ceil(expected + 8 * math.sqrt(expected)) + 16)
        clock = np.cumsum(-np.log(draws)) / rate
        within = np.where(clock < end + extra, start + (clock - start) / burst, clock - extra)
        times = np.where(clock < start, clock, within)
        return np.asarray(times[times < seconds])

    def _unit_services(self, count: int) -> Floats:
        if self.services is not None:
            return self.services
        draws = uniforms(self.seed + 2**31, count)
        if self.service_steps is None:
            return -np.log(draws)
        return np.asarray(self.service_steps[(draws * len(self.service_steps)).astype(int)])


def uniforms(seed: int, count: int) -> Floats:
    """Between 0 and 1, from the Mulberry32 generator, which needs only 32-bit arithmetic."""
    state = np.arange(1, count + 1, dtype=np.uint32) * np.uint32(0x6D2B79F5)
    state += np.uint32(seed % 2**32)
    state = (state ^ (state >> 15)) * (state | 1)
    state ^= state + (state ^ (state >> 7)) * (state | 61)
    return ((state ^ (state >> 14)) + 0.5) / 2**32


def make_stream(traffic: Traffic, seconds: float | None, burst: float, seed: int) -> Stream:
    """Of a log, the busiest stretch of `seconds`, or all of it."""
    profile = traffic.profile
    steps = None if profile.cs == 1 or traffic.services is not None else _steps(traffic)
    if traffic.arrivals is None:
        seconds = seconds or HOUR
        _refuse_too_long(profile.rate * seconds * (1 + (burst - 1) * 0.2), seconds)
        return Stream(seed, seconds, None, None, steps)
    first, count = busiest(traffic.arrivals, seconds or math.inf)
    arrivals = traffic.arrivals[first : first + count]
    if arrivals[-1] == arrivals[0]:
        raise SlurmcapError("No stretch that short holds two arrivals. Raise `duration`.")
    _refuse_too_long(count, arrivals[-1] - arrivals[0])
    gaps = _compact(np.diff(arrivals, prepend=arrivals[0]) * profile.rate)
    if traffic.services is None:
        return Stream(seed, None, gaps, None, steps)
    services = traffic.services[first : first + count] / profile.service_seconds
    return Stream(seed, None, gaps, _compact(services), None)


def _steps(traffic: Traffic) -> Floats:
    """The mean of each step, not its middle, so that a long tail keeps its weight."""
    from scipy.integrate import cumulative_trapezoid

    area = cumulative_trapezoid(traffic.service_quantiles, SHARES, initial=0)
    shares = np.linspace(SHARES[0], SHARES[-1], _SERVICE_STEPS + 1)
    steps = np.diff(np.interp(shares, SHARES, area))
    return _compact(steps / steps.mean())


def _compact(values: Floats) -> Floats:
    """Rounded as the page stores them."""
    return values.astype(np.float32).astype(np.float64)


def _refuse_too_long(requests: float, seconds: float) -> None:
    if requests > MOST_REQUESTS or seconds > MOST_SECONDS:
        raise SlurmcapError(
            f"That is {requests:,.0f} requests over {duration(seconds)}, and a simulation takes at "
            f"most {MOST_REQUESTS:,} over {duration(MOST_SECONDS)}.\nGive a shorter `duration`."
        )

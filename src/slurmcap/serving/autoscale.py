"""Serves the same requests under each scaling policy, and measures what came of it."""

import math
from dataclasses import dataclass

import numpy as np

from slurmcap.errors import SlurmcapError
from slurmcap.queueing.tails import Floats
from slurmcap.serving.simulation import POLICIES, SYNC_SECONDS, Policy, Scaling, Simulation
from slurmcap.serving.stream import Stream
from slurmcap.serving.traffic import Profile, Traffic
from slurmcap.units import counted, per_second, percent

MOST_MOMENTS = 240


@dataclass(frozen=True)
class Moment:
    """A stretch of the run. Its requests are those that arrived in it."""

    start_seconds: float
    replicas: float
    queue_length: float
    p95_latency_seconds: float | None
    drops: int


@dataclass(frozen=True)
class Run:
    """Latency is wait plus service, of the requests that were not dropped."""

    drops: int
    drop_share: float
    probability_of_waiting: float
    mean_wait_seconds: float
    p95_wait_seconds: float
    p95_latency_seconds: float
    p99_latency_seconds: float
    utilization: float
    mean_replicas: float
    peak_replicas: int
    cost_per_hour: float | None
    over_time: list[Moment]


@dataclass(frozen=True)
class Comparison:
    traffic: Profile
    burst: float
    scaling: Scaling
    price: float | None
    seed: int
    duration_seconds: float
    requests: int
    policies: dict[Policy, Run]
    warnings: list[str]


def steady_replicas(profile: Profile, target_utilization: float, least: int, most: int) -> int:
    """The fleet that the mean load would fill to the target."""
    return max(least, min(most, math.ceil(profile.busy_replicas / target_utilization - 1e-9)))


def compare(
    traffic: Traffic, stream: Stream, scaling: Scaling, burst: float, price: float | None
) -> Comparison:
    profile = traffic.profile
    arrivals, services, seconds = stream.requests(profile.rate, profile.service_seconds, burst)
    if not len(arrivals):
        raise SlurmcapError("No request arrives in so short a run. Raise `duration` or `rate`.")
    lists = (arrivals.tolist(), services.tolist())
    policies = {
        policy: _measure(Simulation(*lists, seconds, policy, scaling), arrivals, services, price)
        for policy in POLICIES
    }
    return Comparison(
        traffic=profile,
        burst=burst,
        scaling=scaling,
        price=price,
        seed=stream.seed,
        duration_seconds=seconds,
        requests=len(arrivals),
        policies=policies,
        warnings=traffic.warnings + warn_of_settings(profile, scaling, burst),
    )


def warn_of_settings(profile: Profile, scaling: Scaling, burst: float) -> list[str]:
    """reports/serving/finding.js says the same as the page's sliders move."""
    return _target_too_high(scaling) + _overloads(profile, scaling, burst)


def _target_too_high(scaling: Scaling) -> list[str]:
    target, margin = scaling.target_utilization, 1 + scaling.tolerance
    if target * margin < 1 - 1e-9:
        return []
    highest = (math.ceil(100 / margin - 1e-6) - 1) / 100
    return [
        f"At a target of {percent(target)}, scaling on utilization never adds a replica. It waits "
        f"for utilization above {percent(target * margin)} (the target and its tolerance), and no "
        f"replica is more than 100% busy. Aim at {percent(highest)} or less."
    ]


def _overloads(profile: Profile, scaling: Scaling, burst: float) -> list[str]:
    when = " in the burst" if burst > 1 else ""
    rate, each = profile.rate * burst, profile.concurrency / profile.service_seconds
    fleets = {"the largest fleet": scaling.max_replicas, "the fixed fleet": scaling.replicas}
    return [
        f"Overloaded{when}: {name}, {counted(replicas, 'replica')}, serves at most "
        f"{per_second(replicas * each)}, against {per_second(rate)}. The queue fills, and the "
        "rest are dropped."
        for name, replicas in fleets.items()
        if rate >= replicas * each * (1 - 1e-12)
    ]


def _measure(run: Simulation, arrivals: Floats, services: Floats, price: float | None) -> Run:
    all_waits = np.array(run.waits)
    all_latencies = all_waits + services
    is_served = ~np.isnan(all_waits)
    waits, latencies, periods = all_waits[is_served], all_latencies[is_served], run.periods
    replicas = sum(p.paid_replica_seconds for p in periods) / sum(p.seconds for p in periods)
    busy_seconds = sum(p.busy_slot_seconds for p in periods)
    return Run(
        drops=len(arrivals) - len(waits),
        drop_share=(len(arrivals) - len(waits)) / len(arrivals),
        probability_of_waiting=float((waits > 0).mean()),
        mean_wait_seconds=float(waits.mean()),
        p95_wait_seconds=float(np.percentile(waits, 95)),
        p95_latency_seconds=float(np.percentile(latencies, 95)),
        p99_latency_seconds=float(np.percentile(latencies, 99)),
        utilization=busy_seconds / sum(p.ready_slot_seconds for p in periods),
        mean_replicas=replicas,
        peak_replicas=max(p.replicas for p in periods),
        cost_per_hour=None if price is None else replicas * price,
        over_time=_over_time(run, arrivals, all_latencies),
    )


def _over_time(run: Simulation, arrivals: Floats, latencies: Floats) -> list[Moment]:
    step = math.ceil(len(run.periods) / MOST_MOMENTS)
    firsts = range(0, len(run.periods), step)
    cuts = np.searchsorted(arrivals, [first * SYNC_SECONDS for first in firsts[1:]])
    moments = []
    for first, own in zip(firsts, np.split(latencies, cuts), strict=True):
        periods, served = run.periods[first : first + step], own[~np.isnan(own)]
        seconds = sum(p.seconds for p in periods)
        moments.append(
            Moment(
                start_seconds=first * SYNC_SECONDS,
                replicas=sum(p.replicas * p.seconds for p in periods) / seconds,
                queue_length=sum(p.queued_seconds for p in periods) / seconds,
                p95_latency_seconds=float(np.percentile(served, 95)) if len(served) else None,
                drops=len(own) - len(served),
            )
        )
    return moments

"""The fewest replicas that keep a promise about latency, and what that fleet looks like."""

import math
from bisect import bisect_left
from dataclasses import dataclass

from slurmcap.config import Target
from slurmcap.config.serving import Endpoint
from slurmcap.errors import SlurmcapError
from slurmcap.queueing.tails import bisect
from slurmcap.serving.fleet import Formula, Outcome, Replay, is_within
from slurmcap.serving.traffic import Profile, Traffic
from slurmcap.units import HOUR, counted, latency, per_second, percent

_CURVE_POINTS = 24


@dataclass(frozen=True)
class Breakdown:
    """Where a request's time goes, on average. Means add up; percentiles do not."""

    network_seconds: float
    queue_seconds: float
    compute_seconds: float
    overhead_seconds: float
    total_seconds: float


@dataclass(frozen=True)
class InFlight:
    """Little's law: the rate times the time spent."""

    waiting: float
    in_service: float
    total: float


@dataclass(frozen=True)
class Headroom:
    max_rate: float  # the highest at which the targets hold
    burst_factor: float  # that, over the rate
    one_replica_out: Outcome
    replicas_with_spare: int


@dataclass(frozen=True)
class CurvePoint:
    rate: float
    fleet: Outcome
    one_replica_out: Outcome


@dataclass(frozen=True, kw_only=True)
class Sizing(Outcome):
    """The fleet that was given, else the fewest replicas that meet the targets."""

    fewest_replicas: int
    model: str
    formula_replicas: int | None  # beside a replay, each method's own answer
    replay_replicas: int | None
    formula: Outcome | None  # and the formula's figures for this fleet
    traffic: Profile
    target: Target | None
    latency_target: Target | None
    mean_latency: Breakdown
    in_flight: InFlight
    headroom: Headroom
    cost_per_hour: float | None
    cost_per_million: float | None
    fleets: list[Outcome]
    curve: list[CurvePoint]
    warnings: list[str]


def size(traffic: Traffic, endpoint: Endpoint) -> Sizing:
    profile, formula = traffic.profile, Formula(traffic, endpoint)
    # The formula understates bursts, and a short replay may be lucky, so both must hold.
    is_replayed = profile.log is not None or profile.ca > 1
    models = [formula, Replay(traffic, endpoint)] if is_replayed else [formula]
    for each in models:
        _refuse_impossible(each)
    answers = [_fewest(each) for each in models]
    fewest = max(answers)
    model = models[-1] if answers[-1] == fewest else formula
    replicas = endpoint.replicas or fewest
    chosen = model.outcome(replicas)
    if chosen.mean_wait_seconds is None:
        raise SlurmcapError(_overload(profile, replicas, fewest))
    parts = (endpoint.network, chosen.mean_wait_seconds, profile.service_seconds, endpoint.overhead)
    factor = min(_most_load(each, replicas) for each in models)
    hourly = None if endpoint.price is None else replicas * endpoint.price
    least = max(math.floor(profile.busy_replicas), min(replicas, fewest) - 3, 1)
    return Sizing(
        **vars(chosen),
        fewest_replicas=fewest,
        model=_notation(profile, replicas) if model is formula else "replay",
        formula_replicas=answers[0] if is_replayed else None,
        replay_replicas=answers[1] if is_replayed else None,
        formula=formula.outcome(replicas) if is_replayed else None,
        traffic=profile,
        target=endpoint.target,
        latency_target=endpoint.latency,
        mean_latency=Breakdown(*parts, total_seconds=sum(parts)),
        in_flight=InFlight(*(profile.rate * each for each in (*parts[1:3], sum(parts)))),
        headroom=Headroom(factor * profile.rate, factor, model.outcome(replicas - 1), fewest + 1),
        cost_per_hour=hourly,
        cost_per_million=None if hourly is None else hourly / (profile.rate * HOUR) * 1e6,
        fleets=[model.outcome(n) for n in sorted({*range(least, fewest + 3)[-7:], replicas})],
        curve=_curve(model, replicas),
        warnings=traffic.warnings + _warnings(profile),
    )


def _refuse_impossible(model: Formula) -> None:
    """More replicas shorten the queue, and nothing else."""
    if not (goal := model.endpoint.latency):
        return
    service = model.service_percentile(goal.percentile)
    floor, profile = service + model.fixed_seconds, model.traffic.profile
    if is_within(floor, goal.seconds):
        return
    rest = f", and network and overhead {latency(model.fixed_seconds)}" * bool(model.fixed_seconds)
    is_assumed = model.endpoint.cs is None and profile.cs == 1
    raise SlurmcapError(
        f"No number of replicas gives a p{goal.percentile:g} latency of {latency(goal.seconds)}: "
        f"with no queue at all, the service time is {latency(service)} at that percentile "
        f"(mean {latency(profile.service_seconds)}){rest}.\n"
        f"Raise `latency` above {latency(floor)}, or make each request faster."
        + " Service times were taken to be exponential; if they vary less, set `cs`."
        * is_assumed
    )


def _fewest(model: Formula) -> int:
    overloaded, step = math.floor(model.traffic.profile.busy_replicas), 1
    while not model.is_met(overloaded + step):
        step *= 2
    candidates = range(overloaded + step // 2 + 1, overloaded + step + 1)
    return candidates[bisect_left(candidates, True, key=model.is_met)]


def _most_load(model: Formula, replicas: int) -> float:
    """How many times as fast requests could come with the targets still met."""
    # On a log scale, since a nearly idle replica can take many thousand times its load.
    full = math.log(replicas / model.traffic.profile.busy_replicas)
    ends = (0.0, full) if model.is_met(replicas) else (-12.0, 0.0)
    return math.exp(bisect(lambda x: not model.is_met(replicas, math.exp(x)), *ends, steps=16)[0])


def _curve(model: Formula, replicas: int) -> list[CurvePoint]:
    profile = model.traffic.profile
    first, last = 0.5, 0.99 * replicas / profile.busy_replicas
    factors = {1.0, *(first + (last - first) * n / _CURVE_POINTS for n in range(_CURVE_POINTS + 1))}
    return [
        CurvePoint(
            profile.rate * factor,
            model.outcome(replicas, factor, is_brief=True),
            model.outcome(replicas - 1, factor, is_brief=True),
        )
        for factor in sorted(factors)
    ]


def _notation(profile: Profile, replicas: int) -> str:
    letters = {0.0: "D", 1.0: "M"}
    arrivals, service = letters.get(profile.ca, "G"), letters.get(profile.cs, "G")
    return f"{arrivals}/{service}/{replicas * profile.concurrency}"


def _overload(profile: Profile, replicas: int, fewest: int) -> str:
    capacity = replicas * profile.concurrency / profile.service_seconds
    excess = profile.rate - capacity
    growth = f"grows by {per_second(excess)}" if excess > 1e-9 else "drifts without limit"
    return (
        f"Overloaded: the load is {percent(profile.rate / capacity)} of what "
        f"{counted(replicas, 'replica')} can serve, so there is no steady state and the queue "
        f"{growth}.\nThe target takes {counted(fewest, 'replica')}."
    )


def _warnings(profile: Profile) -> list[str]:
    if not profile.decode_seconds or profile.concurrency > 1:
        return []
    return [
        "Each replica was taken to serve one request at a time. A server that batches, such as "
        "vLLM, needs far fewer: set the concurrency."
    ]

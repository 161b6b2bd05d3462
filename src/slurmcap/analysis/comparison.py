"""Holds observed waits against Kingman and Allen-Cunneen, pool by pool."""

from dataclasses import dataclass, field, replace
from datetime import date
from itertools import groupby
from typing import Literal

from slurmcap.analysis.runtimes import LONG_TAIL_CV
from slurmcap.analysis.usage import Totals
from slurmcap.analysis.waits import Tier, read_tiers
from slurmcap.analysis.working_hours import ByHours, compare_by_hours
from slurmcap.queueing.formulas import (
    Queue,
    Wait,
    allen_cunneen,
    kingman,
    priority_factors,
    wait_percentile,
)
from slurmcap.units import HOUR
from slurmcap.warehouse.history import History

Caveat = Literal[
    "overload",
    "long_tail",
    "interactive",
    "light_load",
    "bursts",
    "few_jobs",
    "unserved",
]

CURVE = [step / 100 for step in range(5, 100)]
HEAVY_TRAFFIC = 0.7
FEWEST_JOBS = 200


@dataclass(frozen=True)
class Inputs:
    count: int
    mean_per_hour: float
    interarrival_cv: float | None
    mean_run_seconds: float
    run_cv: float | None
    mean_work_seconds: float
    work_cv: float | None
    mean_size: float
    interactive_share: float
    mean_seconds: float | None
    p95_seconds: float | None


@dataclass(frozen=True)
class Prediction(Wait):
    ratio_to_observed: float | None = None


@dataclass(frozen=True)
class Predictions:
    kingman: Prediction = field(default_factory=Prediction)
    allen_cunneen: Prediction = field(default_factory=Prediction)


@dataclass(frozen=True)
class LittlesLaw:
    """The queue that the waits amount to. It is no check of them: both are the same sum."""

    mean_per_hour: float | None = None
    mean_seconds: float | None = None
    expected_queue_length: float | None = None
    queue_length: float | None = None
    unserved_queue_length: float | None = None


@dataclass(frozen=True)
class TierComparison:
    count: int
    offered_load: float
    observed_mean_seconds: float | None
    predictions: Predictions


@dataclass(frozen=True)
class CurvePoint:
    offered_load: float
    kingman_seconds: float | None
    allen_cunneen_seconds: float | None


@dataclass(frozen=True)
class WeekPoint:
    week: date
    load_utilization: float | None
    mean_seconds: float


@dataclass(frozen=True)
class PoolComparison:
    """Filler is left out, and so are attempts that never ran."""

    inputs: Inputs
    capacity: float
    offered_load: float
    servers: float
    backlog_growth_per_hour: float
    predictions: Predictions
    has_priority_order: bool
    by_tier: dict[str, TierComparison]
    by_hours: ByHours
    littles_law: LittlesLaw
    caveats: list[Caveat]
    curve: list[CurvePoint]
    weeks: list[WeekPoint]


@dataclass(frozen=True)
class Comparison:
    predictions: Predictions
    littles_law: LittlesLaw
    pools: dict[str, PoolComparison]


def compare(history: History) -> Comparison:
    """Applies the formulas to each pool that has the jobs and the capacity for them."""
    totals = history.by("pool", "totals", Totals)
    pools = {
        pool: _compare_pool(history, pool, inputs, capacity)
        for pool, inputs in history.by("pool", "queue_inputs", Inputs, tier=None).items()
        if (capacity := _known_capacity(totals[pool])) and inputs.interarrival_cv is not None
    }
    weights = [each.inputs.count for each in pools.values()]
    observed = _weighted([each.inputs.mean_seconds for each in pools.values()], weights)
    overall = Predictions(
        _overall([each.predictions.kingman for each in pools.values()], weights, observed),
        _overall([each.predictions.allen_cunneen for each in pools.values()], weights, observed),
    )
    return Comparison(overall, _littles_law(history, None), pools)


def queues(inputs: Inputs, capacity: float) -> tuple[Queue, Queue]:
    """The pool as Kingman and as Allen-Cunneen see it. Both carry the same load.

    For Kingman a job's size is its GPU-seconds. For Allen-Cunneen a server is as many GPUs as the
    usual running job holds.
    """
    rate, ca = inputs.mean_per_hour / HOUR, inputs.interarrival_cv or 0
    return (
        Queue(capacity, rate, inputs.mean_work_seconds, ca, inputs.work_cv or 0),
        Queue(capacity / inputs.mean_size, rate, inputs.mean_run_seconds, ca, inputs.run_cv or 0),
    )


def _known_capacity(totals: Totals) -> float | None:
    """A load is no better known than the utilization is."""
    is_unknown = totals.is_size_guessed or (totals.utilization is None and totals.capacity_hours)
    return None if is_unknown else totals.capacity


def _compare_pool(history: History, pool: str, inputs: Inputs, capacity: float) -> PoolComparison:
    one_server, many_servers = queues(inputs, capacity)
    tiers = read_tiers(history)
    by_tier = history.by("tier", "queue_inputs", Inputs, pool=pool)
    littles_law = _littles_law(history, pool)
    return PoolComparison(
        inputs=inputs,
        capacity=capacity,
        offered_load=one_server.utilization,
        servers=many_servers.servers,
        backlog_growth_per_hour=one_server.backlog_growth_rate * HOUR,
        predictions=Predictions(
            _prediction(kingman(one_server), inputs.mean_seconds),
            _prediction(allen_cunneen(many_servers), inputs.mean_seconds),
        ),
        has_priority_order=len({tiers[name].priority_rank for name in by_tier}) > 1,
        by_tier=_compare_tiers(one_server, many_servers, by_tier, tiers),
        by_hours=compare_by_hours(history, pool, capacity),
        littles_law=littles_law,
        caveats=_caveats(one_server, inputs, littles_law, [tiers[name] for name in by_tier]),
        curve=[_curve_point(one_server, many_servers, load) for load in CURVE],
        weeks=history.rows("weekly_load", WeekPoint, pool=pool),
    )


def _compare_tiers(
    one_server: Queue, many_servers: Queue, by_tier: dict[str, Inputs], tiers: dict[str, Tier]
) -> dict[str, TierComparison]:
    loads = {
        name: by_tier[name].mean_per_hour
        / HOUR
        * by_tier[name].mean_work_seconds
        / one_server.servers
        for name in tiers
        if name in by_tier
    }
    levels = [list(names) for _, names in groupby(loads, key=lambda n: tiers[n].priority_rank)]
    level_loads = [sum(loads[name] for name in level) for level in levels]
    factors = priority_factors(level_loads) if one_server.is_stable else [1] * len(levels)

    def scaled(wait: Wait, waiting: float, factor: float, own: Inputs) -> Prediction:
        if wait.mean_seconds is None:
            return Prediction()
        mean = wait.mean_seconds * factor
        tier_wait = Wait(mean, wait_percentile(mean, waiting, 95), mean * own.mean_per_hour / HOUR)
        return _prediction(tier_wait, own.mean_seconds)

    return {
        name: TierComparison(
            count=by_tier[name].count,
            offered_load=loads[name],
            observed_mean_seconds=by_tier[name].mean_seconds,
            predictions=Predictions(
                scaled(kingman(one_server), 1, factor, by_tier[name]),
                scaled(
                    allen_cunneen(many_servers),
                    many_servers.probability_of_waiting,
                    factor,
                    by_tier[name],
                ),
            ),
        )
        for level, factor in zip(levels, factors, strict=True)
        for name in level
    }


def _prediction(wait: Wait, observed_seconds: float | None) -> Prediction:
    is_comparable = wait.mean_seconds is not None and observed_seconds
    ratio = (wait.mean_seconds or 0) / (observed_seconds or 1) if is_comparable else None
    return Prediction(wait.mean_seconds, wait.p95_seconds, wait.queue_length, ratio)


def _overall(pools: list[Prediction], weights: list[int], observed: float | None) -> Prediction:
    mean = _weighted([each.mean_seconds for each in pools], weights)
    if mean is None:
        return Prediction()
    p95 = _weighted([each.p95_seconds for each in pools], weights)
    return _prediction(Wait(mean, p95, sum(each.queue_length or 0 for each in pools)), observed)


def _weighted(values: list[float | None], weights: list[int]) -> float | None:
    """Unknown if any value is: leaving out an overloaded pool would flatter the rest."""
    if not values or None in values:
        return None
    return sum((v or 0) * w for v, w in zip(values, weights, strict=True)) / sum(weights)


def _curve_point(one_server: Queue, many_servers: Queue, load: float) -> CurvePoint:
    rate = one_server.arrival_rate * load / one_server.utilization
    return CurvePoint(
        load,
        kingman(replace(one_server, arrival_rate=rate)).mean_seconds,
        allen_cunneen(replace(many_servers, arrival_rate=rate)).mean_seconds,
    )


def _littles_law(history: History, pool: str | None) -> LittlesLaw:
    return history.row("queue_lengths", LittlesLaw, pool=pool) or LittlesLaw()


def _caveats(
    queue: Queue, inputs: Inputs, littles_law: LittlesLaw, tiers: list[Tier]
) -> list[Caveat]:
    applies: dict[Caveat, bool] = {
        "overload": not queue.is_stable,
        "unserved": (littles_law.unserved_queue_length or 0)
        > max(1, littles_law.queue_length or 0),
        "long_tail": (inputs.run_cv or 0) > LONG_TAIL_CV,
        "bursts": queue.ca > 2,
        "interactive": inputs.interactive_share >= 0.05 or any(t.is_interactive for t in tiers),
        "light_load": queue.utilization < HEAVY_TRAFFIC,
        "few_jobs": inputs.count < FEWEST_JOBS,
    }
    return [caveat for caveat, is_true in applies.items() if is_true]

"""What each pool needs next quarter under today's policy, by three methods and with no margin."""

from dataclasses import dataclass, replace
from itertools import accumulate

from slurmcap.analysis.comparison import Inputs
from slurmcap.planning import rules_of_thumb
from slurmcap.planning.hardware import pool_name, usual_node
from slurmcap.planning.option import Option
from slurmcap.planning.options.add_nodes import is_sized
from slurmcap.planning.options.retire_nodes import can_spare, fewest, pools_that_missed
from slurmcap.planning.predictions import Goal, side_by_side
from slurmcap.planning.search import cheapest_mix
from slurmcap.planning.situation import Situation
from slurmcap.units import HOUR
from slurmcap.warehouse.history import History

# Enough points to show the curve's shape.
CURVE_UTILIZATIONS = (0.45, 0.65, 0.8)
# How finely a pool that has enough is sized. Nothing is bought or retired by this figure.
SPARE_STEP_SHARE = 1 / 16


@dataclass(frozen=True)
class Point:
    capacity: float
    utilization: float | None
    p95_seconds: float | None
    meets_targets: bool


@dataclass(frozen=True)
class Size:
    formula: float | None
    peak_demand: float
    replay: float | None  # None where no amount is enough
    sweep: list[Point]  # the smallest first


def size_pools(history: History, goal: Goal) -> dict[str, Size]:
    """Of those whose size and use are known. One that only takes overflow needs no more."""
    site, predictions = goal.situation, goal.predictions
    plain = replace(
        goal, risk=0.5, predict=lambda own: predictions.estimates(predictions.outcome(own, 0), None)
    )
    usual = {name: usual_node(site.model, name, site.costs) for name in site.loads}
    usual = {name: node for name, node in usual.items() if is_sized(site, node)}
    nodes = [
        replace(node, price=replace(node.price, lead_weeks=None))
        for node in site.like_todays
        if is_sized(site, node)
    ]
    bought = needed = cheapest_mix(plain, Option(), nodes, lambda node: node.size)
    unreachable = plain.at_risk(needed)
    hopeless = set(site.jobs_of(*unreachable)["pool"])
    reachable = plain.only(plain.promises - unreachable.keys())
    judged = set(site.jobs_of(*reachable.promises)["pool"])
    busy = {own.name for own in bought.added} | (pools_that_missed(site) if bought.added else set())
    for name, node in usual.items():
        if name in judged - hopeless - busy:
            most = can_spare(site, name, site.loads[name].mean * site.growth(name, 0))
            needed = fewest(reachable, needed, node, most, SPARE_STEP_SHARE)

    # A pool without a promise of the centre's to keep needs no more than it has.
    left_out = (own for own in site.recorded.keys() - goal.promises if not own.condo)
    unknown = set(site.jobs_of(*left_out)["pool"]) - judged

    def at(utilization: float) -> Option:
        demand = {name: site.loads[name].mean * site.growth(name, 0) for name in usual}
        return Option().plus(
            {usual[name]: -can_spare(site, name, demand[name] / utilization) for name in usual}
        )

    curve = [Option(), bought, needed, *map(at, CURVE_UTILIZATIONS)] if usual else []
    side_by_side(plain.predict, curve)
    return {
        name: Size(
            formula=_by_formula(history, site, name),
            peak_demand=rules_of_thumb.by_peak_demand(
                site.loads[name].busy * site.growth(name, 0), node.size
            ),
            replay=None if name in hopeless | unknown else _capacity(site, needed, name),
            sweep=_sweep(plain, name, curve),
        )
        for name, node in usual.items()
    }


def _capacity(site: Situation, option: Option, pool: str) -> float:
    """With what is on order for next quarter, and without what serving takes."""
    nodes = option.plus(site.on_order[0]).plus({node: -n for node, n in site.serving.items()}).nodes
    return site.capacity(pool) + sum(
        node.size * count for node, count in nodes if node.name == pool
    )


def _sweep(plain: Goal, pool: str, curve: list[Option]) -> list[Point]:
    """By chance a node more can replay a little worse, so no wait is above a smaller pool's."""
    site = plain.situation
    own = plain.only([p for p in plain.promises if pool in site.jobs_of(p)["pool"]])
    sizes = sorted({_capacity(site, option, pool): option for option in reversed(curve)}.items())
    outcomes = [plain.predictions.outcome(option, 0) for _, option in sizes]
    if not all(pool in outcome.by_pool for outcome in outcomes):
        return []
    waits = accumulate(
        (outcome.by_pool[pool].p95_seconds for outcome in outcomes),
        lambda last, then: then if last is None or then is None else min(last, then),
    )
    return [
        Point(capacity, outcome.utilization[pool], seconds, own.is_met(option))
        for (capacity, option), outcome, seconds in zip(sizes, outcomes, waits, strict=True)
    ]


def _by_formula(history: History, site: Situation, name: str) -> float | None:
    pool = site.model.pools[name]
    history, promises = history.of(pool.resource), site.judge.promises[pool.resource]
    inputs = history.row("queue_inputs", Inputs, pool=pool_name(name), tier=None)
    if (
        inputs is None
        or not promises.targets
        or not inputs.mean_per_hour * inputs.mean_work_seconds
    ):
        return 0
    # The view spans the whole period, and the forecast starts from a usual quarter.
    load = site.loads[name].mean * site.growth(name, 0)
    growth = load / (inputs.mean_per_hour / HOUR * inputs.mean_work_seconds)
    by_tier = history.by("tier", "queue_inputs", Inputs, pool=pool_name(name))
    tiers = [
        (
            site.tiers[tier].priority_rank * (not promises.is_shared),
            rules_of_thumb.grown(by_tier[tier], growth),
            target,
        )
        for tier, target in promises.targets.items()
        if tier in by_tier
    ]
    return rules_of_thumb.by_formula(rules_of_thumb.grown(inputs, growth), tiers, pool.node_size)

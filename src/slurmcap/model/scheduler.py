"""The scheduler's settings after a change."""

import math
from dataclasses import replace
from typing import Any

from slurmcap.analysis.recorded.limits import LimitRule
from slurmcap.cluster.scenario import Scenario, TierPolicy
from slurmcap.model.model import Kind, Model
from slurmcap.replay import EASY, FCFS, Policy, Tier


def changed_policy(model: Model, scenario: Scenario) -> Policy:
    change = scenario.policy
    policy = {"fitted": model.policy, "fcfs": FCFS, "easy": EASY}[scenario.assumptions.scheduler]
    weights: dict[str, Any] = {f"weight_{name}": own for name, own in change.weights.items()}
    policy = policy._replace(**weights)
    if change.backfills is None:
        return policy
    depth = policy.backfill_depth or Policy().backfill_depth
    return policy._replace(backfill_depth=depth if change.backfills else 0)


def changed_limits(model: Model, scenario: Scenario, as_of: float | None) -> list[LimitRule]:
    change = scenario.policy
    rules = model.limits if change.limits is None else change.limits
    kept = [
        rule for rule in rules if scenario.assumptions.scheduler == "fitted" or not rule.is_inferred
    ]
    if as_of is None:
        return kept
    in_force = (rule for rule in kept if rule.since <= as_of <= rule.until)
    return [replace(rule, since=-math.inf, until=math.inf) for rule in in_force]


def changed_kinds(model: Model, scenario: Scenario) -> list[Kind]:
    change = scenario.policy
    kinds = list(model.kinds)
    if scenario.assumptions.scheduler != "fitted":
        kinds = [Kind(kind.tier, kind.qos, kind.partition_name) for kind in kinds]
    order = list(dict.fromkeys([*change.order, *model.tiers]))
    ranks = [order.index(kind.tier) for kind in kinds]
    last = len(change.order)
    return [
        replace(
            kind,
            partition_tier=last - min(rank, last) if change.order else kind.partition_tier,
            handling=replace(
                _handling(kind, scenario), preempts=_victims(kinds, ranks, own, change)
            ),
        )
        for own, (kind, rank) in enumerate(zip(kinds, ranks, strict=True))
    ]


def _victims(kinds: list[Kind], ranks: list[int], own: int, change: TierPolicy) -> tuple[int, ...]:
    today = kinds[own].handling.preempts
    if change.preemptible is None:
        return today
    if not change.preemptible:
        return ()
    # Today's preemption stays, unless it runs against the tiers' order and so could close a circle.
    return tuple(
        other
        for other, kind in enumerate(kinds)
        if (other in today and ranks[other] >= ranks[own])
        or (kind.tier in change.preemptible and ranks[other] > ranks[own])
    )


def _handling(kind: Kind, scenario: Scenario) -> Tier:
    handling, change = kind.handling, scenario.policy
    if change.requeues is not None:
        handling = replace(handling, requeues=change.requeues)
    if change.exempt_seconds is not None:
        handling = replace(handling, exempt_seconds=change.exempt_seconds)
    if saving := scenario.assumptions.checkpoints.get(kind.tier):
        handling = replace(
            handling,
            checkpoint_seconds=saving.interval_seconds,
            checkpoint_cost_seconds=saving.cost_seconds,
            restart_cost_seconds=saving.restart_seconds,
        )
    return handling

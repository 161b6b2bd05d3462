"""The scheduler's settings after a change."""

import math
from dataclasses import replace
from typing import Any

from slurmcap.analysis.recorded.limits import LimitRule
from slurmcap.model.change import Change
from slurmcap.model.model import Kind, Model
from slurmcap.replay import EASY, FCFS, Policy, Tier


def changed_policy(model: Model, change: Change) -> Policy:
    policy = {"fitted": model.policy, "fcfs": FCFS, "easy": EASY}[change.policy]
    weights: dict[str, Any] = {f"weight_{name}": own for name, own in change.weights.items()}
    policy = policy._replace(**weights)
    if change.backfills is None:
        return policy
    depth = policy.backfill_depth or Policy().backfill_depth
    return policy._replace(backfill_depth=depth if change.backfills else 0)


def changed_limits(model: Model, change: Change, as_of: float | None) -> list[LimitRule]:
    rules = model.limits if change.limits is None else change.limits
    kept = [rule for rule in rules if change.policy == "fitted" or not rule.is_inferred]
    if as_of is None:
        return kept
    in_force = (rule for rule in kept if rule.since <= as_of <= rule.until)
    return [replace(rule, since=-math.inf, until=math.inf) for rule in in_force]


def changed_kinds(model: Model, change: Change) -> list[Kind]:
    kinds = list(model.kinds)
    if change.policy != "fitted":
        kinds = [Kind(kind.tier, kind.qos, kind.partition_name) for kind in kinds]
    order = list(dict.fromkeys([*change.tier_order, *model.tiers]))
    ranks = [order.index(kind.tier) for kind in kinds]
    last = len(change.tier_order)
    return [
        replace(
            kind,
            partition_tier=last - min(rank, last) if change.tier_order else kind.partition_tier,
            handling=replace(_handling(kind, change), preempts=_victims(kinds, ranks, own, change)),
        )
        for own, (kind, rank) in enumerate(zip(kinds, ranks, strict=True))
    ]


def _victims(kinds: list[Kind], ranks: list[int], own: int, change: Change) -> tuple[int, ...]:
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


def _handling(kind: Kind, change: Change) -> Tier:
    handling = kind.handling
    if change.requeues is not None:
        handling = replace(handling, requeues=change.requeues)
    if change.exempt_seconds is not None:
        handling = replace(handling, exempt_seconds=change.exempt_seconds)
    if saving := change.checkpoints.get(kind.tier):
        handling = replace(
            handling,
            checkpoint_seconds=saving.interval_seconds,
            checkpoint_cost_seconds=saving.cost_seconds,
            restart_cost_seconds=saving.restart_seconds,
        )
    return handling

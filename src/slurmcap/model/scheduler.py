"""All that the replay needs to know of the scheduler, in one scenario."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from slurmcap.cluster.arrays import Floats, Ints, ints
from slurmcap.cluster.limits import Limits
from slurmcap.cluster.scenario import Scenario, TierPolicy
from slurmcap.cluster.settings import Kind, SlurmSettings, priority
from slurmcap.cluster.settings.fields import is_cap
from slurmcap.cluster.settings.limits import compile_limits
from slurmcap.model.model import Model
from slurmcap.model.policy import policy_of, tiers_of
from slurmcap.replay import EASY, FCFS, Policy, Tier


@dataclass(frozen=True)
class Scheduler:
    policy: Policy
    limits: Limits
    tiers: list[Tier]  # one for each of the model's kinds
    account_shares: Floats
    account_parents: Ints
    job_columns: dict[str, Any]  # for `make_jobs`


def settings_in_force(model: Model, scenario: Scenario, as_of: float | None) -> SlurmSettings:
    """Those at `as_of`. For the period as it was, those at its end."""
    return (scenario.settings or model.settings).at(model.to_at - 1 if as_of is None else as_of)


def scheduler_for(
    model: Model, scenario: Scenario, jobs: pl.DataFrame, as_of: float | None
) -> Scheduler:
    """`model.cluster` must be the scenario's already."""
    settings, change = settings_in_force(model, scenario, as_of), scenario.policy
    # Only limits can change in the course of a replay.
    limited = (scenario.settings or model.settings) if as_of is None else settings
    is_fitted = scenario.assumptions.scheduler == "fitted"
    caps = filter(is_cap, limited.limits)
    if gone := {r for r in caps if not change.has_limits or (r.is_inferred and not is_fitted)}:
        limited = SlurmSettings(tuple(row for row in limited.rows if row not in gone))
    shares, parents = priority.account_tree(settings, _accounts(jobs))
    if not is_fitted:
        settings = SlurmSettings()

    kind, ranks = jobs["kind"].to_numpy(), _ranks(model, change)
    qos_factors, partition_factors = priority.kind_factors(settings, model.kinds)
    partition_tiers = [settings.partition(each).PriorityTier for each in model.kinds]
    if last := len(change.order):
        partition_tiers = [last - min(rank, last) for rank in ranks]
    resuming = model.resuming if is_fitted else ()
    return Scheduler(
        policy=_policy(settings, scenario),
        limits=compile_limits(limited, jobs)[0],
        tiers=[
            replace(
                _with_terms(tier, model.kinds[own].tier, resuming, scenario),
                preempts=_victims(tier, model.kinds, ranks, own, change),
            )
            for own, tier in enumerate(tiers_of(settings, model.kinds))
        ],
        account_shares=shares,
        account_parents=parents,
        job_columns={
            "tier": kind,
            "qos_factor": qos_factors[kind],
            "partition_factor": partition_factors[kind],
            "partition_tier": ints(partition_tiers)[kind],
            "fixed_priority": priority.association_priorities(settings, jobs)
            + priority.tres_priorities(settings, jobs, model.cluster.nodes, list(model.pools)),
            "usage_rate": priority.usage_rates(settings, jobs),
        },
    )


def _accounts(jobs: pl.DataFrame) -> list[str | None]:
    """By their index. One that has no job here is None."""
    names = dict(jobs.select("account_index", "account").unique().rows())
    return [names.get(index) for index in range(max(names, default=0) + 1)]


def _policy(settings: SlurmSettings, scenario: Scenario) -> Policy:
    change = scenario.policy
    policy = {"fcfs": FCFS, "easy": EASY}.get(scenario.assumptions.scheduler) or policy_of(settings)
    weights: dict[str, Any] = {f"weight_{name}": own for name, own in change.weights.items()}
    policy = policy._replace(**weights)
    if change.backfills is None:
        return policy
    depth = policy.backfill_depth or Policy().backfill_depth
    return policy._replace(backfill_depth=depth if change.backfills else 0)


def _ranks(model: Model, change: TierPolicy) -> list[int]:
    order = list(dict.fromkeys([*change.order, *model.tiers]))
    return [order.index(kind.tier) for kind in model.kinds]


def _victims(
    today: Tier, kinds: Sequence[Kind], ranks: list[int], own: int, change: TierPolicy
) -> tuple[int, ...]:
    if change.preemptible is None:
        return today.preempts
    if not change.preemptible:
        return ()
    # Today's preemption stays, unless it runs against the tiers' order and so could close a circle.
    return tuple(
        other
        for other, kind in enumerate(kinds)
        if (other in today.preempts and ranks[other] >= ranks[own])
        or (kind.tier in change.preemptible and ranks[other] > ranks[own])
    )


def _with_terms(tier: Tier, name: str, resuming: Sequence[str], scenario: Scenario) -> Tier:
    change = scenario.policy
    if name in resuming:
        # What its checkpoints cost and lost is already in the recorded run times.
        tier = replace(tier, checkpoint_seconds=1.0)
    if change.requeues is not None:
        tier = replace(tier, requeues=change.requeues)
    if change.exempt_seconds is not None:
        tier = replace(tier, exempt_seconds=change.exempt_seconds)
    if saving := scenario.assumptions.checkpoints.get(name):
        tier = replace(
            tier,
            checkpoint_seconds=saving.interval_seconds,
            checkpoint_cost_seconds=saving.cost_seconds,
            restart_cost_seconds=saving.restart_seconds,
        )
    return tier

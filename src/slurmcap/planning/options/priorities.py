"""Tiers in order of urgency."""

import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from slurmcap.cluster.scenario import TierPolicy
from slurmcap.cluster.settings.priority import divisor, levels
from slurmcap.planning.option import Policy
from slurmcap.planning.options.lines import from_lines, names_of
from slurmcap.planning.predictions import Goal
from slurmcap.planning.situation import Situation

NEEDS_NAMES = "a QOS or a partition for each tier, as Slurm cannot tell them apart today"
HIGHEST_TIER, HIGHEST_WEIGHT = 65_533, 10**9  # that Slurm takes


def propose(goal: Goal) -> Iterator[Policy]:
    site, order = goal.situation, urgency(goal.situation)
    if len(order) < 2 or is_ranked(site, order):
        return
    title = f"start jobs in order of urgency, “{order[0]}” jobs first"
    if lines := by_qos(site, order) or by_partition(site, order):
        yield from_lines(site, "priorities", title, lines)
    else:
        yield Policy("priorities", title, needs=NEEDS_NAMES, by_tier=TierPolicy(order=tuple(order)))


def urgency(site: Situation) -> list[str]:
    """The tiers that share nodes: the site's first, then by target, then in the site's order.

    It is empty where nobody has said whose jobs are more urgent.
    """
    jobs = site.workload.jobs.filter("is_arrival", ~pl.col("is_filler"))
    sharing = set(jobs.filter(pl.col("tier").n_unique().over("pool") > 1)["tier"])
    listed = [tier.name for tier in site.config.tiers]

    def standing(name: str) -> tuple[float, ...]:
        tier = site.tiers[name]
        seconds = np.inf if tier.target_seconds is None else tier.target_seconds
        return name not in listed[:1], seconds, site.model.tiers.index(name)

    return (
        [] if site.is_question or not listed else sorted(sharing & site.tiers.keys(), key=standing)
    )


def is_ranked(site: Situation, order: Sequence[str]) -> bool:
    model = site.model
    own, tier = levels(model.settings, model.kinds), np.array([kind.tier for kind in model.kinds])
    return all(
        own[tier == first].min() > own[tier == then].max() for first, then in pairwise(order)
    )


def by_qos(site: Situation, order: Sequence[str]) -> list[str]:
    if not (names := names_of(site, "qos", order)):
        return []
    settings, policy = site.model.settings, site.model.policy
    step = max(100, round(divisor(settings, "qos")))
    others = (
        policy.weight_age
        + policy.weight_fair_share
        + policy.weight_partition
        + abs(policy.weight_size)
    )
    # One step between tiers must outweigh everything else in a job's priority.
    weight = min(10 ** len(str(round(len(order) * max(1000, others)))), HIGHEST_WEIGHT)
    lines = ["PriorityType=priority/multifactor", f"PriorityWeightQOS={weight}"]
    for rank, tier in enumerate(reversed(order), start=1):
        lines += [f"sacctmgr modify qos {name} set Priority={step * rank}" for name in names[tier]]
    # PriorityTier outranks every priority, so it must not run against the order.
    tiers = _priority_tiers(site, order)
    if any(
        min(tiers[a].values(), default=1) < max(tiers[b].values(), default=1)
        for a, b in pairwise(order)
    ):
        today = {name: own for each in tiers.values() for name, own in each.items()}
        lines += [
            f"PartitionName={shlex.quote(name)} PriorityTier={max(today.values())}"
            for name in today
        ]
    return lines


def by_partition(site: Situation, order: Sequence[str]) -> list[str]:
    names = names_of(site, "partition_name", order)
    # From today's lowest up, so that they all stay above whatever was below them.
    lowest = min(
        (own for each in _priority_tiers(site, order).values() for own in each.values()), default=1
    )
    return [
        f"PartitionName={name} PriorityTier={min(lowest, HIGHEST_TIER - len(order)) + rank}"
        for rank, tier in enumerate(reversed(order))
        for name in names.get(tier, ())
    ]


def _priority_tiers(site: Situation, order: Sequence[str]) -> dict[str, dict[str, int]]:
    """By tier and partition."""
    found: dict[str, dict[str, int]] = {tier: {} for tier in order}
    for kind in site.model.kinds:
        for name in (kind.partition_name or "").split(",") if kind.tier in order else ():
            own = site.model.settings.partition(kind._replace(partition_name=name))
            found[kind.tier] |= {name: round(own.PriorityTier)} if name else {}
    return found

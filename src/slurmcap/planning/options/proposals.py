"""Gathers the options: each policy, those that help together, and the nodes left to buy."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain

from slurmcap.errors import SlurmcapError
from slurmcap.planning.option import Option, Policy
from slurmcap.planning.options import (
    add_nodes,
    backfill,
    filler,
    preemption,
    priorities,
    relax_limit,
    replace_nodes,
    retire_nodes,
    short_jobs,
    small_jobs,
    spot,
    time_limits,
)
from slurmcap.planning.predictions import Goal, side_by_side

# By their names in `rule_out`. Each gives its policies, the mildest first where names are the same.
POLICIES: tuple[tuple[str, Callable[[Goal], Iterable[Policy]]], ...] = (
    ("preemption", filler.propose),
    ("relax_limit", relax_limit.propose),
    ("backfill", backfill.propose),
    ("priorities", priorities.propose),
    ("preemption", preemption.propose),
    ("split", short_jobs.propose),
    ("split", small_jobs.propose),
    ("time_limits", time_limits.propose),
)
# Each is given the best policy, or doing nothing, and gives it back with other nodes.
HARDWARE: tuple[tuple[str, Callable[[Goal, Option], Iterable[Option]]], ...] = (
    ("add_nodes", add_nodes.propose),
    ("replace_nodes", replace_nodes.propose),
    ("spot", spot.propose),
    ("retire_nodes", retire_nodes.propose),
)
MOST_POLICIES_WITH_NODES = 2


def policy_options(goal: Goal) -> list[Option]:
    strengths: dict[str, list[Option]] = {}
    for name, propose in POLICIES:
        try:
            for policy in propose(goal) if goal.situation.allows(name) else ():
                strengths.setdefault(policy.name, []).append(Option((policy,)))
        except SlurmcapError:  # Slurm would not take its lines on this cluster.
            continue
    singles = side_by_side(lambda own: _mildest(goal, own), strengths.values())
    helpful: list[Policy] = []
    for option in sorted(singles, key=goal.shortfall):
        [policy], taken = option.policies, {row.key for own in helpful for row in own.settings}
        is_apart = taken.isdisjoint(row.key for row in policy.settings)
        if is_apart and not policy.needs and goal.helps(option, Option()):
            helpful.append(policy)
    together = (Option(tuple(own)) for own in (helpful[:2], helpful) if len(own) > 1)
    return _with_fewer_policies(goal, [*singles, *together])


def hardware_options(goal: Goal, policies: list[Option]) -> list[Option]:
    """A policy that is enough by itself leaves nothing to buy."""
    helpful = [own for own in policies if not own.needs and goal.helps(own, Option())]
    best = [] if any(map(goal.is_met, helpful)) else sorted(helpful, key=goal.shortfall)
    searches = [
        (propose, base)
        for base in (Option(), *best[:MOST_POLICIES_WITH_NODES])
        for name, propose in HARDWARE
        if goal.situation.allows(name)
    ]
    found = side_by_side(lambda each: list(each[0](goal, each[1])), searches)
    return _with_fewer_policies(goal, [o for o in chain(*found) if o.nodes or o.retired_pools])


def _with_fewer_policies(goal: Goal, options: list[Option]) -> list[Option]:
    """Adds each combination that meets the goal again, without the policies that it can spare."""

    def fewest(option: Option) -> Option:
        for policy in reversed(option.policies) if goal.is_met(option) else ():
            rest = replace(option, policies=tuple(own for own in option.policies if own != policy))
            option = rest if rest.policies and goal.is_met(rest) else option
        return option

    by_name = {own.name: own for own in dict.fromkeys(options)}
    for own in side_by_side(fewest, list(by_name.values())):
        by_name.setdefault(own.name, own)
    return list(by_name.values())


def _mildest(goal: Goal, strengths: list[Option]) -> Option:
    """The first that meets the goal, going on only while a stronger one helps."""
    best = strengths[0]
    goal.predict(best)  # here, beside the others
    for option in strengths[1:]:
        if goal.is_met(best) or not goal.helps(option, best):
            break
        best = option
    return best

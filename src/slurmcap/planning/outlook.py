"""How the advice fares: until it is in place, with more work, and once it has filled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

from slurmcap.planning.choice import Weighed
from slurmcap.planning.money import node_counts
from slurmcap.planning.odds import YEAR
from slurmcap.planning.option import Option
from slurmcap.planning.predictions import Estimates, Goal, side_by_side
from slurmcap.planning.thresholds import FULL_UTILIZATION, LEAST_HELP
from slurmcap.planning.trial import Outcome

GROWTHS = (0.0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 0.75, 1.0)
# With this much more work than hardware, a miss needs no replay, which would be a slow one.
OVERLOAD = 1.1


@dataclass(frozen=True)
class FullAgain:
    """A full cluster hides its demand, so its work may grow until it is as full as it was."""

    growth: float  # of the work that can use the new nodes: 0.5 is half as much again
    outcome: Outcome
    estimates: Estimates
    is_met: bool
    policy: Option | None  # the smallest that would then meet the targets, if it takes one


def by_quarter(goal: Goal, option: Option, first: int, end: int) -> dict[int, Estimates]:
    quarters = range(first, end)
    found = side_by_side(lambda ahead: goal.predictions.in_quarter(option, ahead), quarters)
    return dict(zip(quarters, found, strict=True))


def first_at_risk(goal: Goal, quarters: dict[int, Estimates]) -> int | None:
    risky = (
        n for n, own in quarters.items() if max(goal.chances(own).values(), default=0) > goal.risk
    )
    return next(risky, None)


def order_by(goal: Goal, option: Option) -> date | None:
    """The last day for the nodes to be there when they are needed, or as soon as they can be."""
    site, days = goal.situation, []
    without = by_quarter(goal, replace(option, nodes=(), retired_pools=()), 0, YEAR)
    for node in option.added:
        if weeks := node.price.lead_weeks:
            own = goal.only(
                [promise for promise in goal.promises if promise.resource == node.resource]
            )
            ahead = max(site.arrival(node), first_at_risk(own, without) or 0)
            days.append(site.quarters[ahead].first_day - timedelta(weeks=weeks))
    return min(days, default=None)


def in_use(goal: Goal, best: Weighed, ordered_on: date | None) -> int:
    """The first whole quarter with all of its nodes, if they are ordered on that day."""
    site = goal.situation
    return max([best.first, *(site.arrival(node, ordered_on) for node in best.option.added)])


def until_then(goal: Goal, policies: Sequence[Option]) -> Option:
    """The best for next quarter, for which no new node is in time."""
    next_quarter = replace(goal, predict=lambda own: goal.predictions.in_quarter(own, 0))

    def chance(option: Option) -> float:
        return max(goal.chances(next_quarter.predict(option)).values())

    usable = (own for own in policies if not own.needs and next_quarter.helps(own, Option()))
    helpful = (own for own in usable if chance(own) <= chance(Option()) - LEAST_HELP)
    return min(
        [Option(), *helpful], key=lambda own: (next_quarter.shortfall(own), len(own.policies))
    )


def growth_absorbed(goal: Goal, weighed: Weighed) -> float | None:
    """The most of GROWTHS with which the targets are still expected to be met."""
    site, option = goal.situation, weighed.option
    if max(goal.chances(weighed.estimates).values(), default=0) > 0.5:
        return None

    def is_too_much(place: int) -> bool:
        growth = {
            pool: site.growth(pool, weighed.first) * (1 + GROWTHS[place]) for pool in site.loads
        }
        for resource in site.resources:
            pools, counts = site.pools_of(resource), node_counts(site, option)
            more = sum(
                n.size * n.speed * count for n, count in counts.items() if n.resource == resource
            )
            load = sum(site.loads[pool].mean * growth[pool] for pool in pools)
            if load > OVERLOAD * (site.capacity(*pools) + more) and not any(site.on_order):
                return True
        return not _expected(goal, weighed.first, growth).is_met(option)

    # From below and in double steps, as too much work is the slowest to replay.
    too_much = next(filter(is_too_much, range(1, len(GROWTHS), 2)), len(GROWTHS))
    skipped = too_much - 1
    return GROWTHS[skipped - 1] if skipped and is_too_much(skipped) else GROWTHS[skipped]


def full_again(goal: Goal, weighed: Weighed, policies: Sequence[Option]) -> FullAgain | None:
    site, option, more = goal.situation, weighed.option, dict[str, float]()
    for node, count in option.added.items():
        pools = [pool for pool in node.serves if pool in site.loads]
        if (
            sum(site.loads[pool].mean for pool in pools)
            >= FULL_UTILIZATION * site.capacity(*pools)
            > 0
        ):
            retired = site.capacity(*option.retired_pools) / len(option.added)
            share = (count * node.size * node.speed - retired) / site.capacity(*pools)
            more |= {pool: more.get(pool, 0) + share for pool in pools}
    expected = goal.predictions.growth(goal.predictions.year_of(option))
    growth = {pool: 1 + share for pool, share in more.items() if 1 + share > expected.get(pool, 1)}
    if not growth:
        return None
    then = _expected(goal, weighed.first, growth)
    taken = {policy.name for policy in option.policies}
    others = [
        own
        for own in policies
        if not own.needs and taken <= {p.name for p in own.policies} != taken
    ]
    tried = [] if then.is_met(option) else sorted(others, key=lambda own: len(own.policies))
    is_met = side_by_side(lambda own: then.is_met(replace(option, policies=own.policies)), tried)
    policy = next((own for own, meets in zip(tried, is_met, strict=True) if meets), None)
    outcome = goal.predictions.outcome(option, weighed.first, growth)
    return FullAgain(
        max(growth.values()) - 1, outcome, then.predict(option), then.is_met(option), policy
    )


def _expected(goal: Goal, ahead: int, growth: dict[str, float]) -> Goal:
    """To meet the targets with that work, as likely as not."""
    predictions = goal.predictions
    quarter = dict.fromkeys(goal.situation.resources, range(ahead, ahead + 1))
    return replace(
        goal,
        risk=0.5,
        predict=lambda o: predictions.estimates(predictions.outcome(o, ahead, growth), quarter),
    )

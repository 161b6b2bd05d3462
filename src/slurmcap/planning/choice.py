"""Step 4: the cheapest option that is within the risk and within the budget."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from slurmcap.planning.money import Money, money_of
from slurmcap.planning.option import Option
from slurmcap.planning.predictions import Estimates, Goal
from slurmcap.planning.promises import Promise
from slurmcap.planning.thresholds import HARM, SAME_COST_SHARE
from slurmcap.planning.trial import Outcome

Objection = Literal["risk", "needs", "budget", "harm"]


@dataclass(frozen=True)
class Weighed:
    option: Option
    first: int  # how far ahead the first quarter is in which it is in place
    outcome: Outcome  # in that quarter
    estimates: Estimates  # the same
    without: Outcome  # the same, if nothing is done
    chances: dict[Promise, float]  # of a miss, in the worst quarter of its year
    shortfall: float
    money: Money
    harmed: Promise | None  # one that the advice leaves out, and that would fare worse
    objection: Objection | None  # the one reason that rules it out
    growth_absorbed: float | None = None  # see `outlook.growth_absorbed`

    @property
    def size(self) -> tuple[float, ...]:
        """Of the change: its parts, the hardware that it moves, and the work that it loses."""
        option = self.option
        parts = len(option.policies) + bool(option.nodes) + bool(option.retired_pools)
        lost = sum(self.outcome.lost_hours.values())
        return parts, abs(self.money.hardware), lost, max(self.chances.values(), default=0)


def weigh(goal: Goal, option: Option) -> Weighed:
    site, predictions = goal.situation, goal.predictions
    first = predictions.first_of(option)
    outcome, without = predictions.outcome(option, first), predictions.outcome(Option(), first)
    money, budget = money_of(site, option, outcome, without), site.config.plan.budget
    estimates = predictions.in_quarter(option, first)
    is_unpriced_spot = any(node.spot_tiers and node.annual_cost is None for node in option.added)
    harmed = _harmed(goal, outcome, without) if option.takes_away else None
    objections: dict[Objection, bool] = {
        "budget": budget is not None and (money.once or 0) > budget,
        "harm": harmed is not None,
        "risk": not goal.is_met(option),
        "needs": bool(option.needs) or is_unpriced_spot,
    }
    return Weighed(
        option=option,
        first=first,
        outcome=outcome,
        estimates=estimates,
        without=without,
        chances=year_chances(goal, option),
        shortfall=goal.shortfall(option),
        money=money,
        harmed=harmed,
        objection=next((name for name, applies in objections.items() if applies), None),
    )


def _harmed(goal: Goal, outcome: Outcome, without: Outcome) -> Promise | None:
    """Nothing is spent on a promise that is left out, but it must not pay for the others."""
    left_out = goal.situation.recorded.keys() - goal.promises
    for promise in sorted(left_out & outcome.promises.keys() & without.promises.keys()):
        target, before = goal.situation.judge.target(promise), without.promises[promise].seconds
        if outcome.promises[promise].seconds > max(target.seconds, HARM * before):
            return promise
    return None


def year_chances(goal: Goal, option: Option) -> dict[Promise, float]:
    """A likely miss is likeliest in the year's first quarter, and an unlikely one in its last."""
    first = goal.chances(goal.predictions.in_quarter(option, goal.predictions.first_of(option)))
    return {p: max(own, first.get(p, 0)) for p, own in goal.chances(goal.predict(option)).items()}


def costs(options: Sequence[Weighed]) -> list[float]:
    """In money by the year, or in hardware if the price of any that might be chosen is unknown."""
    if any(own.money.annual is None and not own.objection for own in options):
        return [own.money.hardware for own in options]
    return [
        float("inf") if own.money.annual is None else own.money.annual + own.money.lost_work
        for own in options
    ]


def choose(options: Sequence[Weighed]) -> Weighed | None:
    priced = [
        (cost, own) for cost, own in zip(costs(options), options, strict=True) if not own.objection
    ]
    lowest = min((cost for cost, _ in priced), default=0)
    alike = (own for cost, own in priced if cost <= lowest + SAME_COST_SHARE * abs(lowest))
    return min(alike, key=lambda own: own.size, default=None)


def closest(options: Sequence[Weighed]) -> Weighed:
    """Where none qualifies: the best that the money buys."""
    possible = (
        pair for pair in zip(options, costs(options), strict=True) if pair[0].objection == "risk"
    )
    usable = [(own, cost) for own, cost in possible if not own.option.needs]
    nearest = min(own.shortfall for own, _ in usable)
    alike = (pair for pair in usable if pair[0].shortfall <= nearest * (1 + SAME_COST_SHARE))
    return min(alike, key=lambda pair: (pair[1], pair[0].size))[0]

"""Step 3: each option's waits in the coming quarters, with their ranges and odds."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, replace
from threading import Lock
from typing import Self, TypeVar

from slurmcap.config import Resource
from slurmcap.planning import odds, thresholds
from slurmcap.planning.odds import YEAR, Estimate
from slurmcap.planning.option import Option
from slurmcap.planning.promises import Promise
from slurmcap.planning.situation import Situation
from slurmcap.planning.trial import Outcome, Predictor, Trial
from slurmcap.scenarios.workers import RunAll

T = TypeVar("T")
U = TypeVar("U")
Estimates = dict[Promise, Estimate]
Quarters = Mapping[Resource, range]  # how far ahead


def side_by_side(function: Callable[[T], U], items: Iterable[T]) -> list[U]:
    """The threads only wait for replays, whose answers do not depend on their order."""
    with ThreadPoolExecutor(16) as pool:
        futures = [pool.submit(copy_context().run, function, item) for item in items]
    return [future.result() for future in futures]


class Predictions:
    """No replay is run twice."""

    def __init__(self, situation: Situation, run_all: RunAll, count: Callable[[int], None]) -> None:
        self.situation = situation
        self._predictor = Predictor(situation.model, situation.workload, situation.judge)
        self._run_all, self._count = run_all, count
        self._done: dict[Trial, Outcome] = {}
        self._locks: dict[Trial, Lock] = {}
        self._today = self._replayed(Trial(Option()))
        self.is_filler_in_the_way = self._filler_delays_others()

    def outcome(
        self,
        option: Option,
        quarters: Quarters | int,
        growth: Mapping[str, float] | None = None,
        without_user: str | None = None,
    ) -> Outcome:
        """With the most work and the fewest nodes of these quarters, unless `growth` is given."""
        site = self.situation
        if isinstance(quarters, int):
            quarters = dict.fromkeys(site.resources, range(quarters, quarters + 1))
        ordered = {
            node: min(site.on_order[ahead].get(node, 0) for ahead in quarters[node.resource])
            for node in {node for own in site.on_order for node in own}
        }
        option = option.plus(ordered).plus({node: -count for node, count in site.serving.items()})
        factors = {**self.growth(quarters), **(growth or {})}
        changed = tuple(sorted((pool, round(own, 3)) for pool, own in factors.items() if own != 1))
        return self._replayed(Trial(option, changed, without_user, self.is_filler_in_the_way))

    def growth(self, quarters: Quarters, *, is_busy: bool = False) -> dict[str, float]:
        site = self.situation
        return {
            pool: max(site.growth(pool, ahead, is_busy=is_busy) for ahead in quarters[resource])
            for resource in site.resources
            for pool in site.pools_of(resource)
        }

    def year_of(self, option: Option) -> dict[Resource, range]:
        """For each resource, the year that begins once its new nodes are there."""
        site, years = self.situation, {}
        for resource in site.resources:
            arrivals = (site.arrival(node) for node in option.added if node.resource == resource)
            first = max([site.settled(resource), *arrivals])
            years[resource] = range(first, first + (1 if site.is_question else YEAR))
        return years

    def first_of(self, option: Option) -> int:
        """The first quarter in which all of it is in place."""
        return max(year[0] for year in self.year_of(option).values())

    def in_quarter(self, option: Option, ahead: int) -> Estimates:
        """By chance less work can replay a little worse, so no wait is above its year's worst."""
        quarter = dict.fromkeys(self.situation.resources, range(ahead, ahead + 1))
        found, year = self.estimates(self.outcome(option, ahead), quarter), self.year_of(option)
        for promise, worst in self.in_year(option).items():
            if ahead in year[promise.resource] and (own := found.get(promise)):
                seconds, deviation = (
                    min(own.seconds, worst.seconds),
                    min(own.deviation, worst.deviation),
                )
                is_growing = own.is_queue_growing and worst.is_queue_growing
                found[promise] = Estimate(seconds, deviation, is_growing)
        return found

    def in_year(self, option: Option, growth: Mapping[str, float] | None = None) -> Estimates:
        """At their worst: with the year's most work, and as unsure as its last quarter is."""
        year = self.year_of(option)
        return self.estimates(self.outcome(option, year, growth), year)

    def estimates(self, outcome: Outcome, quarters: Quarters | None) -> Estimates:
        """Without `quarters`, the waits are the prediction's own, as for the same jobs again."""
        site, found = self.situation, {}
        for promise, recorded in site.recorded.items():
            if (own := outcome.promises.get(promise)) is None:
                continue
            target, seconds = site.judge.target(promise).seconds, own.seconds
            seconds = site.pulled(promise.resource, seconds) if quarters else seconds
            usual_backlog = recorded.backlog_share * (recorded.seconds <= target)
            is_growing = own.backlog_share > usual_backlog + thresholds.MOST_BACKLOG_SHARE
            # Some jobs may be too wide for today's nodes already, and more work has more of them.
            shut_out, today = (
                each.resources[promise.resource].never_started for each in (outcome, self._today)
            )
            seconds = math.inf if shut_out > thresholds.MOST_GROWTH * today else seconds
            ahead = quarters[promise.resource][-1] if quarters else 0
            error = site.replay_error.get(promise, thresholds.MOST_REPLAY_ERROR)
            estimate = odds.estimate(seconds, recorded.seconds, error, ahead)
            found[promise] = replace(estimate, is_queue_growing=is_growing)
        return found

    def _replayed(self, trial: Trial) -> Outcome:
        with self._locks.setdefault(trial, Lock()):
            if trial not in self._done:
                [self._done[trial]] = self._run_all(self._predictor, [trial])
                self._count(len(self._done))
        return self._done[trial]

    def _filler_delays_others(self) -> bool:
        """If not, it is left out of every replay: it is no demand, and its queue is long."""
        without = self._today.promises
        if not self.situation.workload.jobs["is_filler"].any():
            return False
        return any(
            own.seconds > thresholds.HARM * max(without[promise].seconds, negligible)
            for promise, own in self._replayed(Trial(Option(), has_filler=True)).promises.items()
            if promise in without
            for negligible in [
                thresholds.NEGLIGIBLE_WAIT * self.situation.judge.target(promise).seconds
            ]
        )


@dataclass(frozen=True)
class Goal:
    """What an option has to achieve: for these promises, no more than this chance of a miss."""

    predictions: Predictions
    promises: frozenset[Promise]
    risk: float
    predict: Callable[[Option], Estimates]

    @property
    def situation(self) -> Situation:
        return self.predictions.situation

    def only(self, promises: Collection[Promise]) -> Self:
        return replace(self, promises=frozenset(promises))

    def chances(self, estimates: Estimates) -> dict[Promise, float]:
        target = self.situation.judge.target
        return {
            p: own.chance_over(target(p).seconds)
            for p, own in estimates.items()
            if p in self.promises
        }

    def at_risk(self, option: Option) -> dict[Promise, float]:
        """By how many standard deviations each is over the risk that is allowed."""
        allowed, target = odds.deviations_for(self.risk), self.situation.judge.target
        over = (
            (promise, own.deviations_over(target(promise).seconds) - allowed)
            for promise, own in self.predict(option).items()
            if promise in self.promises
        )
        return {promise: min(own, 100) for promise, own in over if own > 0}

    def is_met(self, option: Option) -> bool:
        return not self.at_risk(option)

    def shortfall(self, option: Option) -> float:
        """For telling a nearer miss from a worse one."""
        return sum(self.at_risk(option).values())

    def helps(self, option: Option, before: Option) -> bool:
        """It may help one promise at another's expense, which nodes or another policy can mend."""
        now, then = self.predict(before), self.predict(option)
        return any(
            promise not in self.at_risk(option)
            or then[promise].seconds < (1 - thresholds.LEAST_HELP) * now[promise].seconds
            for promise in self.at_risk(before)
        )

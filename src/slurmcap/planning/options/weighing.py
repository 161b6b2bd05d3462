"""What an option does to waits, how risky it is, and what it costs."""

from collections.abc import Iterable
from dataclasses import dataclass

from slurmcap.analysis.prices import YEAR_HOURS, prices_of
from slurmcap.planning.cost import annual_change
from slurmcap.planning.options.outcome import Outcome
from slurmcap.planning.options.replays import Work, both, replayed
from slurmcap.planning.options.study import Study
from slurmcap.planning.options.sweeps import growth_absorbed, miss_chances
from slurmcap.planning.options.trials import Choice, Trial


@dataclass(frozen=True)
class Weighed:
    choice: Choice
    outcome: Outcome  # with the expected demand
    missing: list[str]  # the pools in which it misses a target
    chances: dict[str | None, float]
    growth_absorbed: float | None
    cost_changes: dict[str, float | None]  # by pool, in a year

    @property
    def cost_change(self) -> float | None:
        return total(self.cost_changes.values())

    @property
    def added(self) -> float:
        return sum(amount for _, amount in (*self.choice.add, *self.choice.spot))

    @property
    def order(self) -> tuple[float, ...]:
        """The cheapest first. Of those that cost the same, the simplest that is likely to work."""
        chance = self.chances[None]
        return self.cost_change or 0, self.added, chance > 0.5, len(self.choice.levers), chance


def weigh(study: Study, choice: Choice) -> Work[Weighed]:
    outcome = yield from replayed(Trial(choice, study.expected))
    growth = None
    if missing := study.missing(outcome):
        chances = yield from miss_chances(study, choice)
    else:
        chances, growth = yield from both(
            miss_chances(study, choice), growth_absorbed(study, choice)
        )
    costs = {name: _cost_change(study, choice, name) for name in study.pools}
    return Weighed(choice, outcome, missing, chances, growth, costs)


def total(amounts: Iterable[float | None]) -> float | None:
    """Unknown if any part is."""
    known = list(amounts)
    return None if None in known else sum(amount or 0 for amount in known)


def _cost_change(study: Study, choice: Choice, name: str) -> float | None:
    change = annual_change(study.pools[name].price, dict(choice.add).get(name, 0))
    if spot := dict(choice.spot).get(name):
        hourly = prices_of(study.config.cost, name).spot_hour
        return total([change, None if hourly is None else spot * hourly * YEAR_HOURS])
    return change

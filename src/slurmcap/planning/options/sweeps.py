"""Questions that take several replays: how many nodes, how much growth, and how great a risk."""

import math
from collections.abc import Callable, Mapping

from slurmcap.planning.options.outcome import Outcome
from slurmcap.planning.options.replays import Work, replayed, together
from slurmcap.planning.options.scenarios import grown
from slurmcap.planning.options.search import Search
from slurmcap.planning.options.study import PoolFacts, Study
from slurmcap.planning.options.trials import Choice, Scenario, Trial
from slurmcap.planning.options.trust import miss_chance

Amounts = dict[str, float | None]  # by pool; None where no amount is enough
Steps = dict[str, int | None]  # the same, in each pool's steps
GROWTHS = (0.0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 0.75, 1.0)
# Once a miss is this sure, a busier quarter is not worth its replay, which is a slow one.
SURE = 0.97
MOST_REPAIRS = 8


def upwards(pool: PoolFacts, growth: float, start: float = 0, lowest: float = 0) -> Search:
    """Up to twice what every job would need to start at once, which allows for fragmentation."""
    least = math.ceil(lowest / pool.step - 1e-9)
    # The pool cannot keep up with less than its load, so the search need not start below that.
    first = max(round(start / pool.step), pool.steps_to(pool.load * growth) if start else 0)
    highest = max(pool.steps_to(2 * max(pool.peak, pool.widest) * max(growth, 1)), least + 1)
    return Search(least, highest, first, stride=round(pool.capacity / pool.step / 8))


def downwards(pool: PoolFacts, need: float) -> Search:
    return Search(min(0, pool.steps_to(max(need, pool.widest, pool.node_size))), 0, start=0)


def least_nodes(
    study: Study,
    choose: Callable[[Mapping[str, float]], Choice],
    scenario: Scenario,
    searches: Mapping[str, Search],
    *,
    with_margin: bool = False,
) -> Work[Amounts]:
    """Each replay tries a size for every pool. Pools can share jobs, so the last ones check all."""

    def met(steps: Steps) -> Work[set[str]]:
        amounts = {name: (own or 0) * study.pools[name].step for name, own in steps.items()}
        outcome = yield from replayed(Trial(choose(amounts), scenario))
        return {
            name
            for name, pool in study.pools.items()
            if pool.meets(outcome.pools[name], pool.trust.factor if with_margin else 1)
        }

    def enough(steps: Steps) -> Work[set[str]]:
        """Where shrinking some pools makes another miss, it is they that have too little."""
        found = yield from met(steps)
        shrunk = {name for name, own in steps.items() if own and own < 0}
        failing = study.pools.keys() - shrunk - found
        harmed = failing & (yield from met({})) if shrunk and failing else set()
        return (found - shrunk) | harmed if harmed else found

    while any(search.probe is not None for search in searches.values()):
        probes = {n: own.least if own.probe is None else own.probe for n, own in searches.items()}
        found = yield from enough(probes)
        for name, search in searches.items():
            search.learn(name in found)
    steps = {name: search.least for name, search in searches.items()}
    for repair in range(MOST_REPAIRS + 1):
        found = yield from enough(steps)
        short = {name: own for name, own in steps.items() if own is not None and name not in found}
        if not short:
            break
        steps |= {
            n: own + repair + 1 if repair < MOST_REPAIRS else None for n, own in short.items()
        }
    steps = yield from _trimmed(study, steps, searches, met)
    return {n: None if own is None else own * study.pools[n].step for n, own in steps.items()}


def _trimmed(
    study: Study,
    steps: Steps,
    searches: Mapping[str, Search],
    met: Callable[[Steps], Work[set[str]]],
) -> Work[Steps]:
    """Tries each pool smaller in turn, as its waits may have been another's overflow."""
    sized = {name: own for name, own in steps.items() if own is not None}
    if len(sized) < 2:
        return steps
    kept = yield from met(steps)
    for name in sorted(sized, key=lambda name: study.pools[name].fullness):
        search = Search(searches[name].lowest, sized[name], start=sized[name] - 1)
        while search.probe is not None:
            search.learn(kept <= (yield from met(steps | {name: search.probe})))
        steps = steps | {name: search.least}
    return steps


def is_overloaded(study: Study, choice: Choice, name: str, growth: float) -> bool:
    """More work than hardware, and more than today's, misses without a replay to say so."""
    pool = study.pools[name]
    capacity = pool.capacity + dict(choice.add).get(name, 0) + dict(choice.spot).get(name, 0)
    return growth > 1 and pool.load * growth > 1.1 * (capacity - pool.serving)


def growth_absorbed(study: Study, choice: Choice) -> Work[float]:
    """Of a choice that meets the targets: the most of `GROWTHS` with which it still does."""
    search = Search(1, len(GROWTHS) - 1, start=len(GROWTHS) // 2, stride=2)
    while search.probe is not None:
        more = 1 + GROWTHS[search.probe]
        factors = {name: pool.growth * more for name, pool in study.pools.items()}
        if any(is_overloaded(study, choice, *each) for each in factors.items()):
            search.learn(True)
        else:
            outcome = yield from replayed(Trial(choice, grown(factors)))
            search.learn(bool(study.missing(outcome)))
    return GROWTHS[(search.least or len(GROWTHS)) - 1]


def miss_chances(study: Study, choice: Choice) -> Work[dict[str | None, float]]:
    """That a target is missed next quarter in each pool, and under None in any of them."""

    def chances(outcome: Outcome) -> dict[str | None, float]:
        own: dict[str | None, float] = {
            name: miss_chance(outcome.pools[name].strain, pool.trust.factor)
            if pool.is_sound(outcome.pools[name])
            else 1.0
            for name, pool in study.pools.items()
        }
        return own | {None: 1 - math.prod(1 - chance for chance in own.values())}

    def outwards(
        scenarios: list[Scenario], *, is_busier: bool
    ) -> Work[list[dict[str | None, float]]]:
        found = [middle]
        for scenario in scenarios:
            is_settled = found[-1][None] >= SURE if is_busier else found[-1][None] <= 1 - SURE
            if is_settled:
                found.append(found[-1])
            else:
                found.append(chances((yield from replayed(Trial(choice, scenario)))))
        return found[1:]

    middle = chances((yield from replayed(Trial(choice, study.expected))))
    quieter, busier = yield from together(
        [outwards(study.quieter, is_busier=False), outwards(study.busier, is_busier=True)]
    )
    quarters = [*quieter, middle, *busier]
    # Five quarters cannot show that anything is certain.
    return {
        name: round(min(max(sum(each[name] for each in quarters) / len(quarters), 0.01), 0.99), 2)
        for name in middle
    }

"""Finds the options worth showing: each lever, the best together, and the nodes that each needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from slurmcap.analysis.causes import Explanation
from slurmcap.analysis.evidence import Conclusion
from slurmcap.planning.options.levers import levers
from slurmcap.planning.options.outcome import Outcome
from slurmcap.planning.options.replays import Work, both, replayed, together
from slurmcap.planning.options.scenarios import expected_growth, grown, growth_to
from slurmcap.planning.options.study import PoolFacts, Study
from slurmcap.planning.options.sweeps import Amounts, downwards, least_nodes, upwards
from slurmcap.planning.options.trials import Choice, Lever, Trial, by_pool
from slurmcap.units import DAY

# A lever helps if it takes this much off the shortfall, which is about 10% off one promise's wait.
LEAST_HELP = 0.1
MOST_MIXES = 2
# Hardware that has gone is slow to get back, so retiring must leave room for at least this growth.
RETIRING_GROWTH, RETIRING_GROWTH_UNFORECAST = 1.25, 2.0
RETIRING_UTILIZATION = 0.85
LEAST_RETIRED_SHARE = 0.1
LEAST_RETIRING_SECONDS = 13 * DAY


@dataclass(frozen=True)
class Candidates:
    choices: list[Choice]  # doing nothing first
    needed: Amounts  # what each short pool must add under today's policy, before spares
    with_margin: Choice | None = None
    retiring: Choice | None = None
    not_retired: dict[str, Conclusion] = field(default_factory=dict)  # for want of evidence


def find_candidates(study: Study, explanation: Explanation) -> Work[Candidates]:
    plain = study.policy()
    today = yield from replayed(Trial(plain, study.expected))
    short = study.missing(today)
    settings = levers(study, explanation, short or list(study.pools)[:1])
    searches = {
        name: upwards(pool, pool.growth, max(pool.capacity / 8, pool.step))
        for name, pool in study.pools.items()
        if name in short
    }
    needed, singles = yield from both(
        least_nodes(study, plain.with_nodes, study.expected, searches),
        together(_best_setting(study, today, each) for each in settings),
    )
    policies = yield from _with_combinations(study, today, dict(singles))
    choices = [study.nothing, plain, *policies]
    if not short:
        retiring = yield from _retiring(study)
        return Candidates(_listed(study, *choices, _one_more(study), retiring), {}, None, retiring)

    usable = [policy for policy in policies if is_enforceable(policy)]
    is_solved = any(not study.missing(policies[policy]) for policy in usable)
    # What checkpoints would save in hardware is what makes it worth asking users for them.
    hoped = [
        policy
        for policy, outcome in policies.items()
        if study.missing(outcome) and policy.levers[-1].name == "preemption_with_checkpoints"
    ]
    bought, mixes, saved, margin, spot = yield from together(
        [
            _bought(study, plain, needed),
            _mixes(study, [] if is_solved else usable, needed),
            _mixes(study, [] if is_solved else hoped, needed),
            _with_margin(study, needed),
            _spot(study, needed),
        ]
    )
    if None in needed.values():
        bought.append(_one_more(study))
    found = _listed(study, *choices, *bought, *mixes, *saved, *margin, *spot)
    return Candidates(found, needed, next((c for c in margin if c not in bought), None))


def is_enforceable(choice: Choice) -> bool:
    return all(lever.is_enforceable for lever in choice.levers)


def _listed(study: Study, *choices: Choice | None) -> list[Choice]:
    def is_allowed(choice: Choice) -> bool:
        return study.allows("add_nodes") or all(amount < 0 for _, amount in choice.add)

    return [choice for choice in dict.fromkeys(choices) if choice and is_allowed(choice)]


def _best_setting(
    study: Study, today: Outcome, settings: list[Lever]
) -> Work[tuple[Lever, Outcome]]:
    """The mildest that meets the targets, going on only while a stronger one helps."""
    best, before = settings[0], today
    for lever in settings:
        outcome = yield from replayed(Trial(study.policy(lever), study.expected))
        if not _helps(study, before, outcome):
            return best, outcome if lever is best else before
        best, before = lever, outcome
        if not study.missing(outcome):
            break
    return best, before


def _helps(study: Study, before: Outcome, after: Outcome) -> bool:
    """It may help one promise at another's expense, which more nodes or another lever can mend."""
    return len(study.missing(after)) < len(study.missing(before)) or any(
        kept.strain > 1 and own.promises[promise].strain < (1 - LEAST_HELP) * kept.strain
        for name in study.pools
        for promise, kept in before.pools[name].promises.items()
        if promise in (own := after.pools[name]).promises
    )


def _with_combinations(
    study: Study, today: Outcome, singles: Mapping[Lever, Outcome]
) -> Work[dict[Choice, Outcome]]:
    """Adds the best two levers together, and all those that help."""
    policies = {study.policy(lever): outcome for lever, outcome in singles.items()}
    helpful: list[Lever] = []
    for lever in sorted(singles, key=lambda lever: study.shortfall(singles[lever])):
        overlaps = any(
            (lever.apart and other.apart) or lever.settings.keys() & other.settings.keys()
            for other in helpful
        )
        if lever.is_enforceable and not overlaps and _helps(study, today, singles[lever]):
            helpful.append(lever)
    combined = [study.policy(*own) for own in (helpful[:2], helpful) if len(own) > 1]
    outcomes = yield [Trial(choice, study.expected) for choice in combined]
    return policies | dict(zip(combined, outcomes, strict=True))


def _bought(study: Study, policy: Choice, needed: Amounts) -> Work[list[Choice]]:
    """With the spares. By chance a node more can replay worse, and then it takes yet another."""
    searches = {
        name: upwards(pool, pool.growth, lowest=pool.with_spares(own))
        for name, pool in study.pools.items()
        if (own := needed.get(name))
    }
    amounts = yield from least_nodes(study, policy.with_nodes, study.expected, searches)
    return [policy.with_nodes({name: own or 0 for name, own in amounts.items()})]


def _mixes(study: Study, policies: list[Choice], needed: Amounts) -> Work[list[Choice]]:
    """A policy is worth a search only if it meets the targets with a node fewer than today's."""
    fewer = {
        name: max(
            0, 2 * pool.peak * pool.growth - pool.capacity if own is None else own - pool.step
        )
        for name, own in needed.items()
        if (pool := study.pools[name])
    }
    outcomes = yield [Trial(policy.with_nodes(fewer), study.expected) for policy in policies]
    saving = {
        policy: outcome
        for policy, outcome in zip(policies, outcomes, strict=True)
        if needed.keys() - study.missing(outcome)
    }

    def promise(policy: Choice) -> tuple[int, float]:
        outcome = saving[policy]
        return len(study.missing(outcome)), sum(outcome.pools[name].strain for name in needed)

    def sized(policy: Choice) -> Work[list[Choice]]:
        searches = {n: upwards(p, p.growth, fewer.get(n, 0)) for n, p in study.pools.items()}
        amounts = yield from least_nodes(study, policy.with_nodes, study.expected, searches)
        return (yield from _bought(study, policy, amounts))

    found = yield from together(map(sized, sorted(saving, key=promise)[:MOST_MIXES]))
    return [choice for own in found for choice in own]


def _with_margin(study: Study, needed: Amounts) -> Work[list[Choice]]:
    """Enough for a busy next quarter, for the growth of the year, and for the replay's error."""
    growth = {name: _cautious_growth(pool, 1) for name, pool in study.pools.items()}
    searches = {}
    for name, own in needed.items():
        if own:
            pool = study.pools[name]
            guess = (pool.capacity + own) * growth[name] / pool.growth - pool.capacity
            searches[name] = upwards(pool, growth[name], guess, own)
    if not searches:
        return []
    plain = study.policy()
    amounts = yield from least_nodes(
        study, plain.with_nodes, grown(growth), searches, with_margin=True
    )
    is_more = None not in amounts.values() and any(amounts[n] != needed[n] for n in amounts)
    return (yield from _bought(study, plain, amounts)) if is_more else []


def _cautious_growth(pool: PoolFacts, busy_quarters: int) -> float:
    forecast = pool.forecast
    highs = (growth_to(forecast, each.high) for each in forecast.quarters[:busy_quarters])
    expected = (expected_growth(forecast, ahead) for ahead in range(len(forecast.quarters)))
    return max([pool.growth, *highs, *expected])


def _spot(study: Study, needed: Amounts) -> Work[list[Choice]]:
    if not study.bench.spot_tiers or not study.allows("spot"):
        return []
    searches = {
        n: upwards(p, p.growth, needed[n] or p.step, p.step)
        for n, p in study.pools.items()
        if n in needed
    }

    def rented(amounts: Mapping[str, float]) -> Choice:
        return replace(study.policy(), spot=by_pool(amounts))

    amounts = yield from least_nodes(study, rented, study.expected, searches)
    # Where no amount is enough, it is shown with as many nodes as would have to be bought.
    shown = {name: amounts[name] or own or 0 for name, own in needed.items()}
    return [rented(shown)] if any(shown.values()) else []


def _one_more(study: Study) -> Choice:
    """What a small purchase would bring, for the reader who asks."""
    name = max(study.pools, key=lambda name: study.pools[name].observed.strain)
    pool = study.pools[name]
    return study.policy().with_nodes(
        {name: pool.step * max(1, round(pool.capacity / pool.step / 20))}
    )


def _retiring(study: Study) -> Work[Choice | None]:
    """What could go even if demand is high for a year, and the replay is too hopeful."""
    if study.covered_seconds < LEAST_RETIRING_SECONDS or not study.allows("retire_nodes"):
        return None
    growth, searches = {}, {}
    for name, pool in study.pools.items():
        least = RETIRING_GROWTH if pool.forecast.is_available else RETIRING_GROWTH_UNFORECAST
        growth[name] = max(least, _cautious_growth(pool, len(pool.forecast.quarters)))
        need = pool.load * growth[name] / RETIRING_UTILIZATION
        is_idle = need + pool.serving <= (1 - LEAST_RETIRED_SHARE) * pool.capacity
        if is_idle and not pool.is_outgrown and (pool.trust.is_trusted or not pool.load):
            searches[name] = downwards(pool, need)
    if not searches:
        return None
    plain = study.policy()
    amounts = yield from least_nodes(
        study, plain.with_nodes, grown(growth), searches, with_margin=True
    )
    changes = {name: study.pools[name].with_spares(own) for name, own in amounts.items() if own}
    worthwhile = {
        n: own
        for n, own in changes.items()
        if -own >= LEAST_RETIRED_SHARE * study.pools[n].capacity
    }
    return plain.with_nodes(worthwhile) if worthwhile else None

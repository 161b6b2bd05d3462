"""Puts a weighed option into the form and the words that the reader sees."""

from collections.abc import Callable, Sequence

from slurmcap.analysis.prices import prices_of
from slurmcap.phrases import UNIT, listed, sentence
from slurmcap.planning.options.candidates import Candidates
from slurmcap.planning.options.outcome import LONG_SECONDS, Outcome
from slurmcap.planning.options.splits import split_commands
from slurmcap.planning.options.study import Study
from slurmcap.planning.options.trials import ByPool, Choice
from slurmcap.planning.options.weighing import Weighed, total
from slurmcap.planning.results import Option, PoolOption, Price
from slurmcap.units import counted, duration, money

# A smaller rise in a mean wait is chance, or is felt by nobody.
NOTICED_FACTOR, NOTICED_TARGET_SHARE = 1.2, 0.02
MOST_LOSERS = 3
_CROWDS = {
    "tier": "{} jobs",
    "job_class": "{} jobs",
    "length": f"jobs that run for over {duration(LONG_SECONDS)}",
    "account": "the jobs of account {}",
}


def describe(
    study: Study,
    candidates: Candidates,
    weighed: Weighed,
    nothing: Weighed,
    *,
    is_recommended: bool,
) -> Option:
    choice, outcome = weighed.choice, weighed.outcome
    changes = dict(choice.add) | dict(choice.spot)
    parts = [in_pool(study, candidates, weighed, name) for name in study.pools]

    def priced(each: Callable[[Price], float | None]) -> float | None:
        if not choice.add or weighed.added < 0:
            return None
        prices = ((study.pools[name].price, amount) for name, amount in choice.add)
        return total(None if not p or (own := each(p)) is None else own * n for p, n in prices)

    margin = ", for a safety margin" if choice == candidates.with_margin else ""
    return Option(
        name=parts[0].name,
        title=sentence(action(study, choice)) + margin,
        capacity=sum(part.capacity for part in parts),
        p95_seconds=outcome.p95_seconds,
        sla_miss_probability=_chance(study, weighed, None),
        annual_cost=total(part.annual_cost for part in parts),
        annual_cost_change=weighed.cost_change,
        meets_targets=not weighed.missing,
        is_recommended=is_recommended,
        capacity_change=changes,
        purchase_cost=priced(lambda price: price.purchase_each or 0) or None,
        annual_cost_change_if_rented=priced(lambda price: price.rented_annual_each),
        annual_cost_change_if_bought=priced(lambda price: price.bought_annual_each),
        waits_by_tier=outcome.tiers,
        utilization=None
        if study.missing_evidence.overturns("utilization")
        else outcome.utilization,
        fairness=outcome.fairness,
        lost_hours=outcome.lost_hours,
        growth_absorbed=weighed.growth_absorbed,
        requirements=_requirements(study, weighed),
        who_waits_longer=(
            _losers(study, nothing.outcome, outcome) if choice.levers or weighed.added < 0 else []
        ),
        commands=_commands(study, choice),
    )


def in_pool(study: Study, candidates: Candidates, weighed: Weighed, name: str) -> PoolOption:
    pool, choice = study.pools[name], weighed.choice
    today = pool.capacity * pool.price.annual_each if pool.price and pool.supports("buy") else None
    return PoolOption(
        name=_name(candidates, choice),
        capacity=pool.capacity + (dict(choice.add) | dict(choice.spot)).get(name, 0),
        p95_seconds=weighed.outcome.pools[name].p95_seconds,
        sla_miss_probability=_chance(study, weighed, name),
        annual_cost=total([today, weighed.cost_changes[name]]),
        meets_targets=name not in weighed.missing,
    )


def action(study: Study, choice: Choice) -> str:
    """`add 2 h100 nodes (16 GPUs), and double the limit of 8 GPUs for each user`."""
    parts = [lever.title for lever in choice.levers]
    if choice.add:
        verb = "add" if choice.add[0][1] > 0 else "retire"
        parts.insert(0, f"{verb} {hardware(study, choice.add)}")
    if choice.spot:
        tiers = listed(study.bench.spot_tiers)
        parts.insert(0, f"rent {hardware(study, choice.spot)} as spot capacity for {tiers} jobs")
    return ", and ".join(parts) or "do nothing"


def hardware(study: Study, amounts: ByPool, more: str = "") -> str:
    unit, parts = UNIT[study.resource], []
    for name, amount in amounts:
        pool, kind = study.pools[name], more + (f"{name} " if len(study.pools) > 1 else "")
        if pool.has_nodes:
            nodes = counted(round(abs(amount) / pool.node_size), f"{kind}node")
            parts.append(f"{nodes} ({counted(abs(amount), unit)})")
        else:
            parts.append(counted(abs(amount), f"{kind}{unit}"))
    return listed(parts)


def _name(candidates: Candidates, choice: Choice) -> str:
    parts = [lever.name for lever in choice.levers]
    if choice.spot:
        parts.append("spot")
    if choice.add:
        parts.append("add_nodes" if choice.add[0][1] > 0 else "retire_nodes")
    name = "+".join(parts) or "do_nothing"
    if choice == candidates.with_margin:
        return f"{name}_with_margin"
    return name if choice in candidates.choices else f"{name}_in_part"


def _chance(study: Study, weighed: Weighed, pool: str | None) -> float | None:
    """Unknown where no promise could be judged, or the replay's error was never measured."""
    pools = [study.pools[pool]] if pool else study.pools.values()
    return weighed.chances[pool] if any(each.trust.error for each in pools) else None


def _requirements(study: Study, weighed: Weighed) -> list[str]:
    choice, unit = weighed.choice, UNIT[study.resource]
    lines = [line for lever in choice.levers for line in lever.requirements]
    currency = study.config.cost.currency
    for name, _ in choice.spot:
        hourly = prices_of(study.config.cost, name).spot_hour
        price = (
            "Set `spot_hour` under [cost]: no price has been given for spot nodes."
            if hourly is None
            else f"Spot nodes cost {money(hourly, currency)} a {unit}-hour, all year."
        )
        lines.append(f"{price} Their withdrawal is not replayed.")
    return list(dict.fromkeys(lines))


def _commands(study: Study, choice: Choice) -> list[str]:
    lines = list(dict.fromkeys(line for lever in choice.levers for line in lever.commands))
    for lever in choice.levers:
        if lever.apart:
            lines += split_commands(study, lever.apart, dict(choice.add))
    return lines


def _losers(study: Study, before: Outcome, after: Outcome) -> list[str]:
    """Against doing nothing."""
    tightest = min((t.seconds for t in study.bench.promises.targets.values()), default=0)
    rises = {
        crowd: (then, now)
        for crowd, now in after.mean_seconds.items()
        if (then := before.mean_seconds.get(crowd)) is not None
        and now > max(NOTICED_FACTOR * then, then + NOTICED_TARGET_SHARE * tightest)
    }
    # Tiers come first, as they hold the promises. Crowds that are the same jobs are named once.
    named: dict[tuple[float, float], str] = {}
    for column, name in sorted(rises, key=lambda c: (c[0] != "tier", rises[c][0] - rises[c][1])):
        if column in _CROWDS:
            who = "all jobs" if (column, name) == ("tier", "all") else _CROWDS[column].format(name)
            named.setdefault(rises[column, name], who)
    lines = [
        f"{sentence(who)} would wait {duration(now)} on average, up from {duration(then)}."
        for (then, now), who in list(named.items())[:MOST_LOSERS]
    ]
    if losers := _users(list(rises)):
        lines.append(
            f"{losers} of {_users(list(after.mean_seconds))} regular users would wait longer."
        )
    return lines or ["No tier, kind of job, account or regular user would wait noticeably longer."]


def _users(crowds: Sequence[tuple[str, str]]) -> int:
    return sum(column == "user_name" for column, _ in crowds)

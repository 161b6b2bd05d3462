"""Each option's figures, its Slurm lines, and the one reason that it lost."""

from collections import defaultdict

from slurmcap.analysis.prices import YEAR_HOURS, hourly_rate, prices_of
from slurmcap.phrases import sentence
from slurmcap.planning import choice, odds
from slurmcap.planning.choice import Weighed
from slurmcap.planning.hardware import pool_name
from slurmcap.planning.money import known_sum, node_counts
from slurmcap.planning.option import Node
from slurmcap.planning.planner import Advice
from slurmcap.planning.situation import Situation
from slurmcap.planning.thresholds import SAME_COST_SHARE
from slurmcap.planning.trial import Waits
from slurmcap.review.advice import words
from slurmcap.review.compare.cautions import notes_in_words
from slurmcap.review.schema import plan as schema
from slurmcap.scenarios.lines import change_between
from slurmcap.units import duration, money, percent

# A smaller rise in a mean wait is chance, or is felt by nobody.
NOTICED_FACTOR, NOTICED_TARGET_SHARE = 1.2, 0.02
MOST_NAMED = 3
_SPOT_PRICE = "a price for spot nodes: `spot_hour` under [cost]"
_GROUPS = {"tier": "“{}” jobs", "job_class": "{} jobs", "account": "the jobs of account {}"}
_SUFFIXES = {
    "_with_margin": ", for a wider safety margin",
    "_without_margin": ", with no safety margin",
    "_within_budget": ", within the budget",
}


def describe(advice: Advice, own: Weighed) -> schema.Option:
    site, option = advice.goal.situation, own.option
    main, in_year = site.resources[0], choice.year_chances(advice.stated, option)
    figures, chances = own.outcome.resources[main], advice.stated.chances(own.estimates)
    by_pool, by_resource = defaultdict[str, float](float), defaultdict[str, float](float)
    for node, count in node_counts(site, option).items():
        by_pool[node.price.name if node.for_sale else node.name] += node.size * count
        by_resource[node.resource] += node.size * count
    ordered = sum(
        n.size * count for n, count in site.on_order[own.first].items() if n.resource == main
    )
    change = change_between(site.model.settings, option.settings(site.model.settings))
    p95 = overall_p95(site, own)
    return schema.Option(
        name=option.name,
        title=sentence(words.action(site, option)) + _SUFFIXES.get(option.suffix, ""),
        is_recommended=own is advice.recommended,
        why_not=why_not(advice, own),
        first_quarter=str(site.quarters[own.first]),
        capacity=site.capacity(*site.pools_of(main)) + ordered + by_resource.get(main, 0),
        capacity_change=dict(by_pool),
        added=dict(by_resource),
        meets_targets=max(chances.values(), default=0) <= 0.5 and not _is_left_missing(advice),
        harms_others=own.harmed is not None,
        p95_seconds=p95 and round(p95.seconds, 1),
        p95_range_seconds=p95 and p95.range_seconds,
        sla_miss_probability=_rounded(max(chances.values(), default=None)),
        year_miss_probability=_rounded(max(in_year.values(), default=None)),
        purchase_cost=own.money.once,
        running_cost_change=own.money.running,
        annual_cost_change=own.money.annual,
        annual_cost_change_if_rented=known_sum(_rent(site, n, c) for n, c in option.added.items())
        or None,
        annual_cost=known_sum([_annual_cost_today(site), own.money.annual]),
        waits_by_tier={
            tier: _tier_waits(site, own, tier, waits)
            for tier in site.model.tiers
            if (waits := figures.by_tier.get(tier))
        },
        utilization=None if site.missing[main].overturns("utilization") else figures.utilization,
        fairness=figures.fairness,
        lost_hours=sum(own.outcome.lost_hours.get(pool, 0) for pool in site.pools_of(main)),
        growth_absorbed=own.growth_absorbed,
        requirements=[*_requirements(own), *notes_in_words(change)],
        who_waits_longer=_who_waits_longer(site, own)
        if option.policies or (not option.added and option.nodes)
        else [],
        commands=[*change.apply.commands, *(c for p in option.policies for c in p.commands)],
        undo_commands=[
            *change.undo.commands,
            *(c for p in option.policies for c in p.undo_commands),
        ],
    )


def overall_p95(site: Situation, own: Weighed) -> odds.Estimate | None:
    main = site.resources[0]
    seconds = own.outcome.resources[main].waits.p95_seconds
    recorded = site.observed_p95(main)
    if seconds is None:
        return None
    error = max((each for p, each in site.replay_error.items() if p.resource == main), default=1)
    return odds.estimate(
        site.pulled(main, seconds), seconds if recorded is None else recorded, error, own.first
    )


def why_not(advice: Advice, own: Weighed) -> str | None:
    site, chosen = advice.goal.situation, advice.recommended
    if own.objection == "budget":
        budget = money(site.config.plan.budget, site.config.cost.currency)
        return f"It costs more than the budget of {budget}."
    if own.objection == "harm" and own.harmed:
        then, now = (each.promises[own.harmed].seconds for each in (own.without, own.outcome))
        waits = f"from {words.wait(then)} to {words.wait(now)}"
        return f"It takes the longest waits of {words.jobs(site, own.harmed)} {waits}."
    if own.objection == "needs":
        return f"It needs {own.option.needs or _SPOT_PRICE}."
    if own.objection == "risk":
        promise = max(own.chances, key=own.chances.__getitem__)
        if site.is_question:
            return f"Too many {words.jobs(site, promise)} would still wait longer."
        chance, limit = words.chance(own.chances[promise]), percent(advice.goal.risk)
        over = f"at {chance}, above" if chance != f"about {limit}" else "just above"
        return (
            f"That leaves the chance of missing the promise to {words.jobs(site, promise)} "
            f"{over} the {limit} that this review accepts."
        )
    if chosen is None or own is chosen:
        return None
    ours, theirs = choice.costs([chosen, own])
    if (own.money.annual is None) != (chosen.money.annual is None) and theirs <= ours:
        return "Its cost is not known, and it is no smaller a change."
    if theirs <= ours + SAME_COST_SHARE * abs(ours):
        return "It costs about the same, and is no smaller a change."
    if own.money.annual is None or chosen.money.annual is None:
        return "It leaves more hardware to pay for."
    is_for_lost_work = own.money.annual <= chosen.money.annual
    return (
        "It costs more, counting the work that it interrupts."
        if is_for_lost_work
        else "It costs more."
    )


def _is_left_missing(advice: Advice) -> bool:
    """No option is known to mend a miss that the prediction does not have."""
    reasons = {own.reason for own in advice.left_out.values()}
    return advice.recommended is None and bool(reasons & {"never_started", "past"})


def _tier_waits(site: Situation, own: Weighed, tier: str, waits: Waits) -> schema.TierWaits:
    main = site.resources[0]
    verdicts = [
        each.is_within(site.judge.target(promise).seconds)
        for promise, each in own.estimates.items()
        if (promise.resource, promise.name) == (main, tier) and not promise.condo
    ]
    return schema.TierWaits(
        count=waits.count,
        mean_seconds=waits.mean_seconds and round(site.pulled(main, waits.mean_seconds), 1),
        p95_seconds=waits.p95_seconds and round(site.pulled(main, waits.p95_seconds), 1),
        is_met=all(verdicts) if verdicts else None,
    )


def _rounded(chance: float | None) -> float | None:
    """No method can show that anything is certain."""
    return None if chance is None else round(min(max(chance, 0.01), 0.99), 2)


def _rent(site: Situation, node: Node, count: int) -> float | None:
    own = prices_of(site.costs[node.resource], pool_name(node.name))
    hourly = own.gpu_hour if node.resource == "gpu" else own.cpu_hour
    return None if hourly is None or node.for_sale else count * node.size * hourly * YEAR_HOURS


def _annual_cost_today(site: Situation) -> float | None:
    main = site.resources[0]
    rates = {
        pool: hourly_rate(site.costs[main], pool_name(pool), main) for pool in site.pools_of(main)
    }
    if site.missing[main].overturns("buy"):
        return None
    return known_sum(
        None if rate is None else rate * YEAR_HOURS * site.capacity(p) for p, rate in rates.items()
    )


def _requirements(own: Weighed) -> list[str]:
    lines = [line for policy in own.option.policies for line in policy.cautions]
    lines += [f"It needs {policy.needs}." for policy in own.option.policies if policy.needs]
    if any(node.spot_tiers for node in own.option.added):
        lines.append("Spot nodes are paid for all year, and their withdrawal is not simulated.")
    return list(dict.fromkeys(lines))


def _who_waits_longer(site: Situation, own: Weighed) -> list[str]:
    """Against doing nothing. Tiers come first, as they hold the promises."""
    lines, users, all_users = [], set[str](), set[str]()
    for resource in site.resources:
        before, after = (
            each.resources[resource].mean_seconds for each in (own.without, own.outcome)
        )
        tightest = min(
            (t.seconds for t in site.judge.promises[resource].targets.values()), default=0
        )
        rises = {
            group: (then, now)
            for group, now in after.items()
            if (then := before.get(group)) is not None
            and now > max(NOTICED_FACTOR * then, then + NOTICED_TARGET_SHARE * tightest)
        }
        users |= {name for column, name in rises if column == "user_name"}
        all_users |= {name for column, name in after if column == "user_name"}
        # Groups that are the same jobs are named once.
        named: dict[tuple[float, float], str] = {}
        for column, name in sorted(
            rises, key=lambda g: (g[0] != "tier", rises[g][0] - rises[g][1])
        ):
            if column in _GROUPS:
                named.setdefault(
                    rises[column, name], _GROUPS[column].format(name).replace("“all”", "all")
                )
        on = f" on {resource.upper()}s" * (len(site.resources) > 1)
        lines += [
            f"{sentence(who)} would wait {duration(now)} on average{on}, up from {duration(then)}."
            for (then, now), who in list(named.items())[:MOST_NAMED]
        ]
    lines += [f"{len(users)} of {len(all_users)} regular users would wait longer."] * bool(users)
    return lines or ["No tier, account or regular user would wait noticeably longer."]

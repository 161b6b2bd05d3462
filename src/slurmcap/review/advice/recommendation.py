"""What to do, what it costs and why, for a reader with a minute to spare."""

from slurmcap.analysis.targets import QUESTION
from slurmcap.phrases import UNIT, sentence
from slurmcap.planning import choice, outlook
from slurmcap.planning.choice import Weighed
from slurmcap.planning.money import node_counts
from slurmcap.planning.planner import HARMLESS, Advice
from slurmcap.planning.promises import Promise
from slurmcap.planning.situation import Situation
from slurmcap.planning.thresholds import RETIRING_GROWTH
from slurmcap.review.advice import left_out, options, words
from slurmcap.units import HOUR, counted, long_date, money, number, percent


def most_at_risk(advice: Advice) -> list[Promise]:
    """With no change: the promises that the advice covers, the worst first."""
    goal, year = advice.goal, advice.goal.predict(advice.options[0].option)
    target = goal.situation.judge.target
    covered = goal.promises & year.keys()
    return sorted(sorted(covered), key=lambda own: -year[own].deviations_over(target(own).seconds))


def headline(advice: Advice) -> str:
    site, best = advice.goal.situation, advice.best
    if advice.verdict in ("one_user", "no_advice") and not (site.is_question and advice.verdict == "one_user"):
        return left_out.headline(advice)
    if site.is_question:
        return _answer(advice)
    cost, what = words.price(site, best.option, best.money), words.action(site, best.option)
    if advice.verdict == "unreachable":
        return _unreachable(advice)
    if advice.verdict == "buy":
        by = f" by {long_date(advice.order_by)}" if advice.order_by else ""
        hardware = words.change_of_hardware(site, best.option, "order" if by else "add")
        also = "".join(f" Also {policy.title}." for policy in best.option.policies)
        return f"{sentence(hardware)}{by}{f': {cost}' if cost else ''}.{also}"
    if advice.verdict == "policy":
        return f"Buy nothing: {what}."
    if advice.verdict == "retire":
        saving = money(-(best.money.running or 0), site.config.cost.currency)
        return f"Buy nothing. You could {what}{f', and save {saving} a year' * bool(best.money.running)}."
    if any(site.on_order):
        return "Buy nothing more: with the hardware that is on order, the promises should be kept."
    if left_out.gaps_against_retiring(advice):
        return "Buy nothing, and retire nothing yet."
    whose = "the centre's" if any(own.reason == "condo" for own in advice.left_out.values()) else "the"
    return f"Buy nothing: today's hardware and settings should keep {whose} promises."


def _answer(advice: Advice) -> str:
    """Nobody has promised anything, so there is nothing to order."""
    site, option = advice.goal.situation, advice.best.option
    need = {
        "one_user": "a change in one user's jobs",
        "unreachable": "something other than the hardware and settings that were tried",
        "nothing": "no more hardware",
        "policy": "no more hardware, but a change of settings",
        "retire": words.hardware(site, node_counts(site, option), "fewer "),
    }.get(advice.verdict) or words.hardware(site, option.added, "more ")
    need += ", and a change of settings" * (advice.verdict == "buy" and bool(option.policies))
    return f"To start {QUESTION.percentile:g}% within {words.promised(QUESTION.seconds)} would take {need}."


def _unreachable(advice: Advice) -> str:
    site, best = advice.goal.situation, advice.best
    if any(own.objection == "budget" and not own.shortfall for own in advice.options):
        budget = money(site.config.plan.budget, site.config.cost.currency)
        lead = f"Nothing within the budget of {budget} makes the promises safe."
    elif not site.allows("add_nodes") or site.config.hardware:
        lead = "Nothing that the site allows makes the promises safe."
    elif best.option.added:
        lead = "No option makes every promise safe."
    elif any(site.arrival(node) for node in site.like_todays):
        lead = "No hardware that can arrive in time meets the wait target, nor does any setting tried."
    else:
        lead = "No amount of hardware meets the wait target, nor does any setting tried."
    if best is advice.options[0]:
        return lead
    cost = words.price(site, best.option, best.money)
    return f"{lead} The nearest is to {words.action(site, best.option)}{f': {cost}' if cost else ''}."


def reasons(advice: Advice) -> list[str]:
    """The most telling first."""
    promises = most_at_risk(advice)
    excluded = [line for reason, line in left_out.in_words(advice) if reason not in HARMLESS]
    if advice.recommended is None and advice.verdict != "unreachable":
        return excluded
    if not promises:
        return []
    # Each resource that is bought for needs a reason of its own.
    others = {node.resource for node in advice.best.option.added} - {promises[0].resource}
    lines = [_with_no_change(advice, promises[0]), _with_the_change(advice, promises[0])]
    lines += [_with_no_change(advice, own) for own in [p for p in promises if p.resource in others][:1]]
    return [line for line in lines if line]


def _would_wait(site: Situation, promise: Promise, seconds: float) -> str:
    target = site.judge.target(promise)
    goal = f"the {words.promised(target.seconds)} in question" if site.is_question else f"a promise of {words.promised(target.seconds)}"
    length = words.wait(seconds)
    return (
        f"{100 - target.percentile:g}% of {words.jobs(site, promise)} would wait "
        f"{'over ' * (length[0].isdigit())}{length}, against {goal}"
    )


def _with_no_change(advice: Advice, promise: Promise) -> str:
    goal, site = advice.goal.only([promise]), advice.goal.situation
    quarters, target = advice.without_change, site.judge.target(promise).seconds
    ahead = outlook.first_at_risk(goal, quarters)
    if ahead is None or (advice.verdict in ("nothing", "retire") and any(site.on_order)):
        utilization = advice.options[0].outcome.resources[site.resources[0]].utilization
        is_known = utilization is not None and not site.missing[site.resources[0]].overturns("utilization")
        full = f"The expected work fills {percent(utilization)} of the {UNIT[site.resources[0]]}s. " * is_known
        if site.is_question:
            return full.strip()
        last = max(year[-1] for year in goal.predictions.year_of(advice.options[0].option).values())
        return f"{full}The chance of a missed promise stays within {percent(goal.risk)} up to {words.months(site, last)}."
    missed = next((n for n, own in quarters.items() if own[promise].seconds > target), None)
    if missed is None:
        chance = words.chance(advice.options[0].chances[promise])
        return (
            f"With no change, the promise to {words.jobs(site, promise)} is at risk from "
            f"{words.start(site, ahead)}. Within a year, the chance of missing it rises to {chance}."
        )
    pools = set(site.jobs_of(promise)["pool"]) & site.forecasts.keys()
    then, now = (sum(map(part, (site.forecasts[p] for p in pools))) for part in (lambda f: f.quarters[missed].expected, lambda f: f.observed))
    more = f" and {percent(then / now - 1)} more work" if now and then > 1.05 * now else ""
    return f"With no change{more}, in {words.months(site, missed)} {_would_wait(site, promise, quarters[missed][promise].seconds)}."


def _with_the_change(advice: Advice, promise: Promise) -> str:
    site, best = advice.goal.situation, advice.best
    if advice.verdict == "retire":
        return f"What is left would still do with at least {percent(RETIRING_GROWTH - 1)} more work."
    if advice.verdict == "unreachable":
        worst = max(best.chances, key=best.chances.__getitem__)
        seconds = advice.goal.predict(best.option)[worst].seconds
        lead = "At best" if best is advice.options[0] else "Even then"
        needed = next((own for own in advice.options if own.objection == "budget" and not own.shortfall), None)
        why = (
            f"It would take {words.price(site, needed.option, needed.money)}."
            if needed
            else left_out.beyond_hardware(site, worst)
        )
        is_missed = seconds > site.judge.target(worst).seconds
        left = _would_wait(site, worst, seconds) if is_missed else f"the chance of a miss is {words.chance(best.chances[worst])}"
        return f"{lead}, {left}. {why}".strip() if best is not advice.options[0] else why
    if best is advice.options[0]:
        return ""
    percentile, seconds = site.judge.target(promise).percentile, best.estimates[promise].seconds
    return (
        f"With this change, from {words.start(site, best.first)} {percentile:g}% of them should start "
        f"within {words.wait(max(seconds, 120))}."
    )


def until_then(advice: Advice) -> str | None:
    site, own = advice.goal.situation, advice.until_then
    if own is None or site.is_question or advice.verdict in ("one_user", "no_advice"):
        return None
    chance = max(advice.goal.chances(advice.goal.predictions.in_quarter(own.option, 0)).values())
    lead = f"The new hardware is not there for a whole quarter until {words.start(site, advice.best.first)}."
    if not own.option.policies:
        return f"{lead} No setting helps meanwhile, so warn users: the chance of a miss next quarter is {words.chance(chance)}."
    return f"{lead} Meanwhile, {words.action(site, own.option)}. The chance of a miss next quarter is then {words.chance(chance)}."


def full_again(advice: Advice, own: outlook.FullAgain) -> str:
    site, best = advice.goal.situation, advice.best
    lead = (
        "A full cluster hides its demand, so users may fill the new hardware too. With that "
        f"{percent(own.growth)} more work,"
    )
    if own.is_met:
        return f"{lead} the promises should still be kept."
    chances = advice.goal.chances(own.estimates)
    promise = max(chances, key=chances.__getitem__)
    lead = f"{lead} {_would_wait(site, promise, own.estimates[promise].seconds)}."
    if own.policy:
        titles = [p.title for p in own.policy.policies if p not in best.option.policies]
        return f"{lead} To keep it then, {', and '.join(titles)}."
    absorbed = advice.growth_absorbed[advice.options.index(best)] or 0
    pools = site.pools_of(promise.resource)
    load = sum(site.loads[pool].mean * site.growth(pool, best.first) for pool in pools) * (1 + absorbed)
    hours = float(f"{load * site.quarter_seconds / HOUR:.2g}")
    return f"{lead} Only a quota keeps it then: about {number(hours)} {UNIT[promise.resource]}-hours a quarter in all."


def why_not_cheaper(advice: Advice) -> str | None:
    """Of the cheaper options, the one that came nearest. For a free change, what hardware would take."""
    site, chosen = advice.goal.situation, advice.recommended
    if chosen is None or site.is_question:
        return None
    if advice.verdict == "policy":
        bought = next((own for own in advice.options if own.option.name == "add_nodes" and not own.shortfall), None)
        cost = bought and words.price(site, bought.option, bought.money)
        return bought and f"Hardware alone would take {words.hardware(site, bought.option.added, 'more ')}{f': {cost}' if cost else ''}."
    ours = choice.costs([chosen, *advice.options])
    cheaper = [own for own, cost in zip(advice.options, ours[1:], strict=True) if cost < ours[0] and own is not chosen]
    nearest: Weighed | None = min(cheaper, key=lambda own: (round(max(own.chances.values(), default=0), 1), own.size), default=None)
    if nearest is None or advice.verdict != "buy":
        return None
    cost = words.price(site, nearest.option, nearest.money)
    what = f"{words.action(site, nearest.option)}{f', for {cost}' if cost else ''}"
    return f"The best cheaper option is to {what}. {options.why_not(advice, nearest)}"


def interrupts(advice: Advice) -> str | None:
    site, own = advice.goal.situation, advice.recommended
    if own is None or own is advice.options[0] or site.is_question:
        return None
    per_quarter, lines = site.quarter_seconds / site.covered_seconds, []
    for resource in site.resources:
        jobs = own.outcome.resources[resource].interrupted - own.without.resources[resource].interrupted
        hours = sum(own.outcome.lost_hours.get(p, 0) - own.without.lost_hours.get(p, 0) for p in site.pools_of(resource))
        if own.option.policies and jobs > 0:
            count, lost = (float(f"{max(each, 0) * per_quarter:.2g}") for each in (jobs, hours))
            lines.append(f"about {counted(round(count) or 1, 'running job')} a quarter, losing {counted(round(lost), f'{UNIT[resource]}-hour')} of work")
    if any(policy.name == "filler_gives_way" for policy in own.option.policies):
        lines.append("the jobs that only soak up idle time")
    return f"The advice interrupts {', and '.join(lines) or 'no running work'}."

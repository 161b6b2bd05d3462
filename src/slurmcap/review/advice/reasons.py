"""What would happen with no change and with the advice: soon, in a year, and once it has filled."""

from slurmcap.phrases import UNIT
from slurmcap.planning import outlook
from slurmcap.planning.odds import Estimate
from slurmcap.planning.planner import HARMLESS, Advice
from slurmcap.planning.promises import Promise
from slurmcap.planning.situation import Situation
from slurmcap.planning.thresholds import RETIRING_GROWTH
from slurmcap.review.advice import left_out, words
from slurmcap.review.advice.demand import other_work
from slurmcap.units import HOUR, MINUTE, number, percent

NOTICED_GROWTH = 0.05
SHORTEST_WAIT = 2 * MINUTE  # that a prediction names


def most_at_risk(advice: Advice) -> list[Promise]:
    """With no change: the promises whose odds are stated, the worst first."""
    goal, year = advice.stated, advice.goal.predict(advice.options[0].option)
    target = goal.situation.judge.target
    covered = sorted(goal.promises & year.keys())
    return sorted(covered, key=lambda own: -year[own].deviations_over(target(own).seconds))


def reasons(advice: Advice) -> list[str]:
    if advice.verdict in ("one_user", "no_advice"):
        return [line for reason, line in left_out.in_words(advice) if reason not in HARMLESS]
    if not (promises := most_at_risk(advice)):
        return []
    if advice.verdict in ("nothing", "retire"):
        return [*_all_is_well(advice), *other_work(advice.goal.situation)]
    worst, *others = (own for own in promises if own in advice.goal.promises)
    lines = [_with_no_change(advice, worst)]
    lines += [_at_best(advice) if advice.verdict == "unreachable" else _with_change(advice, worst)]
    # A second resource that is bought for needs a reason of its own.
    bought = {node.resource for node in advice.best.option.added} - {worst.resource}
    lines += [_with_no_change(advice, own) for own in others if own.resource in bought][:1]
    if any(not own.price.nodes and not own.price.is_rented for own in advice.best.option.added):
        lines.append("The records do not give a server's size, so round this up to whole servers.")
    return lines + other_work(advice.goal.situation)


def _all_is_well(advice: Advice) -> list[str]:
    goal, nothing = advice.goal, advice.options[0]
    site, lines = goal.situation, []
    main = next((node.resource for node, _ in advice.best.option.nodes), site.resources[0])
    utilization = nothing.outcome.resources[main].utilization
    if utilization is not None and not site.missing[main].overturns("utilization"):
        lines.append(f"The expected work fills {percent(utilization)} of the {UNIT[main]}s.")
    if advice.verdict == "retire":
        more = percent(RETIRING_GROWTH - 1)
        lines.append(f"What is left would still do with at least {more} more work.")
    elif not site.is_question and advice.stated.promises == goal.promises:
        last = min(year[-1] for year in goal.predictions.year_of(nothing.option).values())
        lines.append(f"That should do at least until the end of {words.end(site, last)}.")
    return lines


def _would_wait(site: Situation, promise: Promise, own: Estimate) -> str:
    target, jobs = site.judge.target(promise), words.jobs(site, promise)
    if own.is_queue_growing and own.seconds <= target.seconds:
        return f"the queue of {jobs} would keep growing"
    if own.seconds == float("inf"):
        return f"some {jobs} could never start"
    goal = words.promised(target.seconds)
    goal = f"the {goal} in question" if site.is_question else f"a promise of {goal}"
    share = f"{100 - target.percentile:g}%"
    return f"{share} of {jobs} would wait over {words.wait(own.seconds)}, against {goal}"


def _with_no_change(advice: Advice, promise: Promise) -> str:
    site, quarters = advice.goal.situation, advice.without_change
    target = site.judge.target(promise).seconds
    missed = next((n for n, own in quarters.items() if not own[promise].is_within(target)), None)
    if missed is None:
        chance = words.chance(advice.options[0].chances[promise])
        return (
            f"With no change, the promise of {words.promised(target)} to "
            f"{words.jobs(site, promise)} is likely to be kept, but not safely: within a year, the "
            f"chance of missing it reaches {chance}."
        )
    pools = sorted(set(site.jobs_of(promise)["pool"]) & site.forecasts.keys())
    now = sum(site.forecasts[pool].observed for pool in pools)
    growth = sum(site.forecasts[pool].quarters[missed].expected for pool in pools) / (now or 1) - 1
    more = (
        f", and the {percent(growth)} more work that is expected" if growth > NOTICED_GROWTH else ""
    )
    when = f"in {words.months(site, missed)}" if missed else "next quarter"
    return f"With no change{more}, {when} {_would_wait(site, promise, quarters[missed][promise])}."


def _with_change(advice: Advice, promise: Promise) -> str:
    site, first = advice.goal.situation, advice.in_use
    since = f"from {words.start(site, first)} " if first else ""
    wait = words.wait(max(advice.with_best[first][promise].seconds, SHORTEST_WAIT))
    share = f"{site.judge.target(promise).percentile:g}%"
    return f"With this change, {since}{share} of those jobs should start within {wait}."


def _at_best(advice: Advice) -> str:
    """What is left missed, and what it would take."""
    site, best = advice.goal.situation, advice.best
    worst = max(best.chances, key=best.chances.__getitem__)
    why = left_out.beyond_hardware(site, worst)
    for own in reversed(advice.options):
        if own.objection == "budget" and not own.shortfall:
            why = f"To be safe would take {words.price(site, own.option, own.money)}."
    if best is advice.options[0]:
        return why
    left, jobs = advice.goal.predict(best.option)[worst], words.jobs(site, worst)
    if not left.is_within(site.judge.target(worst).seconds):
        return f"Even with the nearest option, {_would_wait(site, worst, left)}. {why}"
    chance = words.chance(best.chances[worst])
    return (
        f"With the nearest option, the chance of missing the promise to {jobs} is {chance}. {why}"
    )


def until_then(advice: Advice) -> str | None:
    goal, own = advice.goal, advice.until_then
    if own is None or goal.situation.is_question or advice.verdict in ("one_user", "no_advice"):
        return None
    odds = max(goal.chances(goal.predictions.in_quarter(own.option, 0)).values())
    chance = words.chance(odds)
    lead = f"Until the hardware is in use, by {words.start(goal.situation, advice.in_use)},"
    if own.option.policies:
        action = words.action(goal.situation, own.option)
        text = f"{lead} {action}. The chance of a miss next quarter is then {chance}."
    else:
        text = f"{lead} warn users: the chance of a miss next quarter is {chance}."
    # The order's date is the last that will do for a whole quarter, and no reason to wait for it.
    leads = sorted({weeks for node in advice.best.option.added if (weeks := node.price.lead_weeks)})
    span = " to ".join(f"{own:g}" for own in dict.fromkeys(leads[:1] + leads[-1:]))
    sooner = f" Delivery takes {span} weeks, so ordering earlier brings relief earlier."
    return text + sooner * bool(leads and odds > goal.risk)


def full_again(advice: Advice, own: outlook.FullAgain) -> str:
    site, best = advice.goal.situation, advice.best
    lead = (
        "When the hardware is full, users hold work back. So they may fill the new hardware too, "
        f"with {percent(own.growth)} more work."
    )
    if own.is_met:
        return f"{lead} Even then, a miss is less likely than not."
    chances = advice.goal.chances(own.estimates)
    promise = max(chances, key=chances.__getitem__)
    lead = f"{lead} Then {_would_wait(site, promise, own.estimates[promise])}."
    if own.policy:
        titles = [each.title for each in own.policy.policies if each not in best.option.policies]
        return f"{lead} To keep it, {', and '.join(titles)}."
    if (room := best.growth_absorbed) is None:
        return lead
    load = sum(
        site.loads[p].mean * site.growth(p, best.first) for p in site.pools_of(promise.resource)
    )
    hours = number(words.roughly(load * (1 + room) * site.quarter_seconds / HOUR))
    return (
        f"{lead} To keep it, set quotas that add up to about {hours} "
        f"{UNIT[promise.resource]}-hours a quarter."
    )

"""What the advice is weighed against: the cheaper option that lost, and the work that it costs."""

from slurmcap.phrases import UNIT
from slurmcap.planning import choice
from slurmcap.planning.planner import Advice
from slurmcap.review.advice import words
from slurmcap.review.advice.options import why_not
from slurmcap.units import counted


def why_not_cheaper(advice: Advice) -> str | None:
    """Of the cheaper options, the one that came nearest. For a policy, what hardware would take."""
    site, chosen = advice.goal.situation, advice.recommended
    if chosen is None or site.is_question:
        return None
    if advice.verdict == "policy":
        for own in advice.options:
            if own.option.name == "add_nodes" and not own.shortfall:
                hardware = words.hardware(site, own.option.added, "more ")
                return f"Hardware alone would take {words.with_price(hardware, site, own)}."
    ours, *theirs = choice.costs([chosen, *advice.options])
    priced = zip(advice.options, theirs, strict=True)
    cheaper = [own for own, cost in priced if cost < ours and not own.option.needs]
    if advice.verdict != "buy" or not cheaper:
        return None
    # Odds that differ by less than a tenth are alike, and then the simplest option stands for all.
    nearest = min(cheaper, key=lambda own: (round(max(own.chances.values()), 1), own.size))
    what = words.with_price(words.action(site, nearest.option), site, nearest)
    return f"It would cost less to {what}. {why_not(advice, nearest)}"


def interrupts(advice: Advice) -> str | None:
    site, own = advice.goal.situation, advice.recommended
    if own is None or own is advice.options[0] or site.is_question:
        return None
    per_quarter, parts = site.quarter_seconds / site.covered_seconds, []
    for resource in site.resources if own.option.policies else ():
        then, now = (
            (
                each.resources[resource].interrupted,
                sum(each.lost_hours.get(pool, 0) for pool in site.pools_of(resource)),
            )
            for each in (own.outcome, own.without)
        )
        if then[0] > now[0]:
            jobs, hours = (
                words.roughly(max(0, a - b) * per_quarter) for a, b in zip(then, now, strict=True)
            )
            lost = counted(round(hours), f"{UNIT[resource]}-hour")
            parts.append(
                f"about {counted(round(jobs) or 1, 'running job')} a quarter, losing {lost} of work"
            )
    if any(policy.name == "filler_gives_way" for policy in own.option.policies):
        parts.append("the jobs that only soak up idle time")
    return f"The recommended change interrupts {', and '.join(parts) or 'no running work'}."

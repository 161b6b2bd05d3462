"""The options, the sizings and the forecast behind the memo."""

import math

from slurmcap.analysis.wording import UNIT, Finding
from slurmcap.planning.results import Sizing
from slurmcap.review.assembly import Review
from slurmcap.units import counted, number


def find_options(review: Review) -> Finding | None:
    plan = review.plan
    if plan is None or not plan.options:
        return None
    nothing, *others = plan.options
    meeting = sum(option.meets_targets for option in others)
    if plan.is_question:
        count = (
            f"{number(meeting + nothing.meets_targets)} of {counted(len(plan.options), 'option')}"
        )
        return Finding(f"{count} would have {plan.target}", [plan.recommendation, *plan.reasons])
    if nothing.meets_targets:
        headline = "Doing nothing meets every target with the demand that is expected"
    else:
        share = (
            f"{number(meeting) if meeting else 'none'} of {counted(len(others), 'other option')}"
        )
        headline = f"Doing nothing misses a target, and {share} would meet them all"
    details = [plan.recommendation, *plan.reasons]
    return Finding(headline, details, is_concern=not nothing.meets_targets)


def find_sizing(review: Review) -> Finding | None:
    plan = review.plan
    sized = {n: p for n, p in plan.pools.items() if p.sizing.today is not None} if plan else {}
    if plan is None or not sized:
        return None
    # One pool's idle hardware is no use to another, so the sum would hide a shortage.
    name, pool = max(sized.items(), key=lambda each: _shortage(each[1].sizing))
    own, unit = pool.sizing, UNIT[review.resource]
    subject = f"the {name} pool" if len(plan.pools) > 1 else "the cluster"
    goal = f"have {plan.target}" if plan.is_question else "meet the targets"
    if own.replay is None:
        headline = f"Under today's policy no number of {unit}s lets {subject} {goal}"
    else:
        headline = (
            f"Under today's policy {subject} needs {counted(own.replay, unit)} to {goal}, "
            f"and has {number(own.today)}"
        )
    error = [plan.replay_error.statement] if plan.replay_error else []
    details = [*plan.sizing.explanation, *error]
    if plan.verdict == "no_advice":
        details.insert(0, f"Do not size a purchase by these figures. {plan.recommendation}")
    return Finding(headline, details)


def _shortage(sizing: Sizing) -> float:
    return math.inf if sizing.replay is None else sizing.replay / (sizing.today or 1)


def find_forecast(review: Review) -> Finding | None:
    plan = review.plan
    if plan is None or not plan.forecast.is_available:
        return None
    headline, _, record = plan.forecast.statement.partition(". ")
    outlooks = (pool.outlook for pool in plan.pools.values())
    scored = [plan.previous.statement] if plan.previous else []
    details = [*scored, record, *plan.forecast.assumptions, *outlooks]
    is_concern = any(pool.runs_out for pool in plan.pools.values())
    return Finding(headline, [line for line in details if line], is_concern=is_concern)

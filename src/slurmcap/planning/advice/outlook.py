"""The quarter in which each pool runs out, up to a year ahead."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

from slurmcap.planning.advice.decision import Decision
from slurmcap.planning.options.replays import Work, replayed
from slurmcap.planning.options.scenarios import expected_growth, grown
from slurmcap.planning.options.study import Study
from slurmcap.planning.options.sweeps import is_overloaded
from slurmcap.planning.options.trials import Choice, Trial
from slurmcap.units import long_date

NOW = -1


@dataclass(frozen=True)
class Outlook:
    runs_out: str | None = None
    order_by: date | None = None
    statement: str = ""


def outlooks(study: Study, decision: Decision) -> Work[dict[str, Outlook]]:
    """On today's hardware, under the recommended policy. A miss that no node mends is left out."""
    best = decision.recommended
    policy = replace(best.choice, add=(), spot=()) if best else study.nothing
    pools = [
        name
        for name, verdict in decision.pools.items()
        if verdict not in ("no_advice", "unreachable") and name not in decision.relieved
        if study.pools[name].supports("buy")
    ]
    first = yield from _first_misses(study, policy, pools)
    return {name: _stated(study, name, first.get(name), policy) for name in pools} | {
        name: Outlook(statement=f"The {name} pool misses only because another pool is short.")
        for name in decision.relieved
    }


def _first_misses(study: Study, policy: Choice, pools: list[str]) -> Work[dict[str, int]]:
    first: dict[str, int] = {}
    quarters = max((len(study.pools[name].forecast.quarters) for name in pools), default=0)
    for ahead in range(NOW, quarters):
        # A pool that has run out stays as it is, since replaying an overload is slow.
        growth = {
            name: 1.0 if ahead == NOW or name in first else expected_growth(pool.forecast, ahead)
            for name, pool in study.pools.items()
        }
        for name in pools:
            if is_overloaded(study, policy, name, growth[name]):
                first[name], growth[name] = ahead, 1.0
        if all(name in first for name in pools):
            break
        outcome = yield from replayed(Trial(policy, grown(growth)))
        first = {name: ahead for name in study.missing(outcome) if name in pools} | first
    return first


def _stated(study: Study, name: str, ahead: int | None, policy: Choice) -> Outlook:
    pool = study.pools[name]
    quarters = pool.forecast.quarters
    subject = f"The {name} pool" if len(study.pools) > 1 else "The cluster"
    given = ", even with the change of policy" if policy.levers else ""
    lead_weeks = pool.price.lead_weeks if pool.price else None
    if ahead == NOW:
        return Outlook("now", None, f"{subject} misses a target at today's demand{given}.")
    if ahead is None:
        if not quarters:
            return Outlook(statement=f"{subject} is large enough for today's demand.")
        given = ", with the change of policy" if policy.levers else ""
        return Outlook(
            statement=f"{subject} should last at least through {quarters[-1].quarter}{given}."
        )
    quarter, order_by, order = quarters[ahead], None, ""
    if lead_weeks:
        order_by = quarter.first_day - timedelta(weeks=lead_weeks)
        is_late = order_by <= quarters[0].first_day
        order = f", so order {'now' if is_late else f'by {long_date(order_by)}'}"
    return Outlook(
        quarter.quarter, order_by, f"{subject} runs out in {quarter.quarter}{given}{order}."
    )

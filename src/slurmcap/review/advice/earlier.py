"""The last advice: what it was, whether it was done, what came of it, and what has changed."""

from typing import Literal

from pydantic import BaseModel, Field

from slurmcap.errors import SlurmcapError
from slurmcap.phrases import UNIT, listed
from slurmcap.planning.situation import Situation
from slurmcap.review.advice import words
from slurmcap.review.schema.plan import Demand, EarlierPlan, Plan
from slurmcap.scenarios.lines import with_policy
from slurmcap.units import counted, percent

Done = Literal["yes", "partly", "on_order", "no", "unknown"]
_DONE: dict[Done, str] = {
    "yes": "That was done.",
    "partly": "That was done in part.",
    "on_order": "That is on order.",
    "no": "The records show no sign that it was done.",
    "unknown": "The records cannot show whether it was done.",
}
NOTICED_SHARE = 0.05


class _Option(BaseModel):
    name: str
    title: str
    p95_seconds: float | None = None
    capacity_change: dict[str, float] = Field(default_factory=dict)
    added: dict[str, float] | None = None
    commands: list[str] = Field(default_factory=list)


class _Pool(BaseModel):
    capacity: float
    resource: str | None = None


class _Forecast(BaseModel):
    observed: float | None = None
    quarters: list[Demand]


class Stored(BaseModel):
    """What is read of a plan in the archive, whichever release wrote it."""

    period: str
    resource: str
    verdict: str
    is_question: bool = False
    recommended: _Option | None = None
    options: list[_Option] = Field(default_factory=list)
    pools: dict[str, _Pool] = Field(default_factory=dict)
    forecast: _Forecast
    targets: dict[str, str] | None = None
    prices: dict[str, float | None] = Field(default_factory=dict)
    risk: float | None = None
    budget: float | None = None

    @property
    def added(self) -> dict[str, float]:
        own = self.recommended
        found = (
            {} if own is None else own.added or {self.resource: sum(own.capacity_change.values())}
        )
        return {resource: amount for resource, amount in found.items() if amount}


def follow_up(site: Situation, earlier: Stored, plan: Plan) -> EarlierPlan:
    said = next((own for own in earlier.forecast.quarters if own.quarter == plan.period), None)
    observed = plan.forecast.observed if said else None
    was_done = _was_done(site, earlier)
    lines = [
        f"The last review ({earlier.period}) {_advised(site, earlier)}.",
        was_done and _DONE[was_done],
        _outcome(site, earlier, was_done),
        _change(earlier, plan, was_done),
    ]
    return EarlierPlan(
        made_for=earlier.period,
        was_done=was_done,
        expected=said and said.expected,
        low=said and said.low,
        high=said and said.high,
        observed=observed,
        error_share=said.expected / observed - 1 if said and observed else None,
        is_within_interval=said.low - 1e-6 <= observed <= said.high + 1e-6
        if said and observed is not None
        else None,
        statement=" ".join(filter(None, lines)),
    )


def _advised(site: Situation, earlier: Stored) -> str:
    own = earlier.recommended
    if own is None or earlier.is_question:
        return "recommended nothing"
    if not site.config.review.anonymize:
        return f"advised: {own.title[:1].lower()}{own.title[1:]}"
    # Its title may have real names in it.
    parts = [
        counted(abs(n), f"{'more' if n > 0 else 'fewer'} {r.upper()}")
        for r, n in earlier.added.items()
    ]
    return f"advised {listed(parts + ['a change of settings'] * bool(own.commands)) or 'no change'}"


def _was_done(site: Situation, earlier: Stored) -> Done | None:
    if earlier.recommended is None or earlier.is_question:
        return None
    parts = {
        _of_hardware(site, earlier, resource, amount) for resource, amount in earlier.added.items()
    }
    if earlier.recommended.commands:
        parts.add(_of_settings(site, earlier.recommended.commands))
    if len(parts) > 1:
        return (
            "on_order"
            if parts == {"yes", "on_order"}
            else "partly"
            if parts - {"no", "unknown"}
            else "no"
        )
    return next(iter(parts), None)


def _of_hardware(site: Situation, earlier: Stored, resource: str, advised: float) -> Done:
    had = sum(
        own.capacity
        for own in earlier.pools.values()
        if (own.resource or earlier.resource) == resource
    )
    has = sum(own.capacity for own in site.model.pools.values() if own.resource == resource)
    ordered = sum(
        node.size * count for node, count in site.on_order[-1].items() if node.resource == resource
    )
    there, coming = (has - had) / advised, (has + ordered - had) / advised
    if coming >= 1 - NOTICED_SHARE:
        return "yes" if there >= 1 - NOTICED_SHARE else "on_order"
    return "partly" if coming > NOTICED_SHARE else "no"


def _of_settings(site: Situation, commands: list[str]) -> Done:
    """Done if the same lines would change nothing today."""
    today = site.model.settings
    try:
        differences = today.differences(with_policy(today, site.workload.jobs, commands))
    except SlurmcapError:
        return "unknown"
    if not differences:
        return "yes"
    return "no" if all(today.is_loaded(key.owner.place) for key, _, _ in differences) else "unknown"


def _outcome(site: Situation, earlier: Stored, was_done: Done | None) -> str:
    main = site.resources[0]
    seconds = site.observed_p95(main)
    own = earlier.recommended if was_done == "yes" else next(iter(earlier.options), None)
    if seconds is None or own is None or own.p95_seconds is None:
        return ""
    jobs = f"{UNIT[main]} jobs" if len(site.resources) > 1 else "jobs"
    real, expected = words.wait(seconds), words.wait(own.p95_seconds)
    return f"Since then, 95% of {jobs} started within {real}, where it expected {expected}."


def _change(earlier: Stored, plan: Plan, was_done: Done | None) -> str:
    then, now = earlier.recommended, plan.recommended
    if (then and then.title) == (now and now.title) and earlier.verdict == plan.verdict:
        return "The advice is the same." if then else ""
    added = now.added if now else {}
    before, after = (
        max((own.expected for own in each.quarters), default=0)
        for each in (earlier.forecast, plan.forecast)
    )
    growth = after / before - 1 if before and after else 0
    # Less work is no reason to buy more.
    more = added.get(plan.resource, 0) - earlier.added.get(plan.resource, 0)
    is_for_demand = abs(growth) >= NOTICED_SHARE and growth * more >= 0
    new = [own.upper() for own in added if own not in earlier.added and earlier.added]
    limits = earlier.risk is not None and (earlier.risk, earlier.budget) != (plan.risk, plan.budget)
    direction = "more" if growth > 0 else "less"
    causes = {
        "the last advice was followed": was_done in ("yes", "partly", "on_order"),
        f"{percent(abs(growth))} {direction} work is expected": is_for_demand,
        "the promises have changed": earlier.targets not in (None, plan.targets),
        "the prices have changed": any(
            plan.prices.get(k, own) != own for k, own in earlier.prices.items()
        ),
        "the budget or the risk allowed has changed": limits,
    }
    found = [cause for cause, applies in causes.items() if applies]
    found = found or ["it rests on the latest quarter's jobs, whose busy spells were different"]
    found += [f"{unit} jobs are now at risk too" for unit in new]
    return f"The advice now differs because {', and '.join(found)}."

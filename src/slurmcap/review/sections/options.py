"""The options behind the memo: what each would cost, and do to the waits."""

from functools import partial

from slurmcap.planning.results import Option, Plan
from slurmcap.review.results import Review
from slurmcap.review.section import Finding, Section
from slurmcap.review.table import CHANCE, SECONDS, SHARE, WORD, Column, Table, Unit, verdict
from slurmcap.units import counted, money, number
from slurmcap.warehouse.history import History


def build(history: History, review: Review) -> Section | None:
    plan = review.plan
    if plan is None or not plan.options:
        return None
    tables = [_costs_table(plan, review.unit), _waits_table(plan, review.unit)]
    return Section("Options", _finding(plan), tables)


def _costs_table(plan: Plan, unit: str) -> Table:
    heading = plan.target if plan.is_question and plan.target else "Targets"
    chosen = " (the answer)" if plan.is_question else " (recommended)"
    has_money = plan.options[0].annual_cost is not None
    cost, change = (
        Unit(plan.currency, partial(money, currency=plan.currency, signed=is_signed))
        for is_signed in (False, True)
    )
    columns = [
        Column(heading, lambda option: verdict(option.meets_targets), WORD),
        Column("Chance of a miss", "sla_miss_probability", CHANCE),
        Column("Room to grow", "growth_absorbed", SHARE),
        Column(f"{unit}s", "capacity"),
        Column("Change in cost a year", "annual_cost_change", change, has_money),
        Column("Cost a year", "annual_cost", cost, has_money),
    ]
    table = Table("options", "Option", columns)
    for place, option in enumerate(plan.options, start=1):
        label = f"{place}. {option.title}" + chosen * option.is_recommended
        table.add(label, option, is_bold=option.is_recommended)
    return table


def _waits_table(plan: Plan, unit: str) -> Table:
    def p95(tier: str, option: Option) -> float | None:
        return option.waits_by_tier[tier].p95_seconds if tier in option.waits_by_tier else None

    tiers = plan.options[0].waits_by_tier
    columns = [
        *(Column(f"p95, {tier}", partial(p95, tier), SECONDS) for tier in tiers),
        Column("Utilization", "utilization", SHARE),
        Column("Fairness", "fairness"),
        Column(f"{unit}-hours lost", "lost_hours"),
    ]
    table = Table("option_waits", "Option", columns)
    for place, option in enumerate(plan.options, start=1):
        table.add(place, option, is_bold=option.is_recommended)
    return table


def _finding(plan: Plan) -> Finding:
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

"""The options behind the memo: what each would cost, and do to the waits."""

from dataclasses import dataclass
from functools import partial

from slurmcap.review.results import Review
from slurmcap.review.schema.plan import Option, Plan
from slurmcap.review.section import Finding, Section
from slurmcap.review.table import CHANCE, SECONDS, SHARE, TEXT, WORD, Column, Status, Table, Unit
from slurmcap.units import counted, money, number, percent
from slurmcap.warehouse.history import History

MOST_IN_SIGHT = 4


@dataclass(frozen=True)
class Row:
    option: Option
    verdict: Status
    costs: list[str]


def build(history: History, review: Review) -> Section | None:
    plan = review.plan
    if plan is None or not plan.options:
        return None
    tables = [_costs_table(plan), _waits_table(plan, review.unit)]
    rows = [Row(own, _verdict(plan, own), _costs(plan, own)) for own in _in_sight(plan)]
    return Section("Options", _finding(plan), tables, figures=rows)


def _is_safe(plan: Plan, option: Option) -> bool:
    limit = 0.5 if plan.is_question else plan.risk
    return (
        option.meets_targets
        and not option.harms_others
        and (option.year_miss_probability or 0) <= limit
    )


def _verdict(plan: Plan, option: Option) -> Status:
    if option.is_recommended:
        return Status("The answer" if plan.is_question else "Recommended", "met")
    if _is_safe(plan, option):
        return Status("Would do", "met")
    if option.harms_others:
        return Status("Would harm others", "missed")
    return Status("At risk", "warned") if option.meets_targets else Status("Would miss", "missed")


def _costs(plan: Plan, option: Option) -> list[str]:
    if not option.capacity_change:
        return ["Nothing to pay"]
    once, running = option.purchase_cost, option.running_cost_change
    parts = [f"{money(once, plan.currency)} once"] * bool(once)
    parts += [f"{money(running, plan.currency)} a year"] * bool(running)
    return parts or ["No price is set"]


def _in_sight(plan: Plan) -> list[Option]:
    """The best and doing nothing, then the safest that costs less and the safest that is free."""
    best = plan.recommended or plan.closest or plan.options[0]
    by_odds = sorted(plan.options[1:], key=lambda own: own.year_miss_probability or 0)
    free = [own for own in by_odds if not own.capacity_change and own != best]
    smaller = [own for own in by_odds if 0 < sum(own.added.values()) < sum(best.added.values())]
    wanted = [best, plan.options[0], *smaller[:1], *free[:1], *plan.options]
    return list({own.title: own for own in wanted}.values())[:MOST_IN_SIGHT]


def _costs_table(plan: Plan) -> Table:
    has_money = any(own.annual_cost_change for own in plan.options)
    cost, change = (
        Unit(plan.currency, partial(money, currency=plan.currency, signed=is_signed))
        for is_signed in (False, True)
    )
    has_rent = any(own.purchase_cost and own.annual_cost_change_if_rented for own in plan.options)
    columns = [
        Column("Verdict", partial(_verdict, plan), WORD),
        Column("To pay once", "purchase_cost", cost, has_money),
        Column("To run, a year", "running_cost_change", change, has_money),
        Column("Both, a year over its life", "annual_cost_change", change, has_money),
        Column("To rent instead, a year", "annual_cost_change_if_rented", change, has_rent),
        Column("Why not", "why_not", TEXT),
    ]
    table = Table("options", "Option", columns)
    for place, option in enumerate(plan.options, start=1):
        table.add(f"{place}. {option.title}", option, is_bold=option.is_recommended)
    return table


def _waits_table(plan: Plan, unit: str) -> Table:
    def p95(tier: str, option: Option) -> float | None:
        return option.waits_by_tier[tier].p95_seconds if tier in option.waits_by_tier else None

    tiers = plan.options[0].waits_by_tier
    columns = [
        Column("First quarter", "first_quarter", WORD),
        Column("Chance of a miss", "sla_miss_probability", CHANCE),
        Column("In its worst quarter", "year_miss_probability", CHANCE),
        *(Column(f"p95, {tier}", partial(p95, tier), SECONDS) for tier in tiers),
        Column("Room to grow", "growth_absorbed", SHARE),
        Column(f"{unit}s", "capacity"),
        Column("Utilization", "utilization", SHARE),
        Column("Fairness", "fairness"),
        Column(f"{unit}-hours lost", "lost_hours"),
    ]
    table = Table("option_waits", "Option", columns)
    for place, option in enumerate(plan.options, start=1):
        table.add(place, option, is_bold=option.is_recommended)
    return table


def _finding(plan: Plan) -> Finding:
    safe = sum(_is_safe(plan, option) for option in plan.options)
    count = f"{number(safe) if safe else 'None'} of {counted(len(plan.options), 'option')}"
    if plan.is_question:
        return Finding(f"{count} would have {plan.target}")
    headline = f"{count} would keep the chance of a missed promise within {percent(plan.risk)}"
    return Finding(headline, is_concern=not safe)

from pathlib import Path
from typing import TYPE_CHECKING

import click
from pydantic import ValidationError

from slurmcap.cli import options
from slurmcap.cli.output import print_json, print_table, progress, say
from slurmcap.config import Config, Target
from slurmcap.units import chance, duration, money, number

if TYPE_CHECKING:
    from slurmcap.review.schema.plan import Option, Plan
    from slurmcap.warehouse.period import Selection


def _target(text: str) -> Target:
    try:
        return Target.model_validate(text)
    except ValidationError:
        raise ValueError(f"{text!r} is not a wait target; write it as p95=2h") from None


@click.command()
@click.option(
    "--target",
    type=options.Parsed("p95=2h", _target),
    help="One wait target for all jobs together, in place of the tiers' own.",
)
@options.selection
@options.site
@options.as_json
def plan(
    target: Target | None, selection: "Selection", db: Path, config: Config, as_json: bool
) -> None:
    """Weigh hardware against policy, and say what to do, what it costs and how sure that is."""
    from slurmcap import pipeline
    from slurmcap.flows.dask_runner import workers_for

    with progress() as report:
        site = pipeline.Site(db, config, report, workers_for(config))
        result = pipeline.plan(site, selection, target)
    if as_json:
        print_json(result)
        return
    _print_advice(result)
    if result.options:
        _print_options(result)
    if any(pool.sizing.today is not None for pool in result.pools.values()):
        _print_sizing(result)
    _print_lines("Assumptions", [*result.price_assumptions, *result.notes])


def _print_advice(plan: "Plan") -> None:
    synthetic = " (synthetic data)" if plan.is_synthetic else ""
    target = f", if {plan.target}" if plan.target and not plan.is_question else ""
    say(f"Cluster {plan.cluster}{synthetic}, {plan.period}{target}:")
    say(plan.recommendation)
    lines = [
        *plan.reasons,
        plan.until_then,
        plan.full_again and plan.full_again.statement,
        *plan.left_out,
        plan.previous and plan.previous.statement,
        plan.why_not_cheaper,
        plan.interrupts,
        plan.confidence.statement,
    ]
    for line in filter(None, lines):
        say(f"  {line}")
    best = plan.recommended or plan.closest
    for own in plan.to_apply:
        when = "it" if own == best else "until the hardware is in use"
        _print_lines(f"To apply {when} (slurmcap changes nothing)", own.commands)
    if best:
        _print_lines("Bear in mind", [*best.requirements, *best.who_waits_longer])


def _print_options(plan: "Plan") -> None:
    def row(option: "Option") -> list[str]:
        return [
            f"{'*' if option.is_recommended else ' '} {option.name}",
            option.first_quarter,
            duration(option.p95_seconds),
            chance(option.sla_miss_probability),
            chance(option.year_miss_probability),
            money(option.purchase_cost, plan.currency),
            money(option.running_cost_change, plan.currency, signed=True),
        ]

    say()
    wait = f"p95 wait, {plan.resource.upper()} jobs"
    header = ["Option", "From", wait, "Chance of a miss", "In a year", "Once", "A year"]
    print_table(header, [row(option) for option in plan.options])
    lines = [f"{own.name}: {own.title}. {own.why_not or ''}".strip() for own in plan.options]
    _print_lines("Options", lines)


def _print_sizing(plan: "Plan") -> None:
    say()
    print_table(
        ["Pool", "Today", "Formula", "Peak demand", "Replay", "Margin", "Runs out"],
        [
            [
                name,
                *(
                    number(each)
                    for each in (own.today, own.formula, own.peak_demand, own.replay, own.spare)
                ),
                pool.runs_out or "–",
            ]
            for name, pool in plan.pools.items()
            if (own := pool.sizing).today is not None
        ],
    )
    _print_lines("Forecast", [plan.forecast.statement, *plan.forecast.assumptions])


def _print_lines(heading: str, lines: list[str]) -> None:
    if lines:
        say()
        say(f"{heading}:")
    for line in lines:
        say(f"  {line}")

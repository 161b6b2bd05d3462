"""The forecast, with what it assumes and how it has done."""

from collections.abc import Sequence
from datetime import date

from slurmcap.config import Resource
from slurmcap.phrases import UNIT, listed
from slurmcap.planning.forecast.pools import amount_of, summed
from slurmcap.planning.forecast.trend import FEWEST_WEEKS
from slurmcap.planning.odds import YEAR
from slurmcap.planning.situation import Situation
from slurmcap.review.schema.plan import Demand, Forecast, PastQuarter
from slurmcap.units import counted, long_date, number, percent


def describe_forecast(site: Situation, resource: Resource, pools: Sequence[str]) -> Forecast:
    if not pools or not site.forecasts.keys() >= set(pools):
        statement = (
            f"There is no forecast, as that needs {FEWEST_WEEKS} weeks of history. The plan takes "
            "the period's work as it was, with no growth and no new project."
        )
        return Forecast(statement=statement)
    made = summed([site.forecasts[pool] for pool in pools])
    scored = [own for own in made.past if own.forecast is not None]
    error = repeat_error = None
    record = "There is no earlier quarter to test the forecast on."
    if total := sum(own.observed for own in scored):
        error = sum(abs((own.forecast or 0) - own.observed) for own in scored) / total
        repeat_error = sum(abs((own.repeated or 0) - own.observed) for own in scored) / total
        record = (
            f"On {counted(len(scored), 'past quarter')} this method was off by {percent(error)}, "
            f"and repeating the quarter before by {percent(repeat_error)}."
        )
    ahead = made.quarters[0]
    statement = (
        f"Demand in {ahead.quarter} should average {counted(ahead.expected, UNIT[resource])} "
        f"(likely {number(ahead.low)} to {number(ahead.high)}), against {number(made.observed)} "
        f"now. {record}"
    )
    return Forecast(
        is_available=True,
        statement=statement,
        assumptions=_assumptions(site, resource, pools),
        weeks=made.weeks,
        observed=made.observed,
        is_seasonal=made.is_seasonal,
        quarters=[Demand.model_validate(own) for own in made.quarters[:YEAR]],
        past=[PastQuarter.model_validate(own) for own in made.past],
        error_share=error,
        repeat_error_share=repeat_error,
    )


def other_work(site: Situation) -> list[str]:
    """For the memo: the work that the advice adds to the record's, or takes from it."""
    surges = [
        own.unusual for own in site.forecasts.values() if own.unusual and own.unusual.is_surge
    ]
    coming = [own.name for own in site.config.plan.projects if own.since >= site.today]
    lines = [
        f"This leaves out the surge of work from {long_date(own.first_day)} to "
        f"{long_date(own.last_day)}, which is not expected again."
        for own in surges[:1]
    ]
    names = listed([f"“{name}”" for name in coming])
    return lines + [f"This allows for the coming work of {names}."] * bool(
        coming and site.forecasts
    )


def _assumptions(site: Situation, resource: Resource, pools: Sequence[str]) -> list[str]:
    settings, lines = site.config.plan, []
    for made in (site.forecasts[pool] for pool in pools):
        if made.is_seasonal:
            lines.append("It follows the seasons of earlier years, which has proved better here.")
        if days := made.unusual:
            first, last = long_date(days.first_day), long_date(days.last_day)
            rise = f"Demand has stayed {percent(days.factor - 1)} higher since {last}"
            surge = f"The surge from {first} to {last} is not expected again."
            lines.append(surge if days.is_surge else f"{rise}, which is taken to last.")
    if (growth := settings.growth_per_year) is not None:
        way = "grows" if growth >= 0 else "falls"
        lines.append(f"Demand {way} by {percent(abs(growth))} a year, as the config says.")
    for project in settings.projects:
        if not (amount := amount_of(project, resource)):
            continue
        if project.since < site.today:
            lines.append(f"{project.name} began on {project.since}, so it is in the history.")
        else:
            until = "" if project.until == date.max else f" until {project.until}"
            adds = f"adds {counted(amount, UNIT[resource])} from {project.since}{until}"
            lines.append(f"{project.name} {adds}, in jobs like today's.")
    return list(dict.fromkeys(lines))

"""What a pool costs in a year, rented or owned, and what a change to it would."""

from slurmcap.analysis.prices import YEAR_HOURS, hourly_rate, prices_of
from slurmcap.analysis.wording import UNIT
from slurmcap.config import Resource
from slurmcap.config.cost import Cost
from slurmcap.planning.money import money
from slurmcap.planning.results import Price
from slurmcap.units import counted


def price_of(cost: Cost, pool: str, resource: Resource) -> Price | None:
    if (rate := hourly_rate(cost, pool, resource)) is None:
        return None
    own, unit, is_default = prices_of(cost, pool), UNIT[resource], rate.is_assumed
    stated = own.gpu_hour if resource == "gpu" else own.cpu_hour
    hourly = rate.per_hour if is_default else stated
    rented = None if hourly is None else hourly * YEAR_HOURS
    rent = f"{money(hourly, cost.currency)} a {unit}-hour"
    if own.purchase is None or own.life_years is None or own.running_per_year is None:
        statement = (
            f"Assumed: rented at {rent}, around the clock, as the site has set no price of its own."
            if is_default
            else f"Rented at {rent}, around the clock."
        )
        each = rented or 0.0
        return Price("rented", is_default, each, each, each, None, None, own.lead_weeks, statement)

    bought = own.purchase / own.life_years + own.running_per_year
    statement = (
        f"Owned: {money(own.purchase, cost.currency)} a {unit} over "
        f"{counted(own.life_years, 'year')}, and {money(own.running_per_year, cost.currency)} a "
        "year to run, which is all that retiring it saves."
    )
    statement += f" It takes {counted(own.lead_weeks, 'week')} to arrive." if own.lead_weeks else ""
    statement += "" if rented is None else f" Renting costs {rent}."
    return Price(
        basis="owned",
        is_default=False,
        annual_each=bought,
        retired_annual_each=own.running_per_year,
        rented_annual_each=rented,
        bought_annual_each=bought,
        purchase_each=own.purchase,
        lead_weeks=own.lead_weeks,
        statement=statement,
    )


def annual_change(price: Price | None, amount: float) -> float | None:
    """Of adding so many GPUs, or of retiring them if negative."""
    if price is None:
        return None
    return amount * (price.annual_each if amount >= 0 else price.retired_annual_each)

"""What a pool costs in a year, rented or owned, and what a change to it would."""

from slurmcap.analysis.prices import YEAR_HOURS, prices_of
from slurmcap.config import Resource
from slurmcap.config.cost import Cost
from slurmcap.phrases import UNIT
from slurmcap.planning.results import Price
from slurmcap.units import counted, money


def price_of(cost: Cost, pool: str, resource: Resource) -> Price | None:
    own, unit = prices_of(cost, pool), UNIT[resource]
    hourly = own.gpu_hour if resource == "gpu" else own.cpu_hour
    rented = None if hourly is None else hourly * YEAR_HOURS
    rent = f"{money(hourly, cost.currency)} a {unit}-hour"
    if own.purchase is None or own.life_years is None or own.running_per_year is None:
        if rented is None:
            return None
        statement = f"Rented at {rent}, around the clock."
        return Price("rented", rented, rented, rented, None, None, own.lead_weeks, statement)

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

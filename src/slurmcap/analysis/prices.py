"""What an hour of a pool's capacity is worth, by the config."""

from fnmatch import fnmatchcase

from slurmcap.config import Resource
from slurmcap.config.cost import Cost, Prices

YEAR_HOURS = 365 * 24


def prices_of(cost: Cost, pool: str) -> Prices:
    """The first [[cost.pools]] that matches, over [cost]."""
    for own in cost.pools:
        if any(fnmatchcase(pool.lower(), pattern.lower()) for pattern in own.pool):
            return cost.over(own)
    return cost


def hourly_rate(cost: Cost, pool: str, resource: Resource) -> float | None:
    """None where the site has given no price."""
    own = prices_of(cost, pool)
    if own.purchase is not None and own.life_years and own.running_per_year is not None:
        return (own.purchase / own.life_years + own.running_per_year) / YEAR_HOURS
    return own.gpu_hour if resource == "gpu" else own.cpu_hour

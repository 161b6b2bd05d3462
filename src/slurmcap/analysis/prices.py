"""What an hour of a pool's capacity is worth, by the config."""

from fnmatch import fnmatchcase

from slurmcap.config import Resource
from slurmcap.config.cost import Cost, PoolPrices, Prices
from slurmcap.warehouse.history import History

YEAR_HOURS = 365 * 24


def cost_of(history: History, resource: Resource) -> Cost:
    """[cost] as it holds for one resource.

    A price that names no unit, as `purchase` does not, is for the main resource. The other has it
    only from a [[cost.pools]] that matches none of the main one's pools.
    """
    cost, main = history.config.cost, history.resources[0]
    if resource == main:
        return cost
    pools = history.of(main).frame("known_pools")["pool"]
    unset = dict.fromkeys(("purchase", "running_per_year", "spot_hour", "watts"))
    entries = tuple(
        own.model_copy(update=unset) if any(_matches(own, pool) for pool in pools) else own
        for own in cost.pools
    )
    return cost.model_copy(update=unset | {"pools": entries})


def prices_of(cost: Cost, pool: str) -> Prices:
    """The first [[cost.pools]] that matches, over [cost]."""
    return next((cost.over(own) for own in cost.pools if _matches(own, pool)), cost)


def _matches(entry: PoolPrices, pool: str) -> bool:
    return any(fnmatchcase(pool.lower(), pattern.lower()) for pattern in entry.pool)


def hourly_rate(cost: Cost, pool: str, resource: Resource) -> float | None:
    """None where the site has given no price."""
    own = prices_of(cost, pool)
    if own.purchase is not None and own.life_years and own.running_per_year is not None:
        return (own.purchase / own.life_years + own.running_per_year) / YEAR_HOURS
    return own.gpu_hour if resource == "gpu" else own.cpu_hour

"""What an hour of a pool's capacity is worth, by the config."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from slurmcap.config import Resource
from slurmcap.config.cost import Cost, Prices

YEAR_HOURS = 365 * 24
DEFAULT_GPU_HOUR = 2.75


@dataclass(frozen=True)
class Rate:
    per_hour: float
    is_assumed: bool


def prices_of(cost: Cost, pool: str) -> Prices:
    """The first [[cost.pools]] that matches, over [cost]."""
    for own in cost.pools:
        if any(fnmatchcase(pool.lower(), pattern.lower()) for pattern in own.pool):
            return cost.over(own)
    return cost


def hourly_rate(cost: Cost, pool: str, resource: Resource) -> Rate | None:
    """None where nothing is known: the default is for GPUs, and in dollars."""
    own = prices_of(cost, pool)
    if own.purchase is not None and own.life_years and own.running_per_year is not None:
        yearly = own.purchase / own.life_years + own.running_per_year
        return Rate(yearly / YEAR_HOURS, is_assumed=False)
    stated = own.gpu_hour if resource == "gpu" else own.cpu_hour
    if stated is not None:
        return Rate(stated, is_assumed=False)
    has_default = resource == "gpu" and cost.currency in ("$", "USD")
    return Rate(DEFAULT_GPU_HOUR, is_assumed=True) if has_default else None

"""How much of the CPUs, GPUs and memory that each account held it used."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from slurmcap.analysis.prices import cost_of, hourly_rate
from slurmcap.config.cost import Cost
from slurmcap.warehouse.history import History

Tres = Literal["gpu", "cpu", "memory"]
EACH_TRES: tuple[Tres, ...] = ("gpu", "cpu", "memory")

# An account stands out if it used under this part of the share that the others did,
_LOW_USE = 0.5
# and if doing as well as they did would free this share of an average account's measured hours.
_LEAST_GAIN = 0.05


@dataclass(frozen=True)
class Held:
    """What is unused is known only of the measured hours. Memory's hours are GiB-hours."""

    held_hours: float
    measured_hours: float
    unused_hours: float | None
    unused_charge: float | None  # at the config's rates
    unused_cost: float | None  # at its prices of hardware

    @property
    def measured_share(self) -> float:
        return self.measured_hours / self.held_hours

    @property
    def used_share(self) -> float | None:
        return None if self.unused_hours is None else 1 - self.unused_hours / self.measured_hours


@dataclass(frozen=True)
class Efficiency:
    all: Held
    by_account: dict[str, Held]  # the most unused hours first
    # Those that hold much and use little, the worst first, each with the share that others used.
    outliers: dict[str, float]


@dataclass(frozen=True)
class _InPool:
    account: str | None
    pool: str
    is_gpu_job: bool
    held_hours: float
    measured_hours: float
    unused_hours: float | None
    unused_charge: float | None


def measure_efficiency(history: History) -> dict[Tres, Efficiency]:
    """For each TRES that jobs held."""
    found = {}
    for tres in EACH_TRES:
        parts: dict[str, list[Held]] = defaultdict(list)
        cost = cost_of(history, "gpu" if tres == "gpu" else "cpu")
        for row in history.rows("pool_efficiency", _InPool, tres=tres):
            parts[row.account or "unknown"].append(_priced(row, tres, cost))
        accounts = {name: _total(own) for name, own in parts.items()}
        if accounts:
            whole = _total(list(accounts.values()))
            ordered = dict(sorted(accounts.items(), key=lambda each: -(each[1].unused_hours or 0)))
            found[tres] = Efficiency(whole, ordered, find_outliers(whole, accounts))
    return found


def find_outliers(whole: Held, accounts: dict[str, Held]) -> dict[str, float]:
    """Ranking by unused hours alone would only name the largest accounts."""
    found, least = [], _LEAST_GAIN * whole.measured_hours / len(accounts)
    for name, own in accounts.items():
        rest = whole.measured_hours - own.measured_hours
        if name == "unknown" or own.used_share is None or rest <= least:
            continue
        others = 1 - ((whole.unused_hours or 0) - (own.unused_hours or 0)) / rest
        gain = (others - own.used_share) * own.measured_hours
        if own.used_share < _LOW_USE * others and gain >= least:
            found.append((gain, name, others))
    return {name: others for _, name, others in sorted(found, reverse=True)}


def _priced(row: _InPool, tres: Tres, cost: Cost) -> Held:
    # A pool's price is for its own resource, so the cores beside a GPU take the general one.
    price = cost.cpu_hour if tres == "cpu" and row.is_gpu_job else None
    if tres != "memory" and row.is_gpu_job == (tres == "gpu"):
        price = hourly_rate(cost, row.pool, tres)
    worth = None if price is None or row.unused_hours is None else price * row.unused_hours
    return Held(row.held_hours, row.measured_hours, row.unused_hours, row.unused_charge, worth)


def _total(parts: list[Held]) -> Held:
    def known(values: Iterable[float | None]) -> float | None:
        given = [value for value in values if value is not None]
        return sum(given) if given else None

    costs = [part.unused_cost for part in parts if part.unused_hours]
    return Held(
        held_hours=sum(part.held_hours for part in parts),
        measured_hours=sum(part.measured_hours for part in parts),
        unused_hours=known(part.unused_hours for part in parts),
        unused_charge=known(part.unused_charge for part in parts),
        # Hours with no rate are not charged, but hardware with no price is not free.
        unused_cost=None if None in costs else known(part.unused_cost for part in parts),
    )

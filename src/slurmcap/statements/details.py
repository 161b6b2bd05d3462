"""What stands behind each account's charge. Each query runs once, for all accounts together."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Literal, TypeVar

from slurmcap.statements.amounts import Amounts
from slurmcap.statements.charges import NO_ACCOUNT, Balance, Charges
from slurmcap.warehouse.history import History
from slurmcap.warehouse.statements import run

Row = TypeVar("Row")


@dataclass(frozen=True)
class RatePaid:
    partition_name: str
    first_day: date
    last_day: date
    cpu_hour: float | None
    gpu_hour: float | None
    billing_hour: float | None


@dataclass(frozen=True)
class Waits:
    partition_name: str
    started: int
    p50_seconds: float | None
    p95_seconds: float | None
    longest_seconds: float | None
    still_pending: int


@dataclass(frozen=True)
class Efficiency:
    tres: Literal["cpu", "gpu", "memory"]
    held_hours: float
    measured_hours: float | None
    unused_hours: float | None
    used_share: float | None
    unused_charge: float | None


@dataclass(frozen=True)
class WastefulJob:
    job_id: str | None
    name: str | None
    user_name: str | None
    cpu_hours: float | None
    gpu_hours: float | None
    unused_cpu_hours: float | None
    unused_gpu_hours: float | None
    unused_charge: float | None


@dataclass(frozen=True)
class Statement:
    """All that one account is told. It holds nothing of another."""

    account: str
    balance: Balance
    partitions: list[tuple[str, Amounts]]
    users: list[tuple[str, Amounts]]
    partitions_without_rate: list[str]
    rates: list[RatePaid]
    waits: list[Waits]
    efficiency: list[Efficiency]
    wasteful_jobs: list[WastefulJob]


@dataclass(frozen=True)
class _Part:
    is_user: bool
    name: str
    has_rate: bool
    cpu_hours: float | None
    gpu_hours: float | None
    billing_hours: float | None
    charge: float | None


def read_statements(history: History, charges: Charges) -> list[Statement]:
    history.compute("usage", "attempt_efficiency", "account_efficiency")
    days = charges.days
    period = {"cluster": charges.cluster, "first_day": days.first, "last_day": days.last}

    def by_account(query: str, kind: Callable[..., Row]) -> dict[str, list[Row]]:
        found = defaultdict(list)
        for account, *values in run(history.con, f"statements/{query}", **period):
            found[account or NO_ACCOUNT].append(kind(*values))
        return found

    parts, rates = by_account("parts", _Part), by_account("rates", RatePaid)
    waits, efficiency = by_account("waits", Waits), by_account("efficiency", Efficiency)
    wasteful_jobs = by_account("wasteful_jobs", WastefulJob)
    statements = []
    for account, balance in charges.balances.items():
        partitions = [each for each in parts[account] if not each.is_user]
        users = [each for each in parts[account] if each.is_user]
        statements.append(
            Statement(
                account,
                balance,
                _adding_up(partitions, balance.used),
                _adding_up(users, balance.used),
                [each.name for each in partitions if not each.has_rate],
                rates[account],
                waits[account],
                efficiency[account],
                wasteful_jobs[account],
            )
        )
    return statements


def _adding_up(parts: list[_Part], total: Amounts) -> list[tuple[str, Amounts]]:
    rows = [(p.cpu_hours, p.gpu_hours, p.billing_hours, p.charge) for p in parts]
    return list(zip((part.name for part in parts), total.divided_among(rows), strict=True))

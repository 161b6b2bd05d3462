"""Each account's entitlement, use and waiting, and the waiting by size of job."""

from dataclasses import dataclass, replace
from typing import Literal

from slurmcap.warehouse.history import History


@dataclass(frozen=True)
class Account:
    account: str
    fair_share: float | None
    owned_share: float | None
    resource_hours: float
    hours_share: float | None
    growth: float | None
    waiting_share: float | None
    attempts: int
    p95_seconds: float | None
    entitled_share: float | None = None
    use_ratio: float | None = None  # its share of the use, over its entitlement


@dataclass(frozen=True)
class Width:
    """Slowdown is wait plus run time, over run time. A short job runs for under an hour."""

    min_size: int
    max_size: int
    attempts: int
    unserved_attempts: int
    p50_seconds: float | None
    p95_seconds: float | None
    p50_slowdown: float | None
    p95_slowdown: float | None
    short_attempts: int
    p95_short_slowdown: float | None


@dataclass(frozen=True)
class Fairness:
    entitlement: Literal["fair_share", "owned_nodes"] | None
    is_tree_assumed_flat: bool
    accounts: list[Account]
    by_width: list[Width]


@dataclass(frozen=True)
class _Tree:
    has_parents: bool


def measure_fairness(history: History) -> Fairness:
    accounts = history.rows("account_fairness", Account)
    if [each.account for each in accounts] == ["unknown"]:
        accounts = []
    basis = _basis(accounts)

    def entitled(account: Account) -> Account:
        due = account.owned_share if basis == "owned_nodes" else account.fair_share
        ratio = account.hours_share / due if due and account.hours_share is not None else None
        return replace(account, entitled_share=due, use_ratio=ratio)

    tree = history.row("fair_shares", _Tree)
    return Fairness(
        entitlement=basis,
        is_tree_assumed_flat=basis == "fair_share" and tree is not None and not tree.has_parents,
        accounts=sorted(map(entitled, accounts), key=lambda each: -each.resource_hours),
        by_width=[width for width in history.rows("slowdowns", Width) if width.attempts],
    )


def _basis(accounts: list[Account]) -> Literal["fair_share", "owned_nodes"] | None:
    """Equal shares are Slurm's default, and say less than who paid for the nodes."""
    shares = {round(each.fair_share, 9) for each in accounts if each.fair_share is not None}
    if len(shares) < 2 and any(each.owned_share for each in accounts):
        return "owned_nodes"
    return "fair_share" if shares else None

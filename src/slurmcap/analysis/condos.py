"""What each owner of nodes used, lent and waited."""

from dataclasses import dataclass

from slurmcap.analysis.waits import WaitStats
from slurmcap.config import Resource
from slurmcap.warehouse.history import History


@dataclass(frozen=True)
class Condo:
    condo: str
    partition_names: list[str]
    owner_accounts: list[str]
    node_names: list[str]
    source: str
    position: int | None


@dataclass(frozen=True)
class Use:
    resource: Resource
    capacity: float | None
    owner_hours: float
    owner_share: float | None
    borrowed_hours: float | None
    borrowed_share: float | None
    borrowing_accounts: int
    elsewhere_hours: float
    pools: list[str]


@dataclass(frozen=True)
class Holding:
    """One condo's GPUs, or its CPUs."""

    condo: Condo
    centre_buys: bool
    use: Use
    waits: WaitStats


def measure_condos(history: History) -> list[Holding]:
    """The cores of a condo of GPU nodes are listed only if its owner sent CPU jobs there."""
    both, holdings = history.of(None), []
    for condo in both.rows("condos", Condo):
        entry = history.config.condos[condo.position - 1] if condo.position else None
        uses = both.by("resource", "condo_use", Use, condo=condo.condo)
        waits = both.by("resource", "condo_waits", WaitStats, condo=condo.condo)
        holdings += [
            Holding(condo, bool(entry and entry.centre_buys), use, waits.get(name, WaitStats()))
            for name, use in sorted(uses.items(), reverse=True)
            if name == "gpu" or name in waits or "gpu" not in uses
        ]
    return holdings

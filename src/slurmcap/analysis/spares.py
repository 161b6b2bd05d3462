"""The capacity to hold spare, so that failures and drains do not eat into the plan."""

from dataclasses import dataclass
from itertools import accumulate

from slurmcap.analysis.ledger import OutageEvidence
from slurmcap.analysis.usage import Totals
from slurmcap.queueing.reliability import spares_needed
from slurmcap.units import DAY
from slurmcap.warehouse.history import History

RULE_SHARE = 0.05
# The share of the time for which the spares stand in for every node that is out.
CONFIDENCE = 0.95
# Repairs take days, so a shorter history shows too few of them.
LEAST_SECONDS = 14 * DAY


@dataclass(frozen=True)
class Spares:
    """`capacity` is in GPUs or CPUs. It is the 5% rule's unless `is_measured`."""

    capacity: float
    share: float
    is_measured: bool
    rule_capacity: float
    nodes: float | None = None
    out_share: float | None = None
    most_nodes_out: int | None = None


@dataclass(frozen=True)
class NodeRecord:
    node_name: str
    hardware_pool: str
    node_size: float
    present_days: float
    node_days: float
    failures: int
    reason: str | None


@dataclass(frozen=True)
class Incidents:
    failures: int = 0
    unrecorded_failures: int = 0
    drains: int = 0
    widespread_outages: int = 0
    repairs: int = 0
    unrepaired: int = 0
    p50_repair_seconds: float | None = None
    p95_repair_seconds: float | None = None


@dataclass(frozen=True)
class _NodesOut:
    nodes: int
    out_seconds: float


@dataclass(frozen=True)
class _HardwareShare:
    hardware_pool: str
    hardware_share: float


@dataclass(frozen=True)
class _Covered:
    covered_seconds: float


@dataclass(frozen=True)
class _SparesNeeded:
    nodes: int
    node_size: float
    capacity: float
    out_share: float
    most_nodes_out: int


def spare_capacity(history: History) -> dict[str, Spares]:
    """For each pool that has any capacity: what its own outages ask for, else the 5% rule."""
    [evidence] = history.rows("outage_evidence", OutageEvidence)
    is_long_enough = covered_seconds(history) >= LEAST_SECONDS
    can_measure = evidence.has_node_names and has_all_outages(history) and is_long_enough
    spares = {}
    for pool, totals in history.by("pool", "totals", Totals).items():
        if totals.capacity:
            parts = (
                history.rows("hardware_shares", _HardwareShare, pool=pool) if can_measure else []
            )
            spares[pool] = _spares(history, totals.capacity, parts)
    return spares


def has_all_outages(history: History) -> bool:
    """sacctmgr lists only yesterday's events unless told otherwise, which failed jobs give away."""
    [evidence] = history.rows("outage_evidence", OutageEvidence)
    seen = read_incidents(history, None)
    return evidence.has_outage_records and seen.unrecorded_failures <= max(1, seen.failures / 2)


def read_incidents(history: History, hardware: str | None) -> Incidents:
    return history.row("incident_totals", Incidents, hardware_pool=hardware) or Incidents()


def covered_seconds(history: History) -> float:
    return sum(span.covered_seconds for span in history.rows("covered_spans", _Covered))


def _spares(history: History, capacity: float, parts: list[_HardwareShare]) -> Spares:
    rule = RULE_SHARE * capacity
    needs = [
        (part.hardware_share, need)
        for part in parts
        if part.hardware_share and (need := _need(history, part.hardware_pool))
    ]
    seen = sum(share * need.capacity for share, need in needs)
    # Where few nodes are known but those that failed, they say nothing about the rest.
    if seen < capacity / 2:
        return Spares(rule, RULE_SHARE, is_measured=False, rule_capacity=rule)
    spare = sum(share * need.nodes * need.node_size for share, need in needs)
    return Spares(
        capacity=spare,
        share=spare / capacity,
        is_measured=True,
        rule_capacity=rule,
        nodes=sum(share * need.nodes for share, need in needs),
        out_share=sum(share * need.capacity * need.out_share for share, need in needs) / seen,
        most_nodes_out=max(need.most_nodes_out for _, need in needs),
    )


def _need(history: History, hardware: str) -> _SparesNeeded | None:
    """The larger of two: the record shows outages that coincide, and the model evens out luck."""
    records = history.rows("node_reliability", NodeRecord, hardware_pool=hardware)
    if not records:
        return None
    seconds = covered_seconds(history)
    present = sum(record.present_days for record in records) * DAY
    capacity = sum(record.node_size * record.present_days for record in records) * DAY / seconds
    levels = [
        o for o in history.rows("nodes_out", _NodesOut, hardware_pool=hardware) if o.out_seconds
    ]
    out_share = min(1, sum(level.nodes * level.out_seconds for level in levels) / present)
    at_least = accumulate(level.out_seconds for level in reversed(levels))
    common = (
        level.nodes
        for level, time in zip(reversed(levels), at_least, strict=True)
        if time > (1 - CONFIDENCE) * seconds
    )
    modelled = spares_needed(round(present / seconds), out_share, CONFIDENCE)
    return _SparesNeeded(
        nodes=max(next(common, 0), modelled),
        node_size=capacity * seconds / present,
        capacity=capacity,
        out_share=out_share,
        most_nodes_out=levels[-1].nodes if levels else 0,
    )

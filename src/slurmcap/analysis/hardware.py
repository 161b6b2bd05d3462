"""How often nodes fail, which of them fail too often, and what that means for long jobs."""

from dataclasses import dataclass, replace

from slurmcap.analysis import spares
from slurmcap.analysis.ledger import OutageEvidence, Purged, purged
from slurmcap.analysis.spares import CONFIDENCE, Incidents, NodeRecord, Spares
from slurmcap.queueing.reliability import (
    Estimate,
    checkpoint_interval,
    checkpoint_loss,
    excess_failures,
    poisson_rate,
)
from slurmcap.units import DAY, MINUTE
from slurmcap.warehouse.history import History

# The chance that a healthy cluster has any node named. A name sends someone to pull a server.
FALSE_ALARM_RATE = 0.01
USUAL_INTERVAL_SECONDS = 15 * MINUTE
# What the usual advice implies: every 15 minutes, at an overhead of 2–3%.
CHECKPOINT_COST_SECONDS = 0.025 * USUAL_INTERVAL_SECONDS
_MONTH_SECONDS = 365.25 * DAY / 12


@dataclass(frozen=True)
class Reliability:
    nodes: int
    node_days: float
    incidents: Incidents
    per_thousand_node_days: Estimate
    per_month: float


@dataclass(frozen=True)
class BadNode:
    node_name: str
    hardware_pool: str
    failures: int
    expected_failures: float
    per_thousand_node_days: Estimate
    p_value: float
    reason: str | None


@dataclass(frozen=True)
class JobSize:
    """`mttf_seconds` follows from the nodes' rate, and the observed one from these jobs alone."""

    min_nodes: int
    max_nodes: int
    attempts: int
    running_seconds: float
    mean_nodes: float
    interruptions: int
    failures: int
    observed_mttf_seconds: Estimate | None = None
    mttf_seconds: float | None = None
    interval_seconds: float | None = None
    lost_share: float | None = None
    usual_lost_share: float | None = None


@dataclass(frozen=True)
class Hardware:
    all: Reliability | None  # None where no file could show a node's failure
    by_hardware: dict[str, Reliability]
    has_outage_records: bool
    has_all_outages: bool
    is_long_enough: bool
    bad_nodes: list[BadNode]
    spares: dict[str, Spares]
    spare_capacity: float
    spare_share: float | None
    by_job_size: list[JobSize]
    purged_events: Purged | None = None
    false_alarm_rate: float = FALSE_ALARM_RATE
    spare_confidence: float = CONFIDENCE
    checkpoint_cost_seconds: float = CHECKPOINT_COST_SECONDS


def measure_hardware(history: History) -> Hardware:
    [evidence] = history.rows("outage_evidence", OutageEvidence)
    sizes = history.rows("job_interruptions", JobSize)
    records = history.rows("node_reliability", NodeRecord)
    purged_events = purged(history, "event")
    if purged_events or not (evidence.has_outage_records or sizes) or not evidence.has_node_names:
        records = []
    kinds: dict[str, list[NodeRecord]] = {}
    for record in records:
        if record.node_days > 0:
            kinds.setdefault(record.hardware_pool, []).append(record)
    observed = [record for own in kinds.values() for record in own]
    overall = _reliability(history, None, observed) if observed else None
    is_long_enough = spares.covered_seconds(history) >= spares.LEAST_SECONDS
    rate = _failures_a_node_second(overall, sizes) if is_long_enough else 0
    by_pool = spares.spare_capacity(history)
    spare = sum(each.capacity for each in by_pool.values())
    rule = sum(each.rule_capacity for each in by_pool.values())
    return Hardware(
        all=overall,
        by_hardware={name: _reliability(history, name, kinds[name]) for name in sorted(kinds)},
        has_outage_records=evidence.has_outage_records,
        has_all_outages=spares.has_all_outages(history),
        is_long_enough=is_long_enough,
        bad_nodes=sorted(
            (node for own in kinds.values() for node in _bad_nodes(own, len(observed))),
            key=lambda node: node.p_value,
        ),
        spares=by_pool,
        spare_capacity=spare,
        spare_share=spares.RULE_SHARE * spare / rule if rule else None,
        by_job_size=[_checkpoints(size, rate) for size in sizes] if rate else [],
        purged_events=purged_events,
    )


def _reliability(history: History, hardware: str | None, records: list[NodeRecord]) -> Reliability:
    incidents = spares.read_incidents(history, hardware)
    node_days = sum(record.node_days for record in records)
    return Reliability(
        nodes=len(records),
        node_days=node_days,
        incidents=incidents,
        per_thousand_node_days=poisson_rate(incidents.failures, node_days / 1000),
        per_month=incidents.failures * _MONTH_SECONDS / spares.covered_seconds(history),
    )


def _bad_nodes(peers: list[NodeRecord], tests: int) -> list[BadNode]:
    """Each is held against its own kind, as one model of GPU can fail far more than another."""
    counts = {record.node_name: (record.failures, record.node_days) for record in peers}
    found = excess_failures(counts, tests, FALSE_ALARM_RATE)
    return [
        BadNode(
            record.node_name,
            record.hardware_pool,
            record.failures,
            excess.expected,
            poisson_rate(record.failures, record.node_days / 1000),
            excess.p_value,
            record.reason,
        )
        for record in peers
        if (excess := found.get(record.node_name))
    ]


def _failures_a_node_second(overall: Reliability | None, sizes: list[JobSize]) -> float:
    """From the nodes where they are known, since a job often takes a GPU's fault for its own."""
    if overall and overall.incidents.failures:
        return overall.incidents.failures / (overall.node_days * DAY)
    exposure = sum(size.running_seconds * size.mean_nodes for size in sizes)
    return sum(size.interruptions for size in sizes) / exposure if exposure else 0


def _checkpoints(size: JobSize, rate: float) -> JobSize:
    mttf, cost = 1 / (rate * size.mean_nodes), CHECKPOINT_COST_SECONDS
    interval = checkpoint_interval(cost, mttf)
    # Jobs that shared a node are one piece of evidence, and must not narrow the interval.
    exposure = size.running_seconds * (size.failures / size.interruptions if size.failures else 1)
    return replace(
        size,
        observed_mttf_seconds=poisson_rate(size.failures, exposure).inverted(),
        mttf_seconds=mttf,
        interval_seconds=interval,
        lost_share=checkpoint_loss(interval, cost, mttf),
        usual_lost_share=checkpoint_loss(USUAL_INTERVAL_SECONDS, cost, mttf),
    )

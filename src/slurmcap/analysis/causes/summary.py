"""Adds the causes up by pool, tier and week, for the review."""

import math
from dataclasses import dataclass, field
from datetime import UTC, date, datetime

import polars as pl

from slurmcap.analysis.causes.explanation import Explanation
from slurmcap.analysis.causes.names import CAUSES
from slurmcap.analysis.causes.verdict import Verdict, pool_verdict
from slurmcap.analysis.recorded import Recorded
from slurmcap.analysis.recorded.schedule import PLACES
from slurmcap.analysis.usage import Totals
from slurmcap.analysis.waits import Tier, read_tiers
from slurmcap.cluster.settings.wording import describe_limit
from slurmcap.config import Resource
from slurmcap.units import HOUR
from slurmcap.warehouse.history import History


@dataclass(frozen=True)
class Breakdown:
    """The time that some attempts spent in the queue, whether or not they started."""

    attempts: int  # those that waited at all
    waited_hours: float
    shares: dict[str, float]  # all zero if nothing waited
    limit_full_anyway_share: float | None  # of `limit`
    full_of_filler_share: float | None  # of `full`


@dataclass(frozen=True)
class Week(Breakdown):
    week: date  # of arrival


@dataclass(frozen=True)
class PoolCauses:
    """`all` and `weekly` leave out filler, whose backlog is by design."""

    all: Breakdown
    by_tier: dict[str, Breakdown]
    weekly: list[Week]
    verdict: Verdict | None


@dataclass(frozen=True)
class Limit:
    name: str
    is_inferred: bool
    from_at: datetime | None
    to_at: datetime | None
    waited_hours: float
    share: float
    full_anyway_share: float


@dataclass(frozen=True)
class Causes:
    all: Breakdown
    by_tier: dict[str, Breakdown]
    weekly: list[Week]
    limits: list[Limit]  # those that held a job back, the costliest first
    unnamed_limit_share: float  # of all waiting: Reason shows a limit, but not its value
    impossible_share: float  # of all waiting: jobs that could never have started
    is_by_node: bool
    has_inferred_nodes: bool
    has_outages: bool


@dataclass(frozen=True)
class Waiting:
    """`overall` is None where the data has no start times."""

    overall: Causes | None = None
    pools: dict[str, PoolCauses] = field(default_factory=dict)


def summarise(history: History, recorded: Recorded, explanation: Explanation) -> Waiting:
    """Of the jobs of the history's resource."""
    resource = history.period.resource
    clocks = pl.DataFrame(
        explanation.seconds, [*CAUSES, "full_anyway", "full_of_filler"], orient="row"
    )
    waits = (
        recorded.attempts.select(
            "is_arrival", "pool", "tier", "week", "user_name", "is_filler", "has_run", "tasks",
            "resource", "queued_seconds", is_impossible=explanation.traits.is_impossible,
        )
        .hstack(clocks)
        .filter("is_arrival", pl.col("queued_seconds").is_not_null(), resource=resource)
    )  # fmt: skip
    if waits.is_empty():
        return Waiting()
    tiers = read_tiers(history)
    pools = {}
    for pool, totals in history.by("pool", "totals", Totals).items():
        own = waits.filter(pool=pool)
        load = None if "peak" in totals.capacity_sources else totals.load_utilization
        pools[pool] = PoolCauses(*_breakdowns(own, tiers), pool_verdict(own, tiers, load))
    overall, by_tier, weekly = _breakdowns(waits, tiers)
    seconds = overall.waited_hours * HOUR or math.inf
    limits = _limits(explanation, resource, seconds)
    impossible = waits.filter("is_impossible", is_filler=False)["queued_seconds"].sum()
    causes = Causes(
        overall,
        by_tier,
        weekly,
        limits,
        unnamed_limit_share=abs(round(overall.shares["limit"] - sum(x.share for x in limits), 9)),
        impossible_share=float(impossible) / seconds,
        is_by_node=not recorded.is_flat,
        has_inferred_nodes=recorded.has_inferred_nodes,
        has_outages=bool(
            history.frame("node_outages").filter(cluster=history.period.cluster).height
        ),
    )
    return Waiting(causes, pools)


def _breakdowns(
    waits: pl.DataFrame, tiers: dict[str, Tier]
) -> tuple[Breakdown, dict[str, Breakdown], list[Week]]:
    load = waits.filter(is_filler=False)
    by_tier = waits.partition_by("tier", as_dict=True)
    by_week = sorted(load.partition_by("week"), key=lambda own: own["week"][0])
    return (
        _breakdown(load),
        {name: _breakdown(by_tier[name,]) for name in tiers if (name,) in by_tier},
        [Week(**vars(_breakdown(own)), week=own["week"][0]) for own in by_week],
    )


def _breakdown(waits: pl.DataFrame) -> Breakdown:
    seconds = {cause: float(waits[cause].sum()) for cause in CAUSES}
    total = sum(seconds.values())

    def part(clock: str, cause: str) -> float | None:
        return float(waits[clock].sum()) / seconds[cause] if seconds[cause] else None

    return Breakdown(
        attempts=int((waits["queued_seconds"] > 0).sum()),
        waited_hours=total / HOUR,
        shares={cause: own / total if total else 0.0 for cause, own in seconds.items()},
        limit_full_anyway_share=part("full_anyway", "limit"),
        full_of_filler_share=part("full_of_filler", "full"),
    )


def _limits(explanation: Explanation, resource: Resource, total_seconds: float) -> list[Limit]:
    limits = [
        Limit(
            name=describe_limit(rule),
            is_inferred=rule.is_inferred,
            from_at=moment(rule.since),
            to_at=moment(rule.until),
            waited_hours=seconds / HOUR,
            share=seconds / total_seconds,
            full_anyway_share=anyway / seconds,
        )
        for rule, (seconds, anyway) in zip(
            explanation.rules, explanation.rule_seconds[:, PLACES[resource]].tolist(), strict=True
        )
        if seconds
    ]
    return sorted(limits, key=lambda limit: -limit.waited_hours)


def moment(seconds: float) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if math.isfinite(seconds) else None

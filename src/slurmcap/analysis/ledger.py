"""Where every hour of the capacity went, and what that is worth."""

from dataclasses import dataclass, replace
from datetime import date
from zoneinfo import ZoneInfo

from slurmcap.analysis.prices import cost_of, hourly_rate
from slurmcap.analysis.reconciliation import Reconciliation, reconcile
from slurmcap.analysis.usage import Totals, read_totals
from slurmcap.warehouse.history import History
from slurmcap.warehouse.period import Span

# In the order of the page. `idle` stands in for the two before it where waits are unknown.
ENTRIES = (
    *("completed", "failed", "timed_out", "cancelled", "preempted", "node_failure", "other_use"),
    "gpu_jobs",
    *("down", "reserved", "stranded"),
    *("idle_with_queue", "idle_without_queue", "idle", "beyond_capacity"),
)
USE = ENTRIES[: ENTRIES.index("down")]


@dataclass(frozen=True)
class Entry:
    resource_hours: float
    filler_hours: float
    capacity_share: float | None
    cost: float | None = None


@dataclass(frozen=True)
class Balance:
    """The entries, of which those with no hours are left out, sum to the capacity."""

    capacity_hours: float
    rate: float | None  # for an hour; the mean, where pools differ
    cost: float | None
    used_hours: float
    used_share: float | None
    wanted_idle_hours: float
    stranded_by_filler_hours: float
    entries: dict[str, Entry]


@dataclass(frozen=True)
class TimeLimits:
    attempts: int
    p50_limit_seconds: float
    p50_run_seconds: float
    p50_limit_ratio: float
    limit_used_share: float | None
    reached_limit_share: float


@dataclass(frozen=True)
class Purged:
    """Days whose records Slurm had purged before they were collected."""

    first_day: date
    last_day: date


@dataclass(frozen=True)
class Ledger:
    currency: str
    all: Balance | None  # None where the data covers no time, or lacks a size
    by_pool: dict[str, Balance]
    has_outage_records: bool
    unplaced_reservations: int
    time_limits: TimeLimits | None
    time_limits_by_class: dict[str, TimeLimits]
    sreport: list[Reconciliation]
    purged_events: Purged | None
    purged_reservations: Purged | None


@dataclass(frozen=True)
class OutageEvidence:
    has_outage_records: bool
    has_node_names: bool
    unplaced_reservations: int


@dataclass(frozen=True)
class _Unused:
    capacity_hours: float
    wanted_idle_hours: float
    stranded_by_filler_hours: float


@dataclass(frozen=True)
class _Hours:
    resource_hours: float


_Rates = dict[str, float | None]


def measure_ledger(history: History) -> Ledger:
    [evidence] = history.rows("outage_evidence", OutageEvidence)
    cost, pools = cost_of(history, history.period.resource), history.by("pool", "totals", Totals)
    rates = {name: hourly_rate(cost, name, history.period.resource) for name in pools}
    overall = _balance(history, None, rates)
    balances = {name: _balance(history, name, {name: rates[name]}) for name in pools}
    busiest_first = sorted(balances, key=lambda name: -balances[name].used_hours)
    # Jobs of unknown size would leave the whole cluster looking idle.
    is_known = overall.capacity_hours > 0 and read_totals(history, None).resource_hours is not None

    return Ledger(
        currency=cost.currency,
        purged_events=purged(history, "event"),
        purged_reservations=purged(history, "resv"),
        all=overall if is_known and not read_totals(history, None).is_size_guessed else None,
        by_pool={
            name: balances[name]
            for name in busiest_first
            if is_known and not pools[name].is_size_guessed
        },
        has_outage_records=evidence.has_outage_records,
        unplaced_reservations=evidence.unplaced_reservations,
        time_limits=history.row("time_limit_use", TimeLimits, job_class=None),
        time_limits_by_class=history.by("job_class", "time_limit_use", TimeLimits),
        sreport=reconcile(history),
    )


def purged(history: History, kind: str) -> Purged | None:
    span, zone = history.row("purged_stretches", Span, kind=kind), ZoneInfo(history.period.timezone)
    if span is None:
        return None
    return Purged(span.from_at.astimezone(zone).date(), span.to_at.astimezone(zone).date())


def _balance(history: History, pool: str | None, rates: _Rates) -> Balance:
    """`rates` has the one pool, or all of them."""
    parts = {n: p for n, p in history.by("pool", "unused_capacity", _Unused).items() if n in rates}
    capacity_hours = sum(part.capacity_hours for part in parts.values())
    cost = _cost({name: part.capacity_hours for name, part in parts.items()}, rates)

    def entry_cost(entry: str) -> float | None:
        own = history.by("pool", "ledger", _Hours, entry=entry)
        hours = {name: own[name].resource_hours for name in own if name in rates}
        return None if cost is None else _cost(hours, rates)

    rows = history.by("entry", "ledger", Entry, pool=pool)
    entries = {
        name: replace(rows[name], cost=entry_cost(name))
        for name in ENTRIES
        # Slices of GPUs leave rounding errors, which must not show as use beyond capacity.
        if name in rows and abs(rows[name].resource_hours) > 1e-8 * capacity_hours
    }
    used_hours = sum(entries[name].resource_hours for name in USE if name in entries)
    return Balance(
        capacity_hours=capacity_hours,
        rate=cost / capacity_hours if cost is not None and capacity_hours else None,
        cost=cost,
        used_hours=used_hours,
        used_share=used_hours / capacity_hours if capacity_hours else None,
        wanted_idle_hours=sum(part.wanted_idle_hours for part in parts.values()),
        stranded_by_filler_hours=sum(part.stranded_by_filler_hours for part in parts.values()),
        entries=entries,
    )


def _cost(hours: dict[str, float], rates: _Rates) -> float | None:
    """Unknown if any of the hours has no price, since a part would pass for the whole."""
    priced = [own * rate for name, own in hours.items() if (rate := rates[name]) is not None]
    return sum(priced) if len(priced) == len(hours) else None

"""Where every hour of the capacity went, and what that is worth."""

from dataclasses import dataclass, replace

from slurmcap.analysis.reconciliation import Reconciliation, reconcile
from slurmcap.analysis.usage import read_totals
from slurmcap.config import Config, Resource
from slurmcap.warehouse.history import History

ASSUMED_GPU_HOUR = 2.75

# In the order of the page. `idle` stands in for the two before it where waits are unknown.
ENTRIES = (
    *("completed", "failed", "timed_out", "cancelled", "preempted", "node_failure", "other_use"),
    *("down", "reserved", "idle_with_queue", "idle_without_queue", "idle", "beyond_capacity"),
)
USE = ENTRIES[: ENTRIES.index("down")]


@dataclass(frozen=True)
class Price:
    per_hour: float
    is_assumed: bool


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
    cost: float | None
    used_hours: float
    used_share: float | None
    wanted_idle_hours: float
    entries: dict[str, Entry]


@dataclass(frozen=True)
class Activity:
    attempts: int
    measured_hours: float
    measured_share: float
    mean_busy_share: float
    hardly_used_attempts: int
    hardly_used_hours: float
    hardly_used_share: float
    hardly_used_cost: float | None = None


@dataclass(frozen=True)
class TimeLimits:
    attempts: int
    p50_limit_seconds: float
    p50_run_seconds: float
    p50_limit_ratio: float
    limit_used_share: float | None
    reached_limit_share: float


@dataclass(frozen=True)
class Ledger:
    price: Price | None
    all: Balance | None  # None where the data covers no time, or gives no job a size
    by_pool: dict[str, Balance]
    has_outage_records: bool
    unplaced_reservations: int
    activity: Activity | None
    activity_by_class: dict[str, Activity]
    time_limits: TimeLimits | None
    time_limits_by_class: dict[str, TimeLimits]
    sreport: list[Reconciliation]


@dataclass(frozen=True)
class Evidence:
    has_outage_records: bool
    has_node_names: bool
    unplaced_reservations: int


@dataclass(frozen=True)
class _Unused:
    capacity_hours: float
    wanted_idle_hours: float


def hourly_price(config: Config, resource: Resource) -> Price | None:
    """CPUs differ too much in price for any default to be honest."""
    stated = config.cost.gpu_hour if resource == "gpu" else config.cost.cpu_hour
    if stated is not None:
        return Price(stated, is_assumed=False)
    return Price(ASSUMED_GPU_HOUR, is_assumed=True) if resource == "gpu" else None


def measure_ledger(history: History) -> Ledger:
    price = hourly_price(history.config, history.period.resource)
    [evidence] = history.rows("outage_evidence", Evidence)
    pools = history.by("pool", "unused_capacity", _Unused)
    balances = {name: _balance(history, name, [own], price) for name, own in pools.items()}
    overall = _balance(history, None, list(pools.values()), price)
    busiest_first = sorted(balances, key=lambda name: -balances[name].used_hours)
    # Jobs of unknown size would leave the whole cluster looking idle.
    is_known = overall.capacity_hours > 0 and read_totals(history, None).resource_hours is not None

    def priced(activity: Activity) -> Activity:
        return replace(activity, hardly_used_cost=_cost(activity.hardly_used_hours, price))

    activity = history.row("gpu_activity", Activity, job_class=None)
    classes = history.by("job_class", "gpu_activity", Activity)
    return Ledger(
        price=price,
        all=overall if is_known else None,
        by_pool={name: balances[name] for name in busiest_first if is_known},
        has_outage_records=evidence.has_outage_records,
        unplaced_reservations=evidence.unplaced_reservations,
        activity=priced(activity) if activity else None,
        activity_by_class={name: priced(each) for name, each in classes.items()},
        time_limits=history.row("time_limit_use", TimeLimits, job_class=None),
        time_limits_by_class=history.by("job_class", "time_limit_use", TimeLimits),
        sreport=reconcile(history),
    )


def _balance(
    history: History, pool: str | None, parts: list[_Unused], price: Price | None
) -> Balance:
    capacity_hours = sum(part.capacity_hours for part in parts)
    rows = history.by("entry", "ledger", Entry, pool=pool)
    entries = {
        name: replace(rows[name], cost=_cost(rows[name].resource_hours, price))
        for name in ENTRIES
        # Slices of GPUs leave dust, which is no use beyond capacity.
        if name in rows and abs(rows[name].resource_hours) > 1e-8 * capacity_hours
    }
    used_hours = sum(entries[name].resource_hours for name in USE if name in entries)
    return Balance(
        capacity_hours=capacity_hours,
        cost=_cost(capacity_hours, price),
        used_hours=used_hours,
        used_share=used_hours / capacity_hours if capacity_hours else None,
        wanted_idle_hours=sum(part.wanted_idle_hours for part in parts),
        entries=entries,
    )


def _cost(hours: float, price: Price | None) -> float | None:
    return hours * price.per_hour if price else None

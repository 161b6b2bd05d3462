"""How long jobs waited, and whether each tier got what it was promised."""

from dataclasses import dataclass, field, replace
from datetime import date

from slurmcap.warehouse.history import History


@dataclass(frozen=True)
class WaitStats:
    count: int = 0
    mean_seconds: float | None = None
    p50_seconds: float | None = None
    p95_seconds: float | None = None
    p99_seconds: float | None = None
    within_target_share: float | None = None
    submissions: int = 0
    submission_p95_seconds: float | None = None
    still_pending: int = 0
    left_queue: int = 0
    unserved_past_target: int = 0


@dataclass(frozen=True)
class Week:
    week: date
    count: int
    mean_seconds: float | None  # None where none of the week's jobs started
    p50_seconds: float | None
    p95_seconds: float | None
    p99_seconds: float | None
    within_target_share: float | None
    achieved_seconds: float | None
    is_met: bool | None


@dataclass(frozen=True)
class Tier:
    tier: str
    priority_rank: int
    is_filler: bool
    is_interactive: bool
    target_percentile: float | None
    target_seconds: float | None


@dataclass(frozen=True)
class Promise:
    """It is judged on the `count` that started, and those that queued past it and never did."""

    count: int
    unserved_past_target: int
    achieved_seconds: float | None
    is_met: bool | None
    deciding_user: str | None
    without_user_seconds: float | None
    may_be_holds: bool = False  # the figure misses the target, but that is no verdict
    weeks: int = 0
    weeks_missed: int = 0


@dataclass(frozen=True)
class Waits:
    """`all` counts filler too; `by_class` and `weekly` do not, as its backlog is by design."""

    all: WaitStats
    by_tier: dict[str, WaitStats]
    without_filler: WaitStats
    by_class: dict[str, WaitStats]
    promises: dict[str, Promise] = field(default_factory=dict)
    weekly: list[Week] = field(default_factory=list)
    weekly_by_tier: dict[str, list[Week]] = field(default_factory=dict)
    weekly_by_class: dict[str, list[Week]] = field(default_factory=dict)
    by_partition: dict[str, WaitStats] = field(default_factory=dict)


@dataclass(frozen=True)
class _Named:
    tier: str


def read_tiers(history: History) -> dict[str, Tier]:
    """The highest priority first, and filler last."""
    tiers = sorted(
        history.rows("resource_tiers", Tier), key=lambda t: (t.is_filler, t.priority_rank)
    )
    return {tier.tier: tier for tier in tiers}


def measure_waits(history: History, pool: str | None) -> Waits:
    def stats(*, is_filler: bool | None) -> WaitStats:
        where = {"pool": pool, "tier": None, "job_class": None, "is_filler": is_filler}
        return history.row("wait_stats", WaitStats, **where) or WaitStats()

    def weeks(tier: str | None = None, job_class: str | None = None) -> list[Week]:
        return history.rows("weekly_waits", Week, pool=pool, tier=tier, job_class=job_class)

    tiers = read_tiers(history)
    by_tier = history.by("tier", "wait_stats", WaitStats, pool=pool)
    by_class = history.by("job_class", "wait_stats", WaitStats, pool=pool, is_filler=False)
    weekly = {name: weeks(tier=name) for name in tiers if name in by_tier}
    promises = history.by("tier", "tier_promises", Promise, pool=pool)
    by_chance = history.by("tier", "chance_pools", _Named, pool=pool)
    return Waits(
        all=stats(is_filler=None),
        by_tier={name: by_tier[name] for name in weekly},
        without_filler=stats(is_filler=False),
        by_class=by_class,
        promises={
            name: _with_weeks(promises[name], weekly[name])
            for name in tiers
            if name in promises and name not in by_chance
        },
        weekly=weeks(),
        weekly_by_tier=weekly,
        weekly_by_class={name: weeks(job_class=name) for name in by_class},
        by_partition=history.by("partition_name", "partition_waits", WaitStats, pool=pool),
    )


def _with_weeks(promise: Promise, weeks: list[Week]) -> Promise:
    missed = sum(week.is_met is False for week in weeks)
    return replace(promise, weeks=len(weeks), weeks_missed=missed)

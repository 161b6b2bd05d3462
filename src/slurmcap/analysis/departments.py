"""What each department used: in the period, in the year to date, and in every quarter so far."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from zoneinfo import ZoneInfo

from slurmcap.analysis.billing import unread_billing
from slurmcap.units import WEEK
from slurmcap.warehouse.history import History
from slurmcap.warehouse.period import COMPLETE_SHARE, Span, covered_quarters, covered_seconds
from slurmcap.warehouse.quarters import Quarter, Year, midnight
from slurmcap.warehouse.statements import run

# With less history behind it, an account's first job in the data is no sign that it is new.
LEAST_WEEKS_BEFORE_NEW = 12
# More hours than this with no billing TRES would make the sum of the rest mislead.
_MOST_WITHOUT_BILLING = 0.01
_DAY = timedelta(days=1)

Days = tuple[date, date]  # both included


@dataclass(frozen=True)
class Use:
    department: str | None
    account: str | None
    cpu_hours: float | None
    gpu_hours: float | None
    billing_hours: float | None
    charge: float | None
    users: int
    accounts: int
    new_accounts: int | None
    without_billing_share: float
    without_charge_share: float


@dataclass(frozen=True)
class SpanOfUse:
    first_day: date
    last_day: date
    covered_share: float
    all: Use
    by_department: dict[str, Use]
    by_account: dict[str, Use]

    @property
    def is_complete(self) -> bool:
        return self.covered_share >= COMPLETE_SHARE


@dataclass(frozen=True)
class Departments:
    period: SpanOfUse
    year_before: SpanOfUse | None  # the same days, where the history covers both
    year_to_date: SpanOfUse | None  # where that is more than the period
    quarters: dict[str, SpanOfUse]  # from the history's start to the period's end
    fair_shares: dict[str, float]
    unplaced_accounts: list[str]  # those with use that neither Slurm's tree nor the config places
    has_unread_billing: bool

    @property
    def are_accounts(self) -> bool:
        """Whether each account is a department of its own."""
        return all(name == use.department for name, use in self.period.by_account.items())


@dataclass(frozen=True)
class _Share:
    fair_share: float


@dataclass(frozen=True)
class _Placed:
    source: str


def measure_departments(history: History) -> Departments | None:
    """None where no job ran in the period."""
    period, first_month = history.period, history.config.first_month
    days = period.first_day, period.last_day
    year = Year(Quarter.containing(period.last_day, first_month).year, first_month)
    to_date, earlier = (year.first_day, period.last_day), _a_year_before(days)
    known = covered_quarters(history.con, period.cluster, ZoneInfo(period.timezone), first_month)
    quarters = {
        quarter: (quarter.first_day, min(quarter.shifted(1).first_day - _DAY, period.last_day))
        for quarter in known
        if quarter.first_day <= period.last_day
    }
    spans = _measure(history, {days, to_date, earlier, *quarters.values()})
    if days not in spans:
        return None
    now, before = spans[days], spans.get(earlier)
    is_comparable = before and before.is_complete and now.is_complete and earlier[1] < days[0]
    shares = history.by("department", "department_shares", _Share)
    placed = history.by("account", "account_departments", _Placed, cluster=period.cluster)
    return Departments(
        period=now,
        year_before=before if is_comparable else None,
        year_to_date=spans[to_date] if year.first_day < period.first_day else None,
        quarters={
            str(quarter): _as_part_of(quarter, spans[own])
            for quarter, own in quarters.items()
            if own in spans
        },
        fair_shares={name: own.fair_share for name, own in shares.items()},
        unplaced_accounts=[
            name
            for name, own in placed.items()
            if own.source == "own name"
            if name in now.by_account
        ],
        has_unread_billing=unread_billing(history).attempts > 0,
    )


def _a_year_before(days: Days) -> Days:
    def earlier(day: date) -> date:
        return date(day.year - 1, day.month, 1) + (day.day - 1) * _DAY

    return earlier(days[0]), earlier(days[1] + _DAY) - _DAY


def _as_part_of(quarter: Quarter, span: SpanOfUse) -> SpanOfUse:
    """A quarter that the period's end cuts short is not a whole one."""
    part = (span.last_day + _DAY - span.first_day) / (quarter.shifted(1).first_day - span.first_day)
    return replace(span, covered_share=span.covered_share * part)


def _measure(history: History, wanted: set[Days]) -> dict[Days, SpanOfUse]:
    cluster, zone = history.period.cluster, ZoneInfo(history.period.timezone)
    history.compute("usage")
    firsts, lasts = map(list, zip(*wanted, strict=True))
    rows: dict[Days, list[Use]] = {}
    for first, last, *use in run(
        history.con, "usage/by_span", cluster=cluster, first_days=firsts, last_days=lasts
    ):
        rows.setdefault((first, last), []).append(Use(*use))

    coverage = history.rows("coverage", Span, cluster=cluster)
    spans = {}
    for (first, last), uses in rows.items():
        start, end = midnight(first, zone), midnight(last + _DAY, zone)
        if covered_seconds(coverage, None, start) < LEAST_WEEKS_BEFORE_NEW * WEEK:
            uses = [replace(use, new_accounts=None) for use in uses]
        if next(u for u in uses if not u.department).without_billing_share > _MOST_WITHOUT_BILLING:
            uses = [replace(use, billing_hours=None) for use in uses]
        uses.sort(key=lambda use: (use.department or "", use.account or ""))
        spans[first, last] = SpanOfUse(
            first_day=first,
            last_day=last,
            covered_share=covered_seconds(coverage, start, end) / (end - start).total_seconds(),
            all=uses[0],
            by_department={u.department: u for u in uses if u.department and not u.account},
            by_account={u.account: u for u in uses if u.account},
        )
    return spans

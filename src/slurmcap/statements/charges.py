"""What each account is charged for a period, given the statements that have gone out.

A day is charged by the first statement that covers it. Whatever changes for that day afterwards is
a correction to that statement. So all that an account has been charged comes to today's figures.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import Literal
from zoneinfo import ZoneInfo

from slurmcap.analysis.billing import require_billing
from slurmcap.statements.amounts import Amounts, Measured
from slurmcap.units import DAY, HOUR
from slurmcap.warehouse.history import History
from slurmcap.warehouse.period import Period, Span
from slurmcap.warehouse.quarters import midnight
from slurmcap.warehouse.statements import run

NO_ACCOUNT = "(no account)"
# An export's first and last jobs seldom fall on the stroke of midnight.
MISSING_SECONDS_ALLOWED = DAY

Obstacle = Literal["history", "rate", "currency"]


@dataclass(frozen=True, order=True)
class Days:
    first: date
    last: date

    @classmethod
    def of(cls, period: Period) -> "Days":
        return cls(period.first_day, period.last_day)

    @property
    def dates(self) -> list[date]:
        return [self.first + timedelta(days=n) for n in range((self.last - self.first).days + 1)]


@dataclass(frozen=True)
class Correction:
    period: str
    days: Days
    stated: Amounts
    now: Amounts

    @property
    def change(self) -> Amounts:
        return self.now - self.stated


@dataclass(frozen=True)
class Balance:
    """One account's part of a period's charges."""

    department: str | None
    used: Amounts
    new: Amounts  # on the days that no earlier statement covered
    corrections: list[Correction]

    @property
    def covered_before(self) -> Decimal | None:
        return (self.used - self.new).charge

    @property
    def correction(self) -> Decimal | None:
        return sum((each.change for each in self.corrections), Amounts()).charge

    @property
    def due(self) -> Decimal | None:
        if self.used.charge is None and self.correction is None:
            return None
        return (self.new.charge or Decimal("0.00")) + (self.correction or 0)


@dataclass(frozen=True)
class Charges:
    """All accounts' balances for one period. The archive keeps it once it has been sent."""

    cluster: str
    period: str
    days: Days
    currency: str
    is_synthetic: bool
    loaded_share: float
    is_complete: bool
    overlapped: list[str]  # the earlier periods that covered some of its days
    new_dates: list[date]
    new_loaded_seconds: float
    balances: dict[str, Balance]
    uncorrected: dict[str, Obstacle]  # earlier periods that could not be compared


def work_out_charges(history: History, earlier: Sequence[Charges]) -> Charges:
    require_billing(history)
    period, days = history.period, Days.of(history.period)
    charged_in = {day: n for n, sent in enumerate(earlier) for day in sent.new_dates}
    overlapped = sorted({charged_in[day] for day in days.dates if day in charged_in})
    new_dates = [day for day in days.dates if day not in charged_in]
    use = _Use(history, charged_in | dict.fromkeys(new_dates, len(earlier)))

    corrections, uncorrected = _corrections(history, earlier, use)
    balances = {}
    for account in sorted({*use.accounts_in_period, *corrections}):
        # Rounded as each was charged, so that a year is the sum of its quarters to the cent.
        *before, new = (use.in_period(account, n) for n in (*overlapped, len(earlier)))
        department = use.departments.get(account)
        balances[account] = Balance(department, sum(before, new), new, corrections[account])

    seconds = (period.to_at - period.from_at).total_seconds()
    loaded_seconds = _loaded_seconds(history, days.dates)
    return Charges(
        cluster=period.cluster,
        period=f"{days.first} to {days.last}" if period.kind == "all" else period.label,
        days=days,
        currency=history.config.cost.currency,
        is_synthetic=period.is_synthetic,
        loaded_share=loaded_seconds / seconds,
        is_complete=seconds - loaded_seconds < min(MISSING_SECONDS_ALLOWED, seconds / 20),
        overlapped=[earlier[n].period for n in overlapped],
        new_dates=new_dates,
        new_loaded_seconds=_loaded_seconds(history, new_dates),
        balances=balances,
        uncorrected=uncorrected,
    )


class _Use:
    """Today's figures for each account, by the number of the period that charged the day."""

    def __init__(self, history: History, charged_in: dict[date, int]) -> None:
        days = Days.of(history.period)
        history.compute("usage")
        rows = run(
            history.con,
            "statements/days",
            cluster=history.period.cluster,
            first_day=days.first,
            last_day=days.last,
            days=list(charged_in),
            charged_in=list(charged_in.values()),
        )
        self._rows: dict[tuple[str, int, bool], Measured] = {}
        self.departments: dict[str, str | None] = {}
        for account, department, number, is_in_period, *measured in rows:
            self._rows[account or NO_ACCOUNT, number, is_in_period] = measured
            self.departments[account or NO_ACCOUNT] = department
        self.accounts_in_period = {account for account, _, is_in in self._rows if is_in}

    def in_period(self, account: str, number: int) -> Amounts:
        return self._sum([(account, number, True)])

    def whole(self, account: str, number: int) -> Amounts:
        return self._sum([(account, number, True), (account, number, False)])

    def _sum(self, keys: list[tuple[str, int, bool]]) -> Amounts:
        return Amounts.rounded(self._rows[key] for key in keys if key in self._rows)


def _corrections(
    history: History, earlier: Sequence[Charges], use: _Use
) -> tuple[dict[str, list[Correction]], dict[str, Obstacle]]:
    stated: dict[Days, dict[str, Amounts]] = defaultdict(lambda: defaultdict(Amounts))
    for sent in earlier:
        for account, balance in sent.balances.items():
            stated[sent.days][account] += balance.new
            for each in balance.corrections:
                stated[each.days][account] += each.change

    found: dict[str, list[Correction]] = defaultdict(list)
    uncorrected: dict[str, Obstacle] = {}
    for number, sent in enumerate(earlier):
        # Neither a database that was started afresh nor a deleted rate is a refund.
        if _loaded_seconds(history, sent.new_dates) < sent.new_loaded_seconds - HOUR:
            uncorrected[sent.period] = "history"
            continue
        for account in {*stated[sent.days], *use.departments}:
            was, now = stated[sent.days][account], use.whole(account, number)
            if was.charge and sent.currency != history.config.cost.currency:
                uncorrected[sent.period] = "currency"
            elif was.charge and now and now.charge is None:
                uncorrected[sent.period] = "rate"
            elif now - was:
                found[account].append(Correction(sent.period, sent.days, was, now))
    return found, uncorrected


def _loaded_seconds(history: History, dates: Collection[date]) -> float:
    zone = ZoneInfo(history.period.timezone)
    spans = history.rows("coverage", Span, cluster=history.period.cluster)
    bounds = [(midnight(day, zone), midnight(day + timedelta(days=1), zone)) for day in dates]
    return sum(
        max(0, (min(end, span.to_at) - max(start, span.from_at)).total_seconds())
        for start, end in bounds
        for span in spans
    )

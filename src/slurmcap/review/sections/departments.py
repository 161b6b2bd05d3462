"""Who used the centre: by department, against its share, and over time."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from slurmcap.analysis.departments import Departments, SpanOfUse, Use, measure_departments
from slurmcap.config import Resource
from slurmcap.phrases import UNIT, listed
from slurmcap.review import palette
from slurmcap.review.axis import Axis, spaced
from slurmcap.review.chart import Chart, Key
from slurmcap.review.results import Review
from slurmcap.review.section import Bar, Finding, InSight, Section, largest_bars
from slurmcap.review.table import (
    CHANGE,
    MEAN_AND_PERCENTILES,
    NUMBER,
    SHARE,
    WORD,
    Column,
    Table,
    as_json,
)
from slurmcap.units import HOUR, counted, duration, money, percent
from slurmcap.warehouse.history import History

_HOURS = {"gpu_hours": "GPU-hours", "cpu_hours": "CPU-hours", "billing_hours": "Billing hours"}
# Differences of a few points are not worth a director's attention.
_NOTABLE_SHARE = 0.05
# Fewer jobs than this make a p95 little more than their maximum.
_LEAST_ATTEMPTS = 20
# Where every account is a department, a trend for each would be most of the page.
_MOST_TRENDS = 30


@dataclass(frozen=True)
class _Waits:
    count: int
    mean_seconds: float | None
    p50_seconds: float | None
    p95_seconds: float | None
    p99_seconds: float | None
    still_pending: int


@dataclass(frozen=True)
class _Shown:
    """The figures, and how this site's are best told."""

    found: Departments
    measures: list[str]  # the kinds of hours that say anything here
    basis: str  # the one that shares are of
    currency: str

    @property
    def noun(self) -> str:
        return "Account" if self.found.are_accounts else "Department"

    @property
    def basis_name(self) -> str:
        return _HOURS[self.basis].replace("Billing", "billing")

    def share(self, span: SpanOfUse, use: Use) -> float | None:
        own, whole = getattr(use, self.basis), getattr(span.all, self.basis)
        return (own or 0) / whole if whole else None

    def growth(self, use: Use) -> float | None:
        if not (span := self.found.year_before):
            return None
        earlier = span.by_department.get(use.department) if use.department else span.all
        before = getattr(earlier, self.basis, None)
        return (getattr(use, self.basis) or 0) / before - 1 if before else None

    def largest_first(self, uses: dict[str, Use]) -> dict[str, Use]:
        return dict(sorted(uses.items(), key=lambda each: -(getattr(each[1], self.basis) or 0)))


def build(history: History, review: Review) -> Section | None:
    if not (found := measure_departments(history)):
        return None
    whole = found.period.all
    measures = [name for name in _HOURS if getattr(whole, name)]
    # With no TRESBillingWeights, billing is only the CPUs again.
    if "billing_hours" in measures and whole.billing_hours == whole.cpu_hours:
        measures.remove("billing_hours")
    if not (whole.accounts and measures):
        details = [f"{counted(whole.users, 'user')} ran jobs."] * bool(whole.users)
        way_out = "To see use by department, export Account and AllocTRES from sacct."
        finding = Finding("Which departments used the cluster is unknown", [*details, way_out])
        return Section("Departments", finding)
    basis = next(
        m for m in ("billing_hours", f"{review.resource}_hours", *measures) if m in measures
    )
    shown = _Shown(found, measures, basis, history.config.cost.currency)
    waits = {
        resource: history.of(resource).by("department", "department_waits", _Waits)
        for resource in history.resources
    }
    tables = [
        _use_table("use", shown, found.period),
        _use_table("use_in_year", shown, found.year_to_date),
        _quarters_table(shown),
        _trend_table(shown),
        _waits_table(shown, waits),
        _accounts_table(shown),
    ]
    charts = [_chart(shown, name) for name in measures if name != "billing_hours"]
    is_trend = sum(span.is_complete for span in found.quarters.values()) > 1
    finding = Finding(_headline(shown), [*_details(shown), *_longest_waits(waits)])
    figures = as_json([_totals_table(shown), *tables])
    trend = {"trend": charts * is_trend}
    return Section("Departments", finding, tables, trend, shown, figures, _in_sight(shown))


def _in_sight(shown: _Shown) -> InSight:
    span, due = shown.found.period, shown.found.fair_shares
    bars = [
        Bar(
            name,
            shown.share(span, use) or 0,
            f"Entitled to {percent(due[name])}" if name in due else "",
        )
        for name, use in span.by_department.items()
    ]
    what = "all use" if shown.basis == "billing_hours" else f"the {shown.basis_name}"
    return InSight(
        details=0,
        bars_title=f"Share of {what}",
        bars=largest_bars(bars, 6, "The others") if len(bars) > 1 else [],
    )


def _totals_table(shown: _Shown) -> Table:
    """For the JSON, which leaves out the other tables' sums."""
    named = {"period": shown.found.period, "year to date": shown.found.year_to_date}
    spans = {name: span for name, span in named.items() if span}
    return Table("totals", "Time", _amounts(shown, spans.values(), "all.")).add_each(spans)


def _amounts(shown: _Shown, spans: Iterable[SpanOfUse], path: str = "") -> list[Column]:
    wholes = [span.all for span in spans]

    def column(heading: str, name: str) -> Column:
        is_known = any(getattr(use, name) is not None for use in wholes)
        return Column(heading, path + name, NUMBER, is_known)

    return [
        *(column(_HOURS[name], name) for name in shown.measures),
        column(f"Charge, {shown.currency}", "charge"),
        Column("Users", path + "users", NUMBER, any(use.users for use in wholes)),
        column("New accounts", "new_accounts"),
    ]


def _use_table(name: str, shown: _Shown, span: SpanOfUse | None) -> Table:
    if not span:
        return Table(f"department_{name}", shown.noun, [])
    found = shown.found
    columns = [
        Column("Share of use", partial(shown.share, span), SHARE),
        Column(
            "Fair share",
            lambda use: found.fair_shares.get(use.department),
            SHARE,
            bool(found.fair_shares),
        ),
        Column(
            "On a year ago", shown.growth, CHANGE, span is found.period and bool(found.year_before)
        ),
        *_amounts(shown, [span]),
    ]
    # A department that used none of its share belongs in the table all the more.
    idle = {
        name: replace(span.all, department=name, **_nothing(span.all))
        for name, share in found.fair_shares.items()
        if share and name not in span.by_department
    }
    table = Table(f"department_{name}", shown.noun, columns)
    table.add("All", span.all, is_bold=True, is_sum=True)
    return table.add_each(shown.largest_first(span.by_department) | idle)


def _nothing(like: Use) -> dict[str, Any]:
    return {name: 0 for name, value in vars(like).items() if value is not None}


def _accounts_table(shown: _Shown) -> Table:
    span = shown.found.period
    columns = [
        Column("Department", "department", WORD),
        Column("Share of use", partial(shown.share, span), SHARE),
        *_amounts(shown, [span]),
    ]
    table = Table("account_use", "Account", [c for c in columns if c.value != "new_accounts"])
    return table.add_each({} if shown.found.are_accounts else shown.largest_first(span.by_account))


def _quarters_table(shown: _Shown) -> Table:
    quarters = shown.found.quarters
    columns = [
        *_amounts(shown, quarters.values(), "all."),
        Column("Active accounts", "all.accounts"),
        Column(
            "Covered", "covered_share", SHARE, not all(q.is_complete for q in quarters.values())
        ),
    ]
    return Table("use_by_quarter", "Quarter", columns).add_parts(dict(reversed(quarters.items())))


def _trend_table(shown: _Shown) -> Table:
    quarters = shown.found.quarters
    table = Table("department_use_by_quarter", "Quarter", _amounts(shown, quarters.values()))
    for name in _largest(shown, shown.basis, _MOST_TRENDS):
        own = {
            q: span.by_department[name]
            for q, span in quarters.items()
            if name in span.by_department
        }
        table.add_each(dict(reversed(own.items())) if len(quarters) > 1 else {}, group=name)
    return table


def _largest(shown: _Shown, measure: str, most: int) -> list[str]:
    """The departments that used most over all the quarters."""
    totals: Counter[str] = Counter()
    for span in shown.found.quarters.values():
        totals.update(
            {name: getattr(use, measure) or 0 for name, use in span.by_department.items()}
        )
    return [name for name, _ in totals.most_common(most)]


def _waits_table(shown: _Shown, waits: dict[Resource, dict[str, _Waits]]) -> Table:
    is_pending = any(own.still_pending for each in waits.values() for own in each.values())
    columns = [
        *MEAN_AND_PERCENTILES,
        Column("Attempts", "count"),
        Column("Still waiting", "still_pending", NUMBER, is_pending),
    ]
    table = Table("department_waits", shown.noun, columns)
    for resource, own in waits.items():
        if any(each.count for each in own.values()):
            longest = sorted(own.items(), key=lambda each: -(each[1].p95_seconds or 0))
            table.add_parts(dict(longest), f"{UNIT[resource]} jobs" if len(waits) > 1 else None)
    return table


def _chart(shown: _Shown, measure: str) -> Chart:
    labels, spans = list(shown.found.quarters), list(shown.found.quarters.values())
    # Part of a quarter would look like a fall in use.
    whole = {place: span for place, span in enumerate(spans) if span.is_complete}
    chart = Chart(
        f"{_HOURS[measure]} in each whole quarter, by {shown.noun.lower()}",
        "The table by quarter has the figures.",
        x=Axis("Quarter", ticks=spaced({place: labels[place][2:] for place in whole})),
        y=Axis(_HOURS[measure]),
    )
    rest = [getattr(span.all, measure) or 0 for span in whole.values()]
    names = _largest(shown, shown.basis, len(palette.CLASSES))
    for name, colour in zip(names, palette.CLASSES, strict=False):
        hours = [getattr(span.by_department.get(name), measure, 0) or 0 for span in whole.values()]
        chart.bars(Key(name, colour), whole, hours)
        rest = [left - own for left, own in zip(rest, hours, strict=True)]
    if any(span.by_department.keys() - set(names) for span in whole.values()):
        chart.bars(Key("the others", palette.FILLER), whole, rest)
    return chart


def _headline(shown: _Shown) -> str:
    span = shown.found.period
    known = {name: use for name, use in span.by_department.items() if name != "unknown"}
    (first, use), *others = list(shown.largest_first(known).items())[:3]
    what = "all use" if shown.basis == "billing_hours" else f"the {shown.basis_name}"
    lead = f"{shown.noun} {first} had {percent(shown.share(span, use))} of {what}"
    # A name that is a number would be read as a count.
    noun = f"{shown.noun.lower()} " * any(name.isdigit() for name, _ in others)
    rest = (f"{noun}{name} had {percent(shown.share(span, use))}" for name, use in others)
    return listed([lead, *rest])


def _details(shown: _Shown) -> Iterator[str]:
    found = shown.found
    span, whole = found.period, found.period.all
    over = {
        name: (shown.share(span, use) or 0) - found.fair_shares[name]
        for name, use in span.by_department.items()
        # The section on fairness says this of accounts.
        if name in found.fair_shares and not found.are_accounts
    }
    if over and over[name := max(over, key=over.__getitem__)] >= _NOTABLE_SHARE:
        yield (
            f"{shown.noun} {name} went furthest over its fair share: it used "
            f"{percent(shown.share(span, span.by_department[name]))}, against a share of "
            f"{percent(found.fair_shares[name])}."
        )
    active = f"{counted(whole.users, 'user')} in " * bool(whole.users)
    yield f"{active}{counted(whole.accounts, 'account')} ran jobs."
    for when, own in {"period": span, "year": found.year_to_date}.items():
        if own and own.all.new_accounts:
            new = [
                name
                for name, use in shown.largest_first(own.by_account).items()
                if use.new_accounts
            ]
            yield f"New in this {when}: {listed(new)}."
            break
    if (growth := shown.growth(whole)) is not None:
        more = f"{percent(abs(growth))} {'more' if growth > 0 else 'less'} than"
        yield f"Use was {more if abs(growth) >= 0.005 else 'the same as'} a year ago."
    if whole.charge is not None:
        unpriced = whole.without_charge_share
        lack = "no rate" + " or no billing hours" * bool(whole.without_billing_share)
        left_out = f" That leaves out the {percent(unpriced)} of hours that have {lack}."
        yield f"Charges came to {money(whole.charge, shown.currency)}.{left_out * bool(unpriced)}"


def _longest_waits(waits: dict[Resource, dict[str, _Waits]]) -> Iterator[str]:
    for resource, own in waits.items():
        p95 = {name: w.p95_seconds or 0 for name, w in own.items() if w.count >= _LEAST_ATTEMPTS}
        if len(p95) > 1 and p95[name := max(p95, key=p95.__getitem__)] >= HOUR:
            yield (
                f"The {UNIT[resource]} jobs of {name} waited longest: one in twenty for "
                f"{duration(p95[name])} or more."
            )

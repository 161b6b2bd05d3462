"""Where the hours went."""

from functools import partial
from types import SimpleNamespace

from slurmcap.analysis.ledger import Balance, Entry, Ledger, measure_ledger
from slurmcap.analysis.reconciliation import Difference, Reconciliation
from slurmcap.review import gaps
from slurmcap.review.colours import class_colours
from slurmcap.review.results import Review
from slurmcap.review.section import Bar, Finding, InSight, Section, largest_bars
from slurmcap.review.table import (
    NUMBER,
    RATIO,
    SECONDS,
    SHARE,
    TEXT,
    Column,
    Status,
    Table,
    as_json,
)
from slurmcap.units import money, number, percent, times
from slurmcap.warehouse.history import History

_WENT_TO = {
    "failed": "went to jobs that failed",
    "timed_out": "went to jobs that timed out",
    "cancelled": "went to jobs that were cancelled",
    "preempted": "went to jobs that were preempted",
    "node_failure": "went to jobs that a node failed",
    "down": "was on nodes that were down",
    "reserved": "was reserved and unused",
    "stranded": "stood idle on nodes whose cores or memory were taken",
    "idle_with_queue": "stood idle while jobs waited",
    "idle_without_queue": "stood idle with nobody waiting",
    "idle": "stood idle",
}
_ENTRIES = {
    "completed": "Jobs that completed",
    "failed": "Jobs that failed",
    "timed_out": "Jobs that timed out",
    "cancelled": "Jobs that were cancelled",
    "preempted": "Jobs that were preempted",
    "node_failure": "Ended by a node failure",
    "other_use": "Other or unfinished jobs",
    "gpu_jobs": "Held by GPU jobs",
    "down": "Down or drained",
    "reserved": "Reserved, unused",
    "stranded": "Idle, cores or memory taken",
    "idle_with_queue": "Idle, jobs waiting",
    "idle_without_queue": "Idle, nobody waiting",
    "idle": "Idle",
    "beyond_capacity": "Use beyond capacity",
}
_SREPORT_DIFFERENCES = {
    "resize": "Slurm 22.05 counts a resized job twice up to its resize",
    "idle_reservations": "sreport counts unused reservations as allocated",
    "controller": "sreport counts the whole cluster as down while the controller is out of reach",
    "reservation_gap": "sreport adds the time between a node's outage and its reservation in the "
    "same hour",
}


def build(history: History, review: Review) -> Section:
    ledger = measure_ledger(history)
    tables = [
        _hours_table(review, ledger),
        _time_limits_table(review, ledger),
        _sreport_table(ledger),
    ]
    finding = _finding(review, ledger)
    in_sight = _in_sight(review, ledger, finding)
    return Section("Hours", finding, tables, {}, ledger, as_json(tables), in_sight)


def _in_sight(review: Review, ledger: Ledger, finding: Finding) -> InSight:
    """Whatever puts the figures in doubt, or else their bars."""
    missing = review.missing_evidence
    is_doubted = missing.overturns("utilization") or missing.overturns("missed")
    if not ledger.all or review.totals.is_size_guessed or is_doubted:
        return InSight()
    entries = ledger.all.entries.items()
    bars = [Bar(_ENTRIES[name], entry.capacity_share or 0) for name, entry in entries]
    return InSight(
        details=None if finding.is_concern else int(bool(ledger.all.rate)),
        bars_title=f"Share of all the {review.unit}-hours",
        bars=largest_bars(bars, 6, "Everything else"),
    )


def _hours_table(review: Review, ledger: Ledger) -> Table:
    if not (whole := ledger.all):
        return Table("hours", "Went to", [])

    def figure(balance: Balance, column: str, name: str | None) -> object:
        """Of one entry, or with None of the whole capacity."""
        total = Entry(balance.capacity_hours, review.totals.filler_hours, 1, balance.cost)
        entry = balance.entries.get(name, Entry(0, 0, 0)) if name else total
        return getattr(entry, column) if balance.capacity_hours else None

    pools = ledger.by_pool if review.has_pools else {}
    has_filler = review.totals.filler_hours > 0
    columns = [
        Column(f"{review.unit}-hours", partial(figure, whole, "resource_hours")),
        Column("Share", partial(figure, whole, "capacity_share"), SHARE),
        Column(
            f"Worth, {ledger.currency}", partial(figure, whole, "cost"), NUMBER, bool(whole.rate)
        ),
        Column("Hours of filler", partial(figure, whole, "filler_hours"), NUMBER, has_filler),
        *(
            Column(f"Share of {name}", partial(figure, own, "capacity_share"), SHARE)
            for name, own in pools.items()
        ),
    ]
    table = Table("hours", "Went to", columns)
    table.add_each({_ENTRIES[name]: name for name in whole.entries})
    return table.add("Capacity", None, is_bold=True, is_sum=True)


def _time_limits_table(review: Review, ledger: Ledger) -> Table:
    columns = [
        Column("Median limit ÷ run", "p50_limit_ratio", RATIO),
        Column("Median limit", "p50_limit_seconds", SECONDS),
        Column("Median run", "p50_run_seconds", SECONDS),
        Column("Requested hours used", "limit_used_share", SHARE),
        Column("Reached the limit", "reached_limit_share", SHARE),
        Column("Attempts", "attempts"),
    ]
    table = Table("time_limits", "Job class", columns)
    if ledger.time_limits:
        table.add_parts(ledger.time_limits_by_class, colours=class_colours(review))
        table.add("All", ledger.time_limits, is_bold=True)
    return table


def _sreport_table(ledger: Ledger) -> Table:
    columns = [
        Column("sreport", "side.sreport_seconds"),
        Column("Loaded records", "side.recorded_seconds"),
        Column("Difference", lambda own: _difference(own.report, own.side), TEXT),
    ]
    table = Table("sreport", "", columns)
    for report in ledger.sreport:
        group = f"{report.from_at:%Y-%m-%d %H:%M} to {report.to_at:%Y-%m-%d %H:%M %Z}"
        for label, side in {"Allocated": report.allocated, "Down": report.down}.items():
            if side:
                table.add(label, SimpleNamespace(report=report, side=side), group=group)
    return table


def _difference(report: Reconciliation, side: Difference) -> Status:
    parts = [
        f"{number(s)}: {_SREPORT_DIFFERENCES[name]}." for name, s in side.explained_seconds.items()
    ]
    if side.is_reconciled:
        if side.unexplained_seconds:
            parts.append(f"{number(side.unexplained_seconds)}: within rounding, or 0.1%.")
        return Status(" ".join(parts) or "None.")
    if side is report.down:
        way_out = "Load all events, and reservations with their nodes."
    elif report.covered_share < 0.99:
        way_out = f"The loaded jobs cover {percent(report.covered_share)} of this time."
    elif side.unexplained_seconds > 0:
        way_out = "Export jobs with --allusers --duplicates, and load the reservations."
    else:
        way_out = "Look for runaway jobs, shared nodes or a wrong time zone."
    parts += [f"{number(side.unexplained_seconds)} unexplained.", way_out]
    return Status(" ".join(parts), "missed")


def _finding(review: Review, ledger: Ledger) -> Finding:
    unit, totals = review.unit, review.totals
    if totals.is_size_guessed and totals.resource_hours is not None:
        return Finding(
            f"How many {unit}-hours stood idle is unknown without the cluster's size",
            gaps.in_full(review.missing_evidence.overturns("utilization")),
        )
    if ledger.all is None:
        return Finding(
            f"Where the {unit}-hours went is unknown",
            ["It needs jobs' sizes over a stretch of time: export AllocTRES, Start and End."],
        )
    details = _details(ledger, ledger.all, unit)
    if understating := review.missing_evidence.overturns("utilization"):
        headline = f"Where the {unit}-hours went is not fully known: some that look idle may not be"
        return Finding(headline, gaps.in_full(understating), is_concern=True)
    if holds := review.missing_evidence.overturns("missed"):
        headline = f"Jobs held {percent(ledger.all.used_share)} of {unit} capacity"
        return Finding(headline, [*gaps.in_full(holds), *details])
    is_off = not all(report.allocated.is_reconciled for report in ledger.sreport)
    return Finding(_headline(ledger.all, unit), details, is_concern=is_off)


def _headline(balance: Balance, unit: str) -> str:
    shares = {name: entry.capacity_share or 0 for name, entry in balance.entries.items()}
    if "completed" in shares:
        lead = f"{percent(shares['completed'])} of {unit} capacity went to completed jobs"
        if shares.get("gpu_jobs"):
            lead = f"{lead.removesuffix('jobs')}CPU jobs, {percent(shares['gpu_jobs'])} to GPU jobs"
    else:
        lead = f"Jobs held {percent(balance.used_share)} of {unit} capacity"
    if worst := max(filter(_WENT_TO.__contains__, shares), key=shares.__getitem__, default=None):
        return f"{lead}, and {percent(shares[worst])} {_WENT_TO[worst]}"
    return lead


def _details(ledger: Ledger, balance: Balance, unit: str) -> list[str]:
    def amount(hours: float, cost: float | None) -> str:
        worth = f" ({money(cost, ledger.currency)})" if cost else ""
        return f"{number(hours)} {unit}-hours{worth}"

    details = []
    if rate := balance.rate:
        rates = {round(own.rate, 6) for own in ledger.by_pool.values() if own.rate}
        price = money(rate, ledger.currency)
        details.append(
            f"At {price} a {unit}-hour{' on average' * (len(rates) > 1)}, the capacity was worth "
            f"{money(balance.cost, ledger.currency)}."
        )
    if stranded := balance.entries.get("stranded"):
        share = balance.stranded_by_filler_hours / stranded.resource_hours
        filler = f" Without scavenger jobs, {percent(share)} of them would have been usable."
        details.append(
            f"{amount(stranded.resource_hours, stranded.cost)} stood idle on nodes whose "
            f"cores or memory other jobs had taken.{filler * (share > 0)}"
        )
    if idle := balance.entries.get("idle_with_queue"):
        details.append(
            f"{amount(idle.resource_hours, idle.cost)} stood idle while jobs waited for the same "
            f"pool. Those jobs were asking for {number(balance.wanted_idle_hours)} of them."
        )
    if (limits := ledger.time_limits) and limits.p50_limit_ratio >= 2:
        details.append(
            f"The median job asked for {times(limits.p50_limit_ratio)} the time it needed, which "
            "keeps backfill from fitting it into gaps."
        )
    if ledger.sreport:
        details.append(_against_sreport(ledger))
    return details


def _against_sreport(ledger: Ledger) -> str:
    for what in ("allocated", "down"):
        sides = [side for report in ledger.sreport if (side := getattr(report, what))]
        if not all(side.is_reconciled for side in sides):
            return f"The {what} time differs from sreport's by more than can be explained."
    sides = [side for r in ledger.sreport for side in (r.allocated, r.down) if side]
    is_explained = any(side.explained_seconds for side in sides)
    return f"The totals agree with sreport{', once its quirks are allowed for' * is_explained}."

"""Where the hours went."""

from slurmcap.analysis.ledger import Balance, Ledger
from slurmcap.analysis.wording import UNIT, Finding, times
from slurmcap.planning.money import money
from slurmcap.review import gaps
from slurmcap.review.assembly import Review
from slurmcap.units import number, percent

_FATES = {
    "failed": "went to jobs that failed",
    "timed_out": "went to jobs that timed out",
    "cancelled": "went to jobs that were cancelled",
    "preempted": "went to jobs that were preempted",
    "node_failure": "went to jobs that a node failed",
    "down": "was on nodes that were down",
    "reserved": "was reserved and unused",
    "idle_with_queue": "stood idle while jobs waited",
    "idle_without_queue": "stood idle with nobody waiting",
    "idle": "stood idle",
}


def find(review: Review) -> Finding:
    ledger, unit, totals = review.ledger, UNIT[review.resource], review.totals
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
    else:
        lead = f"Jobs held {percent(balance.used_share)} of {unit} capacity"
    if worst := max(filter(_FATES.__contains__, shares), key=shares.__getitem__, default=None):
        return f"{lead}, and {percent(shares[worst])} {_FATES[worst]}"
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
    if idle := balance.entries.get("idle_with_queue"):
        details.append(
            f"{amount(idle.resource_hours, idle.cost)} stood idle while jobs waited for the same "
            f"pool. Those jobs were asking for {number(balance.wanted_idle_hours)} of them."
        )
    if (activity := ledger.activity) and activity.hardly_used_hours:
        peaks = " Slurm records only peaks, so the rest may have been idle too."
        details.append(
            f"At least {amount(activity.hardly_used_hours, activity.hardly_used_cost)} were "
            f"allocated but under 10% busy: {percent(activity.hardly_used_share)} of those "
            f"measured.{peaks * (activity.monitored_share < activity.measured_share)}"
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

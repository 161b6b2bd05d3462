"""Who got more or less than their due, and who did the waiting."""

from slurmcap.analysis.fairness import Account, Fairness, Width, measure_fairness
from slurmcap.review.results import Review
from slurmcap.review.section import Finding, Section
from slurmcap.review.table import CHANGE, RATIO, SECONDS, SHARE, Column, Table, as_json
from slurmcap.units import HOUR, MINUTE, duration, percent, sizes, times
from slurmcap.warehouse.history import History

# Fewer jobs than this make a p95 little more than their maximum.
_LEAST_ATTEMPTS = 20
# Differences of a few points are not worth a director's attention.
_NOTABLE_SHARE = 0.05

_EVEN_WAITING = "Accounts shared the waiting much as they shared the use"
_WITHIN_SHARES = "No account used much more than its entitlement"
_EVEN_WIDTHS = "No size of job waited much longer than another"
_ALL_CLEAR = (_EVEN_WAITING, _WITHIN_SHARES, _EVEN_WIDTHS)


def build(history: History, review: Review) -> Section:
    fairness = measure_fairness(history)
    tables = [_shares_table(fairness), _widths_table(fairness, review.unit)]
    return Section("Fairness", _finding(review, fairness), tables, {}, fairness, as_json(tables))


def _shares_table(fairness: Fairness) -> Table:
    accounts = fairness.accounts if len(fairness.accounts) > 1 else []
    has_owners = fairness.entitlement == "fair_share" and any(a.owned_share for a in accounts)
    columns = [
        Column("Entitled to", "entitled_share", SHARE, bool(fairness.entitlement)),
        Column("Owns", "owned_share", SHARE, has_owners),
        Column("Share of use", "hours_share", SHARE),
        Column("Growth", "growth", CHANGE, any(a.growth is not None for a in accounts)),
        Column("Share of waiting", "waiting_share", SHARE),
        Column("p95 wait", "p95_seconds", SECONDS),
        Column("Attempts", "attempts"),
    ]
    return Table("account_shares", "Account", columns).add_each({a.account: a for a in accounts})


def _widths_table(fairness: Fairness, unit: str) -> Table:
    columns = [
        Column("Median wait", "p50_seconds", SECONDS),
        Column("p95 wait", "p95_seconds", SECONDS),
        Column("Median slowdown", "p50_slowdown", RATIO),
        Column("p95 slowdown", "p95_slowdown", RATIO),
        Column("Attempts", "attempts"),
        Column("Short jobs' p95 slowdown", "p95_short_slowdown", RATIO),
        Column("Short attempts", "short_attempts"),
        Column("Never started", "unserved_attempts"),
    ]
    rows = {sizes(each.min_size, each.max_size): each for each in fairness.by_width}
    return Table("slowdowns", f"{unit}s", columns).add_each(rows)


def _finding(review: Review, fairness: Fairness) -> Finding:
    unit = review.unit
    accounts = fairness.accounts if len(fairness.accounts) > 1 else []
    underserved = _underserved(accounts)
    findings = [
        *([_waiting_against_use(underserved, unit)] if underserved else []),
        *_over_entitlement(accounts, unit),
        *([] if underserved else _most_waiting(accounts, unit)),
        *_widths(fairness.by_width, unit),
    ]
    # What is amiss leads, ahead of what is in order.
    findings.sort(key=_ALL_CLEAR.__contains__)
    findings += _growth(accounts)
    if not findings:
        return Finding(
            "The data is too thin to judge fairness",
            ["It needs several accounts, or jobs of several sizes: export Account and Start."],
        )
    return Finding(findings[0], [f"{each}." for each in findings[1:]], is_concern=bool(underserved))


def _underserved(accounts: list[Account]) -> Account | None:
    """Under its entitlement, and not for want of asking: it waits out of all proportion."""
    candidates = [
        each
        for each in accounts
        if each.use_ratio is not None
        and each.use_ratio < 0.8
        and (each.waiting_share or 0) >= max(2 * (each.hours_share or 0), 2 * _NOTABLE_SHARE)
        and (each.p95_seconds or 0) >= HOUR
    ]
    return max(candidates, key=lambda each: each.waiting_share or 0, default=None)


def _waiting_against_use(account: Account, unit: str) -> str:
    text = (
        f"Account {account.account} did {percent(account.waiting_share)} of the waiting for "
        f"{percent(account.hours_share)} of the {unit}-hours"
    )
    due = account.entitled_share
    return text + (f", and is entitled to {percent(due)}" if due else "")


def _most_waiting(accounts: list[Account], unit: str) -> list[str]:
    def excess(account: Account) -> float:
        return (account.waiting_share or 0) - (account.hours_share or 0)

    if not any(each.waiting_share for each in accounts):
        return []
    worst = max(accounts, key=excess)
    if excess(worst) < _NOTABLE_SHARE:
        return [_EVEN_WAITING]
    return [_waiting_against_use(worst, unit)]


def _over_entitlement(accounts: list[Account], unit: str) -> list[str]:
    def excess(account: Account) -> float:
        return (account.hours_share or 0) - (account.entitled_share or 0)

    top = max((each for each in accounts if each.use_ratio is not None), key=excess, default=None)
    if top is None:
        return []
    if excess(top) < _NOTABLE_SHARE:
        return [_WITHIN_SHARES]
    return [
        f"Account {top.account} used {percent(top.hours_share)} of the {unit}-hours, "
        f"{times(top.use_ratio or 0)} its entitlement of {percent(top.entitled_share)}"
    ]


def _widths(widths: list[Width], unit: str) -> list[str]:
    def name(width: Width) -> str:
        if width.max_size == 1:
            return f"1 {unit}"
        return f"{width.min_size:,}–{width.max_size:,} {unit}s"

    common = [width for width in widths if width.attempts >= _LEAST_ATTEMPTS]
    findings = []
    if len(common) > 1:
        best, *_, worst = sorted(common, key=lambda width: width.p95_seconds or 0)
        if (worst.p95_seconds or 0) >= max(2 * (best.p95_seconds or 0), 10 * MINUTE):
            findings.append(
                f"95% of jobs of {name(worst)} started within {duration(worst.p95_seconds)}, "
                f"against {duration(best.p95_seconds)} for jobs of {name(best)}"
            )
        else:
            findings.append(_EVEN_WIDTHS)
    short = [width for width in widths if width.short_attempts >= _LEAST_ATTEMPTS]
    slowest = max(short, key=lambda width: width.p95_short_slowdown or 0, default=None)
    if slowest and (slowdown := slowest.p95_short_slowdown or 0) >= 10:
        findings.append(
            f"Waiting stretched one in twenty short jobs of {name(slowest)} to {times(slowdown)} "
            "its run time or more"
        )
    return findings


def _growth(accounts: list[Account]) -> list[str]:
    large = [each for each in accounts if (each.hours_share or 0) >= _NOTABLE_SHARE]
    top = max(large, key=lambda each: each.growth or 0, default=None)
    if top is None or (top.growth or 0) < 0.1:
        return []
    return [f"Of the larger accounts, {top.account} grew fastest, by {percent(top.growth)}"]

"""The waits of each week. Apart from the promises, as on paper its table fills several sheets."""

from slurmcap.review.results import Review
from slurmcap.review.section import Finding, Section
from slurmcap.review.table import MEAN_AND_PERCENTILES, SHARE, WORD, Column, Table, verdict
from slurmcap.units import duration, long_date
from slurmcap.warehouse.history import History


def build(history: History, review: Review) -> Section | None:
    if not (review.waits.all.count and (table := _table(review))):
        return None
    return Section("Week by week", _finding(review), [table])


def _table(review: Review) -> Table:
    columns = [
        Column("Attempts", "count"),
        *MEAN_AND_PERCENTILES,
        Column("Within target", "within_target_share", SHARE),
        Column("Verdict", lambda week: verdict(week.is_met), WORD),
    ]
    pools = {name: own.waits.weekly for name, own in review.pools.items() if review.has_pools}
    kinds = {"Tier": review.waits.weekly_by_tier, "Job class": review.waits.weekly_by_class}
    table = Table("weekly_waits", "Week starting", columns)
    for kind, groups in (kinds | {"Pool": pools}).items():
        for name, weeks in groups.items():
            table.add_each({week.week: week for week in weeks}, f"{kind}: {name}")
    return table


def _finding(review: Review) -> Finding:
    weeks = [week for week in review.waits.weekly if week.p95_seconds]
    if not weeks:
        return Finding("No week had long waits among the jobs that started, scavenger jobs aside")
    worst = max(weeks, key=lambda week: week.p95_seconds or 0)
    return Finding(
        f"In the worst week, from {long_date(worst.week)}, one job in twenty waited "
        f"{duration(worst.p95_seconds)} or more"
    )

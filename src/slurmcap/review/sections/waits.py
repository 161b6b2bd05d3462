"""Whether each tier got its promised wait, and what could overturn that."""

from collections.abc import Sequence
from dataclasses import replace
from types import SimpleNamespace

from slurmcap.analysis.waits import Promise, Tier, Waits, Week
from slurmcap.phrases import jobs_of, listed
from slurmcap.review import gaps, palette
from slurmcap.review.axis import Axis, week_axis, week_places
from slurmcap.review.chart import Chart, Key, charted
from slurmcap.review.results import Review
from slurmcap.review.section import Finding, InSight, Section
from slurmcap.review.table import (
    EXACT_SHARE,
    MEAN_AND_PERCENTILES,
    SECONDS,
    SHARE,
    WORD,
    Column,
    Table,
    Unit,
    verdict,
)
from slurmcap.units import counted, duration, number
from slurmcap.warehouse.history import History

# Fewer waits than this cannot place a 95th percentile.
FEWEST_WAITS = 20
MOST_CHARTS_IN_SIGHT = 2


def build(history: History, review: Review) -> Section:
    waits = review.waits
    if not (waits.all.count or waits.all.still_pending or waits.all.left_queue):
        return Section("Waits", _finding(review))
    charts = {
        name: _chart(review.tiers[name], weeks)
        for name, weeks in charted(waits.weekly_by_tier)
        if len(weeks) > 1 and not (review.has_resources and review.tiers[name].is_filler)
    }
    missed = [name for name, own in waits.promises.items() if own.is_met is False]
    leading = missed if waits.promises else [n for n in charts if not review.tiers[n].is_filler]
    in_sight = [charts.pop(name) for name in leading[:MOST_CHARTS_IN_SIGHT] if name in charts]
    tables = [
        _promises_table(review),
        _pool_promises_table(review),
        _waits_table(review),
    ]
    return Section(
        "Waits",
        _finding(review),
        tables,
        {"weeks": list(charts.values())},
        in_sight=InSight(table="promises", charts=in_sight),
    )


_PROMISE_COLUMNS = [
    Column("Verdict", lambda own: verdict(own.promise.is_met), WORD),
    Column("Promised wait", "tier.target_seconds", SECONDS),
    Column(
        "For this share of jobs",
        lambda own: own.tier.target_percentile / 100,
        replace(EXACT_SHARE, show=lambda share: f"for {EXACT_SHARE.show(share)}"),
        is_in_brackets=True,
    ),
    Column("Real wait", "promise.achieved_seconds", SECONDS),
    Column("Weeks missed", "promise.weeks_missed"),
    Column("Weeks", "promise.weeks", Unit("", "of {}".format), is_in_brackets=True),
]


def _promises(review: Review, waits: Waits) -> dict[str, SimpleNamespace]:
    return {
        name: SimpleNamespace(promise=own, tier=review.tiers[name], stats=waits.by_tier[name])
        for name, own in waits.promises.items()
    }


def _promises_table(review: Review) -> Table:
    return Table("promises", "Tier", _PROMISE_COLUMNS).add_each(_promises(review, review.waits))


def _pool_promises_table(review: Review) -> Table:
    columns = [
        *_PROMISE_COLUMNS,
        Column("Within target", "stats.within_target_share", SHARE),
        Column("Attempts", lambda own: _counted(own.promise)),
    ]
    table = Table("promises_by_pool", "Tier", columns)
    pools = {name: own.waits for name, own in review.pools.items() if own.waits.promises}
    for name, waits in pools.items() if len(pools) > 1 else ():
        table.add_each(_promises(review, waits), f"In the {name} pool")
    return table


def _waits_table(review: Review) -> Table:
    columns = [
        Column("Attempts", "count"),
        *MEAN_AND_PERCENTILES,
        Column("Within target", "within_target_share", SHARE),
        Column("Submissions", "submissions"),
        Column("p95 per submission", "submission_p95_seconds", SECONDS),
        Column("Still pending", "still_pending"),
        Column("Left the queue", "left_queue"),
    ]
    waits, without_filler = review.waits, ""
    table = Table("waits", "", columns).add("All", waits.all, is_bold=True)
    if waits.all != waits.without_filler:
        table.add("Without filler", waits.without_filler, is_bold=True)
        without_filler = ", without filler"
    pools = {n: own.waits.without_filler for n, own in review.pools.items() if own.totals.arrivals}
    is_by_partition = waits.by_partition.keys() != waits.by_tier.keys()
    return (
        table.add_parts(waits.by_tier, "By tier")
        .add_parts(waits.by_partition if is_by_partition else {}, "By partition")
        .add_each(waits.by_class, f"By job class{without_filler}")
        .add_parts(pools, f"By pool{without_filler}")
    )


def _finding(review: Review) -> Finding:
    judged = {name: p for name, p in review.waits.promises.items() if p.is_met is not None}
    holds = [gap for gap in review.missing_evidence.gaps if gap.kind == "holds"]
    missed = [name for name, p in judged.items() if not p.is_met]
    undecided = [name for name, p in review.waits.promises.items() if p.may_be_holds]
    if undecided and not missed:
        whose = listed([jobs_of(name) for name in undecided])
        headline = f"Whether {whose} met the wait target is unknown"
        return Finding(headline, gaps.in_full(holds), is_concern=True)
    if not judged:
        return _without_promises(review, gaps.in_full(holds))
    if len(judged) == 1 or len(missed) == 1:
        name = (missed or list(judged))[0]
        headline = _tier_headline(review.tiers[name], judged[name])
    elif 0 < len(missed) < len(judged):
        headline = (
            f"{len(missed)} of {len(judged)} tiers missed their wait target: {listed(missed)}"
        )
    else:
        every = "Both" if len(judged) == 2 else "All"
        headline = f"{every} tiers {'missed' if missed else 'met'} their wait target"

    details = [
        _never_started(review.tiers[name], judged[name])
        for name in missed or judged
        if judged[name].unserved_past_target
    ][:4]
    for name, own in judged.items():
        details += _caveats(review.tiers[name], own)
    if len(review.pools) > 1:
        details += [
            f"In the {pool} pool alone, {jobs_of(name)} missed the target, at "
            f"{duration(own.achieved_seconds)}."
            for pool, measures in review.pools.items()
            for name, own in measures.waits.promises.items()
            if own.is_met is False and name not in missed and _counted(own) >= FEWEST_WAITS
        ]
    if unset := [
        n for n, t in review.tiers.items() if t.target_seconds is None and not t.is_filler
    ]:
        details.append(f"No target is set for {listed(unset)}, so there is no promise to judge.")
    return Finding(headline, [*details, *gaps.in_full(holds)], is_concern=bool(missed))


def _counted(own: Promise) -> int:
    return own.count + own.unserved_past_target


def _without_promises(review: Review, holds: list[str]) -> Finding:
    own = review.waits.without_filler
    if own.count:
        which = "the jobs that started" if own.still_pending else "jobs"
        headline = f"95% of {which} waited up to {duration(own.p95_seconds)}"
        headline += ", holds included" * bool(holds)
        if own.still_pending:
            headline += f", and {counted(own.still_pending, 'job')} still waited at the end"
        unset = "To judge a promise, give a tier a `target` in the config."
        return Finding(headline, [*holds, *[unset] * (not review.waits.promises)])
    if review.waits.all.count:
        return Finding("Only scavenger jobs started, and they have no wait target")
    if not review.totals.attempts:
        return Finding("No job that arrived in this period has started")
    return Finding(
        "Waits are unknown, as the data has no start times",
        ["To measure them, export Eligible and Start from sacct, or add a started_at column."],
    )


def _tier_headline(tier: Tier, own: Promise) -> str:
    jobs = "Jobs" if tier.tier == "all" else f"The {tier.tier} tier"
    verdict = "met" if own.is_met else "missed"
    headline = f"{jobs} {verdict} the wait target of {duration(tier.target_seconds)}"
    if own.weeks < 2 or not own.weeks_missed:
        return headline
    if own.is_met:
        return f"{headline} overall, but not in {own.weeks_missed} of {own.weeks} weeks"
    if own.weeks_missed == own.weeks:
        return f"{headline} in all {own.weeks} weeks"
    return f"{headline}, overall and in {own.weeks_missed} of {own.weeks} weeks"


def _never_started(tier: Tier, own: Promise) -> str:
    return (
        f"Of {number(_counted(own))} {jobs_of(tier.tier)}, {number(own.unserved_past_target)} "
        f"queued past the target of {duration(tier.target_seconds)} and never started, so the real "
        f"wait is at least {duration(own.achieved_seconds)}."
    )


def _caveats(tier: Tier, own: Promise) -> list[str]:
    jobs, caveats = jobs_of(tier.tier), []
    if _counted(own) < FEWEST_WAITS:
        caveats.append(f"The verdict on {jobs} rests on only {counted(_counted(own), 'wait')}.")
    elif own.deciding_user is not None:
        caveats.append(
            f"One user decides the verdict on {jobs}: without user {own.deciding_user} the figure "
            f"is {duration(own.without_user_seconds)}, and the target is "
            f"{'missed' if own.is_met else 'met'}."
        )
    return caveats


def _chart(tier: Tier, weeks: Sequence[Week]) -> Chart:
    seconds = [
        (w.p95_seconds or 0) if w.achieved_seconds is None else w.achieved_seconds for w in weeks
    ]
    name = f"{tier.target_percentile or 95:g}% started within"
    whose = "Waits" if tier.tier == "all" else f"Waits of the {tier.tier} tier"
    days, top = [week.week for week in weeks], max(*seconds, tier.target_seconds or 0, 1) * 1.05
    chart = Chart(
        f"{whose}{' (filler, no target)' * tier.is_filler}, week by week",
        f"In each week, {name} {duration(min(seconds))} to {duration(max(seconds))}.",
        week_axis("Week starting", days),
        Axis(name, "seconds", high=top),
    )
    keys = {
        True: Key("met", palette.MET),
        False: Key("missed", palette.MISSED),
        None: Key("", palette.ACCENT),
    }
    for place, wait, week in zip(week_places(days), seconds, weeks, strict=True):
        chart.bars(keys[week.is_met], [place], [wait])
    if tier.target_seconds is not None:
        target = Key(f"target, {duration(tier.target_seconds)}", palette.INK, "dashed")
        chart.level(target, tier.target_seconds)
    return chart

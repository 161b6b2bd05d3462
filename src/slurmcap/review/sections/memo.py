"""The one page that a director reads: what to do, what it costs and how sure that is."""

from collections.abc import Mapping
from dataclasses import dataclass

from slurmcap.analysis.waits import Tier
from slurmcap.config import Config
from slurmcap.config.review import EXCLUDED_TIER, Exclusion
from slurmcap.phrases import listed
from slurmcap.planning.advice.notes import left_out
from slurmcap.planning.results import Option, Plan
from slurmcap.review import gaps, palette
from slurmcap.review.chart import Chart, Key, drawing, log_durations, percentages
from slurmcap.review.results import Review
from slurmcap.review.section import Finding
from slurmcap.units import counted, duration, long_date, number, percent

# What fits on a page. The sections that follow have the rest.
MOST_PROMISES = 6
MOST_OPTIONS = 4
MOST_REASONS = 3
MOST_CURVES = 3


@dataclass(frozen=True)
class KeptPromise:
    tier: str
    promise: str
    achieved_seconds: float | None
    count: int
    is_met: bool | None  # None where the long waits may have been holds
    caveat: str | None


@dataclass(frozen=True)
class Point:
    utilization: float
    seconds: float


@dataclass(frozen=True)
class Curve:
    """How one pool's waits rise as it fills: the replay's p95, else Kingman's mean."""

    pool: str
    points: list[Point]
    today: Point | None  # as observed, so it lies off the curve by the model's error


@dataclass(frozen=True)
class Memo:
    headline: str
    reasons: list[str]
    confidence: str | None
    promises: list[KeptPromise]
    more_promises: int
    chart: Chart | None
    options: list[Option]
    small_print: list[str]
    notes: list[str]
    exclusions: list[str]


def write_memo(review: Review, findings: Mapping[str, Finding], config: Config) -> Memo:
    plan, waits = review.plan, findings["waits"]
    promises = _promises(review)
    replayed = _replayed_curves(review, plan) if plan else []
    curves = (replayed or _formula_curves(review))[:MOST_CURVES]
    if plan:
        headline, reasons = plan.recommendation, plan.reasons
    else:
        others = (findings.get(name) for name in ("causes", "usage"))
        headline = f"{waits.headline}."
        reasons = [f"{finding.headline}." for finding in others if finding]
    # The headline says what to export if any figure or verdict below it had to be withheld.
    missing = review.missing_evidence
    decisive = [*missing.overturns("missed"), *missing.overturns("utilization")]
    if decisive and not (plan and any(pool.withheld for pool in plan.pools.values())):
        headline = f"{headline} {gaps.what_to_export(decisive)}"
        reasons = [*gaps.explained(decisive)[:1], *reasons]
    return Memo(
        headline=headline,
        reasons=reasons[:MOST_REASONS],
        confidence=plan.confidence.statement if plan else None,
        promises=promises[:MOST_PROMISES],
        more_promises=len(promises[MOST_PROMISES:]),
        chart=_chart(curves, is_replayed=bool(replayed)) if curves else None,
        options=_options(plan) if plan else [],
        small_print=_small_print(review, config, headline),
        notes=list(config.review.notes.get(review.period, ())),
        exclusions=[
            text
            for each in config.review.exclude
            if (text := _exclusion_in_words(each, review, config))
        ],
    )


def _promises(review: Review) -> list[KeptPromise]:
    """In the tiers' order, but those that were missed first if not all of them fit."""
    promises = [
        KeptPromise(
            tier=name,
            promise=_promise(review.tiers[name]),
            achieved_seconds=own.achieved_seconds,
            count=own.count + own.unserved_past_target,
            is_met=own.is_met,
            caveat=_caveat(review, name),
        )
        for name, own in review.waits.promises.items()
        if own.is_met is not None or own.may_be_holds
    ]
    if len(promises) <= MOST_PROMISES:
        return promises
    return sorted(promises, key=lambda own: [False, None, True].index(own.is_met))


def _promise(tier: Tier) -> str:
    return f"{tier.target_percentile:g}% start within {duration(tier.target_seconds)}"


def _caveat(review: Review, tier: str) -> str | None:
    own = review.waits.promises[tier]
    if own.may_be_holds:
        return "the long waits may have been holds"
    if not own.is_met and own.unserved_past_target:
        return f"{number(own.unserved_past_target)} of them never started"
    missed_in = [
        name
        for name, pool in review.pools.items()
        if (kept := pool.waits.promises.get(tier)) and kept.is_met is False
    ]
    if own.is_met and missed_in:
        return f"but not in {listed(missed_in, most=2)}"
    if own.deciding_user is not None:
        return "one user's jobs decide this"
    if own.weeks > 1 and own.weeks_missed:
        return f"{'but not ' * bool(own.is_met)}in {own.weeks_missed} of {own.weeks} weeks"
    return None


def _options(plan: Plan) -> list[Option]:
    """Doing nothing, what is recommended, the best that buys hardware, then the plan's order."""
    buying = (o for o in plan.options if sum(o.capacity_change.values()) > 0)
    wanted = [*plan.options[:1], plan.recommended, next(buying, None), *plan.options]
    names = list(dict.fromkeys(option.title for option in wanted if option))[:MOST_OPTIONS]
    return [option for option in plan.options if option.title in names]


def _replayed_curves(review: Review, plan: Plan) -> list[Curve]:
    curves = []
    for name, pool in review.pools.items():
        sweep = plan.pools[name].sweep if name in plan.pools else []
        points = [
            Point(each.utilization, each.p95_seconds)
            for each in reversed(sweep)
            if each.utilization is not None and each.p95_seconds is not None
        ]
        if len(points) > 1:
            today = _point(pool.totals.load_utilization, pool.waits.without_filler.p95_seconds)
            curves.append(Curve(name, points, today))
    return curves


def _formula_curves(review: Review) -> list[Curve]:
    """Not where the plan would not size a pool, as a rough formula can do no better."""
    planned = review.plan.pools if review.plan else {}
    unsized = {name for name, pool in planned.items() if pool.sizing.today is None}
    return [
        Curve(
            name,
            [Point(p.offered_load, p.kingman_seconds or 0) for p in pool.formulas.curve],
            _point(pool.totals.load_utilization, pool.waits.without_filler.mean_seconds),
        )
        for name, pool in review.pools.items()
        if pool.formulas
        and name not in unsized
        and not review.missing_evidence.overturns("buy", name)
    ]


def _point(utilization: float | None, seconds: float | None) -> Point | None:
    return None if utilization is None or seconds is None else Point(utilization, seconds)


def _small_print(review: Review, config: Config, headline: str) -> list[str]:
    plan, missing = review.plan, review.missing_evidence.gaps
    lines = gaps.in_full([gap for gap in missing if not gaps.is_named(gap, headline)])
    lines += left_out(review.quality)
    if not review.waits.promises:
        lines.append("The config sets no wait target, so no promise was kept or missed.")
    lines += plan.price_assumptions if plan and plan.options else []
    if config.review.anonymize:
        lines.append("The names of users and accounts are aliases.")
    return lines


def _exclusion_in_words(exclusion: Exclusion, review: Review, config: Config) -> str | None:
    reason = exclusion.reason.rstrip(".")
    first, last = exclusion.first_day, exclusion.last_day
    if first and last:
        # Drift and the forecast look back a year, and also leave these days out.
        if first > review.coverage.last_day or (review.coverage.first_day - last).days > 366:
            return None
        days = long_date(first) if first == last else f"{long_date(first)} to {long_date(last)}"
        return f"{days} ({reason})"
    if EXCLUDED_TIER not in review.tiers:
        return None
    accounts = exclusion.account
    names = counted(len(accounts), "account") if config.review.anonymize else listed(accounts, 99)
    return f"the jobs of {names} ({reason})"


def _chart(curves: list[Curve], *, is_replayed: bool) -> Chart:
    """Waits under a second are drawn at one second."""
    has_pools = len(curves) > 1
    method = "replaying the jobs" if is_replayed else "a rough formula"
    today = [
        f"{f'{curve.pool} ' * has_pools}{percent(curve.today.utilization)} full with a wait of "
        f"{duration(curve.today.seconds)}"
        for curve in curves
        if curve.today
    ]
    chart = Chart(
        "How waits grow as the cluster fills",
        f"Estimated by {method}. Today: {'; '.join(today) or 'no waits are known'}.",
    )
    seconds, shares = [], []
    with drawing(chart) as axes:
        for curve, colour in zip(curves, palette.POOLS, strict=False):
            own = [max(1, point.seconds) for point in curve.points]
            axes.plot([point.utilization for point in curve.points], own, color=colour, lw=2)
            chart.legend.append(Key(curve.pool if has_pools else f"by {method}", colour, "line"))
            seconds += own
            shares += [point.utilization for point in curve.points]
            if curve.today:
                place = (curve.today.utilization, max(1, curve.today.seconds))
                axes.plot(*place, "o", color=colour, markersize=10, markeredgecolor="white")
                label = axes.annotate(
                    "today", place, (-8, 6), textcoords="offset points", ha="right", weight="bold"
                )
                label.set_bbox({"color": "white", "alpha": 0.85, "pad": 1})
                shares.append(place[0])
                seconds.append(place[1])
        axes.set(
            yscale="log",
            ylim=(max(0.7, min(seconds) / 2), max(20, max(seconds) * 3)),
            xlim=(max(0, min(shares) - 0.12), max(1, *shares)),
            xlabel="Share of capacity in use",
            ylabel="95% start within" if is_replayed else "Average wait",
        )
        log_durations(axes.yaxis)
        percentages(axes.xaxis)
    if today:
        chart.legend.append(Key("today, as measured", palette.INK, "dot"))
    return chart

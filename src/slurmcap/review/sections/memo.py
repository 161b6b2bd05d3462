"""The one page that a director reads: what to do, what it costs and how sure that is."""

from collections.abc import Mapping
from dataclasses import dataclass

from slurmcap.analysis.condos import Holding, measure_condos
from slurmcap.analysis.waits import Tier
from slurmcap.config import Config, Resource
from slurmcap.config.review import EXCLUDED_TIER, Exclusion
from slurmcap.phrases import listed
from slurmcap.planning.advice.notes import left_out
from slurmcap.planning.results import Option, Plan
from slurmcap.review import gaps, palette
from slurmcap.review.axis import Axis, wait_axis
from slurmcap.review.chart import Chart, Key
from slurmcap.review.results import Review
from slurmcap.review.section import Section
from slurmcap.units import counted, duration, long_date, number, percent
from slurmcap.warehouse.history import History

# What fits on a page. The sections that follow have the rest.
MOST_PROMISES = 6
MOST_OPTIONS = 4
MOST_REASONS = 3
MOST_CURVES = 3

Sections = Mapping[Resource, Mapping[str, Section]]


@dataclass(frozen=True)
class KeptPromise:
    tier: str
    jobs: str | None  # "CPU jobs", where there are both kinds
    promise: str
    tally: str  # how many of how many waited too long
    is_met: bool | None  # None where the long waits may have been holds
    remarks: list[str]

    @property
    def label(self) -> str:
        if self.tier == "all":
            return self.jobs or "All jobs"
        return f"{self.jobs}, {self.tier}" if self.jobs else self.tier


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
    scope: str | None  # what the advice leaves out
    who_used: str | None
    promises: list[KeptPromise]
    more_promises: int
    chart: Chart | None
    options: list[Option]
    small_print: list[str]
    notes: list[str]
    exclusions: list[str]


def write_memo(history: History, review: Review, sections: Sections) -> Memo:
    plan, promises, config = review.plan, _promises(review), history.config
    replayed = _replayed_curves(review, plan) if plan else []
    curves = (replayed or _formula_curves(review))[:MOST_CURVES]
    headline, reasons = _advice(review, plan) if plan else _record(review, sections)
    # The headline says what to export if any figure or verdict below it had to be withheld.
    decisive = [
        gap
        for own in review.resources.values()
        if not (own.plan and any(pool.withheld for pool in own.plan.pools.values()))
        for conclusion in ("missed", "utilization")
        for gap in own.missing_evidence.overturns(conclusion)
    ]
    if decisive:
        headline = f"{headline} {gaps.what_to_export(decisive)}"
        reasons = [*gaps.explained(decisive)[:1], *reasons]
    departments = sections[review.resource].get("departments")
    return Memo(
        headline=headline,
        reasons=reasons[:MOST_REASONS],
        confidence=plan.confidence.statement if plan else None,
        scope=_scope(review, plan, measure_condos(history)) if plan else None,
        who_used=f"{departments.finding.headline}." if departments and departments.tables else None,
        promises=promises[:MOST_PROMISES],
        more_promises=len(promises[MOST_PROMISES:]),
        chart=_chart(review, curves, is_replayed=bool(replayed)) if curves else None,
        options=_options(plan) if plan else [],
        small_print=_small_print(review, config, headline),
        notes=list(config.review.notes.get(review.period, ())),
        exclusions=[
            text
            for each in config.review.exclude
            if (text := _exclusion_in_words(each, review, config))
        ],
    )


def _advice(review: Review, plan: Plan) -> tuple[str, list[str]]:
    """Advice to change nothing must not read as if all were well with the other resource."""
    headline = f"{review.unit}s: " * review.has_resources + plan.recommendation
    for other in review.others:
        if missed := _missed(other):
            promises = "a promise" if len(missed) == 1 else f"{len(missed)} promises"
            headline += f" {other.unit} jobs missed {promises}, which this advice does not cover."
    return headline, plan.reasons


def _scope(review: Review, plan: Plan, holdings: list[Holding]) -> str | None:
    lines = [
        f"The advice and the options are for {review.unit}s only. For {other.unit} jobs this "
        "review shows what happened, and gives no advice."
        for other in review.others
    ]
    bought = {pool for o in _options(plan) for pool, more in o.capacity_change.items() if more > 0}
    if owned := [
        pool
        for own in holdings
        if own.use.resource == review.resource and not own.centre_buys
        for pool in own.use.pools
        if pool in bought
    ]:
        lines.append(
            f"The {listed(owned)} nodes are owned by a group, so any more of them are "
            "for their owner to buy, not the centre."
        )
    return " ".join(lines) or None


def _record(review: Review, sections: Sections) -> tuple[str, list[str]]:
    """What happened, for a memo with no plan."""

    def said(resource: Resource, *names: str) -> list[str]:
        own = sections[resource]
        return [f"{own[name].finding.headline}." for name in names if name in own]

    if not review.has_resources:
        return said(review.resource, "waits")[0], said(review.resource, "causes", "usage")

    def of_each(*names: str) -> list[str]:
        reviews = review.resources.values()
        return [" ".join([f"{own.unit} jobs:", *said(own.resource, *names)]) for own in reviews]

    return _promises_kept(review) or " ".join(of_each("waits")), of_each("causes", "usage")


def _promises_kept(review: Review) -> str | None:
    """None unless each resource has promises, and each of those a verdict."""
    reviews = review.resources.values()
    verdicts = [[promise.is_met for promise in own.waits.promises.values()] for own in reviews]
    if not all(own and None not in own for own in verdicts):
        return None
    if all(map(all, verdicts)):
        return "Every promise about waits was kept, for GPU jobs and for CPU jobs."
    counts = [
        f"{own.count(False) or 'none'} of {len(own)} for {each.unit} jobs"
        for each, own in zip(reviews, verdicts, strict=True)
    ]
    return f"Promises about waits that were missed: {listed(counts)}."


def _missed(review: Review) -> list[str]:
    return [tier for tier, own in review.waits.promises.items() if own.is_met is False]


def _promises(review: Review) -> list[KeptPromise]:
    """In the tiers' order, but those that were missed first if not all of them fit."""
    promises = [
        KeptPromise(
            tier=name,
            jobs=f"{each.unit} jobs" if review.has_resources else None,
            promise=_promise(each.tiers[name]),
            tally=_tally(each, name),
            is_met=own.is_met,
            remarks=list(filter(None, [_achieved(each, name), _caveat(each, name)])),
        )
        for each in review.resources.values()
        for name, own in each.waits.promises.items()
        if own.is_met is not None or own.may_be_holds
    ]
    if len(promises) <= MOST_PROMISES:
        return promises
    return sorted(promises, key=lambda own: [False, None, True].index(own.is_met))


def _promise(tier: Tier) -> str:
    return f"{tier.target_percentile:g}% start within {duration(tier.target_seconds)}"


def _tally(review: Review, tier: str) -> str:
    own = review.waits.promises[tier]
    count = own.count + own.unserved_past_target
    if own.is_met is None:
        return counted(count, "job")
    late = round(count * (1 - (review.waits.by_tier[tier].within_target_share or 0)))
    return f"{number(late) if late else 'none'} of {counted(count, 'job')} waited longer"


def _achieved(review: Review, tier: str) -> str | None:
    """Unknown while jobs that decide it have not started."""
    own, share = review.waits.promises[tier], review.tiers[tier].target_percentile
    if own.is_met is None or (own.unserved_past_target and not own.is_met):
        return None
    return f"{share:g}% started within {duration(own.achieved_seconds)}"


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
        return f"missed in {listed(missed_in, most=2)}"
    if own.deciding_user is not None:
        return "one user's jobs decide this"
    if own.weeks > 1 and own.weeks_missed:
        return f"missed in {own.weeks_missed} of {own.weeks} weeks"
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
    plan, reviews = review.plan, review.resources.values()
    missing = [gap for own in reviews for gap in own.missing_evidence.gaps]
    lines = gaps.in_full([gap for gap in missing if not gaps.is_named(gap, headline)])
    lines += left_out(review.quality)
    if not any(own.waits.promises for own in reviews):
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


def _chart(review: Review, curves: list[Curve], *, is_replayed: bool) -> Chart:
    """Waits under a second are drawn at one second."""
    has_pools = len(curves) > 1
    method = "replaying the jobs" if is_replayed else "a rough formula"
    today = [
        f"{f'{curve.pool} ' * has_pools}{percent(curve.today.utilization)} full with a wait of "
        f"{duration(curve.today.seconds)}"
        for curve in curves
        if curve.today
    ]
    points = [point for curve in curves for point in (*curve.points, curve.today) if point]
    shares = [point.utilization for point in points]
    chart = Chart(
        f"How waits grow as the {f'{review.unit}s fill' if review.others else 'cluster fills'}",
        f"Estimated by {method}. Today: {'; '.join(today) or 'no waits are known'}.",
        Axis("Share of capacity in use", "share", max(0, min(shares) - 0.12), max(1, *shares)),
        wait_axis(
            "95% start within" if is_replayed else "Average wait",
            [max(1, point.seconds) for point in points],
        ),
    )
    coloured = list(zip(curves, palette.POOLS, strict=False))
    for curve, colour in coloured:
        key = Key(curve.pool if has_pools else f"by {method}", colour, "line")
        waits = [max(1, point.seconds) for point in curve.points]
        chart.plot(key, [point.utilization for point in curve.points], waits, 1.3)
    for curve, colour in coloured:
        if curve.today:
            place = [curve.today.utilization], [max(1, curve.today.seconds)]
            chart.plot(Key("today, as measured", palette.INK, "dot"), *place, 2.2)
            chart.plot(Key("", colour, "dot"), *place, 1.6)
    return chart

"""The memo's chart: how long one promise's jobs have waited and will, beside what was promised."""

from collections.abc import Sequence
from datetime import date

from slurmcap.phrases import sentence
from slurmcap.review import palette
from slurmcap.review.advice.words import promised, wait
from slurmcap.review.axis import Axis, wait_axis
from slurmcap.review.chart import Chart, Key
from slurmcap.review.results import Review
from slurmcap.review.schema.plan import Plan, PromiseOutlook, QuarterWait
from slurmcap.warehouse.quarters import Quarter

MOST_LABELS = 4  # that fit across a phone
MEASURED = Key("as measured", palette.INK, "line")
# Beyond so many times the target, a plain scale would press the target's line onto the axis.
MOST_LINEAR = 30


def memo_chart(review: Review, first_month: int) -> Chart | None:
    plan = review.plan
    if plan and plan.promises and (plan.recommended or plan.closest):
        return _by_quarter(plan, plan.promises[0], first_month)
    return _by_week(review)


def _by_quarter(plan: Plan, own: PromiseOutlook, first_month: int) -> Chart:
    rows = [*own.observed, *own.without_change, *own.with_change]
    quarters = {row.quarter: Quarter.parse(row.quarter, first_month) for row in rows}
    places = {name: 4 * quarter.year + quarter.number for name, quarter in quarters.items()}
    series = {
        MEASURED: own.observed,
        Key("with no change", palette.STONE, "line"): [own.observed[-1], *own.without_change],
        Key("with the change", palette.AZURE, "line"): own.with_change,
    }

    def first(rows: Sequence[QuarterWait]) -> str:
        return wait(float("inf") if rows[0].seconds is None else rows[0].seconds)

    said = [
        f"{first(own.observed[-1:])} as measured",
        f"{first(own.without_change)} next quarter with no change",
    ]
    said += [f"{first(own.with_change)} with the change"] if own.with_change else []
    goal = "in question" if plan.is_question else "promised"
    chart = Chart(
        f"The time within which {own.percentile:g}% of {own.jobs} start",
        f"{sentence('; '.join(said))}; against {promised(own.target_seconds)} {goal}.",
        _dates(
            "Quarter that begins in",
            {places[name]: each.first_day for name, each in quarters.items()},
            "%b %Y",
        ),
        _waits([row.seconds for row in rows], own.target_seconds),
    )
    chart.level(
        Key(f"{promised(own.target_seconds)}, {goal}", palette.MISSED, "dashed"),
        max(1, own.target_seconds),
    )
    for key in sorted(series, key=lambda key: key == MEASURED):
        rows = series[key]
        chart.dotted_line(
            key, [places[row.quarter] for row in rows], [_drawn(row.seconds) for row in rows]
        )
    return chart


def _by_week(review: Review) -> Chart | None:
    """Of the first promise that was missed, or else the first, or else all jobs."""
    waits = review.waits
    tier = min(
        waits.promises, key=lambda name: waits.promises[name].is_met is not False, default=None
    )
    weeks = waits.weekly_by_tier.get(tier, []) if tier else waits.weekly
    seconds = [week.achieved_seconds if tier else week.p95_seconds for week in weeks]
    if not (known := [own for own in seconds if own is not None]):
        return None
    promise = review.tiers[tier] if tier else None
    target = promise.target_seconds if promise else None
    jobs = (
        f"“{tier}” " * (tier not in (None, "all"))
        + f"{review.unit} " * review.has_resources
        + "jobs"
    )
    share = promise.target_percentile if promise else 95
    chart = Chart(
        f"The time within which {share:g}% of {jobs} started",
        f"By week, from {wait(min(known))} to {wait(max(known))}.",
        _dates(
            "Week that begins on",
            {week.week.toordinal() // 7: week.week for week in weeks},
            "%-d %b",
        ),
        _waits(seconds, target or max(known)),
    )
    if target is not None:
        chart.level(Key(f"{promised(target)}, promised", palette.MISSED, "dashed"), max(1, target))
    chart.dotted_line(
        MEASURED, [week.week.toordinal() // 7 for week in weeks], list(map(_drawn, seconds))
    )
    return chart


def _drawn(seconds: float | None) -> float | None:
    return None if seconds is None else max(1, seconds)


def _dates(title: str, days: dict[int, date], form: str) -> Axis:
    first, last = min(days), max(days)
    step = (last - first) // MOST_LABELS + 1
    ticks = {float(at): f"{day:{form}}" for at, day in days.items() if (at - first) % step == 0}
    return Axis(title, low=first - step / 2, high=last + step / 2, ticks=ticks)


def _waits(seconds: Sequence[float | None], target: float) -> Axis:
    known = [max(1, target), *(max(1, own) for own in seconds if own is not None)]
    if max(known) > MOST_LINEAR * max(1, target):
        return wait_axis("Wait", known)
    return Axis("Wait", "seconds", high=1.08 * max(known))

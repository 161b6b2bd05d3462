"""How much hardware each method asks for, under today's policy."""

import math

from slurmcap.planning.results import Plan, PoolPlan, Sizing
from slurmcap.review import palette
from slurmcap.review.axis import Axis, wait_axis
from slurmcap.review.chart import Chart, Key
from slurmcap.review.results import Review
from slurmcap.review.section import Finding, Section
from slurmcap.review.table import Column, Table
from slurmcap.units import counted, number
from slurmcap.warehouse.history import History


def build(history: History, review: Review) -> Section | None:
    plan = review.plan
    sized = {n: p for n, p in plan.pools.items() if p.sizing.today is not None} if plan else {}
    if plan is None or not sized:
        return None
    columns = [
        Column("Today", "today"),
        Column("By the formula", "formula"),
        Column("By peak demand", "peak_demand"),
        Column("By the replay", "replay"),
        Column("Spares to add", "spare"),
    ]
    table = Table("sizing", f"{review.unit}s", columns)
    if plan.sizing.today is not None:
        table.add("All", plan.sizing, is_bold=review.has_pools)
    if review.has_pools:
        table.add_each({f"{name} pool": pool.sizing for name, pool in sized.items()})
    charts = [
        _chart("Replayed at each size" + f": {name} pool" * review.has_pools, pool, review.unit)
        for name, pool in plan.pools.items()
        if sum(point.p95_seconds is not None for point in pool.sweep) > 1
    ]
    return Section("Sizing", _finding(review, plan, sized), [table], {"sizes": charts})


def _finding(review: Review, plan: Plan, sized: dict[str, PoolPlan]) -> Finding:
    # One pool's idle hardware is no use to another, so the sum would hide a shortage.
    name, pool = max(sized.items(), key=lambda each: _shortage(each[1].sizing))
    own, unit = pool.sizing, review.unit
    subject = f"the {name} pool" if len(plan.pools) > 1 else "the cluster"
    goal = f"have {plan.target}" if plan.is_question else "meet the targets"
    if own.replay is None:
        headline = f"Under today's policy no number of {unit}s lets {subject} {goal}"
    else:
        headline = (
            f"Under today's policy {subject} needs {counted(own.replay, unit)} to {goal}, "
            f"and has {number(own.today)}"
        )
    error = [plan.replay_error.statement] if plan.replay_error else []
    details = [*plan.sizing.explanation, *error]
    if plan.verdict == "no_advice":
        details.insert(0, f"Do not size a purchase by these figures. {plan.recommendation}")
    return Finding(headline, details)


def _shortage(sizing: Sizing) -> float:
    return math.inf if sizing.replay is None else sizing.replay / (sizing.today or 1)


def _chart(title: str, pool: PoolPlan, unit: str) -> Chart:
    """Waits under a second are drawn at one second."""
    points = [
        (each.capacity, max(1, each.p95_seconds), each.meets_targets)
        for each in pool.sweep
        if each.p95_seconds is not None
    ]
    needed = "No size" if pool.sizing.replay is None else f"{number(pool.sizing.replay)} {unit}s"
    chart = Chart(
        title,
        f"{needed} would meet every target. Today there are {number(pool.capacity)}.",
        Axis(f"{unit}s"),
        wait_axis("p95 wait", [wait for _, wait, _ in points]),
    )
    chart.plot(Key("", palette.FILLER, "line"), [p[0] for p in points], [p[1] for p in points])
    met = Key("every target met", palette.ACCENT, "dot")
    missed = Key("a target missed", palette.MISSED, "ring")
    for capacity, wait, meets in points:
        chart.plot(met if meets else missed, [capacity], [wait], 1.3)
    chart.upright(Key("today", palette.INK, "dashed"), pool.capacity)
    return chart

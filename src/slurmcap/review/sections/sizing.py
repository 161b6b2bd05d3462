"""How much hardware each method asks for, under today's policy."""

import math

from slurmcap.phrases import UNIT
from slurmcap.planning.hardware import pool_name
from slurmcap.review import palette
from slurmcap.review.axis import Axis, wait_axis
from slurmcap.review.chart import Chart, Key
from slurmcap.review.results import Review
from slurmcap.review.schema.plan import Plan, PoolPlan
from slurmcap.review.section import Finding, Section
from slurmcap.review.table import Column, Table
from slurmcap.units import number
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
        Column("By the simulation", "replay"),
        Column("Margin to add", "spare"),
    ]
    table = Table("sizing", "Pool", columns)
    table.add_each({_label(name, pool): pool.sizing for name, pool in sized.items()})
    charts = [
        _chart(f"Simulated at each size: {_label(name, pool)}", pool, UNIT[pool.resource])
        for name, pool in plan.pools.items()
        if sum(point.p95_seconds is not None for point in pool.sweep) > 1
    ]
    return Section("Sizing", _finding(plan, sized), [table], {"sizes": charts})


def _label(name: str, pool: PoolPlan) -> str:
    unit = f"{UNIT[pool.resource]}s"
    return unit if pool_name(name) in ("all", pool.resource) else f"{pool_name(name)} {unit}"


def _finding(plan: Plan, sized: dict[str, PoolPlan]) -> Finding:
    # One pool's idle hardware is no use to another, so the sum would hide a shortage.
    name, pool = max(sized.items(), key=lambda each: _shortage(each[1]))
    goal = f"have {plan.target}" if plan.is_question else "meet the targets"
    if pool.sizing.replay is None:
        headline = f"With today's settings no number of {_label(name, pool)} is known to {goal}"
    else:
        headline = (
            f"With today's settings it takes {number(pool.sizing.replay)} {_label(name, pool)} to "
            f"{goal} next quarter, and there are {number(pool.sizing.today)}"
        )
    warning = f"Do not size a purchase by these figures. {plan.recommendation}"
    margin = (
        f"The plan adds {number(pool.sizing.spare)} to that, for the risk and the year's growth."
    )
    details = [warning] * (plan.verdict == "no_advice")
    return Finding(headline, details + [margin] * bool(pool.sizing.spare and plan.verdict == "buy"))


def _shortage(pool: PoolPlan) -> float:
    if pool.sizing.replay is None:
        return math.inf if pool.runs_out else 0
    return pool.sizing.replay / (pool.sizing.today or 1)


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

"""The serving charts. Each takes a result and gives a picture with its words."""

import math
from collections.abc import Iterable, Sequence

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from slurmcap.config import Target
from slurmcap.review import palette
from slurmcap.review.chart import Chart, Key, drawing, percentages
from slurmcap.review.serving.autoscale import NAMES
from slurmcap.serving.autoscale import Comparison
from slurmcap.serving.fleet import Outcome
from slurmcap.serving.size import Sizing
from slurmcap.serving.stragglers import Stragglers
from slurmcap.serving.sweep import Deployment, Point
from slurmcap.units import MINUTE, counted, latency, per_second

OVER_TIME = {
    "replicas": "Replicas",
    "queue_length": "Requests in the queue",
    "p95_latency_seconds": "p95 latency",
    "drops": "Requests dropped",
}
_MEDIAN = "#aa3377"
_REGION_COLOURS = {
    "under-loaded": palette.BAND,
    "knee": "#fdf3c9",
    "saturated": "#fbdcc0",
    "collapse": "#ecb9bd",
}


def against_rate(sizing: Sizing, subject: str = "") -> Chart:
    goal, what = (sizing.target, "wait") if sizing.target else (sizing.latency_target, "latency")
    assert goal
    name, fleet = f"p{goal.percentile:g} {what}", counted(sizing.replicas, "replica")
    chart = Chart(
        f"{subject}{name} as the load grows",
        f"With {fleet} the target holds up to {per_second(sizing.headroom.max_rate)}.",
        [Key(fleet, palette.ACCENT, "line")],
    )

    def achieved(outcome: Outcome) -> float | None:
        return outcome.achieved_wait_seconds if sizing.target else outcome.achieved_latency_seconds

    rates, now = [point.rate for point in sizing.curve], achieved(sizing) or 0
    with drawing(chart) as axes:
        axes.plot(rates, _gaps(achieved(p.fleet) for p in sizing.curve), color=palette.ACCENT)
        if sizing.replicas > 1:
            out = _gaps(achieved(point.one_replica_out) for point in sizing.curve)
            axes.plot(rates, out, color=palette.KINGMAN)
            chart.legend.append(Key("one replica out", palette.KINGMAN, "line"))
        axes.plot([sizing.traffic.rate], [now], "o", color=palette.INK, clip_on=False, zorder=3)
        chart.legend.append(Key("this load", palette.INK, "dot"))
        _target(chart, axes, goal)
        top = 3 * max(goal.seconds, now) or sizing.traffic.service_seconds
        beyond = [p.rate for p in sizing.curve if (achieved(p.fleet) or 0) > top]
        axes.set(xlim=(rates[0], min(beyond, default=rates[-1])), ylim=(0, top))
        axes.set_xlabel("Requests a second")
        _latencies(axes.yaxis)
    return chart


def against_replicas(sizing: Sizing) -> Chart:
    chart = Chart(
        "Utilization and the chance of waiting",
        f"For {sizing.fleets[0].replicas} to {sizing.fleets[-1].replicas} replicas.",
        [Key("utilization", palette.FILLER), Key("requests that wait", palette.ACCENT, "dot")],
    )
    fleets = [fleet for fleet in sizing.fleets if fleet.mean_wait_seconds is not None]
    labels = [f"{fleet.replicas:,}" for fleet in fleets]
    with drawing(chart) as axes:
        axes.bar(labels, [fleet.utilization for fleet in fleets], color=palette.FILLER, width=0.6)
        chances = _gaps(fleet.probability_of_waiting for fleet in fleets)
        axes.plot(labels, chances, "o-", color=palette.ACCENT, clip_on=False)
        axes.set(ylim=(0, 1), xlabel="Replicas")
        percentages(axes.yaxis)
    return chart


def over_time(result: Comparison, figure: str) -> Chart:
    chart = Chart(OVER_TIME[figure], "Over the run, under each policy.")
    with drawing(chart) as axes:
        for policy, run in result.policies.items():
            edges = [*(moment.start_seconds for moment in run.over_time), result.duration_seconds]
            values = _gaps(getattr(moment, figure) for moment in run.over_time)
            colour = palette.POLICIES[policy]
            axes.step(
                [edge / MINUTE for edge in edges], [*values, values[-1]], colour, where="post"
            )
            chart.legend.append(Key(NAMES[policy], colour, "line"))
        axes.set(ylim=(0, None), xlabel="Minutes")
        if figure.endswith("seconds"):
            _latencies(axes.yaxis)
    return chart


def throughput(deployment: Deployment) -> Chart:
    points = deployment.points
    chart = Chart(
        "Throughput against load",
        f"It peaks at {per_second(max(point.achieved_rate for point in points))}.",
        [Key("achieved", palette.ACCENT, "line")],
    )
    with drawing(chart) as axes:
        places = _load_axis(chart, axes, points)
        if any(point.offered_rate for point in points):
            offered = _gaps(point.offered_rate for point in points)
            axes.plot(places, offered, "o", color=palette.MUTED, fillstyle="none", markersize=5)
            chart.legend.insert(1, Key("offered", palette.MUTED, "ring"))
        _line(axes, places, [point.achieved_rate for point in points], palette.ACCENT)
        top = 1.6 * max(point.achieved_rate for point in points) or 1
        axes.set(ylim=(0, top), ylabel="Requests a second")
    return chart


def first_token(deployment: Deployment, target: Target | None) -> Chart:
    points, name = deployment.points, f"p{target.percentile if target else 99:g}"
    tails, medians = [p.ttft_seconds for p in points], [p.p50_ttft_seconds for p in points]
    known = [seconds for seconds in (*tails, *medians, target and target.seconds) if seconds]
    chart = Chart(
        "Time to first token against load",
        f"The {name} reaches {latency(max(filter(None, tails), default=None))}.",
        [Key(name, palette.ACCENT, "line"), Key("median", _MEDIAN, "line")],
    )
    with drawing(chart) as axes:
        axes.set(yscale="log", ylim=(min(known, default=0.1) / 2, max(known, default=1) * 2))
        if target and target.seconds:
            _target(chart, axes, target)
        places = _load_axis(chart, axes, points)
        _line(axes, places, medians, _MEDIAN)
        _line(axes, places, tails, palette.ACCENT)
        is_wide = max(known, default=1) > 300 * min(known, default=1)
        axes.yaxis.set_major_locator(LogLocator(subs=(1,) if is_wide else (1, 3)))
        axes.yaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: latency(value)))
    return chart


def _load_axis(chart: Chart, axes: Axes, points: Sequence[Point]) -> list[int]:
    """Loads stand evenly apart, since a burst has no rate. Each is shaded by its region."""
    loads = list(dict.fromkeys((point.offered_rate, point.max_concurrency) for point in points))
    places = [loads.index((point.offered_rate, point.max_concurrency)) for point in points]
    for place, region in dict(zip(places, (p.region for p in points), strict=True)).items():
        if region:
            axes.axvspan(place - 0.5, place + 0.5, color=_REGION_COLOURS[region], lw=0, zorder=0)
    regions = {point.region for point in points}
    chart.legend += [
        Key(name, colour) for name, colour in _REGION_COLOURS.items() if name in regions
    ]
    has_rates, has_caps = (any(each) for each in zip(*loads, strict=True))
    is_capped = len({cap for _, cap in loads}) > 1 and has_rates
    labels = [
        ((f"{rate:g}" if rate else "") + (f"\n≤{cap}" if cap and is_capped else ""))
        or (f"{cap}" if cap and not has_rates else "all at\nonce")
        for rate, cap in loads
    ]
    every = math.ceil(len(loads) / 10)
    axes.set_xticks(range(0, len(loads), every), labels[::every])
    title = "Requests at a time" if has_caps and not has_rates else "Requests offered a second"
    axes.set(xlim=(-0.5, len(loads) - 0.5), xlabel=title)
    return places


def step_times(result: Stragglers) -> Chart:
    chart = Chart(
        "Step time against gang size",
        f"The median goes from {latency(result.gangs[0].p50_seconds)} to "
        f"{latency(result.gangs[-1].p50_seconds)}.",
    )
    lines = {"p999": ("p99.9", palette.MISSED), "p99": ("p99", palette.KINGMAN)}
    with drawing(chart) as axes:
        for name, (label, colour) in (lines | {"p50": ("p50", palette.ACCENT)}).items():
            _by_gang(axes, result, name, "seconds", colour)
            chart.legend.append(Key(label, colour, "line"))
        _gang_axis(chart, axes, result)
        _latencies(axes.yaxis)
    return chart


def tax(result: Stragglers) -> Chart:
    chart = Chart(
        "The tax over one worker",
        "How much longer the mean step takes, against gang size.",
        [Key("extra time in the mean step", palette.ACCENT, "line")],
    )
    with drawing(chart) as axes:
        _by_gang(axes, result, "mean", "tax", palette.ACCENT)
        _gang_axis(chart, axes, result)
        percentages(axes.yaxis)
    return chart


def _by_gang(axes: Axes, result: Stragglers, name: str, unit: str, colour: str) -> None:
    workers = [gang.workers for gang in result.gangs]
    values = [getattr(gang, f"{name}_{unit}") for gang in result.gangs]
    axes.plot(workers, values, "o:", color=colour, markerfacecolor="white", markersize=3.5)
    sure = [
        None if name in g.lower_bounds else v for g, v in zip(result.gangs, values, strict=True)
    ]
    _line(axes, workers, sure, colour)


def _gang_axis(chart: Chart, axes: Axes, result: Stragglers) -> None:
    workers = [gang.workers for gang in result.gangs][:: math.ceil(len(result.gangs) / 7)]
    axes.set(xscale="log", xlabel="Workers", ylim=(0, None))
    axes.set_xticks(workers, [f"{count:,}" for count in workers])
    axes.xaxis.set_minor_locator(NullLocator())
    if any(gang.lower_bounds for gang in result.gangs):
        chart.legend.append(Key("at least", palette.MUTED, "ring"))


def _line(axes: Axes, places: Sequence[int], values: Sequence[float | None], colour: str) -> None:
    axes.plot(places, _gaps(values), "o-", color=colour, markersize=4)


def _gaps(values: Iterable[float | None]) -> list[float]:
    return [math.nan if value is None else value for value in values]


def _target(chart: Chart, axes: Axes, target: Target) -> None:
    axes.axhline(target.seconds, color=palette.INK, linestyle="--", linewidth=1.1)
    chart.legend.append(Key(f"target, {latency(target.seconds)}", palette.INK, "dashed"))


def _latencies(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: latency(value) if value else "0"))

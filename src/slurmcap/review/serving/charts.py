"""The serving charts. Each takes a result and gives a picture with its words."""

from collections.abc import Sequence
from itertools import pairwise

from slurmcap.config import Target
from slurmcap.review import palette
from slurmcap.review.axis import Axis, spaced
from slurmcap.review.chart import Chart, Key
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

    def achieved(outcome: Outcome) -> float | None:
        return outcome.achieved_wait_seconds if sizing.target else outcome.achieved_latency_seconds

    rates, now = [point.rate for point in sizing.curve], achieved(sizing) or 0
    top = 3 * max(goal.seconds, now) or sizing.traffic.service_seconds
    beyond = [p.rate for p in sizing.curve if (achieved(p.fleet) or 0) > top]
    chart = Chart(
        f"{subject}{name} as the load grows",
        f"With {fleet} the target holds up to {per_second(sizing.headroom.max_rate)}.",
        Axis("Requests a second", low=rates[0], high=min(beyond, default=rates[-1])),
        Axis(unit="latency", high=top),
    )
    chart.plot(Key(fleet, palette.ACCENT, "line"), rates, [achieved(p.fleet) for p in sizing.curve])
    if sizing.replicas > 1:
        out = [achieved(point.one_replica_out) for point in sizing.curve]
        chart.plot(Key("one replica out", palette.KINGMAN, "line"), rates, out)
    chart.plot(Key("this load", palette.INK, "dot"), [sizing.traffic.rate], [now], 1.3)
    _target(chart, goal)
    return chart


def against_replicas(sizing: Sizing) -> Chart:
    fleets = [fleet for fleet in sizing.fleets if fleet.mean_wait_seconds is not None]
    chart = Chart(
        "Utilization and the chance of waiting",
        f"For {sizing.fleets[0].replicas} to {sizing.fleets[-1].replicas} replicas.",
        Axis("Replicas", ticks={place: f"{f.replicas:,}" for place, f in enumerate(fleets)}),
        Axis(unit="share", high=1),
    )
    places, chances = range(len(fleets)), [fleet.probability_of_waiting for fleet in fleets]
    chart.bars(Key("utilization", palette.FILLER), places, [f.utilization for f in fleets], 0.6)
    chart.dotted_line(Key("requests that wait", palette.ACCENT, "line"), places, chances)
    return chart


def over_time(result: Comparison, figure: str) -> Chart:
    up = Axis(unit="latency" if figure.endswith("seconds") else "number")
    chart = Chart(OVER_TIME[figure], "Over the run, under each policy.", Axis("Minutes"), up)
    for policy, run in result.policies.items():
        edges = [*(moment.start_seconds for moment in run.over_time), result.duration_seconds]
        minutes = [edge / MINUTE for ends in pairwise(edges) for edge in ends]
        values = [getattr(moment, figure) for moment in run.over_time for _ in range(2)]
        chart.plot(Key(NAMES[policy], palette.POLICIES[policy], "line"), minutes, values)
    return chart


def throughput(deployment: Deployment) -> Chart:
    points = deployment.points
    achieved = [point.achieved_rate for point in points]
    chart, places = _against_load(
        "Throughput against load",
        f"It peaks at {per_second(max(achieved))}.",
        points,
        Axis("Requests a second", high=1.6 * max(achieved) or 1),
    )
    chart.plot(Key("offered", palette.MUTED, "ring"), places, [p.offered_rate for p in points], 1.2)
    chart.dotted_line(Key("achieved", palette.ACCENT, "line"), places, achieved)
    return chart


def first_token(deployment: Deployment, target: Target | None) -> Chart:
    points, name = deployment.points, f"p{target.percentile if target else 99:g}"
    tails, medians = [p.ttft_seconds for p in points], [p.p50_ttft_seconds for p in points]
    known = [seconds for seconds in (*tails, *medians, target and target.seconds) if seconds]
    chart, places = _against_load(
        "Time to first token against load",
        f"The {name} reaches {latency(max(filter(None, tails), default=None))}.",
        points,
        Axis("", "latency", min(known, default=0.1) / 2, max(known, default=1) * 2, is_log=True),
    )
    chart.dotted_line(Key("median", _MEDIAN, "line"), places, medians)
    chart.dotted_line(Key(name, palette.ACCENT, "line"), places, tails)
    if target and target.seconds:
        _target(chart, target)
    return chart


def _against_load(
    title: str, alt: str, points: Sequence[Point], up: Axis
) -> tuple[Chart, list[int]]:
    """Loads stand evenly apart, since a burst has no rate. Each is shaded by its region."""
    loads = list(dict.fromkeys((point.offered_rate, point.max_concurrency) for point in points))
    places = [loads.index((point.offered_rate, point.max_concurrency)) for point in points]
    has_rates, has_caps = (any(each) for each in zip(*loads, strict=True))
    is_capped = len({cap for _, cap in loads}) > 1 and has_rates
    labels = [
        ((f"{rate:g}" if rate else "") + (f"\n≤{cap}" if cap and is_capped else ""))
        or (f"{cap}" if cap and not has_rates else "all at\nonce")
        for rate, cap in loads
    ]
    name = "Requests at a time" if has_caps and not has_rates else "Requests offered a second"
    across = Axis(name, low=-0.5, high=len(loads) - 0.5, ticks=spaced(dict(enumerate(labels)), 10))
    chart = Chart(title, alt, across, up)
    for place, region in dict(zip(places, (p.region for p in points), strict=True)).items():
        if region:
            chart.band(Key(region, _REGION_COLOURS[region]), place - 0.5, place + 0.5)
    return chart, places


def step_times(result: Stragglers) -> Chart:
    chart = Chart(
        "Step time against gang size",
        f"The median goes from {latency(result.gangs[0].p50_seconds)} to "
        f"{latency(result.gangs[-1].p50_seconds)}.",
        _gang_axis(result),
        Axis(unit="latency"),
    )
    _by_gang(chart, Key("p99.9", palette.MISSED, "line"), result, "p999", "seconds")
    _by_gang(chart, Key("p99", palette.KINGMAN, "line"), result, "p99", "seconds")
    _by_gang(chart, Key("p50", palette.ACCENT, "line"), result, "p50", "seconds")
    return chart


def tax(result: Stragglers) -> Chart:
    chart = Chart(
        "The tax over one worker",
        "How much longer the mean step takes, against gang size.",
        _gang_axis(result),
        Axis(unit="share"),
    )
    _by_gang(
        chart, Key("extra time in the mean step", palette.ACCENT, "line"), result, "mean", "tax"
    )
    return chart


def _by_gang(chart: Chart, key: Key, result: Stragglers, name: str, unit: str) -> None:
    workers = [gang.workers for gang in result.gangs]
    values = [getattr(gang, f"{name}_{unit}") for gang in result.gangs]
    is_bound = [name in gang.lower_bounds for gang in result.gangs]
    pairs = list(zip(values, is_bound, strict=True))
    chart.plot(Key("", key.colour, "dashed"), workers, values)
    chart.dotted_line(key, workers, [None if bound else value for value, bound in pairs])
    bounds = [value if bound else None for value, bound in pairs]
    chart.plot(Key("at least", palette.MUTED, "ring"), workers, bounds)


def _gang_axis(result: Stragglers) -> Axis:
    labels = {gang.workers: f"{gang.workers:,}" for gang in result.gangs}
    return Axis("Workers", is_log=True, ticks=spaced(labels, 7))


def _target(chart: Chart, target: Target) -> None:
    chart.level(Key(f"target, {latency(target.seconds)}", palette.INK, "dashed"), target.seconds)

"""The review's charts. Each takes figures from the review and gives a picture with its words."""

import math
from collections.abc import Mapping, Sequence
from zoneinfo import ZoneInfo

import numpy as np
from matplotlib.axes import Axes

from slurmcap.analysis.arrivals import Rate
from slurmcap.analysis.comparison import PoolComparison
from slurmcap.analysis.runtimes import Shape
from slurmcap.analysis.usage import Usage
from slurmcap.analysis.waits import Tier, Week
from slurmcap.analysis.wording import WEEKDAYS
from slurmcap.report import palette
from slurmcap.report.canvas import (
    Chart,
    Key,
    drawing,
    linear_durations,
    log_durations,
    percentages,
    week_ticks,
)
from slurmcap.units import duration, number, percent


def weekly_waits(title: str, tier: Tier, weeks: Sequence[Week], colour: str) -> Chart:
    seconds = [
        (w.p95_seconds or 0) if w.achieved_seconds is None else w.achieved_seconds for w in weeks
    ]
    name = f"p{tier.target_percentile or 95:g} wait"
    chart = Chart(
        title,
        f"The {name} in each week, from {duration(min(seconds))} to {duration(max(seconds))}.",
        [Key(name, colour)],
    )
    places = [(week.week - weeks[0].week).days / 7 for week in weeks]
    with drawing(chart) as axes:
        axes.bar(places, seconds, color=colour, width=0.72)
        top = max(*seconds, tier.target_seconds or 0, 1) * 1.12
        if tier.target_seconds is not None:
            axes.axhline(tier.target_seconds, color=palette.INK, linestyle="--", linewidth=1.1)
            chart.legend.append(
                Key(f"target, {duration(tier.target_seconds)}", palette.INK, "dashed")
            )
        if missed := [i for i, week in enumerate(weeks) if week.is_met is False]:
            above = [seconds[i] + top * 0.045 for i in missed]
            axes.plot([places[i] for i in missed], above, "o", color=palette.MISSED, markersize=4)
            chart.legend.append(Key("missed", palette.MISSED, "dot"))
        week_ticks(axes, places, [week.week for week in weeks])
        axes.set(ylim=(0, top), xlabel="Week starting", ylabel=name)
        linear_durations(axes.yaxis, top)
    return chart


def utilization(title: str, usage: Usage, colours: Mapping[str, str], timezone: str) -> Chart:
    moments = usage.over_time
    step, form = {
        "day": (86400, "%-d %b"),
        "hour": (3600, "%-d %b %H:%M"),
        "minute": (60, "%H:%M"),
    }[moments[0].bin]
    start = moments[0].bin_at.timestamp()
    places = [round((moment.bin_at.timestamp() - start) / step) for moment in moments]
    layers = {
        Key(name, colours[name]): [moment.share_by_class.get(name, 0) for moment in moments]
        for name in colours
        if name in usage.hours_by_class
    }
    filler = [(m.utilization or 0) - (m.load_utilization or 0) for m in moments]
    if any(share > 1e-9 for share in filler):
        layers[Key("filler", palette.FILLER)] = filler
    loads = [moment.load_utilization or 0 for moment in moments]
    chart = Chart(
        title,
        f"The share allocated in each {moments[0].bin}, from {percent(min(loads))} to "
        f"{percent(max(loads))} without filler.",
        [*layers, Key("85–90% band", palette.INK, "dashed")],
    )
    with drawing(chart) as axes:
        # Time that no file covers stays empty, rather than being bridged.
        floor = np.zeros(places[-1] + 1)
        for key, shares in layers.items():
            top = floor.copy()
            top[places] += shares
            axes.stairs(top, baseline=floor, fill=True, color=key.colour, linewidth=0)
            floor = top
        for edge in usage.band:
            axes.axhline(edge, color=palette.INK, linestyle="--", linewidth=0.8)
        every = math.ceil(len(moments) / (3 if moments[0].bin == "hour" else 5))
        zone = ZoneInfo(timezone)
        labels = [moment.bin_at.astimezone(zone).strftime(form) for moment in moments[::every]]
        axes.set_xticks(places[::every], labels)
        axes.set(xlim=(0, len(floor)), ylim=(0, max(1, floor.max()) * 1.02), ylabel="Allocated")
        percentages(axes.yaxis)
    return chart


def rhythm(title: str, tasks: Sequence[Rate], submissions: Sequence[Rate]) -> Chart:
    """By hour of the day or by weekday, whichever the rates are."""
    places = [rate.weekday or rate.hour_of_day or 0 for rate in tasks]
    means = [rate.mean_per_hour for rate in tasks]
    chart = Chart(
        title,
        f"Mean arrivals an hour range from {number(min(means))} to {number(max(means))}.",
        [Key("mean", palette.CLASSES[1]), Key("p95", palette.INK, "dot")],
    )
    with drawing(chart) as axes:
        axes.bar(places, means, color=palette.CLASSES[1], width=0.8)
        once = [rate.mean_per_hour for rate in submissions]
        if sum(once) < 0.95 * sum(means):
            axes.bar(places, once, color=palette.ACCENT, width=0.8)
            chart.legend.insert(1, Key("mean, each array counted once", palette.ACCENT))
        axes.plot(places, [r.p95_per_hour for r in tasks], "o", color=palette.INK, markersize=3.5)
        _clock_ticks(axes, tasks)
        axes.set(ylim=(0, None), ylabel="Jobs an hour")
    return chart


def burstiness(title: str, rates: Sequence[Rate]) -> Chart:
    """Both CVs, by hour of the day or by weekday. An unknown one leaves a hole in its line."""
    places = [rate.weekday or rate.hour_of_day or 0 for rate in rates]
    counts = np.array([rate.hourly_cv for rate in rates], dtype=float)
    gaps = np.array([rate.interarrival_cv for rate in rates], dtype=float)
    # A quiet hour's counts vary widely even where its jobs come at random.
    random_counts = [rate.mean_per_hour**-0.5 if rate.mean_per_hour else math.nan for rate in rates]
    highest = float(np.nanmax([0, *counts, *gaps]))
    chart = Chart(
        title,
        f"The CV of hourly counts and the CV of gaps, which reach {number(highest)}.",
        [
            Key("hourly counts", palette.ACCENT, "line"),
            Key("gaps", palette.KINGMAN, "line"),
            Key("each, if arrivals were random", palette.MUTED, "dashed"),
        ],
    )
    with drawing(chart) as axes:
        axes.plot(places, random_counts, "--", color=palette.ACCENT, linewidth=0.9)
        axes.axhline(1, color=palette.KINGMAN, linestyle="--", linewidth=0.9)
        axes.plot(places, counts, "o-", color=palette.ACCENT, markersize=3)
        axes.plot(places, gaps, "o-", color=palette.KINGMAN, markersize=3)
        _clock_ticks(axes, rates)
        axes.set(ylim=(0, max(1, highest) * 1.1), ylabel="CV")
    return chart


def _clock_ticks(axes: Axes, rates: Sequence[Rate]) -> None:
    if rates[0].weekday:
        axes.set_xticks(range(1, 8), [day[:3] for day in WEEKDAYS])
    else:
        axes.set_xticks(range(0, 24, 4), [f"{hour:02}:00" for hour in range(0, 24, 4)])


def run_times(title: str, shape: Shape, colour: str, limits: tuple[float, float]) -> Chart:
    chart = Chart(
        title,
        f"The spread of run times: the median is {duration(shape.p50_seconds)} and the 95th "
        f"percentile {duration(shape.p95_seconds)}.",
        [Key("observed", colour)],
    )
    bins = shape.histogram
    edges = [bins[0].from_seconds, *(each.to_seconds for each in bins)]
    with drawing(chart) as axes:
        axes.stairs([each.share for each in bins], edges, fill=True, color=colour)
        if shape.fits:
            middles = [math.sqrt(each.from_seconds * each.to_seconds) for each in bins]
            axes.plot(middles, [each.fitted_share or 0 for each in bins], color=palette.INK, lw=1.3)
            best = shape.fits[0]
            chart.legend.append(Key(f"{best.family}, a {best.quality} fit", palette.INK, "line"))
        axes.set(xscale="log", xlim=limits, xlabel="Run time (log scale)", ylabel="Share of jobs")
        log_durations(axes.xaxis)
        percentages(axes.yaxis)
    return chart


def load_curve(title: str, pool: PoolComparison, tier_colours: Mapping[str, str]) -> Chart:
    """Utilization against wait. Waits under a second are drawn at one second."""
    mean = duration(pool.inputs.mean_seconds) if pool.inputs.mean_seconds else "nil or unknown"
    chart = Chart(
        title,
        f"Mean wait against load. The load was {percent(pool.offered_load)}, and the observed mean "
        f"wait {mean}.",
        [
            Key("Kingman", palette.KINGMAN, "line"),
            Key("Allen–Cunneen", palette.ALLEN_CUNNEEN, "line"),
        ],
    )
    loads = [point.offered_load for point in pool.curve]
    kingman = [point.kingman_seconds or math.nan for point in pool.curve]
    allen_cunneen = [point.allen_cunneen_seconds or math.nan for point in pool.curve]
    weeks = [(w.load_utilization, max(1, w.mean_seconds)) for w in pool.weeks if w.load_utilization]
    observed = [seconds for _, seconds in weeks]
    with drawing(chart) as axes:
        axes.axvspan(0.85, 0.9, color=palette.BAND, linewidth=0)
        axes.plot(loads, kingman, color=palette.KINGMAN)
        axes.plot(loads, allen_cunneen, color=palette.ALLEN_CUNNEEN)
        axes.axvline(pool.offered_load, color=palette.MUTED, linestyle="--", linewidth=0.9)
        chart.legend.append(Key(f"load, {percent(pool.offered_load)}", palette.MUTED, "dashed"))
        if weeks:
            axes.plot(*zip(*weeks, strict=True), "o", mfc="none", color=palette.MUTED, markersize=4)
            chart.legend.append(Key("one week", palette.MUTED, "ring"))
        marks = [(Key("observed", palette.INK, "dot"), pool.inputs.mean_seconds)]
        if 1 < len(pool.by_tier) <= len(palette.TIERS):
            marks += [
                (Key(name, tier_colours[name], "dot"), tier.observed_mean_seconds)
                for name, tier in pool.by_tier.items()
            ]
        for key, seconds in marks:
            if seconds is not None:
                size = 9 if key.colour == palette.INK else 6
                observed.append(max(1, seconds))
                axes.plot(
                    pool.offered_load, observed[-1], "o", color=key.colour, ms=size, mec="white"
                )
                chart.legend.append(key)
        known = [value for value in (*kingman, *observed) if value > 0] or [1]
        axes.set(
            yscale="log",
            ylim=(max(0.7, min(known) / 3), max(20, max(known) * 1.5)),
            xlim=(0, max(1, pool.offered_load * 1.05)),
            xlabel="Load, as a share of capacity",
            ylabel="Mean wait (log scale)",
        )
        log_durations(axes.yaxis)
        percentages(axes.xaxis)
    chart.legend.append(Key("85–90% band", palette.BAND))
    return chart

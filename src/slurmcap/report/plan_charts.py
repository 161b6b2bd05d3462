"""The forecast, and the sweep over capacity."""

from slurmcap.planning.results import Forecast, PoolPlan
from slurmcap.report import palette
from slurmcap.report.canvas import Chart, Key, drawing, log_durations
from slurmcap.units import number

MOST_PAST_QUARTERS = 4


def demand(title: str, forecast: Forecast, capacity: float, unit: str) -> Chart:
    past, ahead = forecast.past[-MOST_PAST_QUARTERS:], forecast.quarters
    chart = Chart(
        title,
        f"From {number(forecast.observed)} {unit}s now to {number(ahead[-1].expected)} in "
        f"{ahead[-1].quarter}, against a capacity of {number(capacity)}.",
        [
            Key("observed", palette.FILLER),
            Key("forecast, with its 80% range", palette.ACCENT, "dot"),
            Key("capacity today", palette.INK, "dashed"),
        ],
    )
    labels = [each.quarter[2:] for each in past] + [each.quarter[2:] for each in ahead]
    places = range(len(past), len(labels))
    with drawing(chart) as axes:
        axes.bar(range(len(past)), [each.observed for each in past], color=palette.FILLER)
        lows, highs = [each.low for each in ahead], [each.high for each in ahead]
        axes.vlines(places, lows, highs, color=palette.ACCENT)
        axes.plot(places, [each.expected for each in ahead], "o", color=palette.ACCENT)
        axes.axhline(capacity, color=palette.INK, linestyle="--", linewidth=1)
        axes.set_xticks(range(len(labels)), labels, fontsize=9)
        axes.set(xlabel="Quarter", ylabel=f"Mean {unit}s asked for")
        axes.set_ylim(bottom=0)
    return chart


def sweep(title: str, pool: PoolPlan, unit: str) -> Chart:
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
        [
            Key("every target met", palette.ACCENT, "dot"),
            Key("a target missed", palette.MISSED, "ring"),
            Key("today", palette.INK, "dashed"),
        ],
    )
    seconds = [point[1] for point in points]
    with drawing(chart) as axes:
        axes.plot([point[0] for point in points], seconds, color=palette.FILLER)
        for capacity, wait, meets in points:
            edge, face = (palette.ACCENT,) * 2 if meets else (palette.MISSED, "white")
            axes.plot(capacity, wait, "o", markeredgecolor=edge, markerfacecolor=face)
        axes.axvline(pool.capacity, color=palette.INK, linestyle="--", linewidth=1)
        axes.set(
            yscale="log",
            ylim=(max(0.7, min(seconds) / 2), max(20, max(seconds) * 3)),
            xlabel=f"{unit}s",
            ylabel="p95 wait",
        )
        log_durations(axes.yaxis)
    return chart

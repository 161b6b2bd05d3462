"""The replay beside what was observed."""

import math
from collections.abc import Sequence

from slurmcap.planning.accuracy import WeekScore
from slurmcap.report import palette
from slurmcap.report.canvas import Chart, Key, drawing, linear_durations, week_ticks
from slurmcap.units import duration


def weekly_replay(title: str, weeks: Sequence[WeekScore]) -> Chart:
    observed = [_or_gap(week.observed_mean_seconds) for week in weeks]
    replayed = [_or_gap(week.predicted_mean_seconds) for week in weeks]
    peaks = [max((s for s in own if not math.isnan(s)), default=0) for own in (observed, replayed)]
    chart = Chart(
        title,
        f"The worst week's mean wait was {duration(peaks[0])}, and {duration(peaks[1])} in the "
        "replay.",
        [Key("observed", palette.FILLER), Key("replay", palette.ACCENT, "line")],
    )
    places = [(week.week - weeks[0].week).days / 7 for week in weeks]
    top = max(*peaks, 1) * 1.08
    with drawing(chart) as axes:
        axes.bar(places, observed, color=palette.FILLER, width=0.72)
        axes.plot(places, replayed, "o-", color=palette.ACCENT, markersize=3.5)
        week_ticks(axes, places, [week.week for week in weeks])
        axes.set(ylim=(0, top), xlabel="Week starting", ylabel="Mean wait")
        linear_durations(axes.yaxis, top)
    return chart


def _or_gap(seconds: float | None) -> float:
    return math.nan if seconds is None else seconds

"""A measure week by week, so that a reader can see a change against the noise."""

from collections.abc import Sequence

from matplotlib.ticker import FuncFormatter

from slurmcap.analysis.drift import Level, Trend
from slurmcap.analysis.drift_wording import label, shown
from slurmcap.analysis.wording import sentence
from slurmcap.report import palette
from slurmcap.report.canvas import Chart, Key, drawing, linear_durations, percentages

__all__ = ["shown", "title", "weekly"]


def title(measure: str, unit: str) -> str:
    return sentence(label(measure, unit).removeprefix("the "))


def weekly(measure: str, trend: Trend, unit: str) -> Chart:
    levels = [*reversed(trend.earlier), trend.now]
    chart = Chart(
        title(measure, unit),
        "; ".join(f"{level.quarter}: {shown(measure, level.mean)}" for level in levels) + ".",
        [Key("one week", palette.ACCENT, "dot"), Key("mean of the weeks", palette.INK, "line")],
    )
    top = max(week.value for level in levels for week in level.weeks) * 1.08
    with drawing(chart) as axes:
        for level in levels:
            days = _days(level)
            values = [week.value for week in level.weeks]
            axes.plot(days, values, "o", color=palette.ACCENT, markersize=3.5, clip_on=False)
            axes.hlines(level.mean, days[0], days[-1], color=palette.INK, linewidth=1.4)
        starts = [level.weeks[0].week for level in levels]
        axes.set_xticks([day.toordinal() for day in starts], [f"{day:%b %Y}" for day in starts])
        axes.set(ylim=(0, top), xlabel="Week starting")
        if measure.endswith("_seconds"):
            linear_durations(axes.yaxis, top)
        elif measure.endswith("_share"):
            percentages(axes.yaxis)
        else:
            axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    return chart


def _days(level: Level) -> Sequence[int]:
    return [week.week.toordinal() for week in level.weeks]

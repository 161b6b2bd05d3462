"""The chart of why jobs waited."""

from collections.abc import Sequence

import numpy as np
from matplotlib.ticker import FuncFormatter

from slurmcap.analysis.causes.names import LABELS
from slurmcap.analysis.causes.summary import Week
from slurmcap.report import palette
from slurmcap.report.canvas import Chart, Key, drawing, week_ticks
from slurmcap.units import number

# From the bottom of a bar up: first the one that hardware cures, last the one that is unknown.
COLOURS = {
    "full": palette.MISSED,
    "limit": "#332288",
    "fragmented": "#ddcc77",
    "behind": "#79b4dd",
    "down": "#aa4499",
    "reserved": "#44aa99",
    "unexplained": palette.FILLER,
}
KEYS = {cause: Key(LABELS[cause], colour) for cause, colour in COLOURS.items()}


def weekly(title: str, weeks: Sequence[Week]) -> Chart:
    worst = max(weeks, key=lambda week: week.waited_hours)
    chart = Chart(
        title,
        f"Hours waited by each week's jobs, by cause. The most was {number(worst.waited_hours)}, "
        f"in the week of {worst.week.day} {worst.week:%B}.",
    )
    places = [(week.week - weeks[0].week).days / 7 for week in weeks]
    with drawing(chart) as axes:
        floor = np.zeros(len(weeks))
        for cause, key in KEYS.items():
            hours = np.array([week.waited_hours * week.shares[cause] for week in weeks])
            if hours.any():
                axes.bar(places, hours, bottom=floor, color=key.colour, width=0.72)
                chart.legend.append(key)
                floor = floor + hours
        week_ticks(axes, places, [week.week for week in weeks])
        axes.set(ylim=(0, floor.max() * 1.05), xlabel="Week of arrival", ylabel="Hours waited")
        axes.yaxis.set_major_formatter(FuncFormatter(lambda hours, _: f"{hours:,.10g}"))
    return chart

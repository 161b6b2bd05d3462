"""What all charts share: their size, their style, and axes in human units.

A chart is as wide as a phone, and the page sets them side by side where there is room. Legends and
titles are HTML, so they wrap, and no text that a user wrote is ever drawn.
"""

import base64
import io
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Literal, TypeVar

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.ticker import FixedLocator, FuncFormatter, MultipleLocator, NullLocator

from slurmcap.review import palette
from slurmcap.units import DAY, HOUR, MINUTE, duration

T = TypeVar("T")

SIZE_INCHES = (4.5, 2.6)

_STYLE: dict[Any, Any] = {
    "font.size": 10,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "text.parse_math": False,
    "axes.edgecolor": palette.MUTED,
    "axes.labelcolor": palette.MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": palette.GRID,
    "xtick.color": palette.MUTED,
    "ytick.color": palette.MUTED,
    "ytick.major.size": 0,
    "svg.fonttype": "none",
    "svg.hashsalt": "slurmcap",
}
_ROUND_STEPS = (
    *(1, 2, 5, 10, 15, 30),
    *(n * MINUTE for n in (1, 2, 5, 10, 15, 30)),
    *(n * HOUR for n in (1, 2, 3, 6, 12)),
    *(n * DAY for n in (1, 2, 5, 10, 30, 100)),
)
_LANDMARKS = (1, 10, MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, 2 * DAY, 14 * DAY, 100 * DAY)


@dataclass(frozen=True)
class Key:
    label: str
    colour: str
    mark: Literal["box", "line", "dashed", "dot", "ring"] = "box"


@dataclass
class Chart:
    title: str
    alt: str
    legend: list[Key] = field(default_factory=list)
    source: str = ""
    figure: Figure = field(default_factory=lambda: Figure(SIZE_INCHES))


def charted(groups: Mapping[str, T]) -> list[tuple[str, T]]:
    """The first few, each of which gets a chart. The tables have them all."""
    return list(groups.items())[:8]


@contextmanager
def drawing(chart: Chart) -> Iterator[Axes]:
    """Axes to draw on. Afterwards the chart's `source` is the picture, as a data URI."""
    with mpl.rc_context(_STYLE):
        yield chart.figure.add_subplot()
        # A figure that has a layout engine of its own is drawn twice, and measured four times.
        TightLayoutEngine(pad=0.4).execute(chart.figure)
        svg = io.BytesIO()
        chart.figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    chart.source = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def as_png(chart: Chart) -> bytes:
    """For mail clients, which show no SVG. Sharp on a phone's screen."""
    png = io.BytesIO()
    with mpl.rc_context(_STYLE):
        chart.figure.savefig(png, format="png", dpi=220, metadata={"Software": None})
    return png.getvalue()


def linear_durations(axis: Axis, most_seconds: float) -> None:
    step = next((s for s in _ROUND_STEPS if most_seconds / s <= 5), most_seconds / 4)
    axis.set_major_locator(MultipleLocator(step))
    axis.set_major_formatter(FuncFormatter(lambda value, _: duration(value) if value else "0"))


def log_durations(axis: Axis) -> None:
    low, high = axis.get_view_interval()
    ticks = [each for each in _LANDMARKS if low <= each <= high]
    if len(ticks) < 3:
        ticks = [each for each in _ROUND_STEPS if low <= each <= high]
    axis.set_major_locator(FixedLocator(ticks))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: duration(value)))


def week_ticks(axes: Axes, places: Sequence[float], weeks: Sequence[date]) -> None:
    """At most five, which is what fits on a phone."""
    every = math.ceil(len(weeks) / 5)
    axes.set_xticks(places[::every], [f"{week.day} {week:%b}" for week in weeks[::every]])


def percentages(axis: Axis) -> None:
    axis.set_major_formatter(FuncFormatter(lambda share, _: f"{round(share * 100, 1):g}%"))

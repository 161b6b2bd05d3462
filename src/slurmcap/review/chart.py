"""A chart as values: two axes, and bars, lines and dots in the data's own units.

A chart is as wide as a phone, and the page sets them side by side where there is room. Legends and
titles are HTML, so they wrap, and no text that a user wrote is ever drawn.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import Literal, TypeVar

from slurmcap.review.axis import Axis

T = TypeVar("T")
Point = tuple[float, float]


@dataclass(frozen=True)
class Key:
    """How a series is drawn. One with no label stays out of the legend."""

    label: str
    colour: str
    mark: Literal["box", "line", "dashed", "dot", "ring"] = "box"


@dataclass(frozen=True)
class Series:
    key: Key
    parts: list[list[Point]]  # each is one box's corners, one unbroken line, or some dots
    size: float = 1  # of its lines or dots, against the usual


@dataclass
class Chart:
    """What is added later is drawn on top. A linear `y` starts at zero."""

    title: str
    alt: str
    x: Axis
    y: Axis
    series: list[Series] = field(default_factory=list)
    _bar_tops: dict[float, float] = field(default_factory=dict)

    @property
    def legend(self) -> list[Key]:
        return list(dict.fromkeys(own.key for own in self.series if own.key.label))

    def plot(
        self, key: Key, xs: Iterable[float], ys: Iterable[float | None], size: float = 1
    ) -> None:
        """A line or dots, as the key says. An unknown value leaves a hole."""
        points = [(x, math.nan if y is None else y) for x, y in zip(xs, ys, strict=True)]
        runs = groupby(points, lambda point: math.isnan(point[1]))
        if parts := [list(run) for is_hole, run in runs if not is_hole]:
            self.series.append(Series(key, parts, size))

    def dotted_line(self, key: Key, xs: Sequence[float], ys: Sequence[float | None]) -> None:
        self.plot(key, xs, ys)
        self.plot(Key("", key.colour, "dot"), xs, ys, 0.8)

    def level(self, key: Key, y: float) -> None:
        self.plot(key, (-math.inf, math.inf), (y, y))

    def upright(self, key: Key, x: float) -> None:
        self.plot(key, (x, x), (-math.inf, math.inf))

    def band(self, key: Key, left: float, right: float) -> None:
        self.series.append(Series(key, [_corners(left, right, -math.inf, math.inf)]))

    def bars(
        self, key: Key, xs: Iterable[float], ys: Iterable[float | None], width: float = 0.72
    ) -> None:
        """Each stands on any bar that is in its place already."""
        boxes = []
        for x, y in zip(xs, ys, strict=True):
            floor = self._bar_tops.get(x, 0)
            self._bar_tops[x] = floor + (y or 0)
            boxes.append(_corners(x - width / 2, x + width / 2, floor, self._bar_tops[x]))
        self.series.append(Series(key, boxes))

    def histogram(self, key: Key, edges: Sequence[float], ys: Sequence[float]) -> None:
        boxes = [_corners(*ends, 0, y) for ends, y in zip(pairwise(edges), ys, strict=True)]
        self.series.append(Series(key, boxes))


def _corners(left: float, right: float, bottom: float, top: float) -> list[Point]:
    return [(left, bottom), (left, top), (right, top), (right, bottom)]


def charted(groups: Mapping[str, T]) -> list[tuple[str, T]]:
    """The first few, each of which gets a chart. The tables have them all."""
    return list(groups.items())[:8]

"""Lays a chart out in pixels, and writes it as SVG for the page or as PNG for the mail.

A plotting library takes a tenth of a second for each of a review's fifty charts, and most of a
second to import.
"""

import base64
import io
import math
from dataclasses import dataclass
from html import escape
from itertools import pairwise

from slurmcap.review import palette
from slurmcap.review.chart import Chart, Key, Point, Series

WIDTH, HEIGHT = 450, 260
_FONT, _LETTER, _LINE_HEIGHT = 14, 7.6, 17  # a letter's width is a digit's in Helvetica
_STROKE = {"line": 2, "dashed": 1.3, "ring": 1.3}
_RADIUS, _DASH = 3.2, 5
_ANCHORS = {"middle": "ms", "end": "rs"}  # SVG's names, and Pillow's


@dataclass(frozen=True)
class _Text:
    text: str
    x: float
    y: float
    anchor: str = "middle"
    is_turned: bool = False


def _lay_out(chart: Chart) -> tuple[list[Series], list[_Text]]:
    points = [point for own in chart.series for part in own.parts for point in part]
    across = chart.x.fitted([x for x, _ in points])
    up = chart.y.from_zero().fitted([y for _, y in points])
    lines = max((label.count("\n") + 1 for label in across.ticks.values()), default=1)
    left = _LETTER * max(map(len, up.ticks.values()), default=0) + 10 + 20 * bool(chart.y.title)
    right, top = WIDTH - 20, 10
    bottom = HEIGHT - 8 - _LINE_HEIGHT * lines - 20 * bool(chart.x.title)

    def at_x(x: float) -> float:
        return left + across.share(x) * (right - left)

    def at_y(y: float) -> float:
        return bottom - up.share(y) * (bottom - top)

    def placed(own: Series) -> Series:
        parts = [[(at_x(x), at_y(y)) for x, y in part] for part in own.parts]
        if own.key.mark in ("dot", "ring"):
            dots = (dot for part in parts for dot in part)
            parts = [[(x, y) for x, y in dots if left <= x <= right and top <= y <= bottom]]
        return Series(own.key, parts, own.size)

    def rules(colour: str, parts: list[list[Point]]) -> Series:
        return Series(Key("", colour, "line"), parts, 0.5)

    drawn = list(map(placed, chart.series))
    dots = [own for own in drawn if own.key.mark in ("dot", "ring")]
    # White margins cut off the lines that run beyond the axes, in either format.
    margins: list[list[tuple[float, float]]] = [
        [(x0, y0), (x0, y1), (x1, y1), (x1, y0)]
        for x0, x1, y0, y1 in (
            (0, left, 0, HEIGHT),
            (right, WIDTH, 0, HEIGHT),
            (0, WIDTH, 0, top - 1),
            (0, WIDTH, bottom + 1, HEIGHT),
        )
    ]
    ticks = [[(at_x(x), float(y)) for y in (bottom, bottom + 4)] for x in across.ticks]
    shapes = [
        rules(palette.GRID, [[(left, at_y(y)), (right, at_y(y))] for y in up.ticks]),
        *(own for own in drawn if own not in dots),
        Series(Key("", "#ffffff"), margins),
        rules(palette.MUTED, [[(left, bottom), (right, bottom)], *ticks]),
        *dots,
    ]
    texts = [_Text(label, left - 6, at_y(y) + 5, "end") for y, label in up.ticks.items()]
    for x, label in across.ticks.items():
        for row, line in enumerate(label.split("\n"), 1):
            middle = min(at_x(x), WIDTH - _LETTER * len(line) / 2)
            texts.append(_Text(line, middle, bottom + 2 + _LINE_HEIGHT * row))
    texts.append(_Text(chart.x.title, (left + right) / 2, HEIGHT - 5))
    texts.append(_Text(chart.y.title, _FONT, (top + bottom) / 2, is_turned=True))
    return shapes, [text for text in texts if text.text]


def as_svg_uri(chart: Chart) -> str:
    shapes, texts = _lay_out(chart)
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
        f'viewBox="0 0 {WIDTH} {HEIGHT}">{"".join(map(_svg_shape, shapes))}'
        f'<g font-family="Helvetica, Arial, sans-serif" font-size="{_FONT}" '
        f'fill="{palette.MUTED}">{"".join(map(_svg_text, texts))}</g></svg>'
    )
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


def _svg_shape(own: Series) -> str:
    mark, colour = own.key.mark, own.key.colour
    if mark in ("dot", "ring"):
        ring = f'fill="white" stroke="{colour}" stroke-width="{_STROKE["ring"]}"'
        look = ring if mark == "ring" else f'fill="{colour}"'
        circles = (
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{_RADIUS * own.size:.1f}"/>'
            for x, y in own.parts[0]
        )
        return f"<g {look}>{''.join(circles)}</g>"
    path = "".join("M" + " ".join(f"{x:.1f} {y:.1f}" for x, y in part) for part in own.parts)
    if mark == "box":
        return f'<path d="{path}" fill="{colour}"/>'
    dashes = f' stroke-dasharray="{_DASH}"' * (mark == "dashed")
    return (
        f'<path d="{path}" fill="none" stroke="{colour}" stroke-linejoin="round" '
        f'stroke-width="{_STROKE[mark] * own.size:g}"{dashes}/>'
    )


def _svg_text(text: _Text) -> str:
    place = f"translate({text.x:.1f} {text.y:.1f})" + " rotate(-90)" * text.is_turned
    return f'<text transform="{place}" text-anchor="{text.anchor}">{escape(text.text)}</text>'


def as_png(chart: Chart) -> bytes:
    """Mail clients show no SVG. It is drawn large and then halved, which smooths its lines."""
    from PIL import Image, ImageDraw, ImageFont

    zoom, (shapes, texts) = 4, _lay_out(chart)
    image = Image.new("RGB", (WIDTH * zoom, HEIGHT * zoom), "white")
    pen = ImageDraw.Draw(image)
    for own in shapes:
        mark, colour = own.key.mark, own.key.colour
        width = round(_STROKE.get(mark, 0) * own.size * zoom)
        for part in own.parts:
            points = [(x * zoom, y * zoom) for x, y in part]
            if mark == "box":
                pen.polygon(points, colour)
            elif mark in ("line", "dashed"):
                for line in _dashes(points, _DASH * zoom) if mark == "dashed" else [points]:
                    pen.line(line, colour, width, joint="curve")
            else:
                for point in points:
                    inside = "white" if mark == "ring" else colour
                    pen.circle(point, _RADIUS * own.size * zoom, inside, colour, width)
    font = ImageFont.load_default(_FONT * zoom)
    for text in texts:
        x, y = text.x * zoom, text.y * zoom
        if text.is_turned:
            image, x, y = image.transpose(Image.Transpose.ROTATE_270), image.height - y, x
        ImageDraw.Draw(image).text((x, y), text.text, palette.MUTED, font, _ANCHORS[text.anchor])
        if text.is_turned:
            image = image.transpose(Image.Transpose.ROTATE_90)
    png = io.BytesIO()
    image.reduce(2).save(png, "png")
    return png.getvalue()


def _dashes(points: list[Point], length: float) -> list[list[Point]]:
    dashes = []
    for (x0, y0), (x1, y1) in pairwise(points):
        steps = math.ceil(math.hypot(x1 - x0, y1 - y0) / length) or 1
        along = [(x0 + (x1 - x0) * n / steps, y0 + (y1 - y0) * n / steps) for n in range(steps + 1)]
        dashes += [along[n : n + 2] for n in range(0, steps, 2)]
    return dashes

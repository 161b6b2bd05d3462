"""A chart's marks lie where its own axis says that they should."""

import base64
import io
from xml.etree import ElementTree

import pytest
from PIL import Image

from slurmcap.review.axis import Axis
from slurmcap.review.chart import Chart, Key
from slurmcap.review.picture import WIDTH, as_png, as_svg_uri


def parts(chart, tag):
    svg = ElementTree.fromstring(base64.b64decode(as_svg_uri(chart).partition(",")[2]))
    return svg.findall(f".//{{*}}{tag}")


@pytest.mark.parametrize(
    ("axis", "value", "label"),
    [
        (Axis(high=2500), 1500, "1,500"),
        (Axis(unit="share", high=1), 0.4, "40%"),
        (Axis(unit="seconds", high=30 * 3600), 18 * 3600, "18 h"),
        (Axis(unit="seconds", low=1, high=10**6, is_log=True), 600, "10 min"),
        (Axis(unit="latency", low=0.001, high=30, is_log=True), 0.1, "100 ms"),
    ],
)
def test_a_dot_is_level_with_its_label_in_both_formats(axis, value, label):
    chart = Chart("", "", Axis(ticks={1: "a"}), axis)
    chart.plot(Key("", "#ff0000", "dot"), [1, 2], [value, None], 2)
    [dot] = parts(chart, "circle")
    x, y = float(dot.get("cx")), float(dot.get("cy"))
    [text] = [each for each in parts(chart, "text") if each.text == label]
    assert float(text.get("transform").strip(")").split()[1]) == pytest.approx(y + 5, abs=0.2)
    png = Image.open(io.BytesIO(as_png(chart)))
    assert png.getpixel((x * png.width / WIDTH, y * png.width / WIDTH)) == (255, 0, 0)


def test_bars_stack_and_the_axis_holds_their_sum():
    chart = Chart("", "", Axis(), Axis())
    chart.bars(Key("a", "#ff0000"), [0], [30])
    chart.bars(Key("b", "#0000ff"), [0], [10])
    heights = {
        path.get("fill"): sorted(set(map(float, path.get("d")[1:].split()[1::2])))
        for path in parts(chart, "path")
        if path.get("fill") in ("#ff0000", "#0000ff")
    }
    (middle, bottom), (top, floor) = heights["#ff0000"], heights["#0000ff"]
    assert floor == middle
    assert top > 0
    assert bottom - middle == pytest.approx(3 * (middle - top), abs=0.5)

"""Writes review.html and review.json."""

import json
import re
from datetime import date
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from slurmcap import units
from slurmcap.analysis import wording
from slurmcap.analysis.review import Review
from slurmcap.assets import asset_dir
from slurmcap.plain_data import to_plain
from slurmcap.private_files import write_text
from slurmcap.report import charts, palette


def render(review: Review, out: Path) -> None:
    """Writes the page, and beside it every figure that the page shows."""
    page = (
        _environment()
        .get_template("review.html.j2")
        .render(
            review=review,
            unit=wording.UNIT[review.resource],
            charts=charts,
            tier_colours=_tier_colours(review),
            class_colours=_class_colours(review),
            accent=palette.ACCENT,
        )
    )
    write_text(out / "review.json", json.dumps(to_plain(review), indent=1, allow_nan=False) + "\n")
    write_text(out / "review.html", page)


def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(asset_dir("reports")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "duration": units.duration,
        "percent": units.percent,
        "number": units.number,
        "counted": units.counted,
        "times": wording.times,
        "promise": wording.promise,
        "day": _day,
        "prose": _prose,
    }
    return environment


def _tier_colours(review: Review) -> dict[str, str]:
    colours = palette.assign(review.tiers, palette.TIERS)
    return colours | {name: palette.FILLER for name, t in review.tiers.items() if t.is_filler}


def _class_colours(review: Review) -> dict[str, str]:
    names = dict.fromkeys([*review.usage.hours_by_class, *review.runtime.by_class])
    return palette.assign(names, palette.CLASSES)


def _day(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def _prose(text: str) -> Markup:
    """Sets `commands` and --options as code, after everything has been escaped."""
    return Markup(re.sub(r"`([^`]+)`|(--[a-z]+)", r"<code>\1\2</code>", str(escape(text))))

"""The Jinja environment for everything in reports/."""

import base64
import glob
import re

import tomlkit
from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape
from markupsafe import Markup, escape

from slurmcap import units
from slurmcap.assets import asset_dir
from slurmcap.phrases import listed
from slurmcap.review.picture import as_svg_uri

_SPACE_IN_A_DURATION = re.compile(r"(?<=\d) (?=(?:s|min|h|d)\b)|(?<=\d [dh]) (?=\d+ (?:h|min)\b)")


def environment() -> Environment:
    jinja = Environment(
        loader=FileSystemLoader(asset_dir("reports")),
        autoescape=select_autoescape(["html.j2"]),
        keep_trailing_newline=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.filters |= {
        "duration": units.duration,
        "latency": units.latency,
        "percent": units.percent,
        "number": units.number,
        "chance": units.chance,
        "money": units.money,
        "dollars": units.dollars,
        "counted": units.counted,
        "listed": listed,
        "by_name": lambda tables: {table.name: table for table in tables},
        "svg_uri": as_svg_uri,
        "csv_link": _csv_link,
        "day": units.long_date,
        "prose": _prose,
        "toml": lambda value: tomlkit.item(value).as_string(),
        "glob": glob.escape,
    }
    return jinja


def _csv_link(text: str) -> str:
    # Without the byte order mark, Excel reads UTF-8 as the system's own code page.
    return (
        "data:text/csv;charset=utf-8;base64," + base64.b64encode(text.encode("utf-8-sig")).decode()
    )


def _prose(text: str) -> Markup:
    """Sets `commands` and --options as code, after everything has been escaped."""
    whole = _SPACE_IN_A_DURATION.sub("\N{NO-BREAK SPACE}", str(escape(text)))
    return Markup(re.sub(r"`([^`]+)`|(--[a-z][a-z-]*)", r"<code>\1\2</code>", whole))

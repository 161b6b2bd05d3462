"""The Jinja environment for everything in reports/."""

import glob
import re

import tomlkit
from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape
from markupsafe import Markup, escape

from slurmcap import units
from slurmcap.analysis import wording
from slurmcap.assets import asset_dir
from slurmcap.planning.money import money
from slurmcap.report import downloads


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
        "duration": downloads.keeping_value(units.duration, "seconds"),
        "percent": downloads.keeping_value(units.percent, "%", 100),
        "number": downloads.keeping_value(units.number, ""),
        "chance": downloads.keeping_value(units.chance, "%", 100),
        "money": downloads.keeping_value(money, ""),
        "value_attributes": downloads.value_attributes,
        "csv_link": downloads.as_link,
        "slug": lambda text: "-".join(re.findall(r"[a-z0-9]+", text.lower())[:6]) or "table",
        "counted": units.counted,
        "times": wording.times,
        "promise": wording.promise,
        "day": units.long_date,
        "prose": _prose,
        "toml": lambda value: tomlkit.item(value).as_string(),
        "glob": glob.escape,
    }
    return jinja


def _prose(text: str) -> Markup:
    """Sets `commands` and --options as code, after everything has been escaped."""
    whole = re.sub(r"(?<=\d) (?=(?:s|min|h|d)\b)", "\N{NO-BREAK SPACE}", str(escape(text)))
    return Markup(re.sub(r"`([^`]+)`|(--[a-z]+)", r"<code>\1\2</code>", whole))

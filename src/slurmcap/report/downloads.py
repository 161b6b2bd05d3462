"""Turns a table of the page into a CSV file, with its figures as numbers instead of words."""

import base64
import csv
import io
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html.parser import HTMLParser

from markupsafe import Markup

from slurmcap.plain_data import spreadsheet_cell


class Shown(str):
    """`3 h 20 min`, which remembers that it is 12,000 seconds."""

    value: float | None
    unit: str


def keeping_value(show: Callable[..., str], unit: str, scale: float = 1) -> object:
    """A template filter that formats as `show` does."""

    def shown(value: float | None, *args: object, **kwargs: object) -> Shown:
        text = Shown(show(value, *args, **kwargs))
        is_known = value is not None and math.isfinite(value)
        text.value, text.unit = (value or 0) * scale if is_known else None, unit
        return text

    return shown


def value_attributes(cell: object) -> Markup:
    if not isinstance(cell, Shown) or cell.value is None:
        return Markup()
    return Markup(' data-value="{:.10g}" data-unit="{}"').format(cell.value, cell.unit)


@dataclass
class _Cell:
    text: str = ""
    value: str | None = None
    unit: str | None = None

    @property
    def words(self) -> str:
        text = " ".join(self.text.split())
        return "" if text == "–" else text


class _Rows(HTMLParser):
    """A row that spans the table names a group, which becomes the first cell of those under it."""

    def __init__(self, body: str) -> None:
        super().__init__()
        self.rows: list[list[_Cell]] = []
        self._group = _Cell()
        self._open = _Cell()
        self.feed(body)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = dict(attrs)
        if tag == "tr" and given.get("class") != "group":
            self.rows.append([self._group])
        elif tag in ("td", "th"):
            self._open = _Cell("", given.get("data-value"), given.get("data-unit"))
            if given.get("scope") == "rowgroup":
                self._group = self._open
            else:
                self.rows[-1].append(self._open)

    def handle_data(self, data: str) -> None:
        self._open.text += data


def as_csv(body: str, headings: Sequence[str]) -> str:
    """`body` is the table's rows, as HTML."""
    names = ["Group", *(Markup(heading).striptags() for heading in map(Markup.escape, headings))]
    rows = [row + [_Cell()] * (len(names) - len(row)) for row in _Rows(body).rows]
    columns = [_column(name, [row[index] for row in rows]) for index, name in enumerate(names)]
    file = io.StringIO()
    csv.writer(file).writerows(zip(*(c for c in columns if any(c[1:])), strict=True))
    return file.getvalue()


def _column(name: str, cells: list[_Cell]) -> list[object]:
    units = {cell.unit for cell in cells if cell.words}
    if len(units) != 1 or None in units:
        return [spreadsheet_cell(text) for text in (name, *(cell.words for cell in cells))]
    [unit] = units
    heading = f"{name} ({unit})" if unit else name
    return [spreadsheet_cell(heading), *(cell.value or "" for cell in cells)]


def as_link(body: str, headings: Sequence[str]) -> str:
    # Without the byte order mark, Excel reads UTF-8 as the system's own code page.
    content = as_csv(body, headings).encode("utf-8-sig")
    return "data:text/csv;charset=utf-8;base64," + base64.b64encode(content).decode()

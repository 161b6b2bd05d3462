"""A table as values with units, from which the page, its CSV file and the JSON are all written."""

import csv
import io
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from slurmcap import units
from slurmcap.plain_data import spreadsheet_cell


@dataclass(frozen=True)
class Unit:
    """`name` goes in the CSV's header, and `show` writes a value for the page."""

    name: str
    show: Callable[[Any], str]
    scale: float = 1
    is_text: bool = False
    unknown: str = "–"


@dataclass(frozen=True)
class Status:
    """A verdict in a cell. `style` is met, missed or warned."""

    text: str
    style: str = ""

    def __str__(self) -> str:
        return self.text


NUMBER = Unit("", units.number)
SECONDS = Unit("seconds", units.duration)
SHARE = Unit("%", units.percent, 100)
EXACT_SHARE = Unit("%", lambda share: f"{100 * share:g}%", 100)
CHANCE = Unit("%", units.chance, 100)
CHANGE = Unit("%", lambda share: "+−"[share < 0] + units.percent(abs(share)), 100)
RATIO = Unit("times", units.times)
LATENCY = Unit("seconds", units.latency)
DOLLARS = Unit("$", units.dollars)
WORD = Unit("", str)
TEXT = Unit("", str, is_text=True)


def verdict(is_met: bool | None) -> Status | None:
    return {True: Status("Met", "met"), False: Status("Missed", "missed"), None: None}[is_met]


@dataclass(frozen=True)
class Column:
    """`value` is an attribute of a row's figures, or a function of them."""

    heading: str
    value: str | Callable[[Any], object]
    unit: Unit = NUMBER
    is_shown: bool = True
    # On the page it goes in the cell before it. It is a column of its own in the CSV.
    is_in_brackets: bool = False

    def of(self, figures: object) -> object:
        value = (attrgetter(self.value) if isinstance(self.value, str) else self.value)(figures)
        return None if isinstance(value, float) and not math.isfinite(value) else value


MEAN_AND_PERCENTILES = [
    Column("Mean", "mean_seconds", SECONDS),
    *(Column(name, f"{name}_seconds", SECONDS) for name in ("p50", "p95", "p99")),
]


def with_ratio(heading: str, prediction: str, unit: Unit = SECONDS) -> list[Column]:
    """A predicted mean wait, and in brackets its ratio to the observed one."""
    return [
        Column(heading, f"{prediction}.mean_seconds", unit),
        Column(
            f"{heading}, over the observed",
            f"{prediction}.ratio_to_observed",
            RATIO,
            is_in_brackets=True,
        ),
    ]


@dataclass(frozen=True)
class Row:
    label: str
    values: list[Any]
    group: str | None = None
    colour: str | None = None
    is_bold: bool = False
    is_sum: bool = False  # of the other rows, so a spreadsheet would count it twice
    unit: Unit | None = None  # of its numbers, where the rows measure different things


@dataclass(frozen=True)
class Cell:
    text: str
    style: str
    brackets: list[str]

    def __str__(self) -> str:
        return self.text + f" ({' to '.join(self.brackets)})" * bool(self.brackets)


@dataclass
class Table:
    name: str
    label_heading: str
    columns: Sequence[Column]
    rows: list[Row] = field(default_factory=list)
    file_prefix: str = ""  # tells its CSV file from that of the other resource

    def __post_init__(self) -> None:
        self.columns = [column for column in self.columns if column.is_shown]

    def __bool__(self) -> bool:
        return bool(self.rows)

    def add(self, label: object, figures: object, **look: Any) -> "Table":
        """`look` is any of a `Row`'s other fields."""
        self.rows.append(Row(str(label), [column.of(figures) for column in self.columns], **look))
        return self

    def add_each(
        self,
        rows: Mapping[Any, object],
        group: str | None = None,
        colours: Mapping[str, str] | None = None,
    ) -> "Table":
        for label, figures in rows.items():
            self.add(label, figures, group=group, colour=(colours or {}).get(label))
        return self

    def add_parts(
        self,
        rows: Mapping[Any, object],
        group: str | None = None,
        colours: Mapping[str, str] | None = None,
    ) -> "Table":
        """The parts of a whole that has a row already, which a single part would only repeat."""
        return self.add_each(rows if len(rows) > 1 else {}, group, colours)

    def cells(self, row: Row) -> list[Cell]:
        cells: list[Cell] = []
        for column, value in zip(self.columns, row.values, strict=True):
            text = column.unit.unknown if value is None else _unit(column, row).show(value)
            if not column.is_in_brackets:
                style = "text" * column.unit.is_text + " " + getattr(value, "style", "")
                cells.append(Cell(text, style.strip(), []))
            elif value is not None:
                cells[-1].brackets.append(text)
        return cells

    def as_text(self) -> tuple[list[str], list[list[str]]]:
        """The headings and the rows, for a terminal."""
        headings = [column.heading for column in self.columns if not column.is_in_brackets]
        rows = [[row.label, *map(str, self.cells(row))] for row in self.rows]
        return [self.label_heading, *headings], rows

    def records(self) -> list[dict[str, object]]:
        """The rows as numbers and plain text, with each unit in its column's heading."""
        has_groups = any(row.group for row in self.rows)
        has_row_units = any(row.unit for row in self.rows)
        records = []
        for row in (row for row in self.rows if not row.is_sum):
            record: dict[str, object] = {"Group": row.group} if has_groups else {}
            record[self.label_heading or "Row"] = row.label
            if has_row_units:
                record["Unit"] = row.unit and row.unit.name
            for column, value in zip(self.columns, row.values, strict=True):
                heading = column.heading + f" ({column.unit.name})" * bool(column.unit.name)
                record[heading] = _plain(value, _unit(column, row))
            records.append(record)
        return records

    def as_csv(self) -> str:
        file, records = io.StringIO(), self.records()
        lines = [records[0], *(record.values() for record in records)]
        csv.writer(file).writerows(map(spreadsheet_cell, line) for line in lines)
        return file.getvalue()


def as_json(tables: Sequence[Table]) -> dict[str, list[dict[str, object]]]:
    return {table.name: table.records() for table in tables if table}


def _unit(column: Column, row: Row) -> Unit:
    return row.unit if row.unit and column.unit is NUMBER else column.unit


def _plain(value: object, unit: Unit) -> object:
    if isinstance(value, float | int):
        rounded = float(f"{value * unit.scale:.12g}")
        return int(rounded) if rounded.is_integer() else rounded
    return None if value is None else str(value)

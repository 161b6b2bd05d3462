"""What sacctmgr, sinfo, sreport and scontrol print, as a frame of text cells."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import polars as pl

from slurmcap.errors import SlurmcapError
from slurmcap.sources import cells
from slurmcap.sources.numbers import with_decimal_points
from slurmcap.sources.reading import REJECTED_ROWS, Reading, ReadOptions
from slurmcap.sources.shape.commas import split_at_commas
from slurmcap.sources.source import Reader, Source
from slurmcap.sources.table import DELIMITERS, MAX_TITLE_LINES, reject
from slurmcap.sources.times import Clock, is_no_time

Line = tuple[int, str]  # its number in the file, and its text
Row = tuple[int, str, Mapping[str, str]]  # the same, and its cells by name
IsHeader = Callable[[Collection[str]], bool]

_BLANKS = ("(null)", "N/A", "n/a")
_DASHES = re.compile(r"\s*-+(?: +-+)*\s*")
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_TOTAL = r"^(?:Grand )?(?:Totals?|TOTALS?|Sum|SUM):?$"
_MAX_REASON_LINES = 20


@dataclass
class Listing:
    """`line`, `text`, and a column for each key. Keys are lower-case letters and digits."""

    frame: pl.DataFrame
    rejected: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=REJECTED_ROWS))
    cut: frozenset[str] = frozenset()  # the columns in which fixed width cut a cell short
    warnings: Counter[str] = field(default_factory=Counter)
    timezone: str | None = None  # set once a time without an offset has been read

    @classmethod
    def of(cls, rows: Sequence[Row], keys: Iterable[str]) -> "Listing":
        columns = {key: [row[2].get(key) for row in rows] for key in keys}
        text = pl.DataFrame(
            {**columns, "text": [row[1] for row in rows]},
            schema=dict.fromkeys([*columns, "text"], pl.String),
        )
        return cls(text.with_columns(line=pl.Series([row[0] for row in rows], dtype=pl.Int64)))

    def has(self, *keys: str) -> bool:
        return any(key in self.frame.columns for key in keys)

    def text(self, *keys: str) -> pl.Expr:
        """The first of these columns that has a value. Null where the listing has none of them."""
        found = [cells.text(pl.col(key), *_BLANKS) for key in keys if self.has(key)]
        return pl.coalesce(*found, pl.repeat(None, pl.len(), dtype=pl.String))

    def names(self, *keys: str) -> pl.Expr:
        """A comma list. An empty cell is an empty list; a column that is absent is null."""
        names = self.text(*keys).str.split(",").list.eval(pl.element().str.strip_chars())
        return names.list.sort().fill_null([]) if self.has(*keys) else names

    def parsed(self, parse: Callable[[pl.Expr], pl.Expr], *keys: str, blank: str = "") -> pl.Expr:
        """Optional cells. One that cannot be read, and does not match `blank`, is counted."""
        text = self.text(*keys)
        is_unreadable = parse(text).is_null() & ~text.str.contains(f"(?i)^(?:{blank})$")
        if unreadable := self.frame.select(is_unreadable.sum()).item():
            self.warnings[f"An unreadable {keys[0]} was left unknown."] += unreadable
        return parse(text)

    def amount(self, parse: Callable[[pl.Expr], pl.Expr], *keys: str, blank: str = "") -> pl.Expr:
        """The same for whole numbers, which a spreadsheet may have written as 1,024 or 1.02E+3.

        It rewrites `frame`, so call it before selecting from that.
        """
        for key in filter(self.has, keys):
            plain = pl.lit(with_decimal_points(self.frame[key], "|", is_whole=True))
            spelled_out = pl.when(plain.str.contains("[eE]")).then(
                plain.cast(pl.Float64, strict=False).cast(pl.Int64, strict=False).cast(pl.String)
            )
            self.frame = self.frame.with_columns(pl.coalesce(spelled_out, plain).alias(key))
        return self.parsed(parse, *keys, blank=blank)

    def reject(self, is_bad: pl.Expr, reason: str) -> None:
        is_bad = is_bad.fill_null(False)
        self.rejected = pl.concat([self.rejected, reject(self.frame.filter(is_bad), reason)])
        self.frame = self.frame.filter(~is_bad)

    def require_whole(self, keys: Collection[str], way_out: str) -> None:
        """Refuses the file if fixed width cut a cell in one of these columns."""
        if cut := sorted(self.cut & set(keys)):
            raise SlurmcapError(
                f"its columns are too narrow, so cells under {cut[0].upper()} are cut short.\n"
                f"Export again with: {way_out}"
            )

    def add_period(self, start_key: str, end_key: str, options: ReadOptions) -> None:
        """Adds `from_at` and `to_at`, and rejects the rows whose times cannot be read."""
        texts = self.frame.select(from_at=self.text(start_key), to_at=self.text(end_key))
        clock = Clock(options)
        times = clock.read(texts.to_dict(), self.warnings)
        self.timezone = clock.zone_used
        from_at, to_at = pl.col("from_at"), pl.col("to_at")
        # An end before its start fell in the second pass of autumn's repeated hour.
        second_pass = pl.when(to_at < from_at).then("to_at_later")
        self.frame = self.frame.with_columns(
            *times.select(from_at, pl.coalesce(second_pass, to_at).alias("to_at")),
            is_open=is_no_time(texts["to_at"]),
        )
        self.reject(
            from_at.is_null() | (to_at.is_null() & ~pl.col("is_open")),
            "its start or end is not a time such as 2026-03-01T09:00:00",
        )
        self.reject(to_at < from_at, "it ends before it starts")

    def reading(self, format: str, tables: dict[str, pl.DataFrame], folded: int = 0) -> Reading:
        return Reading(
            format=format,
            origin="cluster",
            tables=tables,
            rows=self.frame.height + self.rejected.height,
            folded=folded,
            rejected=self.rejected.sort("line"),
            warnings=self.warnings,
            timezone=self.timezone,
        )


@dataclass(frozen=True)
class Layout:
    """How a table's header line says that its rows are laid out."""

    keys: tuple[str, ...]
    header: Line
    delimiter: str | None = None
    spans: tuple[tuple[int, int], ...] = ()  # of the dashes under a fixed-width header

    def split(self, text: str) -> list[str]:
        if self.spans:
            return [text[start:end].strip() for start, end in self.spans]
        if self.delimiter is None:
            columns = self.run_together(text)
            return [text[start:end].strip() for start, end in columns] or text.split()
        # Slurm never quotes, so beside its own pipes a quote is text unless it wraps a whole cell.
        if self.delimiter == "|" and '"' not in self.header[1]:
            return [re.sub(r'^"(.*)"$', r"\1", cell) for cell in text.split("|")]
        try:
            values = next(csv.reader([text], delimiter=self.delimiter, skipinitialspace=True))
        except csv.Error:
            values = text.split(self.delimiter)
        if self.delimiter == "," and len(values) > len(self.keys) > 0 and '"' not in text:
            return split_at_commas(text, self.keys) or values
        return values

    def run_together(self, text: str) -> list[tuple[int, int]]:
        """The header's columns, if `sinfo -O` left no space between two of this row's cells."""
        header = self.header[1]
        starts = [found.start() for found in re.finditer(r"\S+", header)]
        is_padded = "  " in header and not header.startswith(" ") and len(starts) == len(self.keys)
        # In sinfo's other layouts a cell may be aligned to the right, and begin before its name.
        is_suspect = header.endswith(" ") or len(text.split()) < len(self.keys)
        is_joined = any(re.fullmatch(r"\S\S", text[at - 1 : at + 1]) for at in starts[1:])
        if is_padded and is_suspect and is_joined:
            return list(pairwise([*starts, max(len(header), len(text) + 1)]))
        return []


def numbered(source: Source, text: str) -> list[Line]:
    """A spreadsheet that took each line for one cell has quoted those with a comma."""
    lines = text.split("\n")
    plain = (line[1:-1].replace('""', '"') if _QUOTED.fullmatch(line) else line for line in lines)
    return list(enumerate(plain, source.first_line))


def key_of(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def listing_reader(is_header: IsHeader, read: Callable[[Listing, ReadOptions], Reading]) -> Reader:
    """For a file that is one table, known by its header."""
    return Reader(
        lambda source, _: find_layout(numbered(source, source.head), is_header) is not None,
        lambda source, options: iter(
            [read(read_listing(numbered(source, source.text()), is_header), options)]
        ),
    )


def find_layout(lines: Sequence[Line], is_header: IsHeader) -> Layout | None:
    """The layout of the first line near the top whose keys satisfy `is_header`."""
    top = [line for line in lines[:MAX_TITLE_LINES] if line[1].strip()]
    for header, (_, below) in zip(top, [*top[1:], (0, "")], strict=False):
        text = header[1]
        layouts = [Layout((), header, each) for each in DELIMITERS if each in text]
        if _DASHES.fullmatch(below):
            spans = tuple(dashes.span() for dashes in re.finditer("-+", below))
            layouts.append(Layout((), header, spans=spans))
        for layout in layouts or [Layout((), header)]:
            keys = tuple(map(key_of, layout.split(text)))
            if is_header({key for key in keys if key}):
                return Layout(keys, header, layout.delimiter, layout.spans)
    return None


def read_listing(lines: Sequence[Line], is_header: IsHeader) -> Listing:
    """The table in these lines, parsable or fixed-width."""
    layout = find_layout(lines, is_header)
    if layout is None:
        raise SlurmcapError("a table in it has no header. Export it again without --noheader.")
    below = [line for line in lines if line[0] > layout.header[0] and _is_data(line[1], layout)]
    rows: list[Row] = []
    unfitting: list[Row] = []
    at = 0
    while at < len(below):
        text, used = _whole_row(below, at, layout)
        values = _fit(layout.split(text), layout)
        by_key = dict(reversed(list(zip(layout.keys, values or (), strict=False))))
        (rows if values else unfitting).append((below[at][0], text, by_key))
        at += used
    listing = Listing.of(rows, [key for key in layout.keys if key not in ("", "line", "text")])
    reason = f"it does not have the header's {len(layout.keys)} cells"
    listing.rejected = reject(Listing.of(unfitting, ()).frame, reason)
    if first := next(filter(listing.has, layout.keys), None):
        listing.reject(pl.col(first).str.contains(_TOTAL), "it is a spreadsheet's row of totals")
    listing.cut = frozenset(key for row in rows for key in _cut_keys(row, layout))
    return listing


def _is_data(text: str, layout: Layout) -> bool:
    """Files joined with `cat` repeat the header, and spreadsheets leave rows of delimiters."""
    return text != layout.header[1] and re.search(r'[^\s,;|"-]', text) is not None


def _whole_row(lines: Sequence[Line], at: int, layout: Layout) -> tuple[str, int]:
    """A row's text and its number of lines, which is more than one if its Reason has newlines."""
    width = len(layout.keys)
    text = lines[at][1]
    if layout.delimiter and "reason" in layout.keys:
        for used, (_, following) in enumerate(lines[at + 1 : at + _MAX_REASON_LINES], 2):
            found = len(layout.split(text))
            if not layout.keys.index("reason") < found < width:
                break
            if len(layout.split(following)) >= width:
                break
            text += "\n" + following
            if len(layout.split(text)) >= width:
                return text, used
    return lines[at][1], 1


def _fit(values: list[str], layout: Layout) -> list[str] | None:
    """One value for each key. Nothing is escaped, so any surplus belongs to Reason."""
    surplus = len(values) - len(layout.keys)
    if surplus > 0 and "reason" in layout.keys:
        at = layout.keys.index("reason")
        values[at : at + surplus + 1] = [
            (layout.delimiter or " ").join(values[at : at + surplus + 1])
        ]
    elif any(values[len(layout.keys) :]) or any(layout.keys[len(values) :]):
        return None
    return [value.strip() for value in values]


def _cut_keys(row: Row, layout: Layout) -> list[str]:
    _, text, values = row
    if layout.spans:
        return [
            key
            for key, (start, end) in zip(layout.keys, layout.spans, strict=True)
            if values[key].endswith("+") and len(values[key]) == end - start
        ]
    if layout.delimiter:
        return []
    # `sinfo -O` cuts without a mark. In the last column only the missing padding shows it.
    header = layout.header[1]
    is_full = header.endswith("  ") and len(text) == len(header) and not text.endswith(" ")
    columns = zip(layout.keys, layout.run_together(text), strict=False)
    filled = [key for key, (start, end) in columns if len(values[key]) == end - start]
    return [*filled, layout.keys[-1]] if is_full else filled

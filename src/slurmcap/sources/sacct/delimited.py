"""Lines of `sacct -P` as text columns. sacct escapes nothing, so odd lines are read by pattern."""

from collections import Counter
from itertools import pairwise

import polars as pl

from slurmcap.errors import SlurmcapError
from slurmcap.sources import table
from slurmcap.sources.sacct import fields
from slurmcap.sources.sacct.layout import Layout
from slurmcap.sources.table import MAX_RECORD_LINES, Chunk, TextRows

_TEXT = pl.col("text")
_HAS_TIME = r"[0-9]{2}:[0-9]{2}:[0-9]{2}|[0-9]{10}"
_ISO_TIME = r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8}"
_DOUBTFUL = (
    "Free text holds the delimiter and sits so close to other text that its end is a guess. "
    "Times and resources are not affected. Export with --delimiter=$'\\x1f' to avoid this."
)


def split_rows(
    lines: pl.DataFrame, chunk: Chunk, layout: Layout, is_last: bool, warnings: Counter[str]
) -> tuple[TextRows, pl.DataFrame]:
    """The rows, and the lines held back because their row may go on in the next batch."""
    if _is_quoted(lines, layout):
        header = table.Header(layout.names, layout.delimiter, 0)
        quoted, held = table.split_quoted(lines, header, is_last)
        rows = table.as_columns(quoted, header)
        return TextRows(rows.frame.select("line", "text", *layout.read), rows.rejected), held
    counted = _count_delimiters(lines, layout)
    cut = lines.height if is_last else _last_safe_cut(counted, layout)
    counted = counted.head(cut)
    if counted["is_regular"].all():
        frame, leftovers = _split_regular(counted, chunk, layout), counted.clear()
    else:
        regular, odd, leftovers = _assemble(counted, layout)
        parts = [_split_regular(regular, chunk, layout), _split_odd(odd, layout, warnings)]
        frame = pl.concat(parts).sort("line")
    _refuse_lost_commas(leftovers, layout)
    reason = pl.format(
        f"{{}} fields where {len(layout.names)} are expected", pl.col("delimiters") + 1
    )
    rows = TextRows(_restore(frame, layout), table.reject(_restore(leftovers, layout), reason))
    return rows, lines.slice(cut)


def _is_quoted(lines: pl.DataFrame, layout: Layout) -> bool:
    """sacct never quotes, but a spreadsheet that saved its output again does."""
    if layout.is_quoted or len(layout.delimiter) > 1:
        return layout.is_quoted and len(layout.delimiter) == 1
    delimiter = pl.escape_regex(layout.delimiter)
    cell = '"(?:[0-9:T-]{19}|[A-Z_]{6,}|[a-z]+=[0-9]+,[^"]*)"' if delimiter == r"\|" else '"[^"]'
    has_quote = _TEXT.str.contains('"', literal=True)
    quoted = lines.filter(has_quote).filter(_TEXT.str.contains(f"(?:^|{delimiter}){cell}"))
    if quoted.is_empty():
        return False
    if layout.delimiter == "|":
        return quoted.height * 2 > lines.height
    delimiters = _TEXT.str.count_matches(layout.delimiter, literal=True)
    return lines.filter(~has_quote, delimiters >= len(layout.names)).height < quoted.height


def _count_delimiters(lines: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    if layout.separator != layout.delimiter:
        lines = lines.with_columns(_TEXT.str.replace_all(layout.delimiter, "\0", literal=True))
    lines = lines.with_columns(delimiters=_TEXT.str.count_matches(layout.separator, literal=True))
    return lines.with_columns(is_regular=pl.col("delimiters") == len(layout.names) - 1)


def _restore(frame: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    if layout.separator == layout.delimiter:
        return frame
    texts = pl.col(pl.String)
    return frame.with_columns(texts.str.replace_all("\0", layout.delimiter, literal=True))


def _last_safe_cut(counted: pl.DataFrame, layout: Layout) -> int:
    """Among lines that each have at least a whole row's fields."""
    is_full = pl.col("delimiters") >= len(layout.names) - 1
    tail = counted.tail(MAX_RECORD_LINES)
    cuts = tail.select(is_full & is_full.shift() & is_full.shift(-1)).to_series().arg_true()
    if cuts.is_empty():
        return 0 if counted.height < MAX_RECORD_LINES else counted.height
    return counted.height - tail.height + int(cuts[-1])


def _split_regular(lines: pl.DataFrame, chunk: Chunk, layout: Layout) -> pl.DataFrame:
    """The cells of lines, in order, that have just the right number of delimiters."""
    # Putting lines together again costs more than splitting them, so the chunk's own bytes are
    # used for those that came in it, unless they are a small part of it.
    places = lines["line"] - chunk.lines["line"][0]
    places = places.filter(places >= 0)
    if layout.separator != layout.delimiter or len(places) * 2 < chunk.lines.height:
        places = places.clear()
    others = lines["text"].head(lines.height - len(places))
    parts = [_read_cells((others + "\n").str.join("").cast(pl.Binary).item(), layout)]
    if len(places):
        cells = _read_cells(chunk.data, layout).slice(places[0], places[-1] - places[0] + 1)
        is_wanted = pl.repeat(False, cells.height, eager=True).scatter(places - places[0], True)
        parts.append(cells if cells.height == len(places) else cells.filter(is_wanted))
    frame = lines.select("line", "text").hstack(pl.concat(parts))
    # A spreadsheet saves an empty row as its delimiters.
    is_blank = pl.all_horizontal(pl.col(name).is_null() for name in layout.read)
    return frame.filter(~is_blank) if frame["Submit"].has_nulls() else frame


def _read_cells(data: bytes, layout: Layout) -> pl.DataFrame:
    """One row for each line, however many delimiters it has."""
    if not data:
        return pl.DataFrame(schema=dict.fromkeys(layout.read, pl.String))
    padded, extra_lines = table.for_polars(data)
    cells = pl.scan_csv(
        padded,
        has_header=False,
        separator=layout.separator,
        quote_char=None,
        schema={str(place): pl.String for place in range(len(layout.names))},
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
    )
    read = cells.select(pl.col(str(at)).alias(name) for name, at in layout.read.items())
    return read.collect().slice(extra_lines)


def _assemble(
    lines: pl.DataFrame, layout: Layout
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """Sorts lines into rows that split plainly, rows that must be read by pattern, and the rest."""
    is_regular = pl.col("is_regular")
    # Part of a row can have a whole row's number of delimiters by chance.
    is_suspect = ~(
        is_regular & is_regular.shift(1, fill_value=True) & is_regular.shift(-1, fill_value=True)
    )
    suspects = lines.filter(is_suspect).with_columns(is_row=_is_row(_TEXT, layout))
    rows, pieces = suspects.filter("is_row"), suspects.filter(~pl.col("is_row"))
    joined = _join_pieces(pieces, layout)
    used = joined.select(
        pl.int_ranges("line", pl.col("last_line") + 1).explode(empty_as_null=False)
    )
    pieces = pieces.join(used, on="line", how="anti", maintain_order="left")
    rows = pl.concat([rows.select("line", "text", "is_regular", last_line="line"), joined])
    rows, leftovers = _attach_leftovers(rows, pieces.filter(~is_regular), layout)
    plain = (lines.filter(~is_suspect), pieces.filter(is_regular), rows.filter(is_regular))
    regular = pl.concat(part.select("line", "text") for part in plain).sort("line")
    return regular, rows.filter(~is_regular), leftovers


def _is_row(text: pl.Expr, layout: Layout) -> pl.Expr:
    return text.str.contains(f"^{layout.row_pattern}$")


def _runs(lines: pl.DataFrame) -> pl.DataFrame:
    """Neighbouring lines as one text."""
    run = (pl.col("line").diff() != 1).fill_null(True).cum_sum().alias("run")
    return lines.group_by(run, maintain_order=True).agg(
        pl.col("line").first(), _TEXT.str.join("\n"), last_line=pl.col("line").last()
    )


def _join_pieces(pieces: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """The rows that newlines in free text spread over several lines."""
    found = _TEXT.str.extract_all(f"(?m)^{layout.row_pattern}$")
    rows = []
    for line, text, matches in _runs(pieces).select("line", "text", found=found).iter_rows():
        at, text = 0, f"\n{text}\n"
        for match in matches:
            start = text.index(f"\n{match}\n", at)
            line, at = line + text.count("\n", at, start), start
            rows.append((line, match, False, line + match.count("\n")))
    schema = {"line": pl.Int64, "text": pl.String, "is_regular": pl.Boolean, "last_line": pl.Int64}
    # Two damaged rows can pass for one whose name holds the rest, but then it has too many times.
    times = _TEXT.str.count_matches(layout.join(["", _ISO_TIME]))
    most = sum(name in fields.TIMES.values() for name in layout.names)
    return pl.DataFrame(rows, schema=schema, orient="row").filter(times <= most)


def _attach_leftovers(
    rows: pl.DataFrame, leftovers: pl.DataFrame, layout: Layout
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A row can look whole before its last text is, or without the start of its first."""
    is_blank = _TEXT.str.strip_chars() == ""
    runs = _runs(leftovers.filter(~_looks_like_output(layout))).filter(~is_blank)
    runs = runs.select(first="line", last="last_line", more=_TEXT)
    for own, theirs, texts in (
        (pl.col("last_line") + 1, "first", ("text", "more")),
        (pl.col("line") - 1, "last", ("more", "text")),
    ):
        longer = pl.concat_str(texts, separator="\n")
        grown = rows.with_columns(edge=own).join(
            runs, left_on="edge", right_on=theirs, coalesce=False
        )
        grown = grown.filter(_is_row(longer, layout))
        runs = runs.join(grown, on="first", how="anti")
        used = grown.select(
            line=pl.int_ranges("first", pl.col("last") + 1).explode(empty_as_null=False)
        )
        leftovers = leftovers.join(used, on="line", how="anti")
        replacements = grown.select(
            line=pl.min_horizontal("line", "first"),
            text=longer,
            is_regular=pl.lit(False),
            last_line=pl.max_horizontal("last_line", "last"),
        )
        rows = pl.concat([rows.join(grown, on="line", how="anti"), replacements])
    return rows, leftovers.filter(_TEXT.str.contains(r"[^\s,;|\x00]"))


def _looks_like_output(layout: Layout) -> pl.Expr:
    """A damaged row, a message or a prompt, which must be listed and not become part of a name."""
    starts_as_row = _TEXT.str.contains(
        f"^{layout.join([fields.JOB_ID + f'(?:{fields.STEP})?', ''])}"
    )
    is_damaged = (starts_as_row | _TEXT.str.contains(_HAS_TIME)) & (pl.col("delimiters") >= 3)
    return is_damaged | _TEXT.str.contains(r"^sacct: |[$#%>] .*sacct ")


def _split_odd(rows: pl.DataFrame, layout: Layout, warnings: Counter[str]) -> pl.DataFrame:
    # Of two texts side by side, the pipe belongs to Constraints, where it means "or".
    likeliest = () if "Constraints" in layout.names else ("JobName",)
    cells = _extract(rows, layout, greedy=likeliest)
    if _has_close_texts(layout):
        first, last = _extract(rows, layout, greedy=()), _extract(rows, layout, fields.FREE_TEXT)
        differs = pl.DataFrame(first[name].ne_missing(last[name]) for name in layout.read)
        warnings[_DOUBTFUL] += int(differs.select(pl.any_horizontal(pl.all()).sum()).item())
    return rows.select("line", "text").hstack(cells)


def _has_close_texts(layout: Layout) -> bool:
    """Whether two free texts have no id, time or state between them to tell them apart."""
    texts = (*fields.FREE_TEXT, "Constraints")
    fixed_fields = (*fields.IDS, "Submit", "State")
    order = [name in texts for name in layout.names if name in texts or name in fixed_fields]
    return any(map(all, pairwise(order)))


def _extract(rows: pl.DataFrame, layout: Layout, greedy: tuple[str, ...]) -> pl.DataFrame:
    groups = []
    for place, name in enumerate(layout.names):
        pattern = "(?s:.*)" if name in greedy else layout.cell_patterns[place]
        groups.append(
            f"(?P<{name}>{pattern})" if layout.read.get(name) == place else f"(?:{pattern})"
        )
    cells = rows.select(_TEXT.str.extract_groups(f"^{layout.join(groups)}$")).unnest("text")
    return cells.select(pl.all().replace("", None))


def _refuse_lost_commas(leftovers: pl.DataFrame, layout: Layout) -> None:
    lost = leftovers.filter(pl.col("delimiters") >= len(layout.names))
    if layout.delimiter == "," and lost.height:
        raise SlurmcapError(
            f"on line {lost['line'].min()!s}, the commas between fields cannot be told from those "
            f"inside them, as in TRES lists. {fields.EXPORT_AGAIN}"
        )

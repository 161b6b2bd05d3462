"""sacct's default output, in which a line of dashes gives each column's extent."""

import re
from collections import Counter

import polars as pl

from slurmcap.errors import SlurmcapError
from slurmcap.sources.sacct import fields
from slurmcap.sources.sacct.layout import Layout
from slurmcap.sources.table import TextRows, reject

MAX_ROW_LINES = 20
_NEEDED_WHOLE = (*fields.IDS, *fields.GPU_LISTS, *fields.TIMES.values())
_LABELS = ("Cluster", "User", "Account", "Partition", "QOS", "JobName", "Reservation", "Reason")
_TEXT = pl.col("text")
_MISALIGNED = "text that does not line up with the header"


def split_rows(
    lines: pl.DataFrame, layout: Layout, is_last: bool, warnings: Counter[str]
) -> tuple[TextRows, pl.DataFrame]:
    """The rows, and the lines held back because their row may go on in the next batch."""
    extents = layout.extents
    lines = lines.with_columns(is_plain=_TEXT.str.contains(f"^{_row_pattern(layout)}$"))
    plain_places = lines["is_plain"].arg_true()
    can_hold = lines.height < 100 * MAX_ROW_LINES
    cut = int(plain_places[-1]) if len(plain_places) else 0 if can_hold else lines.height
    lines, held = (lines, lines.clear()) if is_last else (lines.head(cut), lines.slice(cut))
    cells = {
        name: _TEXT.str.slice(extents[place][0], extents[place][1] - extents[place][0])
        for name, place in layout.read.items()
    }
    plain = lines.filter("is_plain").select("line", "text", **cells)
    odd, strays = _split_odd(lines.filter(~pl.col("is_plain")), layout)
    frame = pl.concat([plain, pl.DataFrame(odd, plain.schema, orient="row")]).sort("line")
    frame = frame.with_columns(pl.col(*layout.read).str.strip_chars(" ").replace("", None))
    rows = TextRows(_handle_cut_cells(frame, layout, warnings), reject(strays, _MISALIGNED))
    return rows, held.drop("is_plain")


def _row_pattern(layout: Layout, character: str = r"[\x00-\x7f]") -> str:
    """Spaces between the columns and a digit in Submit. Editors may have trimmed the end."""
    submit = layout.read["Submit"]
    pattern, at = "", 0
    for place, (start, end) in enumerate(layout.extents):
        is_last = place == len(layout.extents) - 1
        width = f"{{0,{end - start}}}" if is_last else f"{{{end - start}}}"
        allowed = r"[0-9A-Za-z:+/,. -]" if place == submit else character
        gap = f" {{0,{start - at}}}" if is_last and place != submit else f" {{{start - at}}}"
        pattern, at = f"{pattern}{gap}{allowed}{width}", end
    return f"{pattern} *"


def _split_odd(lines: pl.DataFrame, layout: Layout) -> tuple[list[list[object]], pl.DataFrame]:
    """sacct pads by bytes, so other characters than ASCII shift what follows, as newlines do."""
    pattern = re.compile(_row_pattern(layout, "."), re.DOTALL)
    numbers, texts = lines["line"].to_list(), lines["text"].to_list()
    rows: list[list[object]] = []
    strays, at = [], 0
    while at < len(texts):
        for end in range(at + 1, min(at + MAX_ROW_LINES, len(texts)) + 1):
            text = "\n".join(texts[at:end])
            is_unbroken = numbers[end - 1] - numbers[at] == end - 1 - at
            if is_unbroken and (cells := _cells(text, pattern, layout)):
                rows.append([numbers[at], text, *cells])
                at = end
                break
        else:
            strays.append(numbers[at])
            at += 1
    return rows, lines.filter(pl.col("line").is_in(strays), _TEXT.str.strip_chars() != "")


def _cells(text: str, pattern: re.Pattern[str], layout: Layout) -> list[str] | None:
    """The cells, if the text lines up by its bytes or, as when it was not UTF-8, its characters."""
    submit = slice(*layout.extents[layout.read["Submit"]])
    for row in (text.encode().decode("ascii", "surrogateescape"), text):
        if pattern.fullmatch(row.ljust(layout.extents[-1][1])) and re.search("[0-9]", row[submit]):
            cells = (row[slice(*layout.extents[place])] for place in layout.read.values())
            return [cell.encode(errors="surrogateescape").decode(errors="ignore") for cell in cells]
    return None


def _handle_cut_cells(frame: pl.DataFrame, layout: Layout, warnings: Counter[str]) -> pl.DataFrame:
    is_job = ~pl.col("JobID" if "JobID" in layout.read else "JobIDRaw").str.contains(r"^[^\[]*\.")
    for name, place in layout.read.items():
        start, end = layout.extents[place]
        cell = pl.col(name)
        is_cut = is_job & cell.str.ends_with("+") & (cell.str.len_bytes() >= end - start - 3)
        if name == "JobID":  # a cut range still names its array
            is_cut &= ~cell.str.contains("[", literal=True)
        cut = frame.filter(is_cut)[name]
        if cut.is_empty() or name == "State":
            continue
        if name in _NEEDED_WHOLE:
            lost = "GPU counts" if name in fields.GPU_LISTS else "ids" if "ID" in name else "times"
            raise SlurmcapError(
                f'sacct cut {name} to {end - start} characters ("{cut[0]}"), so the {lost} are '
                f"lost. {fields.EXPORT_AGAIN}"
            )
        warnings[f"sacct cut {name} short. Export with --parsable2 to keep it whole."] += len(cut)
        if name == "NodeList":
            whole = pl.when(cell.str.starts_with("None")).then(pl.lit("None assigned"))
            frame = frame.with_columns(pl.when(is_cut).then(whole).otherwise(cell).alias(name))
        elif name not in _LABELS:
            frame = frame.with_columns(pl.when(~is_cut.fill_null(False)).then(cell).alias(name))
    return frame

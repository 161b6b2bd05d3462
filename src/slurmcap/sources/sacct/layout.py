"""Which fields a sacct export has and how they are laid out, from its header or without one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from slurmcap.errors import SlurmcapError
from slurmcap.sources.plain_columns import letters_of, our_name
from slurmcap.sources.reading import ReadOptions
from slurmcap.sources.sacct import fields
from slurmcap.sources.table import split_line

MAX_HEADER_CHARACTERS = 10_000
_USUAL_DELIMITERS = ("|", "\x1f", "\t", ";", ",")
_ANY_FIELD = "|".join(sorted(fields.FIELDS, key=len, reverse=True))
_FIRST_GAP = re.compile(rf"(?:{_ANY_FIELD})(.{{1,20}}?)(?:{_ANY_FIELD})(?:\1|$)", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    names: tuple[str, ...]  # sacct's spelling; empty for a column that is not one of its fields
    delimiter: str  # empty for fixed width
    is_quoted: bool = False  # or padded with spaces: written by something other than sacct
    extents: tuple[tuple[int, int], ...] = ()  # of fixed-width columns

    @property
    def separator(self) -> str:
        """One byte that stands for the delimiter. A Source never gives NUL, so that is free."""
        return self.delimiter if len(self.delimiter.encode()) == 1 else "\0"

    @cached_property
    def read(self) -> dict[str, int]:
        """The place of each field that is read."""
        return {name: self.names.index(name) for name in self.names if name in fields.READ}

    @cached_property
    def cell_patterns(self) -> list[str]:
        is_tres = ["TRES" in name for name in ("", *self.names, "")]
        return [
            fields.cell_pattern(name, self.separator, is_tres[index] or is_tres[index + 2])
            for index, name in enumerate(self.names)
        ]

    @cached_property
    def row_pattern(self) -> str:
        return self.join([f"(?:{pattern})" for pattern in self.cell_patterns])

    def join(self, patterns: Sequence[str]) -> str:
        return rf"\x{ord(self.separator):02x}".join(patterns)


def parse_header(line: str, next_line: str, options: ReadOptions) -> Layout | None:
    """The layout that a line announces, if it is a header of sacct's."""
    if len(line) > MAX_HEADER_CHARACTERS:
        return None
    if re.fullmatch(r" *-+(?: +-+)+ *", next_line):
        extents = tuple(dashes.span() for dashes in re.finditer("-+", next_line))
        spellings = [line[start:end] for start, end in extents]
        is_ours = is_sacct_header(spellings, options)
        return Layout(field_names(spellings), "", extents=extents) if is_ours else None
    gap = _FIRST_GAP.match(line)
    is_padded = bool(gap and gap[1] != gap[1].strip(" ") and gap[1].strip(" ") in _USUAL_DELIMITERS)
    delimiters = [*_USUAL_DELIMITERS, *([gap[1]] if gap and not is_padded else [])]
    splits = {d: split_line(line, d) if len(d) == 1 else line.split(d) for d in delimiters}
    delimiter = max(splits, key=lambda d: _count_fields(splits[d]))
    if not is_sacct_header(splits[delimiter], options):
        return None
    return Layout(field_names(splits[delimiter]), delimiter, is_quoted='"' in line or is_padded)


def field_names(spellings: Sequence[str]) -> tuple[str, ...]:
    return tuple(fields.field_name(spelling) or "" for spelling in spellings)


def _count_fields(spellings: Sequence[str]) -> tuple[int, int]:
    exact = sum(spelling.lower() in fields.FIELDS for spelling in spellings)
    return sum(map(bool, field_names(spellings))), exact


def is_sacct_header(spellings: Sequence[str], options: ReadOptions) -> bool:
    """A site's own table may borrow some of sacct's names, and must keep its other columns."""
    names = set(field_names(spellings)) - {""}
    others = [name for name in spellings if name.strip() and not fields.field_name(name)]
    mapped = set(map(letters_of, options.columns.values()))
    if len(names) < 2 or len(others) > len(names) or mapped & set(map(letters_of, others)):
        return False
    has_id = bool(names & set(fields.IDS))
    if names & set(fields.GPU_LISTS):
        return "Submit" in names or not any(map(our_name, others))
    is_verbatim = any(name.strip().lower() in ("jobid", "jobidraw") for name in spellings)
    return has_id and is_verbatim and len(names) > 2 and not any(map(our_name, others))


def guess_layout(lines: Sequence[str], options: ReadOptions) -> Layout | None:
    """The layout of a file with no header: the fields that the user gave, or Open XDMoD's."""
    names = _given_fields(options.fields) if options.fields else fields.XDMOD
    sample = pl.Series([line for line in lines if line.strip()][:200], dtype=pl.String)
    gap = re.match(r"[\w.+]*([^\w.+]+)", sample[0]) if len(sample) else None
    delimiters = [*_USUAL_DELIMITERS, *([gap[1]] if gap else [])] if options.fields else ["|"]
    best, most = None, 0
    for delimiter in delimiters:
        for layout in (Layout(names, delimiter), Layout((*names, ""), delimiter)):
            rows = sample.str.replace_all(delimiter, layout.separator, literal=True)
            is_exact = (
                rows.str.count_matches(layout.separator, literal=True) == len(layout.names) - 1
            )
            matches = rows.str.contains(f"^{layout.row_pattern}$")
            if not layout.names[-1]:  # sacct -p ends each row with the delimiter
                matches &= rows.str.ends_with(layout.separator)
            score = int(matches.sum()) + int((matches & is_exact).sum())
            if score > most and matches.sum() * 2 >= len(sample):
                best, most = layout, score
    return best


def _given_fields(spellings: Sequence[str]) -> tuple[str, ...]:
    names = field_names(spellings)
    if "" in names:
        raise SlurmcapError(
            f'--fields has "{spellings[names.index("")]}", which is not a field of sacct\'s. '
            "Give the list that followed sacct's -o."
        )
    return names


def check_fields(names: Sequence[str]) -> None:
    """Refuses an export that lacks what identifies an attempt or measures it."""
    has = set(names)
    if "Submit" not in has:
        lack = "no Submit column (nor has sacct's default or --long format), so no arrivals"
    elif not has & set(fields.IDS):
        lack = "no JobID column, so jobs cannot be told from their steps"
    elif not (has & {"Elapsed", "ElapsedRaw"} or has >= {"Start", "End"}):
        lack = "neither Start and End nor Elapsed, so run times are unknown"
    else:
        return
    raise SlurmcapError(f"it has {lack}. {fields.EXPORT_AGAIN}")

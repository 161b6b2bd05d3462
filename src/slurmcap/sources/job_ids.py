"""Job ids that a spreadsheet or a data frame took for numbers."""

import re
from collections.abc import Sequence
from decimal import Decimal

import polars as pl

from slurmcap.errors import SlurmcapError

_SCIENTIFIC = r"[1-9](?:[.,][0-9]+)?[Ee]\+[0-9]{1,2}"
_GROUPED = r"[0-9]{1,3}(?:[, '’\u00a0\u202f][0-9]{3})+|[0-9]{1,3}(?:\.[0-9]{3}){2,}"
_DECIMAL_COMMA = r"[0-9]+,[0-9]{1,2}"


def as_ids(column: pl.Series) -> pl.Series:
    """The ids without thousands separators, an exponent, or a `.0` that every one of them has."""
    if column.cast(pl.UInt64, strict=False).null_count() == column.null_count():
        return column
    column = column.str.strip_chars()
    # 12.345 could be a step, unless a neighbour such as 12.045 shows that the dot marks thousands.
    if column.str.contains(r"^[0-9]{1,3}\.(?:0[0-9]{2}|[0-9]{3}\.[0-9]{3})$").any():
        column = column.str.replace(r"^([0-9]{1,3})\.([0-9]{3})$", "${1}${2}")
    changed = column.filter(column.str.contains(f"^(?:{_SCIENTIFIC}|{_GROUPED}|{_DECIMAL_COMMA})$"))
    if len(changed):
        column = column.replace({text: _digits(text, column.name) for text in changed})
    return column.str.strip_suffix(".0") if column.str.ends_with(".0").all() else column


def lacks_what_its_job_has(job_id: pl.Expr, names: Sequence[str]) -> pl.Expr:
    """Whether the row is a step that lost its `.0`, given the columns that steps leave blank."""
    is_blank = pl.all_horizontal(pl.col(name).is_null() for name in names)
    is_bare = is_blank & ~job_id.str.contains(".", literal=True)
    filled = job_id.filter(~is_blank & job_id.is_in(job_id.filter(is_bare).implode()))
    return (is_bare & job_id.is_in(filled.implode())).fill_null(False)


def _digits(text: str, column_name: str) -> str:
    if re.fullmatch(_DECIMAL_COMMA, text):
        return text.replace(",", ".")
    if "+" not in text:
        return "".join(filter(str.isdigit, text))
    number = Decimal(text.replace(",", "."))
    if number.as_tuple().exponent != 0:
        raise SlurmcapError(
            f'a spreadsheet rounded the ids in {column_name}, as in "{text}", so jobs and steps '
            "cannot be told apart. Load the original file, or import that column as text and save "
            "it again."
        )
    return str(number)

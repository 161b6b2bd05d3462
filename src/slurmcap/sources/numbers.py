"""Numbers as spreadsheets write them: decimal commas and thousands separators."""

import polars as pl

from slurmcap.errors import SlurmcapError

_GROUPING_MARKS = r"[ '’_]"


def with_decimal_points(column: pl.Series, delimiter: str, is_whole: bool = False) -> pl.Series:
    """The column with its numbers spelled as `1234.5`. Its other cells are left alone."""
    column = column.str.normalize("NFKC")  # full-width digits, and spaces that do not break
    suspects = column.filter(column.str.contains(r"^[-+]?[0-9]+[^0-9:A-Za-z-][^:A-Za-z-]*$"))
    if suspects.is_empty():
        return column
    suspects = suspects.unique(maintain_order=True)
    plain = suspects.str.replace_all(rf"{_GROUPING_MARKS}([0-9]{{3}})", "${1}")
    decimal = _decimal_mark(column, plain, delimiter, is_whole)
    grouping = "," if decimal == "." else "."
    is_grouped = plain.str.contains(
        rf"^[-+]?[0-9]{{1,3}}(?:[{grouping}][0-9]{{2,3}})*[{grouping}][0-9]{{3}}(?:[{decimal}][0-9]*)?$"
    )
    plain = plain.str.replace_all(grouping, "", literal=True).zip_with(is_grouped, plain)
    return column.replace(suspects, plain.str.replace(decimal, ".", literal=True))


def _decimal_mark(column: pl.Series, numbers: pl.Series, delimiter: str, is_whole: bool) -> str:
    doubtful = numbers.str.contains(r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$")
    clear = numbers.filter(~doubtful)
    points = clear.str.contains(r"^[^.]*\.[0-9]*$|^[^.]*,[0-9]+,[0-9]{3}$").sum()
    commas = clear.str.contains(r"^[^,]*,[0-9]*$|^[^,]*\.[0-9]{3}\.[0-9]{3}$").sum()
    if points != commas:
        return "." if points > commas else ","
    if not doubtful.any():
        return "."
    example = str(numbers.filter(doubtful)[0])
    mark = "," if "," in example else "."
    if is_whole and not column.str.ends_with(f"{mark}000").all():
        return "." if mark == "," else ","
    has_ungrouped = column.str.contains(r"^[0-9]{4,}$").any()
    if has_ungrouped or (mark == "." and delimiter != ";"):
        return mark
    if delimiter == ",":
        return "."
    raise SlurmcapError(
        f'in the column {column.name}, the mark in "{example}" could be a decimal mark or a '
        "thousands separator. Save the file again without thousands separators, and with commas "
        "between cells."
    )

"""A Parquet file as text columns, so that it is read by the same rules as a CSV."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl

from slurmcap.errors import SlurmcapError
from slurmcap.sources.reading import REJECTED_ROWS
from slurmcap.sources.source import Source
from slurmcap.sources.table import TextRows

BATCH_ROWS = 200_000


def column_names(source: Source) -> list[str]:
    with _open(source) as file:
        return list(file.schema_arrow.names)


def read_parquet(source: Source, names: Sequence[str]) -> Iterator[TextRows]:
    """The columns under `names`, one for each in the file. An empty name leaves its column out."""
    with _open(source) as file:
        schema = file.schema_arrow
        wanted = {name: schema.names[names.index(name)] for name in names if name}
        batches = file.iter_batches(BATCH_ROWS, columns=list(wanted.values()))
        first_row = 1
        for batch in batches if file.metadata.num_rows else [schema.empty_table()]:
            frame = pl.DataFrame(
                _as_text(pl.Series(name, batch.column(theirs))) for name, theirs in wanted.items()
            )
            yield TextRows(
                frame.with_columns(
                    line=pl.int_range(pl.len()) + first_row,
                    text=pl.concat_str(pl.all().fill_null(""), separator=","),
                ),
                pl.DataFrame(schema=REJECTED_ROWS),
            )
            first_row += frame.height


@contextmanager
def _open(source: Source) -> Iterator[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(source.path) as file:
            yield file
    except (
        pa.ArrowException,
        OSError,
        KeyError,
        UnicodeError,
        pl.exceptions.ComputeError,
    ) as error:
        raise SlurmcapError(
            f"it is a damaged or compressed Parquet file ({error}). Decompress or rewrite it."
        ) from error


def _as_text(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if isinstance(dtype, pl.Datetime):
        return column.dt.to_string("%Y-%m-%dT%H:%M:%S%.f" + ("%:z" if dtype.time_zone else ""))
    if isinstance(dtype, pl.Duration):
        seconds = (column.dt.total_microseconds() / 1e6).cast(pl.String)
        return ("0:00:" + seconds).alias(column.name)
    if dtype == pl.List(pl.String):
        return column.list.join(",")
    if dtype.is_nested():
        return pl.Series(column.name, dtype=pl.String).clear(column.len())
    if dtype.is_float():  # pandas stores whole numbers as floats once a column has a gap
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String, strict=False).replace("", None)

"""The views that the recorded schedule is made from, as frames."""

import polars as pl
import polars.selectors as cs

from slurmcap.cluster.arrays import Floats, Ints, floats, ints
from slurmcap.warehouse.history import History


def read_table(history: History, view: str) -> pl.DataFrame:
    """The rows of the period's cluster, with times as seconds since the epoch."""
    frame = history.frame(view)
    if "cluster" in frame.columns:
        frame = frame.filter(pl.col("cluster") == history.period.cluster)
    return frame.with_columns(cs.datetime().dt.epoch("us") / 1e6)


def whole(column: pl.Series) -> Ints:
    """Unknown counts as nothing."""
    return ints(column.fill_null(0).round().clip(0).cast(pl.Int64).to_numpy())


def moments(column: pl.Series, unknown: float) -> Floats:
    return floats(column.fill_null(unknown).to_numpy())


def row_kinds(frame: pl.DataFrame) -> tuple[pl.DataFrame, Ints]:
    """The distinct rows, and for each row its place among them."""
    kinds = frame.unique(maintain_order=True)
    numbered = kinds.with_row_index("kind")
    joined = frame.join(numbered, on=frame.columns, nulls_equal=True, maintain_order="left")
    return kinds, ints(joined["kind"].to_numpy())

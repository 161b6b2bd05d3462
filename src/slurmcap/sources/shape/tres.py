"""Counts that Slurm gives for each type of GPU."""

import polars as pl

from slurmcap.sources import cells

TYPED_GPUS = r"gres/gpu:([^=,]+)=(\d+)"


def stated_gpus(tres: pl.Expr) -> pl.Expr:
    """The GPUs in a TRES list, and null if it names none: they may only be untracked."""
    return pl.when(tres.str.contains(r"gres/gpu[:=]")).then(cells.tres_gpus(tres))


def by_gpu_type(frame: pl.DataFrame, tres: pl.Expr) -> pl.DataFrame:
    """Each row once for each typed entry in its TRES list, with `gpu_type` and `typed_gpus`."""
    entry = pl.col("entry")
    return (
        frame.with_columns(entry=tres.str.extract_all(TYPED_GPUS))
        .explode("entry")
        .filter(entry.is_not_null())
        .with_columns(
            gpu_type=entry.str.extract(TYPED_GPUS, 1),
            typed_gpus=cells.count(entry.str.extract(TYPED_GPUS, 2)),
        )
    )

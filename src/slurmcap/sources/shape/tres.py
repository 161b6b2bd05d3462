"""The GPUs in a listing's TRES."""

import polars as pl

from slurmcap.sources import gres


def stated_gpus(tres: pl.Expr) -> pl.Expr:
    """The GPUs in a TRES list, and null if it names none: they may only be untracked."""
    total = gres.total(tres)
    return pl.when(total.struct["names_gpus"]).then(total.struct["gpus"])


def by_gpu_type(frame: pl.DataFrame, tres: pl.Expr) -> pl.DataFrame:
    """Each row once for each type of GPU in its TRES list, with `gpu_type` and `typed_gpus`."""
    entry = pl.col("entry")
    return (
        frame.with_columns(entry=gres.by_type(tres), all_tres=tres)
        .explode("entry")
        .with_columns(gpu_type=entry.struct["gpu_type"], typed_gpus=entry.struct["gpus"])
        # A type that only the shards have is not a count of no GPUs.
        .filter(pl.col("all_tres").str.contains("gpu:" + pl.col("gpu_type") + "=", literal=True))
    )


def with_gpu_fraction(capacity: pl.DataFrame) -> pl.DataFrame:
    """Slurm counts a MIG slice as one GPU, so each type needs its share of a whole one."""
    return capacity.with_columns(gpu_fraction=gres.slice_fraction(pl.col("gpu_type")).fill_null(1))

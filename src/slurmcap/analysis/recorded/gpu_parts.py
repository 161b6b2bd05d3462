"""The replay counts in whole numbers, so GPUs that jobs share are counted in equal parts."""

import math
from collections.abc import Iterable
from fractions import Fraction

import polars as pl

# Enough for sevenths and quarters together with percentages. Anything finer is rounded.
MOST_PARTS = 700


def in_parts(attempts: pl.DataFrame) -> pl.DataFrame:
    """Adds `gpu_parts`, what each attempt held, and makes `gpu_fraction` the size of one part.

    `gpus` becomes what Slurm's caps on GPUs count, which is nothing for shards and MPS shares.
    """
    # A share of unknown size holds a whole GPU here, so that it never looks like room.
    held = pl.col("gpus").fill_null(0) * pl.col("gpu_fraction").fill_null(1)
    on_gpus = attempts.filter(resource="gpu")
    parts = {
        pool: _common_parts(amounts)
        for pool, amounts in on_gpus.group_by("hardware_pool").agg(held.unique()).rows()
    }
    # A pool of the config's can span several kinds of hardware, whose amounts are then added up.
    for _, kinds in (
        on_gpus.group_by("pool").agg(pl.col("hardware_pool").unique()).sort("pool").rows()
    ):
        parts |= dict.fromkeys(kinds, min(math.lcm(*(parts[kind] for kind in kinds)), MOST_PARTS))
    per_gpu = pl.col("hardware_pool").replace_strict(parts, default=1, return_dtype=pl.Int64)
    per_gpu = pl.when(resource="gpu").then(per_gpu).otherwise(1)
    return attempts.with_columns(
        gpu_parts=pl.max_horizontal((held * per_gpu).round(), held > 0).cast(pl.Int64),
        gpu_fraction=1 / per_gpu,
        gpus=pl.when("is_gpu_shared").then(0).otherwise("gpus"),
    )


def part_sizes(attempts: pl.DataFrame, by: str) -> dict[str, float]:
    """The whole GPUs in one part, for each value of this column."""
    return dict(
        attempts.filter(resource="gpu").group_by(by).agg(pl.col("gpu_fraction").min()).rows()
    )


def _common_parts(amounts: Iterable[float]) -> int:
    fractions = (Fraction(amount).limit_denominator(MOST_PARTS) for amount in amounts)
    return min(math.lcm(*(each.denominator for each in fractions)), MOST_PARTS)

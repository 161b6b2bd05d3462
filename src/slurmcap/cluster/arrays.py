"""The array types that the cluster and the replay are made of."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]

NONE = -1
"""Stands for no job, node, limit or reservation in an array of indices."""


def ints(values: ArrayLike, count: int | None = None) -> Ints:
    return _column(values, count, np.int64)


def floats(values: ArrayLike, count: int | None = None) -> Floats:
    return _column(values, count, np.float64)


def bools(values: ArrayLike, count: int | None = None) -> Bools:
    return _column(values, count, np.bool_)


def offsets(counts: ArrayLike) -> Ints:
    """Where each group starts when groups of these sizes are laid end to end, then the total."""
    return np.concatenate(([0], np.cumsum(ints(counts))))


def _column(values: ArrayLike, count: int | None, dtype: DTypeLike) -> NDArray:  # type: ignore[type-arg]
    # Always a writable, contiguous copy: numba compiles afresh for any other kind of array.
    shaped = values if count is None else np.broadcast_to(values, count)
    return np.array(shaped, dtype=dtype, order="C", ndmin=1)

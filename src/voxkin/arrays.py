"""The array type of all signatures, whose shapes are given in comments, and ways to get one."""

from typing import Any

import numpy as np

from voxkin.errors import DataError

type Array = np.ndarray[Any, Any]


def as_array(values: Any, dtype: Any = None) -> Array:
    """As NumPy converts them. A PyTorch tensor may be on any device, or track its gradient."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        values = values.float() if "bfloat16" in str(values.dtype) else values  # NumPy lacks it
        values = values.numpy()
    return np.asarray(values, dtype)


def as_frames(values: Any) -> Array:
    """As `as_array`, for (frames, dims), in single precision unless they have more."""
    if (array := as_array(values)).ndim != 2:
        raise DataError(f"frames must have the shape (frames, dims), not {array.shape}")
    return array.astype(np.result_type(array, np.float32), copy=False)


def as_rows(values: Any, name: str, dims: int | None = None) -> Array:
    """A user's matrix as finite (rows, dims). Errors call it `name`."""
    if (rows := as_array(values)).dtype.kind not in "fiu" or rows.ndim != 2 or not rows.size:
        raise DataError(f"{name} must be rows of numbers, not {rows.dtype} of shape {rows.shape}")
    if dims is not None and rows.shape[1] != dims:
        raise DataError(f"{name} must have {dims} columns, not {rows.shape[1]}")
    if not -1e18 < float(rows.min()) <= float(rows.max()) < 1e18:  # squares must fit in float32
        row = (abs(rows.astype(float)) < 1e18).all(axis=1).argmin()
        raise DataError(f"{name}: row {row} is NaN, infinite or absurdly large")
    return rows


def quantile(values: Array, fraction: float) -> float:
    """The nearest order statistic, at a twentieth of the cost of `np.quantile` on short input."""
    rank = round(fraction * (len(values) - 1))
    return float(np.partition(values, rank)[rank])

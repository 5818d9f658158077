"""The arithmetic of log-likelihood ratios that all calibrations share."""

import numpy as np

from voxkin.arrays import Array


def weighted(scores: Array, sums: Array) -> Array:
    """The unbounded log ratios. `sums` holds each trial's w·c, for the offset and each score."""
    ratios: Array = sums[:, 0] + np.einsum("ts,ts->t", softplus(sums[:, 1:]), scores)
    return ratios


def bounded(ratios: Array, bounds: Array) -> Array:
    """Limit log ratios smoothly, so that the order of trials survives."""
    low, high = bounds
    limited: Array = low + softplus(ratios - low) - softplus(ratios - high)
    return limited


def unbounded(ratios: Array, bounds: Array) -> Array:
    """The inverse of `bounded`, to about 30 past either bound."""
    low, high = bounds
    room = -np.expm1(np.minimum([low - ratios, ratios - high], -1e-13))
    free: Array = ratios + np.log(room[0]) - np.log(room[1])
    return free


def softplus(values: Array) -> Array:
    """ln(1 + eˣ), which never overflows."""
    result: Array = np.maximum(values, 0) + np.log1p(np.exp(-abs(values)))
    return result

"""Sums over frames: float32 for speed within a run of frames, float64 across runs."""

from typing import NamedTuple

import numpy as np

from voxkin.arrays import Array
from voxkin.kernels.compiler import inline
from voxkin.kernels.vector import aligned, round_up

_RUN = 4096


class Sums(NamedTuple):
    """The float32 sums of this run, and the float64 total of the earlier ones."""

    recent: Array
    total: Array


def new_sums(rows: int, columns: int) -> Sums:
    """Zeros, with whole vectors in each row."""
    recent = aligned(rows, round_up(columns))
    return Sums(recent, np.zeros(recent.shape))


@inline
def flush(sums: Sums, done: int, frames: int) -> None:
    """Move the recent sums into the total, if a run or the input has just ended."""
    if done % _RUN == 0 or done == frames:
        for row in range(sums.total.shape[0]):
            for column in range(sums.total.shape[1]):
                sums.total[row, column] += sums.recent[row, column]
                sums.recent[row, column] = 0

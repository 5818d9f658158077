"""Cutting a signal into overlapping frames, one frame to a lane."""

from voxkin.arrays import Array
from voxkin.kernels.compiler import inline
from voxkin.kernels.simd import load, store, transpose
from voxkin.kernels.vector import LANES


@inline
def copy_span(samples: Array, first: int, span: Array) -> None:
    """span = samples[first : first + len(span)], with zeros beyond either end."""
    if 0 <= first <= len(samples) - len(span):
        for i in range(0, len(span), LANES):
            store(span, (i,), load(samples, (first + i,)))
    else:
        for i in range(len(span)):
            span[i] = samples[first + i] if 0 <= first + i < len(samples) else 0


@inline
def cut_frames(samples: Array, first: int, hop: int, span: Array, columns: Array) -> None:
    """columns[i, lane] = samples[first + lane·hop + i]. `span` holds LANES·hop + len(columns)."""
    copy_span(samples, first, span)
    for i in range(0, len(columns), LANES):
        transpose(span, (i,), hop, columns, (i, 0), LANES)

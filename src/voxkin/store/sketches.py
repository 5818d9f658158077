"""A few hundred bytes for each voiceprint, whose Hamming distances follow its cosines.

Each bit is the sign of a random projection (Charikar, 2002). Stores keep these bits, so nothing
here can change within a format.
"""

import hashlib
from collections.abc import Sequence
from functools import cache

import numpy as np

from voxkin.arrays import Array
from voxkin.frontend.inputs import InputKind
from voxkin.model.band import POOLED, Band
from voxkin.model.model import Model
from voxkin.model.voiceprint import Voiceprint

SHORTLIST = 48  # of the nearest sketches, whose voiceprints are then scored
WORD = np.dtype("<i8")
_LONG_BITS, _SHORT_BITS = 2048, 1024  # a long vector's cosines are small, and need more bits


def sketches(model: Model, voiceprints: Sequence[Voiceprint]) -> list[dict[InputKind, bytes]]:
    """Each voiceprint's sketch in each band that it has. A model that cannot adapt has none."""
    found: list[dict[InputKind, bytes]] = [{} for _ in voiceprints]
    for band in model.bands if model.adapts else ():
        if chosen := [n for n, each in enumerate(voiceprints) if band.kind in each.statistics]:
            rows = _in_band(band, [voiceprints[n] for n in chosen])
            for n, row in zip(chosen, rows, strict=True):
                found[n][band.kind] = row.tobytes()
    return found


def _in_band(band: Band, voiceprints: Sequence[Voiceprint]) -> Array:
    parts = []
    for name, subsystem in band.principals.items():
        assert subsystem.vector_scorer
        summaries = [it.statistics[band.kind].summaries[f"{name}/{POOLED}"] for it in voiceprints]
        parts.append(_projected(subsystem.vector_scorer.project(summaries)) > 0)
    return np.packbits(np.hstack(parts), axis=1)


def _projected(vectors: Array) -> Array:
    """A long vector is folded onto itself with random signs, which needs no matrix."""
    count, dims = vectors.shape
    projected: Array
    if dims < _LONG_BITS:
        projected = vectors @ _signs(dims * _SHORT_BITS).reshape(dims, -1)
    else:
        padded = np.pad(vectors * _signs(dims), [(0, 0), (0, -dims % _LONG_BITS)])
        projected = padded.reshape(count, -1, _LONG_BITS).sum(axis=1)
    return projected


@cache
def _signs(count: int) -> Array:
    """From a hash, since NumPy's generators may change between its releases."""
    data = hashlib.shake_128(b"voxkin sketch").digest(count // 8 + 1)
    signs: Array = np.unpackbits(np.frombuffer(data, np.uint8), count=count) * np.float32(2) - 1
    return signs

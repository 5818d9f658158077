"""Frames for training, in fixed shards. Each is a light description that loads from the cache."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxkin.arrays import Array
from voxkin.cache import Cache
from voxkin.errors import DataError
from voxkin.frontend.frames import FrontEnd, Piece
from voxkin.material.survey import Entry


def frames_of(piece: Piece, frontend: FrontEnd, entry: Entry) -> Array:
    try:
        return frontend(piece, entry.line)
    except DataError as error:
        raise error.about(entry.recording) from error


@dataclass(frozen=True)
class FrameShard:
    key: str  # names the frames, and so whatever is trained on them
    cache: Cache
    frontend: FrontEnd
    rate: int
    parts: Sequence[tuple[Entry, float]]  # a recording, and the share of its frames to take

    def __call__(self) -> Array:
        return self.cache.array(self.key, self._compute)

    def _compute(self) -> Array:
        taken = []
        for entry, share in self.parts:
            for piece in entry.analyzed(self.cache, self.rate):
                frames = frames_of(piece, self.frontend, entry)
                taken.append(frames[np.arange(0, len(frames) - 0.5, 1 / share).astype(np.intp)])
        return np.concatenate(taken)


class Held:
    """A shard that stays loaded between passes, and is sent to a worker without its frames."""

    def __init__(self, shard: FrameShard) -> None:
        self._shard, self._load = shard, functools.cache(shard.__call__)

    def __call__(self) -> Array:
        return self._load()

    def __reduce__(self) -> tuple[type["Held"], tuple[FrameShard]]:
        return Held, (self._shard,)


def even_cap(amounts: Array, budget: float) -> float:
    """The largest c with Σ min(amount, c) ≤ budget: long recordings give way first."""
    ordered = np.sort(amounts)
    caps = (budget - np.cumsum(ordered) + ordered) / np.arange(len(ordered), 0, -1)
    binding = caps[caps < ordered]
    return float(binding[0]) if len(binding) else float(ordered[-1])

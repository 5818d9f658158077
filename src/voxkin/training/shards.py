"""Frames for training, in fixed shards. Each is a light description that loads from the cache."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxkin.arrays import Array
from voxkin.cache import Cache
from voxkin.errors import DataError
from voxkin.frontend.frames import AnyFrontEnd
from voxkin.frontend.inputs import Analyzed, InputKind
from voxkin.training.scan import ScannedUtterance


def frames_of(piece: Analyzed, frontend: AnyFrontEnd, utterance: ScannedUtterance) -> Array:
    """The front end's frames. An error names the recording."""
    try:
        return frontend(piece, utterance.channel_type)
    except DataError as error:
        raise error.about(utterance.recording) from error


@dataclass(frozen=True)
class FrameShard:
    """Loads the frames of some recordings."""

    key: str  # names the frames, and so whatever is trained on them
    cache: Cache
    frontend: AnyFrontEnd
    kind: InputKind
    parts: Sequence[
        tuple[ScannedUtterance, float]
    ]  # a recording, and the share of its frames to take

    def __call__(self) -> Array:
        """(frames, dims)."""
        return self.cache.array(self.key, self._compute)

    def _compute(self) -> Array:
        taken = []
        for utterance, share in self.parts:
            for piece in utterance.analyzed(self.cache, self.kind):
                frames = frames_of(piece, self.frontend, utterance)
                taken.append(frames[np.arange(0, len(frames) - 0.5, 1 / share).astype(np.intp)])
        return np.concatenate(taken)


class Held:
    """A shard that stays loaded between passes, and is sent to a worker without its frames."""

    def __init__(self, shard: FrameShard) -> None:
        self._shard, self._load = shard, functools.cache(shard.__call__)

    def __call__(self) -> Array:
        """(frames, dims)."""
        return self._load()

    def __reduce__(self) -> tuple[type[Held], tuple[FrameShard]]:
        return Held, (self._shard,)


def even_cap(amounts: Array, budget: float) -> float:
    """The largest c with Σ min(amount, c) ≤ budget: long recordings give way first."""
    ordered = np.sort(amounts)
    caps = (budget - np.cumsum(ordered) + ordered) / np.arange(len(ordered), 0, -1)
    binding = caps[caps < ordered]
    return float(binding[0]) if len(binding) else float(ordered[-1])

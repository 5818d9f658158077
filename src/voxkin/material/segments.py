"""Cutting training recordings into segments as long as real tests, with altered copies."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Annotated, TypeAlias

import msgspec
import numpy as np

from voxkin.arrays import Array
from voxkin.audio.augmentation import Augmentation, alter, at_speed
from voxkin.audio.signal import Audio
from voxkin.cache import Cache
from voxkin.frontend.cepstra import FRAME_RATE
from voxkin.frontend.frames import FrontEnd
from voxkin.frontend.speech import Speech
from voxkin.material.shards import frames_of
from voxkin.material.survey import Entry
from voxkin.settings import Count, Positive, Rounds, Settings

Reduce: TypeAlias = Callable[[Array], Array]
# The recording's place in its shard, the voice, the segment, the condition, and the seconds.
LABEL_COLUMNS = 5
_CONDITIONS = 600  # several segments meet each, so that its effect stands out from their noise
_MIN_FRAMES = 100
_Seconds = Annotated[float, msgspec.Meta(ge=2, le=600)]


class Segmentation(Settings, frozen=True):
    shortest_segment: _Seconds = 20.0  # seconds of audio, drawn evenly from this range
    longest_segment: _Seconds = 20.0
    max_segments: Annotated[int, msgspec.Meta(ge=10)] = 6000  # before copies; it bounds the memory
    copies: Rounds = 0  # altered ones, of each segment
    speeds: tuple[Annotated[float, msgspec.Meta(ge=0.5, le=2)], ...] = ()  # each is a new voice
    copied_seconds: Positive = 45.0  # of each recording; copies of more teach little
    augmentation: Augmentation = Augmentation()
    seed: Count = 0


def length(piece: Audio | Array) -> float:
    return piece.seconds if isinstance(piece, Audio) else len(piece) / FRAME_RATE


def cut(piece: Audio | Array, start: float, end: float) -> Audio | Array:
    if isinstance(piece, Audio):
        return Audio(piece.samples[round(start * piece.rate) : round(end * piece.rate)], piece.rate)
    return piece[round(start * FRAME_RATE) : round(end * FRAME_RATE)]


@dataclass(frozen=True)
class SegmentShard:
    """Loads a row for each segment of some recordings: its labels, then `reduce(frames)`."""

    key: str
    cache: Cache
    frontend: FrontEnd
    rate: int
    entries: Sequence[Entry]
    settings: Segmentation
    max_seconds: float  # of each recording
    reduce: Reduce

    def __call__(self) -> Array:
        return self.cache.array(self.key, lambda: self._compute([self])[0])

    @staticmethod
    def prepare(alike: Sequence["SegmentShard"]) -> None:
        """Fill the cache for shards of the same segments, which are altered and heard once."""
        computed = cache(lambda: alike[0]._compute(alike))
        for number, shard in enumerate(alike):
            shard.cache.array(shard.key, partial(lambda place: computed()[place], number))

    def _compute(self, alike: Sequence["SegmentShard"]) -> list[Array]:
        tables: list[list[Array]] = [[] for _ in alike]
        for place, entry in enumerate(self.entries):
            for labels, segment in self._segments(entry):
                piece = Speech(segment, self.rate) if isinstance(segment, Audio) else segment
                for shard, rows in zip(alike, tables, strict=True):
                    frames = frames_of(piece, shard.frontend, entry)
                    if len(frames) >= (_MIN_FRAMES if isinstance(segment, Audio) else 1):
                        head = [place, *labels, len(frames) / FRAME_RATE]
                        rows.append(np.concatenate([head, shard.reduce(frames)], None, dtype="f4"))
        return [np.array(rows) for rows in tables]

    def _segments(self, entry: Entry) -> Iterator[tuple[tuple[int, int, int], Audio | Array]]:
        settings, random = self.settings, entry.random(1, self.settings.seed)
        for number, (start, segment) in enumerate(self._originals(entry, random)):
            yield (0, number, 0), segment
            if isinstance(segment, Audio) and start < settings.copied_seconds:
                for condition in random.integers(1, 1 + _CONDITIONS, settings.copies).tolist():
                    room = np.random.default_rng([settings.seed, condition])
                    yield (0, number, condition), alter(segment, settings.augmentation, room)
                for voice, speed in enumerate(settings.speeds, 1):
                    yield (voice, number, 0), at_speed(segment, speed, self.rate)

    def _originals(
        self, entry: Entry, random: np.random.Generator
    ) -> Iterator[tuple[float, Audio | Array]]:
        shortest, longest = sorted([self.settings.shortest_segment, self.settings.longest_segment])
        passed = 0.0
        for piece in entry.pieces(self.cache):
            start, end = 0.0, min(length(piece), self.max_seconds - passed)
            while start < end:
                stop = start + random.uniform(shortest, longest)
                stop = end if end - stop < shortest / 2 else stop  # no stub at the end
                segment = cut(piece, start, stop)
                segment = segment.at(self.rate) if isinstance(segment, Audio) else segment
                yield passed + start, segment
                start = stop
            passed += length(piece)
            if passed >= self.max_seconds:
                return

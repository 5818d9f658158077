"""Cutting training recordings into segments as long as real tests, with augmented copies."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from voxkin import parallel
from voxkin.arrays import Array
from voxkin.audio.augmentation import Augmentation, at_speed, augment
from voxkin.audio.signal import Audio
from voxkin.cache import Cache
from voxkin.errors import DataError
from voxkin.frontend.frames import AnyFrontEnd
from voxkin.frontend.inputs import InputKind, Piece, detect_speech
from voxkin.settings import Count, Positive, Rounds, Settings
from voxkin.training.scan import ScannedUtterance
from voxkin.training.shards import frames_of

type Reduce = Callable[[Array], Array]
_AUGMENTATIONS = 600  # several segments meet each, so that its effect stands out from their noise
_MIN_FRAMES = 100
_Seconds = Annotated[float, msgspec.Meta(ge=2, le=600)]


class Segmentation(Settings, frozen=True):
    """How training recordings are cut into segments, and which copies are made of those.

    Attributes
    ----------
    shortest_segment
        The least length of a segment, in seconds of audio.
    longest_segment
        The greatest length of a segment. Lengths are drawn evenly between the two.
    max_segments
        The most segments to cut, before copies. It bounds the memory.
    copies
        How many augmented copies are made of each segment.
    speeds
        Each segment is also played at these speeds, and each speed counts as a new speaker.
    copied_seconds
        Only so much of each recording is copied, since more teaches little.
    seed
        The seed of the random choices.
    """

    shortest_segment: _Seconds = 20.0
    longest_segment: _Seconds = 20.0
    max_segments: Annotated[int, msgspec.Meta(ge=10)] = 6000
    copies: Rounds = 0
    speeds: tuple[Annotated[float, msgspec.Meta(ge=0.5, le=2)], ...] = ()
    copied_seconds: Positive = 45.0
    augmentation: Augmentation = Augmentation()
    seed: Count = 0


class SegmentLabel(NamedTuple):
    """Where a segment came from."""

    utterance: int  # its place in the shard
    number: int  # within the utterance; a copy has its original's
    speed: int = 0  # which of the `speeds`, from 1
    augmentation: int = 0  # which of the seeded augmentations, from 1

    @property
    def is_copy(self) -> bool:
        """Whether it was augmented, or played at another speed."""
        return bool(self.speed or self.augmentation)


@dataclass(frozen=True)
class SegmentShard:
    """Loads `reduce(frames)` for each segment of some recordings."""

    key: str
    cache: Cache
    frontend: AnyFrontEnd
    kind: InputKind
    utterances: Sequence[ScannedUtterance]
    settings: Segmentation
    max_seconds: float  # of each recording
    reduce: Reduce

    def __call__(self) -> tuple[list[SegmentLabel], Array]:
        """Each segment's label and its row."""
        return load_together([self])[0]

    def _segments(self) -> Iterator[tuple[SegmentLabel, Piece]]:
        settings = self.settings
        for place, utterance in enumerate(self.utterances):
            random = utterance.random(1, settings.seed)
            for number, (start, segment) in enumerate(self._originals(utterance, random)):
                yield SegmentLabel(place, number), segment
                if not isinstance(segment, Audio) or start >= settings.copied_seconds:
                    continue
                for drawn in random.integers(1, 1 + _AUGMENTATIONS, settings.copies).tolist():
                    effects = np.random.default_rng([settings.seed, drawn])
                    copy = augment(segment, settings.augmentation, effects)
                    yield SegmentLabel(place, number, augmentation=drawn), copy
                for which, speed in enumerate(settings.speeds, 1):
                    yield SegmentLabel(place, number, which), at_speed(segment, speed, segment.rate)

    def _originals(
        self, utterance: ScannedUtterance, random: np.random.Generator
    ) -> Iterator[tuple[float, Piece]]:
        shortest, longest = sorted([self.settings.shortest_segment, self.settings.longest_segment])
        passed = 0.0
        for piece in utterance.pieces(self.cache):
            start, end = 0.0, min(piece.seconds, self.max_seconds - passed)
            while start < end:
                stop = start + random.uniform(shortest, longest)
                stop = end if end - stop < shortest / 2 else stop  # no stub at the end
                segment = piece.between(start, stop)
                segment = segment.at(self.kind.rate) if isinstance(segment, Audio) else segment
                yield passed + start, segment
                start = stop
            passed += piece.seconds
            if passed >= self.max_seconds:
                return


def load_together(shards: Sequence[SegmentShard]) -> list[tuple[list[SegmentLabel], Array]]:
    """Load shards of the same segments. What the cache lacks is augmented once for them all."""
    computed = cache(partial(_compute, shards))

    def load(number: int, shard: SegmentShard) -> tuple[list[SegmentLabel], Array]:
        labels = shard.cache.tree((shard.key,), list[SegmentLabel], lambda: computed()[number][0])
        return labels, shard.cache.array(shard.key, lambda: np.array(computed()[number][1]))

    return [load(number, shard) for number, shard in enumerate(shards)]


def _compute(shards: Sequence[SegmentShard]) -> list[tuple[list[SegmentLabel], list[Array]]]:
    first, found = shards[0], [(list[SegmentLabel](), list[Array]()) for _ in shards]
    for label, segment in first._segments():
        speech = detect_speech(segment, first.kind)
        for shard, (labels, rows) in zip(shards, found, strict=True):
            frames = frames_of(speech, shard.frontend, first.utterances[label.utterance])
            if len(frames) >= (_MIN_FRAMES if isinstance(segment, Audio) else 1):
                labels.append(label)
                rows.append(np.ravel(shard.reduce(frames)).astype(np.float32, copy=False))
    return found


class Segments(NamedTuple):
    """The segments of many shards."""

    utterances: list[ScannedUtterance]  # that each was cut from
    labels: list[SegmentLabel]
    vectors: Array  # (segments, dims)


def gather_segments(
    shards: Sequence[SegmentShard], stage: str, then: Reduce | None = None
) -> Segments:
    """Load all the shards. `then` maps many segments' rows at once."""
    utterances, labels, blocks = [], [], []
    loaded = parallel.each(partial(_load, then), shards, stage)
    for shard, (found, rows) in zip(shards, loaded, strict=True):
        if found:
            utterances += [shard.utterances[label.utterance] for label in found]
            labels += found
            blocks.append(rows)
    if len(labels) < 2:
        raise DataError("training needs at least two segments with a second of speech each")
    return Segments(utterances, labels, np.concatenate(blocks))


def _load(then: Reduce | None, shard: SegmentShard) -> tuple[list[SegmentLabel], Array]:
    labels, rows = shard()
    return labels, then(rows) if then and labels else rows

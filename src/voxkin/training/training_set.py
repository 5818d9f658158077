"""Everything that a system may train on."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from voxkin.arrays import Array
from voxkin.artifact import fingerprint
from voxkin.cache import Cache
from voxkin.frontend.cepstra import FRAME_RATE
from voxkin.frontend.frames import AnyFrontEnd
from voxkin.frontend.inputs import InputKind
from voxkin.mixtures.training import SHARD_FRAMES, Shard
from voxkin.training.scan import ScannedUtterance
from voxkin.training.scatter import LabelledVectors
from voxkin.training.segments import Reduce, Segmentation, SegmentShard, gather_segments
from voxkin.training.shards import FrameShard, Held, even_cap

_SHARD_SEGMENTS = 100
_HELD_FRAMES = 700_000  # about 100 MB; more stream from the cache in every pass


@dataclass(frozen=True)
class Common:
    """What a model's bands and its held-out copy have in common, so that it is fitted once."""

    utterances: Sequence[ScannedUtterance]  # as they came, less the speakers who will calibrate
    fitted: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class TrainingSet:
    """Scanned recordings, as one band and one front end see them."""

    utterances: Sequence[ScannedUtterance]
    kind: InputKind
    cache: Cache
    frontend: AnyFrontEnd
    common: Common

    def through(self, frontend: AnyFrontEnd) -> TrainingSet:
        """The same recordings, through another front end."""
        return replace(self, frontend=frontend)

    def where(self, wanted: Callable[[ScannedUtterance], bool]) -> TrainingSet:
        """The recordings that are wanted."""
        return replace(self, utterances=list(filter(wanted, self.utterances)))

    def by(self, label: Callable[[ScannedUtterance], str]) -> dict[str, TrainingSet]:
        """The recordings under each label, in the order of the labels."""
        groups = defaultdict(list)
        for utterance in self.utterances:
            groups[label(utterance)].append(utterance)
        return {name: replace(self, utterances=groups[name]) for name in sorted(groups)}

    def stage[Fitted](
        self, result: type[Fitted], compute: Callable[[], Fitted], *inputs: object
    ) -> Fitted:
        """A checkpoint. `inputs` must hold all that the result depends on besides this set."""
        key = result.__name__, self.utterances, self.kind, self.frontend, inputs
        return self.cache.tree(key, result, compute)

    def once[Fitted](self, fit: Callable[[TrainingSet], Fitted], *inputs: object) -> Fitted:
        """Fit a costly part on the common recordings. `inputs` are as for `stage`."""
        if (key := fingerprint((self.frontend, inputs))) not in self.common.fitted:
            self.common.fitted[key] = fit(replace(self, utterances=self.common.utterances))
        fitted: Fitted = self.common.fitted[key]
        return fitted

    def frames(self, max_frames: int = 0) -> Sequence[Shard]:
        """All frames, or about so many, spread evenly over the recordings and within each."""
        counts = np.array([utterance.speech * FRAME_RATE for utterance in self.utterances])
        quotas = np.minimum(counts, even_cap(counts, max_frames or np.inf))
        parts = zip(self.utterances, (quotas / counts).tolist(), strict=True)
        shards = self._frame_shards(runs(list(parts), quotas, SHARD_FRAMES))
        return list(map(Held, shards)) if quotas.sum() < _HELD_FRAMES else shards

    def frames_by(
        self, label: Callable[[ScannedUtterance], str], max_frames: int
    ) -> list[FrameShard]:
        """A shard for each label, of at most `max_frames`."""
        groups = []
        for group in self.by(label).values():
            share = min(
                1, max_frames / FRAME_RATE / sum(utterance.speech for utterance in group.utterances)
            )
            groups.append([(utterance, share) for utterance in group.utterances])
        return self._frame_shards(groups)

    def segments(
        self, reduce: Reduce, settings: Segmentation, max_seconds: float = np.inf
    ) -> list[SegmentShard]:
        """Shards of `reduce(frames)` for each segment. `reduce` is a component or its method."""
        typical = (settings.shortest_segment + settings.longest_segment) / 2
        budget, seconds = (
            settings.max_segments * typical,
            [each.seconds for each in self.utterances],
        )
        cap = min(max(even_cap(np.array(seconds), budget), 2 * typical), max_seconds)
        utterances = self._within(budget, cap, typical)
        sizes = np.ceil(np.minimum([utterance.seconds for utterance in utterances], cap) / typical)
        fields = self.cache, self.frontend, self.kind
        recipe = fingerprint((self.frontend, self.kind, settings, str(cap), _identity(reduce)))
        return [
            SegmentShard(fingerprint((recipe, run)), *fields, run, settings, cap, reduce)
            for run in runs(utterances, sizes * max(1, typical / 10), _SHARD_SEGMENTS)
        ]

    def vectors(
        self, reduce: Reduce, settings: Segmentation, then: Reduce | None = None
    ) -> LabelledVectors:
        """Each segment's `reduce(frames)`. `then` maps many segments' rows at once."""
        owners, labels, rows = gather_segments(self.segments(reduce, settings), "Embedding", then)
        keys = [
            (owner.speaker, label.speed, owner.session_key, id(owner), label.number)
            for owner, label in zip(owners, labels, strict=True)
        ]
        speakers, sessions, segments = (_numbered([key[:n] for key in keys]) for n in (2, 3, 5))
        augmentations = np.array([label.augmentation for label in labels])
        return LabelledVectors(rows, speakers, sessions, segments, augmentations)

    def _within(self, budget: float, cap: float, typical: float) -> Sequence[ScannedUtterance]:
        """Past the budget even so, whole speakers go, those with the fewest sessions first."""
        speakers = [
            group.utterances for group in self.by(lambda utterance: utterance.speaker).values()
        ]
        speakers.sort(
            key=lambda utterances: -min(len({each.session_key for each in utterances}), 2)
        )
        most = max(4, int(budget / (2 * typical) / len(speakers)))  # recordings for each
        if sum(min(utterance.seconds, cap) for utterance in self.utterances) <= budget * 1.001:
            return self.utterances
        kept = [each for group in speakers for each in group[:: -(-len(group) // most)]]
        spent = np.cumsum([min(utterance.seconds, cap) for utterance in kept])
        return kept[: np.searchsorted(spent, budget) + 1]

    def _frame_shards(
        self, groups: Sequence[Sequence[tuple[ScannedUtterance, float]]]
    ) -> list[FrameShard]:
        recipe, fields = fingerprint((self.frontend, self.kind)), (self.frontend, self.kind)
        return [FrameShard(fingerprint((recipe, g)), self.cache, *fields, g) for g in groups]


def runs(items: Sequence[Any], sizes: Array, target: float) -> list[list[Any]]:
    """Consecutive items, in runs whose sizes add up to about the target."""
    numbers = (np.cumsum(sizes) - sizes) // target
    runs = groupby(zip(numbers, items, strict=True), key=lambda pair: pair[0])
    return [[item for _, item in run] for _, run in runs]


def _numbered(labels: Sequence[Any]) -> Array:
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels])


def _identity(function: Any) -> object:
    """What a component, its method or a partial function stands for in a cache key."""
    if isinstance(function, partial):
        return function.func.__qualname__, function.args
    return getattr(function, "__qualname__", ""), getattr(function, "__self__", function)

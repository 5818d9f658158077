"""Everything that a system may train on."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any, TypeVar

import numpy as np

from voxkin import parallel
from voxkin.arrays import Array
from voxkin.artifact import fingerprint
from voxkin.cache import Cache
from voxkin.embedders.scatter import Labelled
from voxkin.errors import DataError
from voxkin.frontend.cepstra import FRAME_RATE
from voxkin.frontend.frames import FrontEnd
from voxkin.material.segments import LABEL_COLUMNS, Reduce, Segmentation, SegmentShard
from voxkin.material.shards import FrameShard, Held, even_cap
from voxkin.material.survey import Entry
from voxkin.mixtures.training import SHARD_FRAMES, Shard

Fitted = TypeVar("Fitted")
_SHARD_SEGMENTS = 100
_HELD_FRAMES = 700_000  # about 100 MB; more stream from the cache in every pass


@dataclass(frozen=True)
class Material:
    entries: Sequence[Entry]
    rate: int
    cache: Cache
    frontend: FrontEnd

    def where(self, wanted: Callable[[Entry], bool]) -> "Material":
        return replace(self, entries=list(filter(wanted, self.entries)))

    def by(self, label: Callable[[Entry], str]) -> dict[str, "Material"]:
        groups = defaultdict(list)
        for entry in self.entries:
            groups[label(entry)].append(entry)
        return {name: replace(self, entries=groups[name]) for name in sorted(groups)}

    def stage(self, kind: type[Fitted], compute: Callable[[], Fitted], *inputs: object) -> Fitted:
        """A checkpoint. `inputs` must hold all that the result depends on besides this material."""
        key = kind.__name__, self.entries, self.rate, self.frontend, inputs
        return self.cache.tree(key, kind, compute)

    def frames(self, max_frames: int = 0) -> Sequence[Shard]:
        """All frames, or about so many, spread evenly over the recordings and within each."""
        counts = np.array([entry.speech * FRAME_RATE for entry in self.entries])
        quotas = np.minimum(counts, even_cap(counts, max_frames or np.inf))
        parts = zip(self.entries, (quotas / counts).tolist(), strict=True)
        shards = self._frame_shards(_runs(list(parts), quotas, SHARD_FRAMES))
        return list(map(Held, shards)) if quotas.sum() < _HELD_FRAMES else shards

    def frames_by(self, label: Callable[[Entry], str], max_frames: int) -> list[FrameShard]:
        """A shard for each label, of at most `max_frames`."""
        groups = []
        for group in self.by(label).values():
            share = min(1, max_frames / FRAME_RATE / sum(entry.speech for entry in group.entries))
            groups.append([(entry, share) for entry in group.entries])
        return self._frame_shards(groups)

    def segments(
        self, reduce: Reduce, settings: Segmentation, max_seconds: float = np.inf
    ) -> list[SegmentShard]:
        """Shards of `reduce(frames)` for each segment. `reduce` is a part, or a part's method."""
        typical = (settings.shortest_segment + settings.longest_segment) / 2
        budget, seconds = settings.max_segments * typical, [each.seconds for each in self.entries]
        cap = min(max(even_cap(np.array(seconds), budget), 2 * typical), max_seconds)
        entries = self._within(budget, cap, typical)
        sizes = np.ceil(np.minimum([entry.seconds for entry in entries], cap) / typical)
        fields = self.cache, self.frontend, self.rate
        recipe = fingerprint((self.frontend, self.rate, settings, str(cap), _identity(reduce)))
        return [
            SegmentShard(fingerprint((recipe, run)), *fields, run, settings, cap, reduce)
            for run in _runs(entries, sizes * max(1, typical / 10), _SHARD_SEGMENTS)
        ]

    def vectors(
        self, reduce: Reduce, settings: Segmentation, then: Reduce | None = None
    ) -> Labelled:
        """`then` maps many segments' rows at once."""
        owners, rows = gather_segments(self.segments(reduce, settings), "Embedding", then)
        voices, numbers, conditions = rows[:, 1:4].T.astype(int).tolist()
        speakers = [(owner.speaker, voice) for owner, voice in zip(owners, voices, strict=True)]
        sessions = [(who, session_of(owner)) for who, owner in zip(speakers, owners, strict=True)]
        segments = list(zip(sessions, map(id, owners), numbers, strict=True))
        labels = _numbered(speakers), _numbered(sessions), _numbered(segments)
        return Labelled(rows[:, LABEL_COLUMNS:], *labels, np.array(conditions))

    def _within(self, budget: float, cap: float, typical: float) -> Sequence[Entry]:
        """Past the budget even so, whole speakers go, those with the fewest sessions first."""
        speakers = [group.entries for group in self.by(lambda entry: entry.speaker).values()]
        speakers.sort(key=lambda entries: -min(len(set(map(session_of, entries))), 2))
        most = max(4, int(budget / (2 * typical) / len(speakers)))  # recordings for each
        if sum(min(entry.seconds, cap) for entry in self.entries) <= budget * 1.001:
            return self.entries
        kept = [each for group in speakers for each in group[:: -(-len(group) // most)]]
        spent = np.cumsum([min(entry.seconds, cap) for entry in kept])
        return kept[: np.searchsorted(spent, budget) + 1]

    def _frame_shards(self, groups: Sequence[Sequence[tuple[Entry, float]]]) -> list[FrameShard]:
        recipe, fields = fingerprint((self.frontend, self.rate)), (self.frontend, self.rate)
        return [FrameShard(fingerprint((recipe, g)), self.cache, *fields, g) for g in groups]


def session_of(entry: Entry) -> str:
    """Without a label, each file is a session."""
    return entry.session or f"{entry.recording.path}:{entry.recording.offset}"


def gather_segments(
    shards: Sequence[SegmentShard], stage: str, then: Reduce | None = None
) -> tuple[list[Entry], Array]:
    """All the shards' rows, and the recording of each."""
    owners, blocks = [], []
    for shard, rows in zip(shards, parallel.each(partial(_load, then), shards, stage), strict=True):
        if len(rows):
            owners += [shard.entries[int(place)] for place in rows[:, 0]]
            blocks.append(rows)
    if len(owners) < 2:
        raise DataError("training needs at least two segments with a second of speech each")
    return owners, np.concatenate(blocks)


def _load(then: Reduce | None, shard: SegmentShard) -> Array:
    if not len(rows := shard()) or then is None:
        return rows
    return np.hstack([rows[:, :LABEL_COLUMNS], then(rows[:, LABEL_COLUMNS:])])


def _runs(items: Sequence[Any], sizes: Array, target: float) -> list[list[Any]]:
    """Consecutive items, in runs whose sizes add up to about the target."""
    numbers = (np.cumsum(sizes) - sizes) // target
    runs = groupby(zip(numbers, items, strict=True), key=lambda pair: pair[0])
    return [[item for _, item in run] for _, run in runs]


def _numbered(labels: Sequence[Any]) -> Array:
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels])


def _identity(function: Any) -> object:
    """What a part, a part's method or a partial function stands for in a cache key."""
    if isinstance(function, partial):
        return function.func.__qualname__, function.args
    return getattr(function, "__qualname__", ""), getattr(function, "__self__", function)

"""Score normalisation against a cohort of other speakers, for any scorer."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from voxkin.arrays import Array
from voxkin.artifact import Part
from voxkin.scorers.comparers import Cosine
from voxkin.scorers.frames import FrameScorer
from voxkin.scorers.pairs import Pairs
from voxkin.scorers.vectors import VectorScorer
from voxkin.settings import Count, Fraction, Positive, Settings, Size


class Scorer(Protocol):
    """Enrols and scores in batches. Models and probes are its own prepared forms."""

    @property
    def probes_frames(self) -> bool:
        """Whether a test is given to `probe` as its frames, not as its summary."""

    def summarize(self, frames: Array) -> Array: ...
    def enroll(self, summaries: Sequence[Array]) -> Any: ...
    def probe(self, tests: Sequence[Array], /) -> Any: ...
    def score(self, models: Any, probes: Any, pairs: Pairs) -> Array: ...


class Normalization(Settings, frozen=True):
    # "fixed" applies one mean and deviation to all scores, which is all that a fusion needs.
    norm: Literal["none", "fixed", "z", "t", "s"] = "none"
    top: Count = 0  # adaptive: only the closest so many of the cohort count; 0 takes all
    cohort_size: Size = 250
    cohort_seconds: Positive = 120.0  # of each recording
    cohort_copies: Fraction = 0.0  # the share that is faster, slower or altered copies


class Cohort(Part, frozen=True):
    seconds: Array  # (n,)
    means: Array  # (n, dims): the rest of each summary, in units of its row's step
    steps: Array  # (n, 1)
    frames: list[Array]  # of each, if Z-norm needs them as tests

    @classmethod
    def of(cls, summaries: Array, frames: list[Array], *, coarse: bool) -> "Cohort":
        """A long vector loses nothing that matters at a byte for each dimension."""
        steps = abs(summaries[:, 1:]).max(axis=1, keepdims=True) / 127 + 1e-30
        means = summaries[:, 1:] / steps
        return cls(
            summaries[:, 0], means.round().astype(np.int8) if coarse else means, steps, frames
        )

    def summaries(self) -> list[Array]:
        return list(np.column_stack([self.seconds, self.means * self.steps]))


class _Side(NamedTuple):
    prepared: Any
    moments: Array | None  # (2, n): the mean and deviation of each one's cohort scores


class Normalized(Part, frozen=True, tag="normalized"):
    scorer: FrameScorer | VectorScorer
    settings: Normalization
    cohort: Cohort

    @property
    def probes_frames(self) -> bool:
        return self.scorer.probes_frames

    def summarize(self, frames: Array) -> Array:
        return self.scorer.summarize(frames)

    def enroll(self, summaries: Sequence[Array]) -> _Side:
        models = self.scorer.enroll(summaries)
        if self.settings.norm not in ("z", "s"):
            return _Side(models, None)
        return _Side(models, self._moments(self.scorer.score_all(models, self._cohort_probes)))

    def probe(self, tests: Sequence[Array]) -> _Side:
        probes: Any = self.scorer.probe(tests)
        if self.settings.norm not in ("t", "s"):
            return _Side(probes, None)
        return _Side(probes, self._moments(self.scorer.score_all(self._cohort_models, probes).T))

    def score(self, models: _Side, probes: _Side, pairs: Pairs) -> Array:
        raw = self.scorer.score(models.prepared, probes.prepared, pairs)
        sides = zip((models.moments, probes.moments), pairs, strict=True)
        moments = [each[:, chosen] for each, chosen in sides if each is not None]
        normalized: Array = np.mean([(raw - m) / s for m, s in moments or [self._fixed]], axis=0)
        return normalized

    def _moments(self, scores: Array) -> Array:
        if 1 < self.settings.top < scores.shape[1]:
            scores = np.partition(scores, -self.settings.top, axis=1)[:, -self.settings.top :]
        return np.stack([scores.mean(axis=1), scores.std(axis=1) + 1e-9])

    @cached_property
    def _cohort_models(self) -> Array:
        return self.scorer.enroll(self.cohort.summaries())

    @cached_property
    def _cohort_probes(self) -> Any:
        if isinstance(self.scorer, VectorScorer) and isinstance(self.scorer.comparer, Cosine):
            return self._cohort_models
        return self.scorer.probe(self.cohort.frames or self.cohort.summaries())

    @cached_property
    def _fixed(self) -> Array:
        scores = self.scorer.score_all(self._cohort_models, self._cohort_probes)
        others = scores[~np.eye(len(scores), dtype=bool)]
        return np.array([others.mean(), others.std() + 1e-9])

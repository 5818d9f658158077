"""Score normalisation against a cohort of other speakers, for any scorer."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from voxkin.arrays import Array
from voxkin.artifact import Component
from voxkin.backend.comparers import Cosine
from voxkin.backend.frames import FrameScorer
from voxkin.backend.integer import IntegerScorer
from voxkin.backend.pairs import Pairs
from voxkin.backend.vectors import VectorScorer
from voxkin.frontend.frames import AnyFrontEnd
from voxkin.settings import Count, Fraction, Positive, Settings, Size


class Scorer(Protocol):
    """Enrols and scores in batches. Models and probes are its own prepared forms."""

    @property
    def frontend(self) -> AnyFrontEnd:
        """The front end whose frames it takes."""

    @property
    def probes_frames(self) -> bool:
        """Whether a test is given to `probe` as its frames, not as its summary."""

    def summarize(self, frames: Array) -> Array:
        """Reduce a recording to what a voiceprint keeps of it."""

    def enroll(self, summaries: Sequence[Array]) -> Any:
        """Prepare speaker models."""

    def probe(self, tests: Sequence[Array], /) -> Any:
        """Prepare tests."""

    def score(self, models: Any, probes: Any, pairs: Pairs) -> Array:
        """The score of each listed pair."""


class Normalization(Settings, frozen=True):
    """Score normalisation.

    Attributes
    ----------
    norm
        Z-, T- or S-norm. With fixed, all scores get one mean and deviation, as a fusion needs.
    top
        Adaptive normalisation: only so many of the closest in the cohort count. 0 takes all.
    cohort_size
        The number of recordings in the cohort.
    cohort_seconds
        How much of each cohort recording is used.
    cohort_copies
        The share of the cohort that is faster, slower or augmented copies.
    """

    norm: Literal["none", "fixed", "z", "t", "s"] = "none"
    top: Count = 0
    cohort_size: Size = 250
    cohort_seconds: Positive = 120.0
    cohort_copies: Fraction = 0.0


class Cohort(Component, frozen=True):
    """The summaries of other speakers."""

    seconds: Array  # (n,)
    means: Array  # (n, dims): the rest of each summary, in units of its row's step
    steps: Array  # (n, 1)
    frames: list[Array]  # of each, if Z-norm needs them as tests

    @classmethod
    def of(cls, summaries: Array, frames: list[Array], *, coarse: bool) -> Cohort:
        """A long vector loses nothing that matters at a byte for each dimension."""
        steps = abs(summaries[:, 1:]).max(axis=1, keepdims=True) / 127 + 1e-30
        means = summaries[:, 1:] / steps
        return cls(
            summaries[:, 0], means.round().astype(np.int8) if coarse else means, steps, frames
        )

    def summaries(self) -> list[Array]:
        """The summaries, as a scorer takes them."""
        return list(np.column_stack([self.seconds, self.means * self.steps]))


class _Side(NamedTuple):
    prepared: Any
    moments: Array | None  # (2, n): the mean and deviation of each one's cohort scores


class Normalized(Component, frozen=True, tag="normalized"):
    """A `Scorer` that standardises the scores of another by those that the cohort gets."""

    scorer: FrameScorer | IntegerScorer | VectorScorer
    settings: Normalization
    cohort: Cohort

    @property
    def frontend(self) -> AnyFrontEnd:
        """The inner scorer's."""
        return self.scorer.frontend

    @property
    def probes_frames(self) -> bool:
        """As the inner scorer does."""
        return self.scorer.probes_frames

    def summarize(self, frames: Array) -> Array:
        """The inner scorer's summary."""
        return self.scorer.summarize(frames)

    def enroll(self, summaries: Sequence[Array]) -> _Side:
        """Speaker models, with the moments for Z-norm."""
        models = self.scorer.enroll(summaries)
        if self.settings.norm not in ("z", "s"):
            return _Side(models, None)
        return _Side(models, self._moments(self.scorer.score_all(models, self._cohort_probes)))

    def probe(self, tests: Sequence[Array]) -> _Side:
        """Tests, with the moments for T-norm."""
        probes: Any = self.scorer.probe(tests)
        if self.settings.norm not in ("t", "s"):
            return _Side(probes, None)
        return _Side(probes, self._moments(self.scorer.score_all(self._cohort_models, probes).T))

    def score(self, models: _Side, probes: _Side, pairs: Pairs) -> Array:
        """The normalised score of each listed pair."""
        return self.score_with_raw(models, probes, pairs)[0]

    def score_with_raw(self, models: _Side, probes: _Side, pairs: Pairs) -> tuple[Array, Array]:
        """Each listed pair's score after normalisation, and before it."""
        raw = self.scorer.score(models.prepared, probes.prepared, pairs)
        return self._normalized(raw, models, probes, [np.s_[:, each] for each in pairs]), raw

    def both_sides(self, summaries: Sequence[Array]) -> tuple[_Side, _Side]:
        """As models and as probes. A cosine treats the two alike, so S-norm prepares them once."""
        models = self.enroll(summaries)
        is_symmetric = self.settings.norm == "s" and self._is_cosine
        return models, models if is_symmetric else self.probe(summaries)

    def score_all(self, models: _Side, probes: _Side) -> Array:
        """(models, probes), normalised."""
        raw = self.scorer.score_all(models.prepared, probes.prepared)
        return self._normalized(raw, models, probes, (np.s_[:, :, None], np.s_[:, None]))

    def _normalized(self, raw: Array, models: _Side, probes: _Side, places: Sequence[Any]) -> Array:
        sides = zip((models.moments, probes.moments), places, strict=True)
        moments = [each[chosen] for each, chosen in sides if each is not None]
        normalized: Array = np.mean([(raw - m) / s for m, s in moments or [self._fixed]], axis=0)
        return normalized

    @property
    def _is_cosine(self) -> bool:
        return isinstance(self.scorer, VectorScorer) and isinstance(self.scorer.comparer, Cosine)

    def _moments(self, scores: Array) -> Array:
        if 1 < self.settings.top < scores.shape[1]:
            scores = np.partition(scores, -self.settings.top, axis=1)[:, -self.settings.top :]
        return np.stack([scores.mean(axis=1), scores.std(axis=1) + 1e-9])

    @cached_property
    def _cohort_models(self) -> Array:
        return self.scorer.enroll(self.cohort.summaries())

    @cached_property
    def _cohort_probes(self) -> Any:
        if self._is_cosine:
            return self._cohort_models
        return self.scorer.probe(self.cohort.frames or self.cohort.summaries())

    @cached_property
    def _fixed(self) -> Array:
        scores = self.scorer.score_all(self._cohort_models, self._cohort_probes)
        others = scores[~np.eye(len(scores), dtype=bool)]
        return np.array([others.mean(), others.std() + 1e-9])

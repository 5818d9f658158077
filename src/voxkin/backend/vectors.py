"""Scoring vectors: an embedder, then a back end of projections and a comparer."""

from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np

from voxkin import parallel
from voxkin.arrays import Array
from voxkin.artifact import Component
from voxkin.backend.comparers import Comparer
from voxkin.backend.pairs import Pairs, summary
from voxkin.backend.projections import Nap, Projection
from voxkin.embedders.ivector import IvectorExtractor
from voxkin.embedders.network import Network
from voxkin.embedders.polynomial import Polynomial
from voxkin.embedders.precomputed import Precomputed
from voxkin.embedders.supervector import Supervector
from voxkin.embedders.transform import StackedTransform
from voxkin.frontend.cepstra import FRAME_RATE
from voxkin.frontend.frames import AnyFrontEnd
from voxkin.kernels.algebra import paired_dots

type AnyEmbedder = (
    Supervector | IvectorExtractor | Polynomial | StackedTransform | Network | Precomputed
)
_BATCH = 1024


class VectorScorer(Component, frozen=True, tag="vectors"):
    """A `Scorer` whose summaries are embeddings."""

    embedder: AnyEmbedder
    projections: tuple[Projection, ...]
    comparer: Comparer

    probes_frames: ClassVar[bool] = False

    @property
    def frontend(self) -> AnyFrontEnd:
        """The embedder's."""
        return self.embedder.frontend

    def summarize(self, frames: Array) -> Array:
        """The seconds of the frames, and their embedding."""
        return summary(frames, self.embedder(frames))

    def project(self, summaries: Sequence[Array], steps: int | None = None) -> Array:
        """(summaries, dims): the embeddings after every projection, or after the first few."""
        vectors = np.array([each[1:] for each in summaries], np.float32)
        for projection in self.projections[:steps]:
            vectors = projection(vectors)
        return vectors

    def enroll(self, summaries: Sequence[Array]) -> Array:
        """A row for each enrolment."""
        return self._rows(self.comparer.enroll, summaries)

    def probe(self, summaries: Sequence[Array]) -> Array:
        """A row for each test."""
        return self._rows(self.comparer.probe, summaries)

    def nuisance(self, summaries: Sequence[Array]) -> Array:
        """Each embedding along the directions that NAP shrinks, which tell of its condition."""
        place, nap = next(it for it in enumerate(self.projections) if isinstance(it[1], Nap))
        assert isinstance(nap, Nap)
        return self._rows(nap.coordinates, summaries, place)

    def consistency(self, frames: Array) -> Array:
        """For each second of speech, the ratio of what lasts in an embedding to what does not.

        It comes from the cosine of two halves. A strong condition raises it, whoever speaks.
        """
        first, second = self.enroll(list(map(self.summarize, np.array_split(frames, 2))))
        cosine = np.clip([first @ second], 0, 0.95)
        ratio: Array = cosine / (1 - cosine) / (len(frames) / 2 / FRAME_RATE)
        return ratio

    def score(self, models: Array, probes: Array, pairs: Pairs) -> Array:
        """The score of each listed pair."""
        if len(models) * len(probes) <= 8 * len(pairs.test):  # one product beats scattered ones
            dense: Array = self.score_all(models, probes)[pairs].astype(np.float64)
            return dense
        return paired_dots(models, probes, *pairs)

    def score_all(self, models: Array, probes: Array) -> Array:
        """(enrolments, tests)."""
        scores: Array = models @ probes.T
        return scores

    def _rows(
        self, side: Callable[[Array], Array], summaries: Sequence[Array], steps: int | None = None
    ) -> Array:
        rows = np.empty((0, 0), np.float32)
        for n, batch in enumerate(parallel.batches(summaries, _BATCH)):
            done = side(self.project(batch, steps))
            rows = rows if n else np.empty((len(summaries), done.shape[1]), np.float32)
            rows[n * _BATCH : (n + 1) * _BATCH] = done
        return rows

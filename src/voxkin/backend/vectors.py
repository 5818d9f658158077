"""Scoring vectors: an embedder, then a back end of projections and a comparer."""

from collections.abc import Callable, Sequence
from typing import ClassVar, TypeAlias

import numpy as np

from voxkin import parallel
from voxkin.arrays import Array
from voxkin.artifact import Component
from voxkin.backend.comparers import Comparer
from voxkin.backend.pairs import Pairs, summary
from voxkin.backend.projections import Projection
from voxkin.embedders.ivector import IvectorExtractor
from voxkin.embedders.network import Network
from voxkin.embedders.polynomial import Polynomial
from voxkin.embedders.precomputed import Precomputed
from voxkin.embedders.supervector import Supervector
from voxkin.embedders.transform import StackedTransform
from voxkin.frontend.frames import AnyFrontEnd
from voxkin.kernels.algebra import paired_dots

AnyEmbedder: TypeAlias = (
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

    def project(self, summaries: Sequence[Array]) -> Array:
        """(summaries, dims): the embeddings after every projection."""
        vectors = np.array([each[1:] for each in summaries], np.float32)
        for projection in self.projections:
            vectors = projection(vectors)
        return vectors

    def enroll(self, summaries: Sequence[Array]) -> Array:
        """A row for each enrolment."""
        return self._rows(self.comparer.enroll, summaries)

    def probe(self, summaries: Sequence[Array]) -> Array:
        """A row for each test."""
        return self._rows(self.comparer.probe, summaries)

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

    def _rows(self, side: Callable[[Array], Array], summaries: Sequence[Array]) -> Array:
        rows = np.empty((0, 0), np.float32)
        for n, batch in enumerate(parallel.batches(summaries, _BATCH)):
            done = side(self.project(batch))
            rows = rows if n else np.empty((len(summaries), done.shape[1]), np.float32)
            rows[n * _BATCH : (n + 1) * _BATCH] = done
        return rows

"""Scoring vectors: an embedder, then a back end of projections and a comparer."""

from collections.abc import Callable, Sequence
from typing import ClassVar, Literal, TypeAlias

import numpy as np

from voxkin import parallel
from voxkin.arrays import Array
from voxkin.artifact import Part
from voxkin.embedders.given import Given
from voxkin.embedders.ivector import IvectorExtractor
from voxkin.embedders.neural import Network
from voxkin.embedders.polynomial import Polynomial
from voxkin.embedders.projections import KernelPca, Linear, Nap, Projection, Rescale, UnitLength
from voxkin.embedders.scatter import Labelled
from voxkin.embedders.supervector import Supervector
from voxkin.embedders.transform import StackedTransform
from voxkin.errors import DataError, SettingsError
from voxkin.kernels.algebra import paired_dots
from voxkin.scorers.comparers import Comparer, Cosine, Plda, Svm
from voxkin.scorers.pairs import Pairs, summary
from voxkin.settings import Count, Fraction, Positive, Settings

Embedder: TypeAlias = (
    Supervector | IvectorExtractor | Polynomial | StackedTransform | Network | Given
)
_MAX_DENSE_DIMS = 4096  # whitening, LDA and PLDA hold a square matrix of this side
_BATCH = 1024


class BackEnd(Settings, frozen=True):
    """Steps that are on run in this order, after centring."""

    length_norm: bool = False
    nap_rank: Count = 0
    nap_softness: Fraction = 0.0
    nap_total: Fraction = 0.0
    whitening: bool = False  # within-class
    lda: Count = 0  # dimensions to keep; it whitens too
    shrinkage: Fraction = 0.1  # of the within-class covariance, towards a sphere
    kernel_pca: bool = False
    min_max: bool = False
    scoring: Literal["cosine", "plda", "svm"] = "cosine"
    svm_cost: Positive = 1000.0  # C: this large, the margin is hard


class VectorScorer(Part, frozen=True, tag="vectors"):
    embedder: Embedder
    projections: tuple[Projection, ...]
    comparer: Comparer

    probes_frames: ClassVar[bool] = False

    @classmethod
    def fit(cls, embedder: Embedder, data: Labelled, settings: BackEnd) -> "VectorScorer":
        projections: list[Projection] = []

        def add(projection: Projection) -> None:
            nonlocal data
            projections.append(projection)
            data = data.mapped(projection(data.vectors))

        whitens = settings.whitening or settings.lda > 0
        _check(data, settings.nap_rank > 0, whitens or settings.scoring == "plda")
        add(Rescale.centering(data))
        if settings.length_norm:
            add(UnitLength())
        if settings.nap_rank:
            rank = min(settings.nap_rank, data.vectors.shape[1] // 2)
            add(Nap.fit(data, rank, settings.nap_softness, settings.nap_total))
        if whitens:
            add(Linear.whitening(data, settings.shrinkage, settings.lda))
        if settings.length_norm and len(projections) > 2:
            add(UnitLength())
        if settings.kernel_pca:
            add(KernelPca.fit(data.vectors))
        if settings.min_max:
            add(Rescale.min_max(data.vectors))
        comparer: Comparer = Cosine()
        if settings.scoring == "plda":
            comparer = Plda.fit(data, settings.shrinkage)
        elif settings.scoring == "svm":
            comparer = Svm(data.vectors, settings.svm_cost)
        return cls(embedder, tuple(projections), comparer)

    def summarize(self, frames: Array) -> Array:
        return summary(frames, self.embedder(frames))

    def project(self, summaries: Sequence[Array]) -> Array:
        vectors = np.array([each[1:] for each in summaries], np.float32)
        for projection in self.projections:
            vectors = projection(vectors)
        return vectors

    def enroll(self, summaries: Sequence[Array]) -> Array:
        return self._rows(self.comparer.enroll, summaries)

    def probe(self, summaries: Sequence[Array]) -> Array:
        return self._rows(self.comparer.probe, summaries)

    def score(self, models: Array, probes: Array, pairs: Pairs) -> Array:
        if len(models) * len(probes) <= 8 * len(pairs.test):  # one product beats scattered ones
            dense: Array = self.score_all(models, probes)[pairs].astype(np.float64)
            return dense
        return paired_dots(models, probes, *pairs)

    def score_all(self, models: Array, probes: Array) -> Array:
        scores: Array = models @ probes.T
        return scores

    def _rows(self, side: Callable[[Array], Array], summaries: Sequence[Array]) -> Array:
        rows = np.empty((0, 0), np.float32)
        for n, batch in enumerate(parallel.batches(summaries, _BATCH)):
            done = side(self.project(batch))
            rows = rows if n else np.empty((len(summaries), done.shape[1]), np.float32)
            rows[n * _BATCH : (n + 1) * _BATCH] = done
        return rows


def _check(data: Labelled, naps: bool, whitens: bool) -> None:
    count, dims = data.vectors.shape
    if whitens and dims > _MAX_DENSE_DIMS:
        raise SettingsError(f"{dims} dimensions are too many to whiten: use nap_rank and cosine")
    if (naps or whitens) and count == len(np.unique(data.speakers)):
        raise DataError("this back end needs speakers with more than one recording or segment")

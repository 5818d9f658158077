"""Fitting the projections and the comparer that follow an embedder."""

from typing import Annotated, Literal

import msgspec
import numpy as np

from voxkin.arrays import Array
from voxkin.backend.comparers import Comparer, Cosine, Plda, Svm
from voxkin.backend.projections import (
    KernelPca,
    Linear,
    Nap,
    Projection,
    Rescale,
    UnitLength,
    polynomial_kernel,
)
from voxkin.backend.vectors import AnyEmbedder, VectorScorer
from voxkin.errors import DataError, SettingsError
from voxkin.settings import Amount, Count, Fraction, Positive, Settings
from voxkin.training.scatter import LabelledVectors, group_means

_MAX_DENSE_DIMS = 4096  # whitening, LDA and PLDA hold a square matrix of this side


class BackEnd(Settings, frozen=True):
    """The steps that are on run in this order, after centring.

    Attributes
    ----------
    length_norm
        Scale vectors to unit length, before the projections and after them.
    nap_rank
        How many nuisance directions NAP shrinks. 0 is no NAP.
    nap_softness
        0 removes those directions, and 1 only whitens them down to the last one's variance.
    nap_total
        The share of the scatter between all sessions that NAP counts as nuisance too.
    whitening
        Whiten the within-speaker covariance.
    lda
        How many dimensions LDA keeps, after whitening. 0 is no LDA.
    shrinkage
        How far the within-speaker covariance is moved towards a sphere.
    kernel_pca
        Apply kernel PCA at full rank.
    kernel
        Its kernel, as the weights of u, u² and so on, where u is the dot product scaled to about 1.
    min_max
        Scale each dimension by its range in the training data.
    min_max_power
        With D dimensions, that range becomes ±1/D to this power. A higher one needs a higher cost.
    scoring
        How two vectors are compared.
    svm_cost
        The SVM's C. At the default, the margin is hard.
    """

    length_norm: bool = False
    nap_rank: Count = 0
    nap_softness: Fraction = 0.0
    nap_total: Fraction = 0.0
    whitening: bool = False
    lda: Count = 0
    shrinkage: Fraction = 0.1
    kernel_pca: bool = False
    kernel: Annotated[tuple[Amount, ...], msgspec.Meta(min_length=1, max_length=8)] = (1.0, 1.0)
    min_max: bool = False
    min_max_power: Fraction = 0.5
    scoring: Literal["cosine", "plda", "svm"] = "cosine"
    svm_cost: Positive = 1000.0


def fit_back_end(embedder: AnyEmbedder, data: LabelledVectors, settings: BackEnd) -> VectorScorer:
    """Fit each step to the embedder's vectors, as the steps before it leave them."""
    projections: list[Projection] = []

    def add(projection: Projection) -> None:
        nonlocal data
        projections.append(projection)
        data = data.mapped(projection(data.vectors))

    whitens = settings.whitening or settings.lda > 0
    _check(data, settings.nap_rank > 0, whitens or settings.scoring == "plda")
    add(Rescale(data.session_means()[0].mean(axis=0), np.ones(1, np.float32)))
    if settings.length_norm:
        add(UnitLength())
    if settings.nap_rank:
        rank = min(settings.nap_rank, data.vectors.shape[1] // 2)
        add(fit_nap(data, rank, settings.nap_softness, settings.nap_total))
    if whitens:
        add(fit_whitening(data, settings.shrinkage, settings.lda))
    if settings.length_norm and len(projections) > 2:
        add(UnitLength())
    if settings.kernel_pca:
        add(fit_kernel_pca(data.vectors, settings.kernel))
    if settings.min_max:
        add(fit_min_max(data.vectors, settings.min_max_power))
    comparer: Comparer = Cosine()
    if settings.scoring == "plda":
        comparer = fit_plda(data, settings.shrinkage)
    elif settings.scoring == "svm":
        comparer = Svm(data.vectors, settings.svm_cost)
    return VectorScorer(embedder, tuple(projections), comparer)


def fit_nap(data: LabelledVectors, rank: int, softness: float, total: float) -> Nap:
    """NAP of the leading directions of within-speaker variation.

    `total` adds a share of the scatter between all sessions. Most of that is microphone and
    accent, which speakers with one session can show in no other way.
    """
    from sklearn.utils.extmath import randomized_svd

    sessions = data.session_means()[0]
    spread = (sessions - sessions.mean(axis=0)) * (total / len(sessions)) ** 0.5
    rows = np.concatenate([data.nuisance(), spread]) if total else data.nuisance()
    _, deviations, directions = randomized_svd(
        rows, rank, n_oversamples=20, n_iter=4, transpose=True, random_state=0
    )
    found = deviations > deviations[0] * 1e-3  # few segments span fewer directions than `rank`
    deviations, directions = deviations[found], directions[found]
    kept = (deviations[-1] / deviations) ** (1 / softness) if softness else 0 * deviations
    return Nap(directions.astype(np.float16), 1 - kept)


def fit_whitening(data: LabelledVectors, shrinkage: float, dimensions: int = 0) -> Linear:
    """Within-speaker whitening; with `dimensions`, LDA."""
    axes = _discriminant_axes(data, shrinkage)[0]
    return Linear(axes[:, : dimensions or None].astype(np.float32))


def fit_kernel_pca(vectors: Array, weights: tuple[float, ...] = (1, 1)) -> KernelPca:
    """All the principal axes of the vectors in the kernel's space."""
    support = vectors / np.float32(np.vdot(vectors, vectors) / len(vectors))
    kernel = polynomial_kernel(vectors, support, weights).astype(np.float64)
    means = kernel.mean(axis=0)
    values, axes = np.linalg.eigh(kernel - means - means[:, None] + means.mean())
    real = values > values[-1] * 1e-6  # centring leaves one direction empty
    axes = axes[:, real] / np.sqrt(values[real])
    return KernelPca(support, means.astype(np.float32), axes.astype(np.float32), weights)


def fit_min_max(vectors: Array, power: float = 0.5) -> Rescale:
    """Into ±1/Dᵖ. A hard margin gives the same scores at any power."""
    low, high = vectors.min(axis=0), vectors.max(axis=0)
    spans = np.maximum(high - low, 1e-2 * np.median(high - low) + 1e-30)
    return Rescale((low + high) / 2, 2 / spans / len(spans) ** power)


def fit_plda(data: LabelledVectors, shrinkage: float) -> Plda:
    """The two-covariance model, from the moments of the data."""
    return Plda(data.vectors.mean(axis=0), *_discriminant_axes(data, shrinkage))


def _discriminant_axes(data: LabelledVectors, shrinkage: float) -> tuple[Array, Array]:
    """Axes along which one speaker's variance is 1, and the variance between speakers on each.

    `shrinkage` moves the within-speaker covariance towards a sphere of the same size.
    """
    residuals = data.nuisance().astype(np.float64)
    values, axes = np.linalg.eigh(residuals.T @ residuals)
    axes /= np.sqrt((1 - shrinkage) * values + max(shrinkage, 1e-6) * values.mean())
    means = group_means(data.vectors, data.speakers, np.arange(len(data.vectors)))[0] @ axes
    means -= means.mean(axis=0)
    between, rotation = np.linalg.eigh(means.T @ means / len(means))
    return (axes @ rotation)[:, ::-1], np.maximum(between[::-1], 0)


def _check(data: LabelledVectors, naps: bool, whitens: bool) -> None:
    count, dims = data.vectors.shape
    if whitens and dims > _MAX_DENSE_DIMS:
        raise SettingsError(f"{dims} dimensions are too many to whiten: use nap_rank and cosine")
    if (naps or whitens) and count == len(np.unique(data.speakers)):
        raise DataError("this back end needs speakers with more than one recording or segment")

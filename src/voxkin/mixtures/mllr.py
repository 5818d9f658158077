"""Unconstrained MLLR: µ̂ = Aµ + b, and then Σ̂ = HΣHᵀ."""

import numpy as np

from voxkin.arrays import Array
from voxkin.kernels.shortlist import shortlist
from voxkin.mixtures.cmllr import RowStatistics, Transform, TransformSettings
from voxkin.mixtures.gmm import DiagonalGmm

_SHORTLIST = 10


def estimate_mllr(
    gmm: DiagonalGmm, frames: Array, settings: TransformSettings = TransformSettings()
) -> Transform:
    """The transform to apply to the GMM's means (the paper's equation 1)."""
    dims, prior = frames.shape[1], settings.prior_frames * gmm.weights[:, None]
    transform = Transform.identity(dims)
    for _ in range(settings.passes):
        seen = _with_means(gmm, transform).statistics(frames)
        targets = (seen.first + prior * gmm.means) / gmm.variances
        rows = RowStatistics.of(gmm.means, targets, (seen.counts + prior) / gmm.variances, 0)
        transform = Transform(
            np.einsum("ijk,ik->ij", rows.inverses(settings.mask(dims)), rows.linear)
        )
    return transform


def estimate_mllr_covariance(
    gmm: DiagonalGmm,
    frames: Array,
    means: Transform,
    settings: TransformSettings = TransformSettings(),
) -> Array:
    """H (equation 2), given the transform of the means.

    H⁻¹ is the CMLLR matrix that takes the residuals x − µ̂ₖ to Gaussians with zero means.
    """
    adapted, dims = _with_means(gmm, means), frames.shape[1]
    components, scores = (
        part[:, : len(frames)] for part in shortlist(frames, adapted.table, _SHORTLIST)
    )
    posteriors = np.exp(scores - scores[0])
    posteriors /= posteriors.sum(axis=0)
    residuals = (frames - adapted.means[components]).reshape(-1, dims)
    precisions = (posteriors[:, :, None] / gmm.variances[components]).reshape(-1, dims)
    count = len(frames) + settings.prior_frames
    rows = RowStatistics.of(residuals, np.zeros_like(residuals), precisions, count)
    expected = (gmm.weights[:, None] / gmm.variances).T @ gmm.variances
    rows.quadratic[:, range(dims), range(dims)] += settings.prior_frames * expected
    mask = settings.mask(dims)
    mask[:, -1] = False
    return rows.maximize(Transform.identity(dims), mask, settings.sweeps).inverse().matrix[:, :-1]


def _with_means(gmm: DiagonalGmm, transform: Transform) -> DiagonalGmm:
    return DiagonalGmm(gmm.weights, transform(gmm.means), gmm.variances)

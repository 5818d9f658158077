"""Unconstrained MLLR: µ̂ = Aµ + b, and then Σ̂ = HΣHᵀ."""

import numpy as np

from voxkin.arguments import explained
from voxkin.arrays import Array, as_frames
from voxkin.kernels.shortlist import shortlist
from voxkin.mixtures.cmllr import RowStatistics, Transform, TransformSettings
from voxkin.mixtures.gmm import DiagonalGmm

_SHORTLIST = 10


@explained
def estimate_mllr(
    gmm: DiagonalGmm, frames: Array, settings: TransformSettings = TransformSettings()
) -> Transform:
    """Estimate the MLLR transform of a GMM's means (the CMLLR-SVM paper's equation 1).

    Parameters
    ----------
    gmm : DiagonalGmm
        The background model.
    frames : array
        (frames, dims).
    settings : TransformSettings
        The structure of the transform, and how it is estimated.

    Returns
    -------
    Transform
        To be applied to the means.

    Raises
    ------
    ValueError
        If the blocks do not add up to the number of dimensions.
    """
    frames = as_frames(frames)
    dims, prior = frames.shape[1], settings.prior_frames * gmm.weights[:, None]
    transform = Transform.identity(dims)
    for _ in range(settings.passes):
        seen = DiagonalGmm(gmm.weights, transform(gmm.means), gmm.variances).statistics(frames)
        targets = (seen.first + prior * gmm.means) / gmm.variances
        rows = RowStatistics.of(gmm.means, targets, (seen.counts + prior) / gmm.variances, 0)
        transform = Transform(
            np.einsum("ijk,ik->ij", rows.inverses(settings.mask(dims)), rows.linear)
        )
    return transform


@explained
def estimate_mllr_covariance(
    gmm: DiagonalGmm,
    frames: Array,
    means: Transform,
    settings: TransformSettings = TransformSettings(),
) -> Array:
    """Estimate the MLLR transform H of a GMM's covariances (that paper's equation 2).

    H⁻¹ is the CMLLR matrix that takes the residuals x − µ̂ₖ to Gaussians with zero means.

    Parameters
    ----------
    gmm : DiagonalGmm
        The background model.
    frames : array
        (frames, dims).
    means : Transform
        The transform of the means, from `estimate_mllr`.
    settings : TransformSettings
        The structure of the transform, and how it is estimated.

    Returns
    -------
    array
        H, of shape (dims, dims).

    Raises
    ------
    ValueError
        If the blocks do not add up to the number of dimensions.
    """
    frames = as_frames(frames)
    centres, dims = means(gmm.means), frames.shape[1]
    inverse, mask = Transform.identity(dims), settings.mask(dims)
    mask[:, -1] = False
    expected = (gmm.weights[:, None] / gmm.variances).T @ gmm.variances  # of the prior's frames
    for _ in range(settings.passes):
        table = DiagonalGmm(gmm.weights, inverse(centres), gmm.variances).table
        best = shortlist(inverse(frames), table, _SHORTLIST)
        components, scores = best.components[:, : len(frames)], best.scores[:, : len(frames)]
        posteriors = np.exp(scores - scores[0])
        posteriors /= posteriors.sum(axis=0)
        residuals = (frames - centres[components]).reshape(-1, dims)
        precisions = (posteriors[:, :, None] / gmm.variances[components]).reshape(-1, dims)
        count = len(frames) + settings.prior_frames
        rows = RowStatistics.of(residuals, np.zeros_like(residuals), precisions, count)
        rows.quadratic[:, range(dims), range(dims)] += settings.prior_frames * expected
        inverse = rows.maximize(inverse, mask, settings.sweeps)
    return inverse.inverse().matrix[:, :-1]

"""Constrained MLLR: one affine map of the frames that makes them fit a GMM best."""

from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec
import numpy as np

from voxkin.arguments import explained
from voxkin.arrays import Array, as_array, as_frames
from voxkin.kernels import soft
from voxkin.kernels.algebra import sweep_rows
from voxkin.kernels.fixed import NONE
from voxkin.kernels.moments import pair_moments, symmetric
from voxkin.mixtures.gmm import DiagonalGmm
from voxkin.settings import Amount, Settings, Size


class TransformSettings(Settings, frozen=True):
    """How an MLLR or CMLLR transform is estimated.

    Attributes
    ----------
    structure : {"full", "block", "diagonal"}
        Which coefficients of the matrix are free.
    blocks : tuple of int
        The sizes of the blocks. A system takes them from its front end, unless they are given.
    prior_frames : float
        So many frames' worth of background statistics pull the transform towards the identity.
    passes : int
        The number of EM passes. Posteriors are computed anew in each.
    sweeps : int
        How many times the rows are updated in each pass.
    fixed_point : bool
        Score frames against components in 16-bit integers, which is quicker and nearly the same.
    """

    structure: Literal["full", "block", "diagonal"] = "full"
    blocks: tuple[Size, ...] = ()
    prior_frames: Amount = 500.0
    passes: Annotated[int, msgspec.Meta(ge=1, le=100)] = 1
    sweeps: Size = 40
    fixed_point: bool = False

    def mask(self, dims: int) -> Array:
        """Find which coefficients of [A, b] are free.

        Parameters
        ----------
        dims : int
            The number of features.

        Returns
        -------
        array
            (dims, dims + 1) of bool.

        Raises
        ------
        ValueError
            If the blocks do not add up to the number of dimensions.
        """
        sizes = {"full": [dims], "block": list(self.blocks), "diagonal": [1] * dims}[self.structure]
        if sum(sizes) != dims:
            raise ValueError(f"blocks of {sizes} do not cover {dims} dimensions")
        block = np.repeat(np.arange(len(sizes)), sizes)
        return np.column_stack([block[:, None] == block, np.ones(dims, bool)])


@explained
@dataclass(frozen=True)
class Transform:
    """The affine map x ↦ Ax + b. Call it on (frames, dims).

    Attributes
    ----------
    matrix : array
        [A, b], of shape (dims, dims + 1).
    """

    matrix: Array

    @classmethod
    def identity(cls, dims: int) -> Transform:
        """Make the transform that changes nothing.

        Parameters
        ----------
        dims : int
            The number of features.

        Returns
        -------
        Transform
        """
        return cls(np.eye(dims, dims + 1))

    def __call__(self, frames: Array) -> Array:
        """Map each row of (frames, dims)."""
        frames = as_array(frames)
        matrix = self.matrix.astype(np.result_type(frames, np.float32))
        mapped: Array = frames @ matrix[:, :-1].T + matrix[:, -1]
        return mapped

    def inverse(self) -> Transform:
        """Go from the paper's feature transform (5) to its model transform (3), or back.

        Returns
        -------
        Transform
        """
        inverse = np.linalg.inv(self.matrix[:, :-1])
        return Transform(np.column_stack([inverse, -inverse @ self.matrix[:, -1]]))

    def log_likelihood(self, gmm: DiagonalGmm, frames: Array) -> float:
        """Compute what CMLLR maximises.

        Parameters
        ----------
        gmm : DiagonalGmm
            The background model.
        frames : array
            (frames, dims).

        Returns
        -------
        float
            The mean log-likelihood of the transformed frames, with the Jacobian.
        """
        jacobian = np.linalg.slogdet(self.matrix[:, :-1]).logabsdet
        return float(gmm.scores(self(frames)).mean(dtype=np.float64) + jacobian)


@dataclass(frozen=True)
class RowStatistics:
    """With z = [x, 1], the auxiliary function is β·ln|det A| + Σᵢ (wᵢ·kᵢ − ½ wᵢᵀGᵢwᵢ)."""

    frames: float  # β
    linear: Array  # (dims, dims + 1): kᵢ = Σₜ (Σₖ γₜₖ µₖᵢ / vₖᵢ) zₜ
    quadratic: Array  # (dims, dims + 1, dims + 1): Gᵢ = Σₜ (Σₖ γₜₖ / vₖᵢ) zₜzₜᵀ

    @classmethod
    def of(cls, frames: Array, targets: Array, precisions: Array, count: float) -> RowStatistics:
        """From frames, with Σₖ γₜₖ µₖ / vₖ as `targets` and Σₖ γₜₖ / vₖ as `precisions`."""
        z = with_ones(frames)
        quadratic = symmetric(pair_moments(precisions, z), z.shape[1])
        return cls(count, (targets.T @ z).astype(np.float64), quadratic)

    def __add__(self, other: RowStatistics) -> RowStatistics:
        sums = self.linear + other.linear, self.quadratic + other.quadratic
        return RowStatistics(self.frames + other.frames, *sums)

    def inverses(self, mask: Array) -> Array:
        """Each Gᵢ inverted over its row's free coefficients, and zero elsewhere."""
        free, eye = mask[:, :, None] & mask[:, None, :], np.eye(mask.shape[1])
        ridge = 1e-9 * np.einsum("ijj->i", self.quadratic)[:, None, None] * eye
        inverses: Array = np.linalg.inv(np.where(free, self.quadratic + ridge, eye)) * free
        return inverses

    def maximize(self, start: Transform, mask: Array, sweeps: int) -> Transform:
        """Update each row in turn, so many times over."""
        inverses = self.inverses(mask)
        return Transform(sweep_rows(start.matrix, inverses, self.linear, self.frames, sweeps))


def with_ones(rows: Array) -> Array:
    """With a last column of ones."""
    return np.column_stack([rows, np.ones(len(rows), rows.dtype)])


@explained
def estimate_cmllr(
    gmm: DiagonalGmm,
    frames: Array,
    settings: TransformSettings = TransformSettings(),
    start: Transform | None = None,
) -> Transform:
    """Estimate the constrained MLLR transform that makes some frames fit a GMM best.

    Parameters
    ----------
    gmm : DiagonalGmm
        The background model.
    frames : array
        (frames, dims).
    settings : TransformSettings
        The structure of the transform, and how it is estimated.
    start : Transform, optional
        Where EM starts. By default it is the identity.

    Returns
    -------
    Transform
        To be applied to the frames.

    Raises
    ------
    ValueError
        If the blocks do not add up to the number of dimensions.

    Examples
    --------
    >>> gmm = voxkin.DiagonalGmm(np.ones(1), np.zeros((1, 2)), np.ones((1, 2)))
    >>> frames = np.random.default_rng(0).normal(5, 2, (9000, 2))
    >>> transform = voxkin.estimate_cmllr(gmm, frames, voxkin.TransformSettings(prior_frames=0))
    >>> transform(frames).std(axis=0).round(2)
    array([1., 1.])
    """
    dims = (frames := as_frames(frames)).shape[1]
    transform, prior = start or Transform.identity(dims), _prior(gmm, settings.prior_frames)
    for done in range(settings.passes):
        # Posteriors come from the transformed frames, and statistics from the original ones.
        moved = transform(frames) if done or start else frames
        expected = soft.expected_weights(
            moved, gmm.table, gmm.fixed if settings.fixed_point else NONE
        )
        targets, precisions = expected[:, 1 : 1 + dims], -2 * expected[:, 1 + dims :]
        statistics = RowStatistics.of(frames, targets, precisions, len(frames)) + prior
        transform = statistics.maximize(transform, settings.mask(dims), settings.sweeps)
    return transform


def _prior(gmm: DiagonalGmm, frames: float) -> RowStatistics:
    """The statistics expected of frames that the GMM itself emits. The identity maximises them."""
    precisions = frames * gmm.weights[:, None] / gmm.variances
    prior = RowStatistics.of(gmm.means, precisions * gmm.means, precisions, frames)
    diagonal = np.arange(gmm.means.shape[1])
    prior.quadratic[:, diagonal, diagonal] += precisions.T @ gmm.variances
    return prior

"""Constrained MLLR: one affine map of the frames that makes them fit a GMM best."""

from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec
import numpy as np

from voxkin.arrays import Array
from voxkin.kernels import soft
from voxkin.kernels.algebra import sweep_rows
from voxkin.kernels.moments import pair_moments, symmetric
from voxkin.mixtures.gmm import DiagonalGmm
from voxkin.settings import Amount, Settings, Size


class TransformSettings(Settings, frozen=True):
    structure: Literal["full", "block", "diagonal"] = "full"
    blocks: tuple[Size, ...] = ()  # the sizes for "block"; systems take them from the front end
    prior_frames: Amount = 500.0  # of background statistics, which pull towards the identity
    passes: Annotated[int, msgspec.Meta(ge=1, le=100)] = 1  # posteriors are renewed between them
    sweeps: Size = 40  # over the rows, in each pass

    def mask(self, dims: int) -> Array:
        """(dims, dims + 1): which coefficients of [A, b] are free."""
        sizes = {"full": [dims], "block": list(self.blocks), "diagonal": [1] * dims}[self.structure]
        if sum(sizes) != dims:
            raise ValueError(f"blocks of {sizes} do not cover {dims} dimensions")
        block = np.repeat(np.arange(len(sizes)), sizes)
        return np.column_stack([block[:, None] == block, np.ones(dims, bool)])


@dataclass(frozen=True)
class Transform:
    """x ↦ Ax + b."""

    matrix: Array  # (dims, dims + 1): [A, b]

    @classmethod
    def identity(cls, dims: int) -> "Transform":
        return cls(np.eye(dims, dims + 1))

    def __call__(self, frames: Array) -> Array:
        matrix = self.matrix.astype(frames.dtype)
        mapped: Array = frames @ matrix[:, :-1].T + matrix[:, -1]
        return mapped

    def inverse(self) -> "Transform":
        """From the paper's feature transform (5) to its model transform (3), or back."""
        inverse = np.linalg.inv(self.matrix[:, :-1])
        return Transform(np.column_stack([inverse, -inverse @ self.matrix[:, -1]]))

    def log_likelihood(self, gmm: DiagonalGmm, frames: Array) -> float:
        """Per frame, with the Jacobian: what CMLLR maximises."""
        jacobian = np.linalg.slogdet(self.matrix[:, :-1]).logabsdet
        return float(gmm.scores(self(frames)).mean(dtype=np.float64) + jacobian)


@dataclass(frozen=True)
class RowStatistics:
    """With z = [x, 1], the auxiliary function is β·ln|det A| + Σᵢ (wᵢ·kᵢ − ½ wᵢᵀGᵢwᵢ)."""

    frames: float  # β
    linear: Array  # (dims, dims + 1): kᵢ = Σₜ (Σₖ γₜₖ µₖᵢ / vₖᵢ) zₜ
    quadratic: Array  # (dims, dims + 1, dims + 1): Gᵢ = Σₜ (Σₖ γₜₖ / vₖᵢ) zₜzₜᵀ

    @classmethod
    def of(cls, frames: Array, targets: Array, precisions: Array, count: float) -> "RowStatistics":
        z = with_ones(frames)
        quadratic = symmetric(pair_moments(precisions, z), z.shape[1])
        return cls(count, (targets.T @ z).astype(np.float64), quadratic)

    def __add__(self, other: "RowStatistics") -> "RowStatistics":
        sums = self.linear + other.linear, self.quadratic + other.quadratic
        return RowStatistics(self.frames + other.frames, *sums)

    def inverses(self, mask: Array) -> Array:
        """Each Gᵢ inverted over its row's free coefficients, and zero elsewhere."""
        free, eye = mask[:, :, None] & mask[:, None, :], np.eye(mask.shape[1])
        ridge = 1e-9 * np.einsum("ijj->i", self.quadratic)[:, None, None] * eye
        inverses: Array = np.linalg.inv(np.where(free, self.quadratic + ridge, eye)) * free
        return inverses

    def maximize(self, start: Transform, mask: Array, sweeps: int) -> Transform:
        inverses = self.inverses(mask)
        return Transform(sweep_rows(start.matrix, inverses, self.linear, self.frames, sweeps))


def with_ones(rows: Array) -> Array:
    return np.column_stack([rows, np.ones(len(rows), rows.dtype)])


def estimate_cmllr(
    gmm: DiagonalGmm,
    frames: Array,
    settings: TransformSettings = TransformSettings(),
    start: Transform | None = None,
) -> Transform:
    """The transform to apply to `frames`, found by EM from `start` or the identity."""
    dims = frames.shape[1]
    transform, prior = start or Transform.identity(dims), _prior(gmm, settings.prior_frames)
    for done in range(settings.passes):
        # Posteriors come from the transformed frames, and statistics from the original ones.
        moved = transform(frames) if done or start else frames
        expected = soft.expected_weights(moved, gmm.table)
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

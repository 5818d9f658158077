"""A recording's (C)MLLR transform as its vector, and the background model that suits that."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

from voxkin import parallel
from voxkin.arrays import Array
from voxkin.artifact import Part
from voxkin.mixtures.cmllr import Transform, TransformSettings, estimate_cmllr
from voxkin.mixtures.gmm import DiagonalGmm
from voxkin.mixtures.mllr import estimate_mllr
from voxkin.mixtures.training import Shard, refine
from voxkin.settings import Settings


class Stacking(Settings, frozen=True):
    # CMLLR's feature transform (5) or model transform (3), or MLLR's mean transform (1)
    stacked: Literal["features", "model", "mllr"] = "model"
    offset: bool = True


class StackedTransform(Part, frozen=True, tag="transform"):
    gmm: DiagonalGmm
    estimation: TransformSettings
    stacking: Stacking

    def __call__(self, frames: Array) -> Array:
        estimate = estimate_mllr if self.stacking.stacked == "mllr" else estimate_cmllr
        transform = estimate(self.gmm, frames, self.estimation)
        if self.stacking.stacked == "model":
            transform = transform.inverse()
        free = self.estimation.mask(frames.shape[1])
        free[:, -1] = self.stacking.offset
        change: Array = (transform.matrix - Transform.identity(frames.shape[1]).matrix)[free]
        return change


def adaptive_round(
    gmm: DiagonalGmm,
    speakers: Sequence[Shard],
    transforms: Sequence[Transform | None],
    settings: TransformSettings,
    em_iterations: int,
) -> tuple[DiagonalGmm, list[Transform]]:
    """Speaker-adaptive training: renew each shard's transform, then fit the transformed frames."""
    jobs = list(zip(speakers, transforms, strict=True))
    renewed = list(parallel.each(partial(_renew, gmm, settings), jobs, "Speaker transforms"))
    moved = [partial(_transformed, *job) for job in zip(speakers, renewed, strict=True)]
    return refine(gmm, moved, em_iterations), renewed


def _renew(
    gmm: DiagonalGmm, settings: TransformSettings, job: tuple[Shard, Transform | None]
) -> Transform:
    shard, previous = job
    return estimate_cmllr(gmm, shard(), settings, previous)


def _transformed(shard: Shard, transform: Transform) -> Array:
    return transform(shard())

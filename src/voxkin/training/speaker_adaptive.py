"""Speaker-adaptive training of a background model, with a CMLLR transform for each speaker."""

from collections.abc import Sequence
from functools import partial

from voxkin import parallel
from voxkin.arrays import Array
from voxkin.mixtures.cmllr import Transform, TransformSettings, estimate_cmllr
from voxkin.mixtures.gmm import DiagonalGmm
from voxkin.mixtures.training import Shard, refine


def adaptive_round(
    gmm: DiagonalGmm,
    speakers: Sequence[Shard],
    transforms: Sequence[Transform | None],
    settings: TransformSettings,
    em_iterations: int,
) -> tuple[DiagonalGmm, list[Transform]]:
    """Renew each shard's transform, then fit the transformed frames."""
    jobs = list(zip(speakers, transforms, strict=True))
    renewed = list(parallel.each(partial(_renew, gmm, settings), jobs, "Speaker transforms"))
    moved = [partial(_transformed, *job) for job in zip(speakers, renewed, strict=True)]
    return refine(gmm, [moved] * em_iterations), renewed


def _renew(
    gmm: DiagonalGmm, settings: TransformSettings, job: tuple[Shard, Transform | None]
) -> Transform:
    shard, previous = job
    return estimate_cmllr(gmm, shard(), settings, previous)


def _transformed(shard: Shard, transform: Transform) -> Array:
    return transform(shard())

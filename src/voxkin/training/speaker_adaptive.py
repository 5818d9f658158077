"""Speaker-adaptive training of a background model, with a CMLLR transform for each speaker."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from voxkin import parallel
from voxkin.arrays import Array
from voxkin.mixtures.cmllr import Transform, TransformSettings, estimate_cmllr
from voxkin.mixtures.gmm import DiagonalGmm
from voxkin.mixtures.training import Shard, refine


def adaptive_training(
    gmm: DiagonalGmm,
    speakers: Sequence[Shard],
    settings: TransformSettings,
    rounds: int,
    em_iterations: int,
    tolerance: float,
) -> DiagonalGmm:
    """So many rounds, or fewer if one gains less than `tolerance` in a frame's log-likelihood."""
    transforms: Sequence[Transform | None] = [None] * len(speakers)
    previous = _fit(gmm, speakers, transforms) if tolerance else 0
    for _ in range(rounds):
        gmm, transforms = adaptive_round(gmm, speakers, transforms, settings, em_iterations)
        if tolerance:
            if (fit := _fit(gmm, speakers, transforms)) - previous < tolerance:
                break
            previous = fit
    return gmm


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
    return refine(gmm, [moved] * em_iterations, settings.fixed_point), renewed


def _fit(
    gmm: DiagonalGmm, speakers: Sequence[Shard], transforms: Sequence[Transform | None]
) -> float:
    jobs = list(zip(speakers, transforms, strict=True))
    likelihood, frames = parallel.total(partial(_likelihood, gmm), jobs)
    return float(likelihood / frames)


def _likelihood(gmm: DiagonalGmm, job: tuple[Shard, Transform | None]) -> Array:
    frames = job[0]()
    transform = job[1] or Transform.identity(frames.shape[1])
    total = len(frames) and len(frames) * transform.log_likelihood(gmm, frames)
    return np.array([total, len(frames)])


def _renew(
    gmm: DiagonalGmm, settings: TransformSettings, job: tuple[Shard, Transform | None]
) -> Transform:
    shard, previous = job
    return estimate_cmllr(gmm, shard(), settings, previous)


def _transformed(shard: Shard, transform: Transform) -> Array:
    return transform(shard())

"""VQ-MAP wholly in integers, as a device without floating point would run it.

Features and centroids are int16, distances int32, and sums over frames int64. Only rounding the
features, and scaling the last sum to a score, take floats.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from voxkin.arrays import Array
from voxkin.backend.frames import FrameScorer
from voxkin.backend.pairs import Pairs, summary
from voxkin.frontend.cepstra import FRAME_RATE
from voxkin.kernels.fixed import paired
from voxkin.kernels.hard import assign_integers

_REACH = 3  # of the range of a feature, in those of the centroids
_BITS = 12  # with the sign; more would not survive in a summary's floats


class IntegerScorer(FrameScorer, frozen=True, tag="integer-frames"):
    """Every centroid is searched. Features beyond the range saturate, so nothing can overflow."""

    @cached_property
    def limit(self) -> int:
        """The largest feature: 2x·c − ‖c‖² then stays within 3·dims·limit²."""
        dims = self.background.means.shape[1]
        return min(2 ** (_BITS - 1) - 1, math.isqrt((2**31 - 2) // (3 * dims)))

    @cached_property
    def scale(self) -> float:
        """From features to integers."""
        return self.limit / (_REACH * float(abs(self.background.means).max()) + 1e-30)

    def quantized(self, rows: Array) -> Array:
        """Frames or centroids as int16."""
        whole: Array = np.rint(rows * self.scale).clip(-self.limit, self.limit).astype(np.int16)
        return whole

    def summarize(self, frames: Array) -> Array:
        """The seconds of the frames, and the last iteration's sums, per frame."""
        whole, centroids = self.quantized(frames), self._prior
        for _ in range(self.adaptation.iterations):
            centroids = self._adapted(sums := _nearest(whole, centroids)[1])
        return summary(frames, sums / len(frames))

    def enroll(self, summaries: Sequence[Array]) -> Array:
        """(speakers, centroids, dims) int16."""
        sums = (it[1:].astype(float) * round(float(it[0]) * FRAME_RATE) for it in summaries)
        shaped = (np.rint(it).astype(np.int64).reshape(len(self._prior), -1) for it in sums)
        return np.array(list(map(self._adapted, shaped)))

    def probe(self, tests: Sequence[Array]) -> list[Any]:
        """Each test's frames, with their total under the background model."""
        return [(it, _total(it, self._prior)) for it in map(self.quantized, tests)]

    def score(self, models: Array, probes: Sequence[Any], pairs: Pairs) -> Array:
        """MSE(X, U) − MSE(X, C), in the features' own units."""
        trials = ((models[model], *probes[test]) for model, test in zip(*pairs, strict=True))
        gains = [(_total(frames, own) - base) / len(frames) for own, frames, base in trials]
        return np.array([gain / self.scale**2 for gain in gains])

    @cached_property
    def _prior(self) -> Array:
        return self.quantized(self.background.means)

    def _adapted(self, sums: Array) -> Array:
        """(f + r·u) / (n + r), rounded to the nearest."""
        relevance = int(self.adaptation.relevance)
        weights = sums[:, :1] + relevance
        totals = sums[:, 1:] + relevance * self._prior.astype(np.int64)
        rounded: Array = ((2 * totals + weights) // (2 * weights)).clip(-self.limit, self.limit)
        return rounded.astype(np.int16)


def _nearest(frames: Array, centroids: Array) -> tuple[Array, Array]:
    wide = centroids.astype(np.int32)
    return assign_integers(frames, paired(-(wide * wide).sum(axis=1), 2 * wide), len(wide))


def _total(frames: Array, centroids: Array) -> int:
    return int(_nearest(frames, centroids)[0].sum(dtype=np.int64))

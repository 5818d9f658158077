"""How ratios fared on people whom their calibration left out, in few enough numbers to keep."""

import hashlib
from typing import Self

import numpy as np

from voxkin.arrays import Array
from voxkin.artifact import Component
from voxkin.evaluation.metrics import Classes, measure

_DEVIATES = np.linspace(-4, 4, 41)  # of the quantiles that are kept, so that the tails survive
_BINS, _RESAMPLES, _MOST_GROUPS = 100, 400, 512


class Validation(Component, frozen=True):
    """For one pair of bands. Its ratios are natural logarithms."""

    name: str
    counts: tuple[int, int, int]  # targets, non-targets, and the `units` that they came from
    cllr: float
    min_cllr: float
    quantiles: Array  # (2, deviates): of the targets' ratios, and of the others'
    refit: Array  # (3, 2): the mean and covariance, over resamples, of a new offset and slope
    units: str = "speakers"
    across_sessions: bool = True
    speakers: tuple[str, ...] = ()  # as `label_digest` gives them
    ranges: Array | None = None  # (traits, 2): what nearly all its trials had of `Evidence.outline`

    @classmethod
    def of(cls, name: str, llrs: Array, labels: Array, units: Array) -> Self:
        """`units` numbers what the bootstrap draws, such as each trial's enrolled speaker."""
        metrics, units = measure(llrs, labels), np.unique(units, return_inverse=True)[1]
        counts = int(labels.sum()), int((~labels).sum()), int(units.max()) + 1
        quantiles = np.array([np.quantile(llrs[side], _shares()) for side in (labels, ~labels)])
        refits = _refits(llrs, labels, units % _MOST_GROUPS)
        refit = np.vstack([refits.mean(axis=0), np.cov(refits.T)])
        return cls(name, counts, metrics.cllr, metrics.min_cllr, quantiles, refit)

    @property
    def classes(self) -> Classes:
        """Scores that are spread as its own were, to be plotted."""
        return Classes(
            *(np.interp(np.linspace(0, 1, 4000), _shares(), it) for it in self.quantiles)
        )

    def interval(self, llr: float) -> tuple[float, float]:
        """The 95% interval of what a calibration on such trials makes of a ratio, and the ratio.

        So it is wide where there were few speakers, and where they disagree with the model.
        """
        terms = np.array([1, llr])
        middle, reach = self.refit[0] @ terms, 1.96 * np.sqrt(abs(terms @ self.refit[1:] @ terms))
        return min(llr, float(middle - reach)), max(llr, float(middle + reach))


def label_digest(speaker: str) -> str:
    """Enough to know a speaker's label again, without putting it in a model's file."""
    return hashlib.sha256(speaker.casefold().encode(errors="replace")).hexdigest()[:10]


def _shares() -> Array:
    from scipy.special import ndtr

    return np.pad(ndtr(_DEVIATES[1:-1]), 1, constant_values=(0, 1))


def _refits(llrs: Array, labels: Array, groups: Array) -> Array:
    """(resamples, 2): a logistic regression for each draw, on binned ratios, by Newton's method."""
    size, edges = groups.max() + 1, np.linspace(llrs.min(), llrs.max() + 1e-9, _BINS + 1)
    cells = groups * _BINS + np.searchsorted(edges, llrs, "right").clip(1, _BINS) - 1
    draws = np.random.default_rng(0).multinomial(size, np.full(size, 1 / size), _RESAMPLES)
    shares = []
    for side in labels, ~labels:
        drawn = draws @ np.bincount(cells[side], minlength=size * _BINS).reshape(size, -1)
        shares.append(drawn / np.maximum(drawn.sum(axis=1, keepdims=True), 1))
    # Platt's targets: n trials without an error do not show that there are none.
    doubts = [1 / (side.sum() + 2) for side in (labels, ~labels)]
    same, total = shares[0] * (1 - doubts[0]) + shares[1] * doubts[1], shares[0] + shares[1]
    terms, weights = np.c_[np.ones(_BINS), (edges[1:] + edges[:-1]) / 2], np.zeros((_RESAMPLES, 2))
    for _ in range(30):
        fitted = (1 + np.tanh(weights @ terms.T / 2)) / 2
        curvature = (total * fitted * (1 - fitted))[:, None] * terms.T @ terms + 1e-6 * np.eye(2)
        step = np.linalg.solve(curvature, ((same - total * fitted) @ terms)[..., None])[..., 0]
        weights += step.clip(-2, 2)
    return weights

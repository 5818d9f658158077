"""Fusion and calibration in one: subsystems' scores and seconds of speech to a likelihood ratio."""

import numpy as np

from voxkin.arrays import Array
from voxkin.artifact import Component
from voxkin.backend.conditions import ConditionDiscount
from voxkin.backend.evidence import Evidence
from voxkin.backend.neighbors import NeighborCalibration, measures
from voxkin.backend.ratios import bounded

_NEAR_BOUND = 0.5


class _Context(Component, frozen=True, kw_only=True):
    population: str = ""  # the name of the user's data, if it was fitted to that
    with_neighbors: NeighborCalibration = NeighborCalibration()  # where there are other voices


class Bounded(_Context, frozen=True):
    """What every calibration has: bounds on its ratios, and thresholds for them."""

    bounds: Array  # the lowest and the highest log ratio that the data can support
    rates: Array  # false-accept rates, rising from the lowest that the data can support
    thresholds: Array  # the log ratio that keeps within each

    def threshold(self, false_accept_rate: float) -> float | None:
        """The least ratio to accept, or None if the calibration had too few trials for the rate."""
        if false_accept_rate < self.rates[0]:
            return None
        return float(np.interp(np.log(false_accept_rate), np.log(self.rates), self.thresholds))

    def is_at_bound(self, llr: float) -> bool:
        """Whether a bound holds the ratio back, so that the evidence may be stronger."""
        return not self.bounds[0] + _NEAR_BOUND < llr < self.bounds[1] - _NEAR_BOUND


class Calibration(Bounded, frozen=True, tag="regression"):
    """A logistic regression on the scores and the seconds of speech, for one pair of bands."""

    moments: Array  # (2, subsystems): the mean and deviation of impostors' scores
    seconds: Array  # (2, 2): the least and the most speech seen on each side
    weights: Array  # of `terms`
    discount: ConditionDiscount = ConditionDiscount()

    def __call__(self, evidence: Evidence) -> Array:
        """Natural-log likelihood ratios. A shared channel or text draws a match towards 0."""
        scores, _, seconds, agreement, _ = evidence
        excess = self.discount(agreement, self._standardized(scores).mean(axis=1), seconds)
        plain, discounted = (
            bounded(self.terms(each, seconds) @ self.weights, self.bounds)
            for each in (scores, scores - np.outer(excess, self.moments[1]))
        )
        kept = self.discount.kept_llr
        ratios: Array = np.minimum(plain, np.maximum(discounted, kept * np.tanh(plain / kept)))
        return ratios

    @property
    def impostors(self) -> Array:
        """The mean and deviation of their scores in the first subsystem."""
        return self.moments[:, 0]

    def measures(self, evidence: Evidence) -> Array:
        """What a `NeighborCalibration` takes of each trial."""
        return measures(self._standardized(evidence.scores).mean(axis=1), self(evidence), evidence)

    def terms(self, scores: Array, seconds: Array) -> Array:
        """Little speech changes a score's weight and its offset; a mean's error goes as 1/√t."""
        standard = self._standardized(scores)
        mean = standard.mean(axis=1, keepdims=True)
        brevity = 3 / np.sqrt(np.clip(seconds, *self.seconds))
        brevity = np.column_stack([brevity, brevity.prod(axis=1)])
        return np.hstack([np.ones_like(mean), mean, standard - mean, brevity, brevity * mean])

    def _standardized(self, scores: Array) -> Array:
        standard: Array = (scores - self.moments[0]) / self.moments[1]
        return standard

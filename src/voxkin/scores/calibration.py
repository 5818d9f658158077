"""Fusion and calibration in one: members' scores and seconds of speech to a likelihood ratio."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from voxkin.arrays import Array
from voxkin.artifact import Part
from voxkin.scores.sharing import discount

_PRIOR = 0.2  # of a target, in the loss: decisions are taken on the cautious side
_RIDGE = 2e-4  # pulls towards equal weights, and towards no effect of duration
_WEAK = 1.5  # the log ratio that a suspect match may keep: too little to accept, and order survives
_LEAST_THRESHOLD = 0.64  # of −ln(rate), the threshold that needs nothing but a true ratio
_FOLDS = 5
_SPENT = 0.5  # of a false-accept rate; the rest is for unlike conditions and a stream's looks
_ERRORS_NEEDED = 30  # Doddington's rule: fewer leave a rate uncertain by over 30%
_TRIALS_PER_PAIR = 1000  # of speakers; more say nothing new about how alike voices can be


@dataclass(frozen=True)
class Evidence:
    """Scored trials with all that calibration must know. Pairs are [enrolment, test]."""

    scores: Array  # (trials, members)
    seconds: Array  # (trials, 2)
    agreement: Array  # (trials, 2) in the channel and in the words
    speakers: Array  # (trials, 2), numbered
    sessions: Array  # (trials, 2), numbered

    @property
    def labels(self) -> Array:
        same: Array = self.speakers[:, 0] == self.speakers[:, 1]
        return same

    def where(self, chosen: Array) -> "Evidence":
        return Evidence(*(column[chosen] for column in vars(self).values()))


class Calibration(Part, frozen=True):
    moments: Array  # (2, members): the mean and deviation of impostors' scores
    seconds: Array  # (2, 2): the least and the most speech seen on each side
    weights: Array  # of `_terms`
    bounds: Array  # the lowest and the highest log ratio that the data can support
    rates: Array  # false-accept rates, rising from the lowest that the data can support
    thresholds: Array  # the log ratio that keeps within each

    def __call__(self, scores: Array, seconds: Array, agreement: Array) -> Array:
        """Natural-log likelihood ratios. A shared channel or text draws a match towards 0."""
        standard = ((scores - self.moments[0]) / self.moments[1]).mean(axis=1)
        discounted = scores - np.outer(discount(agreement, standard, seconds), self.moments[1])
        plain, wary = (
            _bounded(self._terms(each, seconds) @ self.weights, self.bounds)
            for each in (scores, discounted)
        )
        ratios: Array = np.minimum(plain, np.maximum(wary, _WEAK * np.tanh(plain / _WEAK)))
        return ratios

    def threshold(self, false_accept_rate: float) -> float | None:
        """None if the rate is lower than can be vouched for."""
        if false_accept_rate < self.rates[0]:
            return None
        return float(np.interp(np.log(false_accept_rate), np.log(self.rates), self.thresholds))

    def _terms(self, scores: Array, seconds: Array) -> Array:
        """Little speech changes a score's weight and its offset; a mean's error goes as 1/√t."""
        standard = (scores - self.moments[0]) / self.moments[1]
        mean = standard.mean(axis=1, keepdims=True)
        brevity = 3 / np.sqrt(np.clip(seconds, *self.seconds))
        brevity = np.column_stack([brevity, brevity.prod(axis=1)])
        return np.hstack([np.ones_like(mean), mean, standard - mean, brevity, brevity * mean])


def fit_calibration(evidence: Evidence) -> tuple[Calibration, Array]:
    """The calibration, and each trial's ratio from a fit that left its enrolled speaker out.

    Thresholds come from those ratios, so that they hold on new speakers.
    """
    labels, held_out = evidence.labels, np.empty(len(evidence.scores))
    whole = _regress(evidence)
    with_targets = np.unique(evidence.speakers[labels])  # dealt out first, so every fold has some
    order = np.concatenate([with_targets, np.setdiff1d(evidence.speakers, with_targets)])
    fold_of = np.empty(order.max() + 1, int)
    fold_of[order] = np.arange(len(order)) % _FOLDS
    folds = fold_of[evidence.speakers]
    for fold in range(_FOLDS):
        tested, others = evidence.where(folds[:, 0] == fold), evidence.where((folds != fold).all(1))
        fitted = _regress(others, whole) if 0 < others.labels.mean() < 1 else whole
        held_out[folds[:, 0] == fold] = fitted(tested.scores, tested.seconds, tested.agreement)
    impostors = held_out[~labels]
    telling = min(len(impostors), _TRIALS_PER_PAIR * _distinct(evidence.speakers[~labels]))
    spent = np.geomspace(min(_ERRORS_NEEDED / telling, 0.4), 0.5, 60)
    rates = spent / _SPENT
    # Where the data's own impostors are easy, new populations' need not be.
    thresholds = np.maximum(np.quantile(impostors, 1 - spent), -_LEAST_THRESHOLD * np.log(rates))
    return replace(whole, rates=rates, thresholds=thresholds), held_out


def _regress(evidence: Evidence, like: Calibration | None = None) -> Calibration:
    """Prior-weighted logistic regression, through the bounds."""
    from scipy.optimize import minimize
    from scipy.special import expit

    labels, nothing = evidence.labels, np.empty(0)
    # n pairs of sessions cannot show that an error is rarer than one in n.
    pairs = [_distinct(evidence.sessions[chosen]) for chosen in (labels, ~labels)]
    impostors = evidence.scores[~labels]
    blank = like or Calibration(
        moments=np.stack([impostors.mean(axis=0), impostors.std(axis=0) + 1e-12]),
        seconds=np.stack([evidence.seconds.min(axis=0), evidence.seconds.max(axis=0)]),
        weights=np.pad([-2.0, 1.0], (0, impostors.shape[1] + 6)),
        bounds=np.log1p(pairs) * [-1, 1],
        rates=nothing,
        thresholds=nothing,
    )
    terms, (low, high) = blank._terms(evidence.scores, evidence.seconds), blank.bounds
    signs = np.where(labels, -1, 1)
    shares = np.where(labels, _PRIOR / labels.sum(), (1 - _PRIOR) / (~labels).sum())
    ridge = _RIDGE * np.where(np.arange(terms.shape[1]) < 2, 0.01, 1)

    def loss(weights: Array) -> tuple[float, Array]:
        linear = terms @ weights
        margins = signs * (_bounded(linear, blank.bounds) + np.log(_PRIOR / (1 - _PRIOR)))
        slopes = shares * signs * expit(margins) * (expit(linear - low) - expit(linear - high))
        value = shares @ _softplus(margins) + ridge @ weights**2
        return value, slopes @ terms + 2 * ridge * weights

    return replace(blank, weights=minimize(loss, blank.weights, jac=True, method="BFGS").x)


def _bounded(ratios: Array, bounds: Array) -> Array:
    """Smoothly, so that the order of trials survives."""
    low, high = bounds
    bounded: Array = low + _softplus(ratios - low) - _softplus(ratios - high)
    return bounded


def _softplus(values: Array) -> Array:
    result: Array = np.maximum(values, 0) + np.log1p(np.exp(-abs(values)))
    return result


def _distinct(pairs: Array) -> int:
    return len(np.unique(pairs.min(axis=1).astype(np.int64) << 32 | pairs.max(axis=1)))

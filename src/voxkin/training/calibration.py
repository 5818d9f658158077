"""Fitting a calibration to scored trials, and its thresholds to left-out speakers."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from voxkin.arrays import Array
from voxkin.backend.calibration import Calibration
from voxkin.backend.evidence import Evidence
from voxkin.backend.ratios import bounded, softplus

_PRIOR = 0.2  # of a target, in the loss: decisions are taken on the cautious side
_RIDGE = 2e-4  # pulls towards equal weights, and towards no effect of duration
_LEAST_THRESHOLD = 0.64  # of −ln(rate), the threshold that needs nothing but a true ratio
_FOLDS = 5
SPENT = 0.5  # of a false-accept rate; the rest is for new conditions and streams' early decisions
_ERRORS_NEEDED = 30  # Doddington's rule: fewer leave a rate uncertain by over 30%
_TRIALS_PER_PAIR = 1000  # of speakers; more say nothing new about how alike voices can be


@dataclass(frozen=True)
class CalibrationTrials:
    """Scored trials with all that calibration must know. Pairs are [enrolment, test]."""

    evidence: Evidence
    speakers: Array  # (trials, 2), numbered
    sessions: Array  # (trials, 2), numbered

    @property
    def labels(self) -> Array:
        """Whether each trial is a target."""
        same: Array = self.speakers[:, 0] == self.speakers[:, 1]
        return same

    def where(self, chosen: Array) -> CalibrationTrials:
        """The trials that an index or a mask selects."""
        return CalibrationTrials(
            self.evidence.where(chosen), self.speakers[chosen], self.sessions[chosen]
        )


def fit_calibration(trials: CalibrationTrials) -> tuple[Calibration, Array]:
    """The calibration, and each trial's ratio from a fit that left its enrolled speaker out.

    Thresholds come from those ratios, so that they hold on new speakers.
    """
    labels, held_out = trials.labels, np.empty(len(trials.speakers))
    whole = _regress(trials)
    with_targets = np.unique(trials.speakers[labels])  # dealt out first, so every fold has some
    order = np.concatenate([with_targets, np.setdiff1d(trials.speakers, with_targets)])
    fold_of = np.empty(order.max() + 1, int)
    fold_of[order] = np.arange(len(order)) % _FOLDS
    folds = fold_of[trials.speakers]
    for fold in range(_FOLDS):
        tested, others = trials.where(folds[:, 0] == fold), trials.where((folds != fold).all(1))
        fitted = _regress(others, whole) if 0 < others.labels.mean() < 1 else whole
        held_out[folds[:, 0] == fold] = fitted(tested.evidence)
    impostors = held_out[~labels]
    telling = min(len(impostors), _TRIALS_PER_PAIR * count_distinct(trials.speakers[~labels]))
    spent = np.geomspace(min(_ERRORS_NEEDED / telling, 0.4), 0.5, 60)
    rates = spent / SPENT
    thresholds = np.maximum(np.quantile(impostors, 1 - spent), least_thresholds(rates))
    return replace(whole, rates=rates, thresholds=thresholds), held_out


def least_thresholds(rates: Array) -> Array:
    """Where the data's own impostors are easy, new populations' need not be."""
    least: Array = -_LEAST_THRESHOLD * np.log(rates)
    return least


def _regress(trials: CalibrationTrials, like: Calibration | None = None) -> Calibration:
    """Prior-weighted logistic regression, through the bounds."""
    from scipy.optimize import minimize
    from scipy.special import expit

    labels, nothing = trials.labels, np.empty(0)
    # n pairs of sessions cannot show that an error is rarer than one in n.
    pairs = [count_distinct(trials.sessions[chosen]) for chosen in (labels, ~labels)]
    scores, seconds = trials.evidence.scores, trials.evidence.seconds
    impostors = scores[~labels]
    blank = like or Calibration(
        moments=np.stack([impostors.mean(axis=0), impostors.std(axis=0) + 1e-12]),
        seconds=np.stack([seconds.min(axis=0), seconds.max(axis=0)]),
        weights=np.pad([-2.0, 1.0], (0, impostors.shape[1] + 6)),
        bounds=np.log1p(pairs) * [-1, 1],
        rates=nothing,
        thresholds=nothing,
    )
    terms, (low, high) = blank.terms(scores, seconds), blank.bounds
    signs = np.where(labels, -1, 1)
    shares = np.where(labels, _PRIOR / labels.sum(), (1 - _PRIOR) / (~labels).sum())
    ridge = _RIDGE * np.where(np.arange(terms.shape[1]) < 2, 0.01, 1)

    def loss(weights: Array) -> tuple[float, Array]:
        linear = terms @ weights
        margins = signs * (bounded(linear, blank.bounds) + np.log(_PRIOR / (1 - _PRIOR)))
        slopes = shares * signs * expit(margins) * (expit(linear - low) - expit(linear - high))
        value = shares @ softplus(margins) + ridge @ weights**2
        return value, slopes @ terms + 2 * ridge * weights

    return replace(blank, weights=minimize(loss, blank.weights, jac=True, method="BFGS").x)


def count_distinct(pairs: Array) -> int:
    """How many of the (pairs, 2) differ, in either order."""
    return len(np.unique(pairs.min(axis=1).astype(np.int64) << 32 | pairs.max(axis=1)))

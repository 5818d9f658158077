"""Fitting a `ConditionAwareCalibration` to the trials of many populations and conditions."""

from itertools import product
from typing import NamedTuple

import numpy as np

from voxkin.arrays import Array
from voxkin.backend.condition_aware import ConditionAwareCalibration
from voxkin.backend.ratios import softplus, weighted
from voxkin.frontend.inputs import TELEPHONE, WIDEBAND
from voxkin.model.gallery import band_pair

_PRIOR = 0.1  # of a target, in the loss
_RIDGE = 2e-4
_OWN = 0.5  # how freely telephone trials may differ from wideband ones
_STRICT_LLR, TOLERATED = 3, 0.005  # a group with more impostors above that ratio gains weight
_REWEIGHTINGS = 3


class WeightedTrials(NamedTuple):
    """Trials from any number of populations. A row for each."""

    inputs: Array  # as `backend.condition_aware.inputs` gives them
    labels: Array
    weights: Array  # within the targets, or within the impostors
    groups: Array  # a number for each population or condition
    wideband: Array  # (trials, 2): whether each side is


def fit_condition_aware(
    trials: WeightedTrials, subsystems: int, bounds: Array
) -> dict[str, ConditionAwareCalibration]:
    """A calibration for each pair of bands, with no thresholds yet.

    The bands share most of their weights.
    """
    moments = np.stack([trials.inputs.mean(axis=0), trials.inputs.std(axis=0) + 1e-9])
    scores, cues = np.hsplit((trials.inputs - moments[0]) / moments[1], [2 * subsystems])
    cues = np.pad(cues, [(0, 0), (1, 0)], constant_values=1)
    sharing = _sharing(trials.wideband)
    design = np.hstack([cues, cues * sharing[:, :1], sharing[:, 1:]]).astype(np.float32)
    weights = fit_weights(design, scores, trials.labels, trials.weights, trials.groups)
    common, telephone, mixed = np.split(weights, [cues.shape[1], 2 * cues.shape[1]])
    nothing, found = np.empty(0), {}
    for kinds in product((TELEPHONE, WIDEBAND), repeat=2):
        own = _sharing(np.array([[each is WIDEBAND for each in kinds]]))[0]
        summed = common + own[0] * telephone
        summed[0] += own[1:] @ mixed
        found[band_pair(*kinds)] = ConditionAwareCalibration(
            bounds, nothing, nothing, moments, summed
        )
    return found


def fit_weights(
    cues: Array,
    scores: Array,
    labels: Array,
    weights: Array,
    groups: Array,
    tolerated: Array | float = TOLERATED,
) -> Array:
    """(cues, 1 + scores) for `weighted`, by prior-weighted logistic regression.

    Groups whose impostors score highest count for more, since the rate must hold in each.
    """
    groups = np.unique(groups, return_inverse=True)[1]
    shares = weights / np.bincount(labels, weights)[labels.astype(int)]
    shares *= np.where(labels, _PRIOR, 1 - _PRIOR)
    impostors = shares * ~labels
    raised, found = shares, np.zeros((cues.shape[1], 1 + scores.shape[1]))
    for _ in range(1 + _REWEIGHTINGS):
        found = _regress(cues, scores, labels, raised, found)
        high = (1 + np.tanh(weighted(scores, cues @ found) - _STRICT_LLR)) / 2  # a soft count
        rates = np.bincount(groups, impostors * high) / (np.bincount(groups, impostors) + 1e-30)
        raised = np.where(
            labels, shares, np.maximum(shares, raised * np.sqrt(rates[groups] / tolerated))
        )
    return found


def _sharing(wideband: Array) -> Array:
    """(trials, 3): whether a trial is in the telephone band, and which one side was narrowed."""
    narrow = ~wideband.all(axis=1, keepdims=True)
    return np.hstack([_OWN * narrow, wideband & narrow])


def _regress(design: Array, scores: Array, labels: Array, shares: Array, start: Array) -> Array:
    from scipy.optimize import minimize
    from scipy.special import expit

    signs, ridge = np.where(labels, -1, 1), np.full(start.shape, _RIDGE)
    ridge[:, 0] /= 10  # the offset is freer than the scores' weights
    ridge[0] /= 100

    def loss(flat: Array) -> tuple[float, Array]:
        weights = flat.reshape(start.shape)
        sums = design @ weights.astype(np.float32)
        margins = signs * (weighted(scores, sums) + np.log(_PRIOR / (1 - _PRIOR)))
        by_sum = np.column_stack([np.ones(len(sums)), scores * expit(sums[:, 1:])])
        by_sum *= (shares * signs * expit(margins))[:, None]
        gradient = design.T @ by_sum.astype(np.float32) + 2 * ridge * weights
        value = shares @ softplus(margins) + np.sum(ridge * weights**2)
        return 100 * value, 100 * gradient.ravel()  # the optimiser's tolerances expect about 1

    found = minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 100})
    weights: Array = found.x.reshape(start.shape)
    return weights

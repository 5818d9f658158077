"""The condition-aware calibration, against a world whose true ratios are known."""

import numpy as np
import pytest
from scipy.stats import norm

from voxkin.backend.condition_aware import inputs
from voxkin.backend.evidence import Evidence
from voxkin.training.condition_aware import WeightedTrials, fit_condition_aware


def world(seed, count=8000):
    """Shared words add to every score, and a telephone halves what a voice adds."""
    random = np.random.default_rng(seed)
    labels, wide = random.random((2, count)) < [[0.3], [0.5]]
    words = random.uniform(0, 0.5, count)
    offset, voice = 6 * words, np.where(wide, 3, 1.5)
    scores = random.normal(offset + voice * labels)[:, None]
    agreement = np.column_stack([np.zeros(count), words])
    evidence = Evidence(
        scores, scores, np.full((count, 2), 10.0), agreement, np.ones((count, 2, 3))
    )
    truth = norm.logpdf(scores[:, 0], offset + voice) - norm.logpdf(scores[:, 0], offset)
    return evidence, labels, wide, truth


@pytest.fixture(scope="module")
def calibrations():
    evidence, labels, wide, _ = world(0)
    same = np.ones(len(labels))
    bounds = np.array([-30.0, 30])
    return fit_condition_aware(
        WeightedTrials(inputs(evidence), labels, same, same, np.column_stack([wide, wide])),
        1,
        bounds,
    )


@pytest.mark.parametrize("bands", ["16000/16000", "8000/8000"])
def test_the_true_ratios_are_found_and_never_overstated(calibrations, bands):
    evidence, _, wide, truth = world(1)
    chosen = wide == (bands == "16000/16000")
    ratios = calibrations[bands](evidence.where(chosen))
    assert np.corrcoef(ratios, truth[chosen])[0, 1] > 0.99
    assert -1 < np.mean(ratios - truth[chosen]) < 0.3


def test_a_higher_score_never_lowers_a_ratio(calibrations):
    evidence = world(2, 200)[0]
    evidence = evidence._replace(agreement=evidence.agreement * 10 - 2)  # far outside the fit
    higher = evidence._replace(scores=evidence.scores + 1)
    assert all((each(higher) >= each(evidence)).all() for each in calibrations.values())

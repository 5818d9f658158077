from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose

from voxkin import (
    Transform,
    TransformSettings,
    estimate_cmllr,
    estimate_mllr,
    estimate_mllr_covariance,
)
from voxkin.mixtures.training import em_step
from voxkin.training.speaker_adaptive import adaptive_round, adaptive_training

CONVERGED = TransformSettings(prior_frames=0, passes=15)


def distortion(seed):
    return Transform(np.eye(5, 6) + np.random.default_rng(seed).normal(0, 0.08, (5, 6)))


def test_cmllr_undoes_a_distortion_and_then_gains_nothing(gmm, draw):
    frames = distortion(0)(draw(30_000))
    found = estimate_cmllr(gmm, frames, CONVERGED)
    assert_allclose(found.inverse().matrix, distortion(0).matrix, atol=0.02)
    again = estimate_cmllr(gmm, found(frames), CONVERGED)
    gain = again.log_likelihood(gmm, found(frames)) - gmm.scores(found(frames)).mean()
    assert abs(gain) < 1e-4


def test_more_freedom_fits_better_and_keeps_its_zeros(gmm, draw):
    frames, fits = distortion(1)(draw(5000)), []
    for structure, free in ("diagonal", 10), ("block", 18), ("full", 30):
        found = estimate_cmllr(gmm, frames, TransformSettings(structure, (2, 3), 0, 5))
        assert np.count_nonzero(abs(found.matrix) > 1e-12) == free
        fits.append(found.log_likelihood(gmm, frames))
    assert gmm.scores(frames).mean() < fits[0] < fits[1] < fits[2]


@pytest.mark.parametrize("estimate", [estimate_cmllr, estimate_mllr])
def test_the_prior_holds_short_audio_near_the_identity_but_not_on_it(gmm, draw, estimate):
    moved = abs(estimate(gmm, distortion(2)(draw(3))).matrix - np.eye(5, 6)).max()
    assert 1e-4 < moved < 0.05


def test_mllr_finds_the_means_and_the_covariances_apart(gmm):
    random = np.random.default_rng(3)
    chosen, h = random.integers(11, size=40_000), distortion(4).matrix[:, :5] * 0.5
    noise = random.normal(0, np.sqrt(gmm.variances[chosen]))
    frames = (distortion(5)(gmm.means)[chosen] + noise @ h.T).astype(np.float32)
    means = estimate_mllr(gmm, frames, CONVERGED)
    assert_allclose(means.matrix, distortion(5).matrix, atol=0.03)
    found = estimate_mllr_covariance(
        gmm, frames, means, TransformSettings(prior_frames=0, passes=5)
    )
    for variances in gmm.variances:
        assert_allclose(found * variances @ found.T, h * variances @ h.T, atol=0.03)


def test_the_likelihood_does_not_fall_over_adaptive_training(gmm, draw):
    speakers = [distortion(seed)(draw(1500)) for seed in range(6)]
    shards = [partial(np.asarray, frames) for frames in speakers]
    gmm, transforms, fits = em_step(gmm, shards), [Transform.identity(5)] * 6, []
    for _ in range(5):
        fits.append(
            sum(map(lambda t, x, g=gmm: t.log_likelihood(g, x), transforms, speakers, strict=True))
        )
        gmm, transforms = adaptive_round(
            gmm, shards, transforms, TransformSettings(prior_frames=0), 2
        )
    assert all(later > earlier - 1e-4 for earlier, later in pairwise(fits))
    assert fits[-1] > fits[0] + 1


def test_adaptive_training_stops_once_a_round_gains_too_little(gmm, draw):
    shards = [partial(np.asarray, distortion(seed)(draw(600))) for seed in range(3)]
    settings = TransformSettings(prior_frames=0)
    means = [adaptive_training(gmm, shards, settings, n, 1, 0).means for n in range(1, 9)]
    for tolerance, rounds in (1e3, [1]), (0.1, range(2, 8)), (1e-9, [8]):
        found = adaptive_training(gmm, shards, settings, 8, 1, tolerance).means
        assert any(np.array_equal(found, means[n - 1]) for n in rounds)

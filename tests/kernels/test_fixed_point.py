"""Searches in integers, against floats and against Python's own unbounded integers."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from voxkin import Codebook, DiagonalGmm
from voxkin.backend.integer import IntegerScorer
from voxkin.backend.pairs import Pairs
from voxkin.kernels import hard, soft
from voxkin.kernels.integers import IS_NATIVE
from voxkin.mixtures.adaptation import Adaptation

native = pytest.mark.skipif(not IS_NATIVE, reason="this processor searches in floats")


def plain_vq_map(prior, speech, test, relevance, iterations):
    """The paper's equations, on lists of Python's integers."""

    def nearest(x, centroids):
        errors = [sum((a - b) ** 2 for a, b in zip(x, c, strict=True)) for c in centroids]
        return min(errors), errors.index(min(errors))

    centroids = prior
    for _ in range(iterations):
        owners, centroids = [nearest(x, centroids)[1] for x in speech], []
        for k, u in enumerate(prior):
            own = [x for x, owner in zip(speech, owners, strict=True) if owner == k]
            weight, columns = (
                len(own) + relevance,
                zip(*own, [relevance * v for v in u], strict=True),
            )
            centroids.append([(2 * sum(each) + weight) // (2 * weight) for each in columns])
    return centroids, sum(nearest(x, prior)[0] - nearest(x, centroids)[0] for x in test)


@given(st.integers(1, 40), st.integers(1, 9), st.integers(1, 3), st.sampled_from([1, 1e6]))
@example(400, 5, 2, 1e6)  # every feature saturates, in so many dimensions that int32 is nearly full
def test_integer_vq_map_is_exact_and_never_overflows(dims, size, iterations, loudness):
    random = np.random.default_rng([dims, size])
    prior, (speech, test) = (
        random.normal(size=(size, dims)),
        random.normal(0, loudness, (2, 37, dims)),
    )
    test[:9] = -speech[:9]  # as far from the adapted centroids as can be
    scorer = IntegerScorer(None, Codebook(prior), Adaptation(1, iterations), 0)
    whole = (scorer.quantized(each).tolist() for each in (prior, speech, test))
    centroids, gain = plain_vq_map(*whole, 1, iterations)
    models = scorer.enroll([scorer.summarize(speech)])
    assert_array_equal(models, [centroids])
    score = scorer.score(models, scorer.probe([test]), Pairs.all(1, 1))
    assert score == gain / 37 / scorer.scale**2


@native
@given(st.integers(20, 50), st.integers(32, 300), st.sampled_from([0, 5]), st.booleans())
def test_the_screen_finds_the_nearest_centroid_or_one_nearly_as_near(dims, size, offset, squares):
    random = np.random.default_rng([dims, size])
    codebook = Codebook(random.normal(offset, 0.7, (size, dims)))
    frames = random.normal(offset, 1, (999, dims)).astype("f")
    frames[[40, 500]] *= [[8], [-300]]  # these would overflow
    assert codebook.screen.scale
    terms = 1 + dims * (1 + squares)
    best, _, sums = hard.assign(frames, codebook.table, terms, codebook.screen)
    errors = cdist(frames, codebook.means, "sqeuclidean")
    excess = errors[range(999), best] - errors.min(axis=1)
    assert np.mean(excess > 1e-3) < 0.02
    assert excess.max() < 1
    z = np.c_[np.ones(999), frames, frames**2][:, :terms]
    assert_allclose(sums, np.eye(size)[best].T @ z, rtol=1e-4, atol=1e-3)


def test_centroids_too_close_for_bytes_are_searched_exactly():
    centroids, frames = np.random.default_rng(0).normal(size=(2, 500, 2))
    exact, quick = (Codebook(centroids).statistics(frames, fixed_point=it) for it in (False, True))
    assert_array_equal(quick.sums, exact.sums)


@native
@given(st.integers(1, 50), st.integers(5, 70), st.sampled_from([1e-3, 1, 100]))
def test_likelihoods_in_fixed_point_are_near_at_any_scale_and_for_outliers(dims, size, scale):
    random = np.random.default_rng([dims, size])
    means, variances = random.normal(0, 0.7, (size, dims)), random.uniform(0.1, 1, (size, dims))
    gmm = DiagonalGmm(np.full(size, 1 / size), scale * means, scale**2 * variances)
    frames = random.normal(0, scale, (300, dims)).astype("f")
    frames[[20, 200], [0, -1]] = 40 * scale, -1e4 * scale
    exact, near = gmm.scores(frames), soft.share(frames, gmm.table, 0, gmm.fixed)[0]
    assert 0 < abs(near - exact).max() < 0.15


def test_a_mixture_that_fixed_point_cannot_hold_is_scored_in_floats():
    means, frames = np.random.default_rng(0).normal(300, 1, (2, 40, 9))
    gmm = DiagonalGmm(np.full(40, 1 / 40), means, np.ones((40, 9)))
    assert_array_equal(*(gmm.statistics(frames, fixed_point=it).sums for it in (False, True)))

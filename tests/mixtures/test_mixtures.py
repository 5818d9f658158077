import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.mixture import GaussianMixture

from voxkin import parallel
from voxkin.backend.frames import FrameScorer
from voxkin.backend.pairs import Pairs
from voxkin.errors import DataError
from voxkin.frontend.frames import FrontEndSettings, Spectral
from voxkin.mixtures.adaptation import Adaptation, adapt
from voxkin.mixtures.codebook import Codebook
from voxkin.mixtures.gmm import DiagonalGmm
from voxkin.mixtures.training import (
    MixtureSettings,
    em_step,
    in_memory,
    kmeans_step,
    train_codebook,
    train_gmm,
)


def reference(gmm):
    oracle = GaussianMixture(len(gmm.means), covariance_type="diag", reg_covar=0)
    oracle.weights_, oracle.means_, oracle.covariances_ = gmm.weights, gmm.means, gmm.variances
    oracle.precisions_cholesky_ = gmm.variances**-0.5
    return oracle


def test_vq_map_follows_equations_14_to_19(gmm, draw):
    prior, speech, test = gmm.means, draw(40) + 0.3, draw(300)
    centroids = prior.copy()
    for _ in range(2):
        nearest, centroids = cdist(speech, centroids).argmin(axis=1), prior.copy()
        for k in np.unique(nearest):
            weight = (nearest == k).sum() / ((nearest == k).sum() + 12)
            centroids[k] = weight * speech[nearest == k].mean(axis=0) + (1 - weight) * prior[k]
    settings = Adaptation(relevance=12, iterations=2)
    assert_allclose(adapt(Codebook(prior), speech, settings).means, centroids, atol=1e-5)
    errors = [cdist(test, book, "sqeuclidean").min(axis=1).mean() for book in (prior, centroids)]
    for shortlist in 0, len(prior):
        scorer = FrameScorer(Spectral(FrontEndSettings()), Codebook(prior), settings, shortlist)
        models, probes = scorer.enroll([scorer.summarize(speech)]), scorer.probe([test])
        assert_allclose(scorer.score(models, probes, Pairs.all(1, 1)), errors[0] - errors[1], 1e-3)


@pytest.mark.parametrize("variances", [False, True])
def test_gmm_map_and_its_likelihood_ratio(gmm, draw, variances):
    speech, test = draw(200) * 1.1 + 0.3, draw(300)
    posteriors = reference(gmm).predict_proba(speech.astype(float))
    n = posteriors.sum(axis=0)[:, None]
    alpha = n / (n + 16)
    means = alpha * (posteriors.T @ speech) / n + (1 - alpha) * gmm.means
    squares = alpha * (posteriors.T @ speech**2) / n + (1 - alpha) * (gmm.variances + gmm.means**2)
    speaker = DiagonalGmm(gmm.weights, means, squares - means**2 if variances else gmm.variances)
    expected = reference(speaker).score(test) - reference(gmm).score(test)
    for shortlist in 0, len(means):
        scorer = FrameScorer(
            Spectral(FrontEndSettings()), gmm, Adaptation(variances=variances), shortlist
        )
        models, probes = scorer.enroll([scorer.summarize(speech)]), scorer.probe([test])
        assert_allclose(scorer.score(models, probes, Pairs.all(1, 1)), expected, rtol=1e-3)


def test_no_relevance_leaves_unseen_components_alone(gmm):
    adapted = adapt(Codebook(gmm.means), gmm.means[:1] + 0.01, Adaptation(relevance=0))
    assert_allclose(adapted.means[1:], gmm.means[1:])


def test_an_em_step_is_scikit_learns(gmm, draw):
    frames = draw(20_000) * 1.2
    start = {
        "weights_init": gmm.weights,
        "means_init": gmm.means,
        "precisions_init": 1 / gmm.variances,
    }
    oracle = GaussianMixture(len(gmm.means), covariance_type="diag", max_iter=1, **start)
    with pytest.warns(UserWarning, match="converge"):
        oracle.fit(frames.astype(float))
    stepped = em_step(gmm, in_memory(frames))
    assert_allclose(stepped.means, oracle.means_, atol=1e-3)
    assert_allclose(stepped.variances, oracle.covariances_, rtol=2e-3)
    assert_allclose(stepped.weights, oracle.weights_, rtol=1e-3)


def test_training_nears_the_truth_on_any_number_of_threads(gmm, draw):
    frames, trained = draw(40_000), []
    for threads in 1, 3:
        with parallel.running_on(parallel.Threads(threads)):
            trained.append(train_gmm(in_memory(frames), MixtureSettings(components=13)))
    assert_array_equal(trained[0].table, trained[1].table)
    assert trained[0].scores(frames).mean() > gmm.scores(frames).mean() - 0.1


def test_a_starved_centroid_is_put_back_to_work(gmm, draw):
    frames = draw(2000)
    stepped = kmeans_step(Codebook(np.vstack([gmm.means, gmm.means[0] + 1e3])), in_memory(frames))
    assert len(stepped.means) == len(gmm.means) + 1
    assert stepped.statistics(frames).counts.min() > 10


def test_too_little_data_says_what_would_fit(draw):
    with pytest.raises(DataError, match="10 or fewer"):
        train_codebook(in_memory(draw(100)), MixtureSettings())

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import subspace_angles
from scipy.stats import multivariate_normal
from sklearn.decomposition import KernelPCA
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import SVC

import voxkin
from voxkin.backend.comparers import Cosine, Svm
from voxkin.backend.normalization import Cohort, Normalization, Normalized
from voxkin.backend.pairs import Pairs, merge
from voxkin.backend.projections import polynomial_kernel
from voxkin.backend.vectors import VectorScorer
from voxkin.embedders.ivector import centered_statistics
from voxkin.embedders.polynomial import monomial_sums
from voxkin.embedders.precomputed import Precomputed
from voxkin.frontend.frames import FrontEndSettings, Spectral
from voxkin.mixtures.gmm import DiagonalGmm
from voxkin.training.back_end import fit_kernel_pca, fit_min_max, fit_nap, fit_plda, fit_whitening
from voxkin.training.scatter import LabelledVectors
from voxkin.training.total_variability import IvectorSettings, train_extractor

FRONT_END = Spectral(FrontEndSettings())


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


@pytest.fixture
def labelled():
    """300 speakers with 6 sessions each, which differ mostly along the first axis."""
    speakers, sessions = np.arange(1800) // 6, np.arange(1800)
    vectors = 2 * noise(300, 4)[speakers] + noise(1800, 4) * np.float32([5, 1, 1, 0.5])
    return LabelledVectors(vectors, speakers, sessions, sessions, np.zeros(1800, int))


def test_the_expansion_has_every_monomial_once():
    frames = noise(77, 6)
    expected = PolynomialFeatures(3).fit_transform(frames.astype(float)).sum(axis=0)
    assert_allclose(np.sort(monomial_sums(frames)), np.sort(expected), atol=1e-3)
    assert len(monomial_sums(noise(2, 47))) - 1 == 19_599


def test_kernel_pca_is_scikit_learns_at_full_rank():
    impostors, others = noise(20, 30), noise(5, 30)
    scale = np.square(impostors).sum(axis=1).mean()
    oracle = KernelPCA(19, kernel=lambda a, b: a @ b / scale + (a @ b / scale) ** 2).fit(impostors)
    ours = fit_kernel_pca(impostors)(others)[:, ::-1]
    assert_allclose(abs(ours), abs(oracle.transform(others)), atol=1e-3)


def test_the_collapsed_svm_is_the_trained_one():
    scale = fit_min_max(noise(50, 80))
    impostors, speakers, tests = scale(noise(50, 80)), scale(noise(2, 80)), scale(noise(7, 80))
    assert_allclose([impostors.min(axis=0), -impostors.max(axis=0)], -(80**-0.5), rtol=1e-5)
    svm = Svm(impostors, 1000.0)
    for speaker, scores in zip(speakers, svm.enroll(speakers) @ svm.probe(tests).T, strict=True):
        oracle = SVC(C=1000, kernel="linear", tol=1e-6).fit([*impostors, speaker], [0] * 50 + [1])
        assert_allclose(scores, oracle.decision_function(tests), atol=1e-3)


def test_nap_removes_the_direction_of_sessions(labelled):
    cleaned = fit_nap(labelled, 1, softness=0, total=0)(np.eye(4, dtype=np.float32))
    assert_allclose(cleaned, np.diag([0, 1, 1, 1]), atol=0.03)


def test_whitening_makes_one_speaker_a_sphere_and_lda_keeps_the_best_axis(labelled):
    white = fit_whitening(labelled, 0)(labelled.vectors).reshape(300, 6, 4)
    within = np.mean([np.cov(speaker.T) for speaker in white], axis=0)
    assert_allclose(within, np.eye(4), atol=1e-3)
    assert_allclose(abs(fit_whitening(labelled, 0, 1).matrix[:, 0]), [0, 0, 0, 2], atol=0.25)


def test_plda_is_the_ratio_of_two_gaussians(labelled):
    plda, (a, b) = fit_plda(labelled, 0), labelled.vectors[:2]
    between, total = np.diag(plda.between), np.diag(plda.between + 1)
    both = ((np.stack([a, b]) - plda.center) @ plda.axes).ravel()
    same, different = (
        multivariate_normal.logpdf(both, cov=np.block([[total, shared], [shared, total]]))
        for shared in (between, 0 * between)
    )
    assert_allclose(plda.enroll(a[None]) @ plda.probe(b[None]).T, same - different, rtol=1e-5)


@pytest.mark.parametrize(("norm", "top"), [("z", 0), ("t", 0), ("s", 0), ("s", 4)])
def test_score_normalisation(norm, top):
    cohort, enrolled, test = (abs(noise(n, 6)) for n in (9, 3, 1))
    scorer = Normalized(
        VectorScorer(Precomputed(FRONT_END), (), Cosine()),
        Normalization(norm, top),
        Cohort.of(cohort, [], coarse=False),
    )

    def cosine(a, b):
        return a[1:] @ b[1:] / np.linalg.norm(a[1:]) / np.linalg.norm(b[1:])

    def against(side):
        scores = sorted(cosine(side, other) for other in cohort)[-top:]
        return (cosine(enrolled[2], test[0]) - np.mean(scores)) / np.std(scores)

    z, t = against(enrolled[2]), against(test[0])
    scores = scorer.score(scorer.enroll(enrolled), scorer.probe(test), Pairs.all(3, 1))
    assert_allclose(scores[2], {"z": z, "t": t, "s": (z + t) / 2}[norm], rtol=1e-4)


def test_total_variability_finds_the_subspace_that_made_the_data():
    random = np.random.default_rng(0)
    gmm, loadings = (
        DiagonalGmm(np.full(6, 1 / 6), 20 * noise(6, 4), np.ones((6, 4))),
        noise(6, 4, 2),
    )
    factors, chosen = random.normal(size=(300, 2)), np.arange(120) % 6
    segments = [random.normal((gmm.means + loadings @ w)[chosen]).astype("f") for w in factors]
    statistics = np.array([centered_statistics(gmm, frames) for frames in segments])
    extractor = train_extractor(FRONT_END, gmm, [lambda: statistics], IvectorSettings(2), seed=0)
    found = extractor.loadings.reshape(24, 2).astype(float)
    assert subspace_angles(found, loadings.reshape(24, 2)).max() < 0.05
    assert_allclose(found @ extractor(segments[0]), (loadings @ factors[0]).ravel(), atol=0.5)


def test_summaries_merge_by_their_seconds_in_any_order():
    parts = list(abs(noise(5, 7)))
    assert_array_equal(merge(parts), merge(parts[::-1]))
    assert_allclose(merge([np.float32([1, 4]), np.float32([3, 8])]), [4, 7])


def test_the_papers_range_and_kernel_are_settings():
    vectors = noise(50, 80)
    assert_allclose(abs(fit_min_max(vectors, 1)(vectors)).max(axis=0), 1 / 80, rtol=1e-4)
    u = vectors @ vectors.T
    assert_allclose(
        polynomial_kernel(vectors, vectors, (2, 0, 1)), 2 * u + u**3, rtol=1e-4, atol=1e-3
    )


def test_a_cohort_can_come_from_a_corpus_of_its_own(synthetic_corpus, tmp_path):
    people = voxkin.read_corpus(synthetic_corpus)
    rows = (f"{it.recording}@0-4,{it.speaker},{it.gender}" for it in people[16:30:2])
    (cohort := tmp_path / "cohort.csv").write_text("\n".join(["path,speaker,gender", *rows]))
    settings = {"components": 8, "cohort_corpus": str(cohort), "by_channel": False}
    scorers = (
        voxkin.train(people[:16], "gmm-tnorm", settings=settings).bands[0].subsystems["gmm"].scorers
    )
    assert [len(scorers[gender].cohort.seconds) for gender in "fm"] == [4, 3]
    assert scorers["f"].cohort.seconds.max() <= 4

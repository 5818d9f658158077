"""Each stage's work, our way and each peer's best way, with a check that the results agree."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import faiss
import kaldi
import kaldi_native_io
import librosa
import numpy as np
import soundfile
import work
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn.cluster._k_means_lloyd import lloyd_iter_chunked_dense
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import PolynomialFeatures

from voxkin import Transform, TransformSettings, estimate_cmllr
from voxkin.audio.signal import Audio
from voxkin.backend.frames import FrameScorer
from voxkin.backend.pairs import Pairs
from voxkin.embedders.polynomial import monomial_sums
from voxkin.frontend.cepstra import Spectrum, static_features
from voxkin.frontend.frames import FrontEndSettings, Spectral
from voxkin.mixtures.adaptation import Adaptation, adapt
from voxkin.mixtures.codebook import Codebook
from voxkin.mixtures.gmm import DiagonalGmm
from voxkin.mixtures.training import em_step, in_memory, kmeans_step

_PRUNED = 5e-3  # of a deviation: we leave out posteriors under 1e-4, and the peer does not


@dataclass
class Stage:
    """Every callable does the whole job once. `check` gets our result and a peer's."""

    ours: Callable[[], object]
    peers: dict[str, Callable[[], object]]
    check: Callable[[object, object], None]
    # Kaldi's programs: (the script, the same with next to no work, a reader of the result)
    scripts: dict[str, tuple[str, str, Callable[[], object]]] = field(default_factory=dict)
    divisible: bool = False  # whether one job is spread over the threads, or each gets its own


def close(tolerance: float) -> Callable[[object, object], None]:
    return partial(assert_allclose, atol=tolerance)


def correlated(least: float) -> Callable[[object, object], None]:
    """For each row, where conventions differ by a scale or in the corners of the filters."""

    def check(ours, theirs) -> None:
        pairs = zip(np.atleast_2d(ours), np.atleast_2d(theirs), strict=True)
        worst = min(np.corrcoef(a, b[: len(a)])[0, 1] for a, b in pairs)
        assert worst > least, f"the results correlate at only {worst}"

    return check


def cepstra(kind: str, folder: Path) -> Stage:
    audio, plp = work.ten_minutes(), kind == "plp"
    count, window = (15, 30) if plp else (12, 25)
    spectrum = Spectrum(
        kind, count, 24, window_ms=window, preemphasis=0, remove_dc=False, floor_db=200
    )
    for name, samples in ("all", audio.samples), ("none", audio.samples[:400]):
        soundfile.write(folder / f"{name}.wav", samples, 8000, subtype="PCM_16")
        (folder / f"{name}.scp").write_text(f"a {name}.wav\n")
    audio = Audio(soundfile.read(folder / "all.wav", dtype="float32")[0] * 32768, 8000)
    script = (
        f"compute-{kind}-feats --sample-frequency=8000 --dither=0 --num-ceps={count + 1} "
        f"--num-mel-bins=24 --low-freq=0 --frame-length={window} --window-type=hamming "
        "--preemphasis-coefficient=0 --remove-dc-offset=false "
        + ("--lpc-order=15 " if plp else "")
        + "scp:{0}.scp ark:{0}.ark"
    )
    padded = np.pad(audio.samples, 28)  # librosa centres the window in the FFT
    options = {
        "n_fft": 256,
        "win_length": 200,
        "hop_length": 80,
        "window": np.hamming(200).astype("f"),
    }

    def with_librosa():
        mel = librosa.feature.melspectrogram(
            y=padded, sr=8000, n_mels=24, htk=True, norm=None, center=False, **options
        )
        return librosa.feature.mfcc(S=np.log(mel + 1e-10), n_mfcc=13)[1:]

    read = lambda: kaldi.read_matrices(folder / "all.ark")[0].T[1:]  # noqa: E731
    return Stage(
        lambda: static_features(audio, spectrum)[1:],
        {} if plp else {"librosa": with_librosa},
        correlated(0.99),
        {"Kaldi": (script.format("all"), script.format("none"), read)},
    )


def _nearest(frames, centroids):
    distances, nearest = faiss.knn(frames, np.asarray(centroids, np.float32), 1)
    return distances[:, 0], nearest[:, 0]


def _sums(frames, nearest, size):
    ones, rows = np.ones(len(frames), np.float32), np.arange(len(frames) + 1)
    return csr_array((ones, nearest, rows), (len(frames), size)).T @ frames, np.bincount(
        nearest, minlength=size
    )[:, None]


def kmeans(size: int, folder: Path) -> Stage:
    frames, start = work.frames(36), work.gmm(36, size).means.astype(np.float32)
    shards, ones = in_memory(frames), np.ones(len(frames), np.float32)

    def with_scikit_learn():  # its inner iteration, without the checks and copies of `fit`
        moved, scratch = np.empty_like(start), np.empty((2, size), np.float32)
        labels, threads = np.empty(len(frames), np.int32), faiss.omp_get_max_threads()
        lloyd_iter_chunked_dense(
            frames, ones, start, moved, scratch[0], labels, scratch[1], threads
        )
        return moved

    peers = {
        "scikit-learn": with_scikit_learn,
        "faiss": lambda: np.divide(*_sums(frames, _nearest(frames, start)[1], size)),
    }
    return Stage(
        lambda: kmeans_step(Codebook(start), shards).means, peers, close(0.05), divisible=True
    )


def _mixture(gmm: DiagonalGmm) -> GaussianMixture:
    """In single precision, which is twice as fast."""
    peer = GaussianMixture(len(gmm.means), covariance_type="diag")
    peer.weights_, peer.means_ = gmm.weights.astype("f"), gmm.means.astype("f")
    peer.precisions_cholesky_ = gmm.variances.astype("f") ** -0.5
    return peer


def _posterior_sums(peer: GaussianMixture, frames, squares: bool):
    """In blocks that fit the cache, on as many threads as faiss has."""

    def block(start: int):
        x = frames[start : start + 1024]
        posteriors = np.exp(np.maximum(peer._e_step(x)[1], -60))  # denormals are slow
        return posteriors.T @ np.column_stack([np.ones(len(x), "f"), x, *[x * x] * squares])

    with ThreadPoolExecutor(faiss.omp_get_max_threads()) as pool:
        return sum(pool.map(block, range(0, len(frames), 1024)))


def em(size: int, folder: Path) -> Stage:
    frames, gmm = work.frames(36), work.gmm(36, size)
    shards, peer = in_memory(frames), _mixture(gmm)

    def with_scikit_learn():
        sums = _posterior_sums(peer, frames, squares=True)
        return sums[:, 1:37] / sums[:, :1]

    return Stage(
        lambda: em_step(gmm, shards).means,
        {"scikit-learn": with_scikit_learn},
        close(_PRUNED),
        divisible=True,
    )


def vq_map(folder: Path) -> Stage:
    frames, prior = work.frames(36)[:12_000], work.gmm(36, 512).means.astype("f")
    codebook = Codebook(prior)

    def with_faiss():
        centroids = prior
        for _ in range(2):
            sums, counts = _sums(frames, _nearest(frames, centroids)[1], 512)
            centroids = (sums + 12 * prior) / (counts + 12)
        return centroids

    def check(ours, theirs):  # the screen gives 0.3% of frames to a centroid that is nearly as near
        before, *after = (
            _nearest(frames, it.astype("f"))[0].mean() for it in (prior, ours, theirs)
        )
        assert_allclose(*np.subtract(before, after), rtol=1e-3)
        correlated(0.99)((ours - prior).ravel(), (theirs - prior).ravel())

    return Stage(
        lambda: adapt(codebook, frames, Adaptation(12, 2, fixed_point=True)).means,
        {"faiss": with_faiss},
        check,
    )


def gmm_map(folder: Path) -> Stage:
    frames, gmm = work.frames(36)[:12_000], work.gmm(36, 512)
    peer = _mixture(gmm)

    def with_scikit_learn():
        sums = _posterior_sums(peer, frames, squares=False)
        return (sums[:, 1:] + 16 * gmm.means) / (sums[:, :1] + 16)

    return Stage(
        lambda: adapt(gmm, frames, Adaptation(fixed_point=True)).means,
        {"scikit-learn": with_scikit_learn},
        close(_PRUNED),
    )


def scoring(kind: str, folder: Path) -> Stage:
    """3,000 frames against 100 enrolled models."""
    gmm, test = work.gmm(36, 512), work.frames(36)[3000:6000]
    background = gmm if kind == "gmm" else Codebook(gmm.means)
    speech = np.split(work.frames(36), 100)
    scorer = FrameScorer(
        Spectral(FrontEndSettings()), background, Adaptation(), 0 if kind == "vq-exact" else 5
    )
    models = scorer.enroll([scorer.summarize(each) for each in speech])
    adapted = [background, *(adapt(background, each, Adaptation()) for each in speech)]

    def ours():
        return scorer.score(models, scorer.probe([test]), Pairs.all(100, 1))

    if kind == "vq-exact":
        books = [each.means.astype("f") for each in adapted]

        def with_faiss():
            errors = np.array([_nearest(test, book)[0].mean() for book in books])
            return errors[0] - errors[1:]

        return Stage(ours, {"faiss": with_faiss}, close(1e-3))
    # Kaldi has no codebooks. One is a GMM with equal weights and tiny variances, scaled back here.
    variance = 1.0 if kind == "gmm" else 0.002
    for number, each in enumerate(adapted):
        flat = DiagonalGmm(np.full(512, 1 / 512), each.means, np.full_like(each.means, variance))
        kaldi.write_gmm(folder / f"{number}.gmm", each if kind == "gmm" else flat)
    kaldi.write_frames(folder / "all.ark", {"a": test})
    kaldi.write_frames(folder / "none.ark", {"a": test[:1]})
    select = "gmm-gselect --n=5 0.gmm ark:{0}.ark ark:{0}.best; "
    rescore = (
        "for n in $(seq 0 100); do "
        "gmm-global-get-frame-likes --gselect=ark:{0}.best $n.gmm ark:{0}.ark ark:-; done > {0}.out"
    )
    script = select + rescore

    def read():
        # Kaldi takes a list whose ends differ by 4 for a range, which holds only if it is sorted.
        with kaldi_native_io.SequentialInt32VectorVectorReader(f"ark:{folder}/all.best") as reader:
            (best,) = [[sorted(row) for row in rows] for _, rows in reader]
        with kaldi_native_io.Int32VectorVectorWriter(f"ark:{folder}/all.best") as writer:
            writer.write("a", best)
        kaldi.run(rescore.format("all"), folder)
        means = np.mean(kaldi.read_vectors(folder / "all.out"), axis=1, dtype=float)
        return (means[1:] - means[0]) * (1 if kind == "gmm" else 2 * variance)

    return Stage(
        ours, {}, close(5e-4), {"Kaldi": (script.format("all"), script.format("none"), read)}
    )


def cmllr(folder: Path) -> Stage:
    frames, gmm = work.frames(47)[:12_000], work.gmm(47, 512)
    kaldi.write_gmm(folder / "0.gmm", gmm)
    kaldi.write_frames(folder / "all.ark", {"a": frames})
    kaldi.write_frames(folder / "none.ark", {"a": frames[:1]})
    script = "gmm-gselect --n=5 0.gmm ark:{0}.ark ark:{0}.best; "
    script += "gmm-global-est-fmllr --gselect=ark:{0}.best 0.gmm ark:{0}.ark ark:{0}.out"

    def check(ours, theirs):
        fits = [
            Transform(each).log_likelihood(gmm, frames) for each in (np.eye(47, 48), ours, theirs)
        ]
        assert fits[1] - fits[0] > 0.99 * (fits[2] - fits[0]), f"objectives {fits}"
        correlated(0.99)((ours - np.eye(47, 48)).ravel(), (theirs - np.eye(47, 48)).ravel())

    settings = TransformSettings(prior_frames=0, sweeps=40, fixed_point=True)  # Kaldi's
    read = lambda: kaldi.read_matrices(folder / "all.out")[0]  # noqa: E731
    scripts = {"Kaldi": (script.format("all"), script.format("none"), read)}
    return Stage(lambda: estimate_cmllr(gmm, frames, settings).matrix, {}, check, scripts)


def glds(folder: Path) -> Stage:
    frames = work.frames(47)[:12_000]
    expansion = PolynomialFeatures(3, order="F").fit(frames)

    def with_scikit_learn():
        return sum(expansion.transform(block).sum(axis=0) for block in np.split(frames, 12))

    def check(ours, theirs):  # the monomials come in another order
        assert_allclose(np.sort(ours), np.sort(theirs), atol=0.5, rtol=1e-3)

    return Stage(lambda: monomial_sums(frames), {"scikit-learn": with_scikit_learn}, check)


STAGES = {
    "mfcc": partial(cepstra, "mfcc"),
    "plp": partial(cepstra, "plp"),
    "kmeans-64": partial(kmeans, 64),
    "kmeans-512": partial(kmeans, 512),
    "em-64": partial(em, 64),
    "em-512": partial(em, 512),
    "vq-map": vq_map,
    "gmm-map": gmm_map,
    "vq-score-exact": partial(scoring, "vq-exact"),
    "vq-score": partial(scoring, "vq"),
    "gmm-score": partial(scoring, "gmm"),
    "cmllr": cmllr,
    "glds": glds,
}

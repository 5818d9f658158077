"""Background models: recursive splitting, then k-means, then EM, streamed over shards."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import cycle

import numpy as np

from voxkin import parallel
from voxkin.arrays import Array
from voxkin.errors import DataError
from voxkin.mixtures.adaptation import Mixture
from voxkin.mixtures.codebook import Codebook
from voxkin.mixtures.gmm import DiagonalGmm
from voxkin.mixtures.statistics import Statistics
from voxkin.settings import Count, Rounds, Settings, Size

type Shard = Callable[[], Array]  # loads, or computes again, a fixed run of frames
SHARD_FRAMES = 16_384
_VARIANCE_FLOOR = 0.01  # of the variance of all frames
_STARVED = 3.0  # frames
_SPLIT_STEP = 0.2  # standard deviations
_SPLIT_ITERATIONS = 3
_LARGE = 128  # components: past these, a pass costs more than reading its frames
_ROUGH_FRAMES = 200  # for each component, in a pass that need only point the way
_FULL_PASSES = 2


class MixtureSettings(Settings, frozen=True):
    """Training a background model.

    Attributes
    ----------
    components
        The number of Gaussians or centroids.
    kmeans_iterations
        The number of k-means iterations, after the clusters are split.
    em_iterations
        The number of EM iterations, for a GMM.
    max_frames
        How many frames are drawn, evenly, from the recordings. 0 takes them all.
    seed
        The seed of the random choices.
    fixed_point
        Score frames against components in 16-bit integers, which is quicker and nearly the same.
    """

    components: Size = 64
    kmeans_iterations: Rounds = 5
    em_iterations: Rounds = 10
    max_frames: Count = 600_000
    seed: Count = 0
    fixed_point: bool = True


def in_memory(frames: Array) -> list[Shard]:
    """Shards of frames that are already loaded."""
    starts = range(0, len(frames), SHARD_FRAMES)
    return [partial(np.asarray, frames[start : start + SHARD_FRAMES]) for start in starts]


def gather(
    mixture: Mixture, shards: Sequence[Shard], fixed_point: bool = False, *, squares: bool = False
) -> Statistics:
    """The mixture's statistics over all the shards."""
    return parallel.total(partial(_shard_statistics, mixture, squares, fixed_point), shards)


def kmeans_step(codebook: Codebook, shards: Sequence[Shard], fixed_point: bool = True) -> Codebook:
    """Move each centroid to the mean of its frames."""
    statistics = gather(codebook, shards, fixed_point)
    if statistics.counts.min() < _STARVED:  # splitting needs the spread, which costs another pass
        return Codebook(_estimate(gather(codebook, shards, fixed_point, squares=True)).means)
    return Codebook(statistics.first / statistics.counts)


def em_step(mixture: Mixture, shards: Sequence[Shard], fixed_point: bool = True) -> DiagonalGmm:
    """The GMM that best fits the frames, as `mixture` assigns them."""
    return _estimate(gather(mixture, shards, fixed_point, squares=True))


def train_codebook(shards: Sequence[Shard], settings: MixtureSettings) -> Codebook:
    """Split the clusters of most distortion until there are enough, and then run k-means."""
    size, random = settings.components, np.random.default_rng(settings.seed)
    whole = gather(Codebook(np.zeros((1, shards[0]().shape[1]))), shards, squares=True)
    if (count := int(whole.counts.sum())) < 10 * size:
        raise DataError(
            f"{count} frames of speech cannot train {size} components: "
            f"add speech, or set components to {max(count // 10, 1)} or fewer"
        )
    clusters, shares = _estimate(whole), _shares(shards, size)
    for _ in parallel.steps((size - 1).bit_length(), "Splitting"):
        distortion = clusters.weights * clusters.variances.sum(axis=1)
        worst = np.argsort(-distortion, kind="stable")[: size - len(distortion)]
        codebook = Codebook(_split(clusters, worst, random).means)
        for _ in range(_SPLIT_ITERATIONS - 1):
            codebook = kmeans_step(codebook, next(shares), settings.fixed_point)
        clusters = em_step(codebook, next(shares), settings.fixed_point)
    codebook = Codebook(clusters.means)
    for _ in parallel.steps(settings.kmeans_iterations, "k-means"):
        codebook = kmeans_step(codebook, next(shares), settings.fixed_point)
    return codebook


def train_gmm(shards: Sequence[Shard], settings: MixtureSettings) -> DiagonalGmm:
    """Start from a codebook, and refine it by EM."""
    gmm = em_step(train_codebook(shards, settings), shards, settings.fixed_point)
    shares, rough = _shares(shards, settings.components), settings.em_iterations - _FULL_PASSES
    passes = [next(shares) if n < rough else shards for n in range(settings.em_iterations)]
    return refine(gmm, passes, settings.fixed_point)


def refine(gmm: DiagonalGmm, passes: Sequence[Sequence[Shard]], fixed_point: bool) -> DiagonalGmm:
    """One EM iteration over each list of shards."""
    for step in parallel.steps(len(passes), "EM"):
        gmm = em_step(gmm, passes[step], fixed_point)
    return gmm


def _shares(shards: Sequence[Shard], components: int) -> Iterator[Sequence[Shard]]:
    """A large mixture's early passes each take a share of the shards, in turn."""
    ample = len(shards) * SHARD_FRAMES // (_ROUGH_FRAMES * components)
    count = max(1, min(components // _LARGE, ample))
    return cycle([shards[start::count] for start in range(count)])


def _shard_statistics(
    mixture: Mixture, squares: bool, fixed_point: bool, shard: Shard
) -> Statistics:
    return mixture.statistics(shard(), squares=squares, fixed_point=fixed_point)


def _estimate(statistics: Statistics) -> DiagonalGmm:
    """Maximum likelihood, with starved components replaced by halves of the heaviest."""
    counts, frames = statistics.counts, statistics.counts.sum()
    overall = statistics.second.sum(0) / frames - (statistics.first.sum(0) / frames) ** 2
    fed = counts[:, 0] >= min(_STARVED, counts.max())
    means = statistics.first[fed] / counts[fed]
    variances = statistics.second[fed] / counts[fed] - means**2
    floor = np.maximum(_VARIANCE_FLOOR * overall, 1e-6)
    gmm = DiagonalGmm(counts[fed, 0] / counts[fed].sum(), means, np.maximum(variances, floor))
    while missing := len(counts) - len(gmm.means):
        heaviest = np.argsort(-gmm.weights, kind="stable")[:missing]
        gmm = _split(gmm, heaviest, np.random.default_rng(missing))
    return gmm


def _split(gmm: DiagonalGmm, chosen: Array, random: np.random.Generator) -> DiagonalGmm:
    weights, means, variances = gmm.weights.copy(), gmm.means.copy(), gmm.variances
    step = _SPLIT_STEP * np.sqrt(variances[chosen]) * random.choice([-1, 1], means[chosen].shape)
    weights[chosen] /= 2
    means[chosen] -= step
    return DiagonalGmm(
        np.concatenate([weights, weights[chosen]]),
        np.concatenate([means, gmm.means[chosen] + step]),
        np.concatenate([variances, variances[chosen]]),
    )

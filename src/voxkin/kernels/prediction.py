"""Linear prediction, with a frame in each lane."""

from voxkin.arrays import Array
from voxkin.kernels.compiler import kernel
from voxkin.kernels.simd import fma, load, log, maximum, splat, store
from voxkin.kernels.vector import LANES, aligned, padded


def prediction_cepstra(autocorrelation: Array, count: int) -> Array:
    """(1 + count, frames): the log prediction error, then the all-pole model's cepstrum.

    `autocorrelation` is (1 + order, frames).
    """
    lags = padded(autocorrelation)
    cepstra = aligned(1 + count, lags.shape[1])
    _prediction_cepstra(lags, aligned(max(len(lags), 1 + count), LANES), cepstra)
    return cepstra[:, : autocorrelation.shape[1]]


@kernel
def _prediction_cepstra(lags: Array, a: Array, cepstra: Array) -> None:
    for t in range(0, lags.shape[1], LANES):
        # Levinson–Durbin for xₙ ≈ Σ aⱼxₙ₋ⱼ. The floor keeps a pure tone's model finite.
        error = maximum(load(lags, (0, t)), 1e-30)
        floor = error * 1e-6
        for i in range(1, len(lags)):
            predicted = splat(0.0)
            for j in range(1, i):
                predicted = fma(load(a, (j, 0)), load(lags, (i - j, t)), predicted)
            reflection = (load(lags, (i, t)) - predicted) / error
            for j in range(1, i // 2 + 1):
                low, high = load(a, (j, 0)), load(a, (i - j, 0))
                store(a, (j, 0), low - reflection * high)
                store(a, (i - j, 0), high - reflection * low)
            store(a, (i, 0), reflection)
            error = maximum(error * (1.0 - reflection * reflection), floor)
        store(cepstra, (0, t), log(error))
        for n in range(1, len(cepstra)):  # cₙ = aₙ + Σ (j/n)·cⱼ·aₙ₋ⱼ
            total = splat(0.0)
            for j in range(1, n):
                total = fma(load(cepstra, (j, t)) * j, load(a, (n - j, 0)), total)
            store(cepstra, (n, t), fma(total, 1 / n, load(a, (n, 0))))

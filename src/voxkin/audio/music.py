"""Synthetic background music, since no recorded music comes with the training speech."""

from functools import cache

import numpy as np

from voxkin.arrays import Array

_TIMBRES, _HARMONICS, _TABLE = 32, 12, 1024


def music(length: int, rate: int, random: np.random.Generator) -> Array:
    """Two to four voices, each with its own timbre, register and pace."""
    sound = np.zeros(length, np.float32)
    for _ in range(random.integers(2, 5)):
        beat = int(random.uniform(0.12, 1) * rate)
        times = np.arange(beat, dtype=np.float32)
        envelope = np.exp(times * (-random.uniform(0, 4) / beat)) * np.minimum(times / 100, 1)
        hertz = random.uniform(60, 500) * 2 ** (random.integers(0, 13, length // beat + 2) / 12)
        phases = np.outer((hertz * _TABLE / rate).astype(np.float32), times).astype(np.int32)
        notes = _waveforms()[random.integers(_TIMBRES)][phases & (_TABLE - 1)] * envelope
        sound += notes.ravel()[random.integers(beat) :][:length]
    return sound


@cache
def _waveforms() -> Array:
    """One period of each timbre."""
    random, orders = np.random.default_rng(0), np.arange(1, _HARMONICS + 1)
    levels = orders ** -random.uniform(0.3, 2, (_TIMBRES, 1))
    levels *= random.uniform(0.1, 1, levels.shape)
    periods: Array = levels @ np.sin(np.outer(orders, np.arange(_TABLE)) * 2 * np.pi / _TABLE)
    return periods.astype(np.float32)

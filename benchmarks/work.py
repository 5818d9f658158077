"""Real speech and features for the benchmarks to work on."""

import os
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from voxkin.audio.reading import read_audio
from voxkin.audio.signal import Audio
from voxkin.frontend.frames import Spectral
from voxkin.frontend.inputs import TELEPHONE
from voxkin.frontend.speech import Speech
from voxkin.mixtures.training import MixtureSettings, in_memory, train_gmm
from voxkin.training.systems import plp, vq_map

SHARED = Path(os.environ.get("VOXKIN_SHARED", Path(__file__).resolve().parents[2] / "shared"))


def timed(function: Callable[[], object]) -> float:
    started = time.perf_counter()
    function()
    return time.perf_counter() - started


@cache
def recordings() -> list[Audio]:
    """About an hour of development speech, at 8 kHz."""
    return [read_audio(path).at(8000) for path in sorted(SHARED.glob("speech/dev/*/*"))[::4]]


@cache
def ten_minutes() -> Audio:
    return Audio(np.concatenate([each.samples for each in recordings()])[: 600 * 8000], 8000)


@cache
def frames(dims: int) -> np.ndarray:
    """200,000 frames of either paper's features."""
    frontend = Spectral({36: vq_map, 47: plp}[dims].front_end(TELEPHONE))
    return np.concatenate([frontend(Speech(each, 8000)) for each in recordings()])[:200_000]


@cache
def gmm(dims: int, components: int):
    return train_gmm(in_memory(frames(dims)), MixtureSettings(components, 2, 4))

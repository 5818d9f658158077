"""The part of the built-in model that cuts speech into windows, and finds the people in them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from voxkin.arrays import Array
from voxkin.artifact import Component
from voxkin.backend.vbx import WINDOW_FRAMES, Clustering, Windows
from voxkin.embedders.base import Embedder
from voxkin.frontend.cepstra import FRAME_RATE
from voxkin.frontend.inputs import InputKind
from voxkin.frontend.speech import Speech
from voxkin.model.band import Band

FINE_HOP, QUICK_HOP = 50, 100  # frames
_PAUSE_SECONDS = 0.05


class Axes(Component, frozen=True):
    """Those along which people in one recording differ most, against one person's own spread."""

    matrix: Array  # (dims, axes) float16
    between: Array  # the variance between people on each

    @cached_property
    def wide(self) -> Array:
        """The matrix in single precision."""
        return self.matrix.astype(np.float32)


class Diarizer(Component, frozen=True):
    """It works with the `plp` and `xvector` subsystems of the model that holds it."""

    axes: dict[InputKind, tuple[Axes, Axes]]  # for the cepstra, and for the network
    fine: Clustering
    quick: Clustering  # without the network, to tell whether the fine one is needed


class RawWindows(NamedTuple):
    """The windows of one piece."""

    cepstral: Array  # (windows, dims): some means, and the supervector
    embeddings: Array | None
    times: Array  # when each frame of speech starts


class WindowCutter:
    """Takes a recording's pieces in order. All get the first one's normalisation, to stay alike."""

    def __init__(self, band: Band, *, fine: bool) -> None:
        self.hop, self._fine, self._rate = FINE_HOP if fine else QUICK_HOP, fine, band.kind.rate
        self._supervector, self._network = (_embedder(band, name) for name in ("plp", "xvector"))
        plain = replace(self._supervector.frontend.settings, normalization="none")
        self._frontend = replace(self._supervector.frontend, settings=plain)
        self._moments: tuple[Array, Array] | None = None

    def __call__(self, speech: Speech) -> RawWindows | None:
        """None if the piece has too little speech for a window."""
        speech = speech.at(self._rate)
        frames = self._frontend(speech)
        if not len(starts := np.arange(0, len(frames) - WINDOW_FRAMES + 1, self.hop)):
            return None
        means = self._means(speech, frames, starts)
        self._moments = self._moments or (frames.mean(axis=0), frames.std(axis=0) + 1e-4)
        frames = (frames - self._moments[0]) / self._moments[1]
        vectors = [self._supervector(frames[at : at + WINDOW_FRAMES]) for at in starts]
        embeddings = self._embeddings(speech, starts) if self._fine else None
        times = self._frontend.times(speech)[: len(frames)]
        return RawWindows(np.hstack([means, vectors], dtype=np.float32), embeddings, times)

    def _means(self, speech: Speech, frames: Array, starts: Array) -> Array:
        """Of the cepstra without the energy, and of the log pitch. Verification ignores these."""
        settings, voicing = self._frontend.settings, speech.voicing
        voiced = np.flatnonzero(voicing.voiced(settings.detection))
        spoken = np.flatnonzero(speech.detected(settings.detection))[: len(frames)]
        pitch = np.interp(spoken, voiced, np.log(voicing.pitch[voiced]))
        lasting = np.column_stack([frames[:, 1 : settings.blocks[0]], pitch])
        sums = np.pad(lasting, [(1, 0), (0, 0)]).cumsum(axis=0)
        means: Array = (sums[starts + WINDOW_FRAMES] - sums[starts]) / WINDOW_FRAMES
        return means

    def _embeddings(self, speech: Speech, starts: Array) -> Array:
        """The network is the slow part. Its windows do not overlap, and each serves its nearest."""
        frames, apart = self._network.frontend(speech), starts[:: WINDOW_FRAMES // self.hop]
        found = np.array([self._network(frames[at : at + WINDOW_FRAMES]) for at in apart])
        nearest: Array = found[
            np.minimum(np.rint(starts / WINDOW_FRAMES), len(apart) - 1).astype(int)
        ]
        return nearest


class Track:
    """A whole recording's windows, reduced as its pieces arrive."""

    def __init__(self, diarizer: Diarizer, band: Band, *, fine: bool) -> None:
        self.clustering = diarizer.fine if fine else diarizer.quick
        self._cut, self._axes = WindowCutter(band, fine=fine), diarizer.axes[band.kind]
        self._views: list[list[Array]] = []
        self._embeddings: list[Array] = []
        self._times: list[Array] = [np.empty(0)]
        self._middles: list[Array] = [np.empty(0, int)]

    @property
    def times(self) -> Array:
        """When each frame of speech starts, in seconds of the recording."""
        return np.concatenate(self._times)

    @property
    def middles(self) -> Array:
        """The middle frame of each window, as an index into `times`."""
        return np.concatenate(self._middles)

    def add(self, speech: Speech, start: float) -> None:
        """Take the piece that starts so many seconds in."""
        if (raw := self._cut(speech)) is None:
            self._times.append(start + speech.times())
            return
        parts = [each for each in (raw.cepstral, raw.embeddings) if each is not None]
        self._views.append([it @ axes.wide for it, axes in zip(parts, self._axes, strict=False)])
        self._embeddings += parts[1:]
        first = sum(map(len, self._times)) + WINDOW_FRAMES // 2
        self._middles.append(first + self._cut.hop * np.arange(len(raw.cepstral)))
        self._times.append(start + raw.times)

    def windows(self) -> Windows | None:
        """None if there are none."""
        if not self._views:
            return None
        views = [np.concatenate(each) for each in zip(*self._views, strict=True)]
        silence = self.times[self.middles] - self.middles / FRAME_RATE  # before each
        return Windows(
            views,
            [each.between for each in self._axes[: len(views)]],
            np.concatenate(self._embeddings) if self._embeddings else None,
            np.diff(silence, prepend=0) > _PAUSE_SECONDS,
            WINDOW_FRAMES / self._cut.hop,
        )


def _embedder(band: Band, name: str) -> Embedder:
    scorer = band.subsystems[name].vector_scorer
    assert scorer
    return scorer.embedder

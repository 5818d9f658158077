"""Front ends, which turn speech into frames. Each is saved in the model that uses it."""

from typing import Annotated, Literal

import msgspec
import numpy as np

from voxkin.arrays import Array
from voxkin.artifact import Component
from voxkin.audio.signal import Audio
from voxkin.errors import DataError
from voxkin.frontend.cepstra import FRAME_RATE, Spectrum, static_features
from voxkin.frontend.inputs import Analyzed, Features
from voxkin.frontend.mapping import FeatureMapping
from voxkin.frontend.speech import Speech
from voxkin.frontend.voicing import VadSettings, Voicing
from voxkin.kernels.sequences import warp, with_deltas
from voxkin.settings import Settings, Size

_DELTA_REACH = 2
_WARP_FRAMES = 301


class FrontEndSettings(Settings, frozen=True):
    """How speech becomes frames of features.

    Attributes
    ----------
    deltas
        How many orders of time derivatives are appended.
    energy
        Whether the log energy is a feature, gives only its derivatives, or is left out.
    pitch
        Append the log pitch, its slope and the periodicity, which are not normalised.
    feature_mapping
        Map frames from their channel type to a neutral one.
    mapping_components
        The size of the GMM that feature mapping uses.
    normalization
        How each feature is normalised over a recording.
    rate
        Resample to this rate first, for a network that expects it. 0 keeps the band's own.
    """

    spectrum: Spectrum = Spectrum()
    detection: VadSettings = VadSettings()
    deltas: Annotated[int, msgspec.Meta(ge=0, le=3)] = 2
    energy: Literal["none", "deltas", "all"] = "none"
    pitch: bool = False
    feature_mapping: bool = False
    mapping_components: Size = 128
    normalization: Literal["mean-variance", "mean", "warp", "none"] = "mean-variance"
    rate: Literal[0, 8000, 16000] = 0

    @property
    def blocks(self) -> tuple[int, ...]:
        """The sizes of the static part, of each order of deltas, and of the pitch."""
        spectrum = self.spectrum
        size = spectrum.bands if spectrum.features == "fbank" else spectrum.cepstra
        dynamic = [size + (self.energy != "none")] * self.deltas
        return size + (self.energy == "all"), *dynamic, *[3] * self.pitch


class FrontEnd(Component, frozen=True):
    """The base of all front ends. Within a band, two of one type and settings are the same."""

    settings: FrontEndSettings

    def __call__(self, piece: Analyzed, channel_type: str = "") -> Array:
        """(frames of speech, dims) float32."""
        assert isinstance(piece, Speech), "features go through a Standardization"
        return self._frames(piece, channel_type)

    def times(self, piece: Analyzed) -> Array:
        """When each frame starts, in seconds. The last few may be too short to give a frame."""
        assert isinstance(piece, Speech), "features go through a Standardization"
        return piece.times(self.settings.detection)

    def _frames(self, piece: Speech, channel_type: str) -> Array:
        raise NotImplementedError


class Waveform(FrontEnd, frozen=True, tag="waveform"):
    """The samples themselves, with 10 ms to a frame, for a network that makes its own features."""

    def _frames(self, piece: Speech, channel_type: str) -> Array:
        audio = piece.audio.at(self.settings.rate or piece.audio.rate)
        hop, detected = audio.rate // FRAME_RATE, piece.detected(self.settings.detection)
        count = min(len(audio.samples) // hop, len(detected))
        frames: Array = audio.samples[: count * hop].reshape(count, hop)[detected[:count]]
        return frames


class Spectral(FrontEnd, frozen=True, tag="spectral"):
    """Cepstra or filter banks, with their derivatives, mapped and normalised."""

    mapping: FeatureMapping | None = None

    def _frames(self, piece: Speech, channel_type: str) -> Array:
        settings = self.settings
        detected = piece.detected(settings.detection)
        stack = self._stack(piece.audio, detected)
        kept = np.flatnonzero(detected[: stack.shape[1]])
        if not len(kept):
            return np.empty((0, sum(settings.blocks)), np.float32)
        frames = stack.take(kept, axis=1).T
        if self.mapping:
            frames = self.mapping(np.ascontiguousarray(frames), channel_type)
        frames = self._normalize(frames)
        if settings.pitch:
            frames = np.hstack(
                [frames, _pitch_tracks(piece.voicing, settings.detection)[:, kept].T]
            )
        return np.ascontiguousarray(frames)

    def _stack(self, audio: Audio, detected: Array) -> Array:
        """(dims, all frames). Deltas are taken before any frame is dropped."""
        settings = self.settings
        tracks = static_features(audio.at(settings.rate or audio.rate), settings.spectrum, detected)
        stack = with_deltas(tracks[int(settings.energy == "none") :], settings.deltas, _DELTA_REACH)
        return stack[int(settings.energy == "deltas") :]

    def _normalize(self, frames: Array) -> Array:
        method = self.settings.normalization
        if method == "warp":
            return warp(frames, _WARP_FRAMES)
        if method != "none":
            frames -= frames.mean(axis=0)
        if method == "mean-variance":
            frames *= (np.einsum("td,td->d", frames, frames) / len(frames) + 1e-8) ** -0.5
        return frames


class Standardization(FrontEnd, frozen=True, tag="standardization"):
    """For precomputed features, which come in any units. No other setting applies to them."""

    moments: Array  # (2, dims): the mean and deviation of the training data

    def __call__(self, piece: Analyzed, channel_type: str = "") -> Array:
        """(rows, dims) float32."""
        assert isinstance(piece, Features), "a model of features takes no audio"
        if (given := piece.rows.shape[1]) != (taken := self.moments.shape[1]):
            raise DataError(f"has {given} columns; the model takes {taken}")
        standard: Array = ((piece.rows - self.moments[0]) / self.moments[1]).astype(np.float32)
        return standard

    def times(self, piece: Analyzed) -> Array:
        """When each row starts, at the usual frame rate."""
        return np.arange(round(piece.seconds * FRAME_RATE)) / FRAME_RATE


type AnyFrontEnd = Spectral | Waveform | Standardization


def _pitch_tracks(voicing: Voicing, detection: VadSettings) -> Array:
    """Scaled to about unit variance. The pitch is interpolated across unvoiced frames."""
    times, voiced = np.arange(len(voicing.pitch)), np.flatnonzero(voicing.voiced(detection))
    known = np.log(voicing.pitch[voiced] / 160) * 3
    pitch = np.interp(times, voiced, known) if len(voiced) else np.zeros(len(times))
    pitch, slope = with_deltas(pitch[None], 1, _DELTA_REACH)
    return np.stack([pitch, np.tanh(10 * slope) * 2, 4 * (voicing.periodicity - 0.7)])

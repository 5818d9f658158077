"""The front end: frozen settings plus fitted parts, saved inside the model."""

from typing import Annotated, Literal, TypeAlias

import msgspec
import numpy as np

from voxkin.arrays import Array
from voxkin.artifact import Part
from voxkin.audio.signal import Audio
from voxkin.errors import DataError
from voxkin.frontend.cepstra import Spectrum, static_features
from voxkin.frontend.mapping import FeatureMapping
from voxkin.frontend.speech import Speech
from voxkin.frontend.voicing import Detection, Voicing
from voxkin.kernels.sequences import warp, with_deltas
from voxkin.settings import Settings, Size

Piece: TypeAlias = Speech | Array  # audio, or features that were made elsewhere
_DELTA_REACH = 2
_WARP_FRAMES = 301


class FrontEndSettings(Settings, frozen=True):
    spectrum: Spectrum = Spectrum()
    detection: Detection = Detection()
    deltas: Annotated[int, msgspec.Meta(ge=0, le=3)] = 2
    energy: Literal["none", "deltas", "all"] = "none"
    pitch: bool = False  # the log pitch, its slope and the periodicity, which are not normalised
    feature_mapping: bool = False
    mapping_components: Size = 128
    normalization: Literal["mean-variance", "mean", "warp", "none"] = "mean-variance"
    rate: Literal[0, 8000, 16000] = 0  # for a network that expects one; 0 is the band's own

    @property
    def blocks(self) -> tuple[int, ...]:
        """The sizes of the static part, of each order of deltas, and of the pitch."""
        spectrum = self.spectrum
        size = spectrum.bands if spectrum.features == "fbank" else spectrum.cepstra
        dynamic = [size + (self.energy != "none")] * self.deltas
        return size + (self.energy == "all"), *dynamic, *[3] * self.pitch


class FrontEnd(Part, frozen=True):
    settings: FrontEndSettings
    mapping: FeatureMapping | None = None
    given: Array | None = None  # (2, dims): the training mean and deviation of outside features

    def __call__(self, piece: Piece, line: str = "") -> Array:
        """(frames of speech, dims) float32."""
        if isinstance(piece, np.ndarray):
            return self._standardize_given(piece)
        settings = self.settings
        detected = piece.detected(settings.detection)
        stack = self._stack(piece.audio, detected)
        kept = np.flatnonzero(detected[: stack.shape[1]])
        if not len(kept):
            return np.empty((0, sum(settings.blocks)), np.float32)
        frames = stack.take(kept, axis=1).T
        if self.mapping:
            frames = self.mapping(np.ascontiguousarray(frames), line)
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

    def _standardize_given(self, rows: Array) -> Array:
        assert self.given is not None, "only a front end that was fitted to features takes them"
        if rows.shape[1] != self.given.shape[1]:
            raise DataError(f"has {rows.shape[1]} columns; the model takes {self.given.shape[1]}")
        standard: Array = ((rows - self.given[0]) / self.given[1]).astype(np.float32)
        return standard


def _pitch_tracks(voicing: Voicing, detection: Detection) -> Array:
    """Scaled to about unit variance. The pitch is interpolated across unvoiced frames."""
    times, voiced = np.arange(len(voicing.pitch)), np.flatnonzero(voicing.voiced(detection))
    known = np.log(voicing.pitch[voiced] / 160) * 3
    pitch = np.interp(times, voiced, known) if len(voiced) else np.zeros(len(times))
    pitch, slope = with_deltas(pitch[None], 1, _DELTA_REACH)
    return np.stack([pitch, np.tanh(10 * slope) * 2, 4 * (voicing.periodicity - 0.7)])

"""Filter banks, MFCCs and PLP cepstra, by HTK's conventions."""

import math
from functools import cache
from typing import Annotated, Literal

import msgspec
import numpy as np

from voxkin.arrays import Array
from voxkin.audio.signal import Audio
from voxkin.kernels.prediction import prediction_cepstra
from voxkin.kernels.spectrum import band_energies
from voxkin.settings import Amount, Fraction, Settings

FRAME_RATE = 100  # frames a second
DECIBELS = 10 / math.log(10)  # in a unit of log energy
_Few = Annotated[int, msgspec.Meta(ge=1, le=128)]
_Decibels = Annotated[float, msgspec.Meta(ge=0, le=200)]
_LOUDNESS_EXPONENT = 0.33
_KNEE = 1800 / math.log(6.4)  # Slaney's scale is linear up to 1 kHz, and then grows by this·ln f


class Spectrum(Settings, frozen=True):
    """The static features of a frame.

    Attributes
    ----------
    features
        Mel cepstra, PLP cepstra or log filter-bank energies.
    cepstra
        How many cepstra are kept, from c1 upwards.
    bands
        The number of triangular filters.
    scale
        The frequency scale on which the filters are evenly spaced. Slaney's mels are librosa's.
    low_hz
        The lower edge of the first filter.
    high_hz
        The upper edge of the last filter, or half the sampling rate if that is lower.
    window
        The shape of the analysis window.
    window_ms
        The length of the analysis window. Frames start every 10 ms.
    preemphasis
        The coefficient of the first-order high-pass filter.
    remove_dc
        Subtract each frame's mean.
    lpc_order
        The order of PLP's linear prediction.
    floor_db
        Band energies are floored so far under their overall mean.
    band_floor_db
        A floor so far under each band's own mean hides the gaps that codecs leave. 0 is none.
    cliff_db
        A high band so far under the one before it is filled in from that one. 0 is never.
    """

    features: Literal["mfcc", "plp", "fbank"] = "mfcc"
    cepstra: _Few = 12
    bands: _Few = 27
    scale: Literal["mel", "linear", "slaney"] = "mel"
    low_hz: Amount = 0.0
    high_hz: Amount = 8000.0
    window: Literal["hamming", "povey", "hann"] = "hamming"
    window_ms: Annotated[float, msgspec.Meta(ge=10, le=128)] = 25.0
    preemphasis: Fraction = 0.97
    remove_dc: bool = True
    lpc_order: _Few = 15
    floor_db: _Decibels = 90.0
    band_floor_db: _Decibels = 0.0
    cliff_db: _Decibels = 0.0

    def __post_init__(self) -> None:
        if self.features != "fbank" and self.cepstra >= self.bands:
            raise ValueError("there must be more bands than cepstra")
        if self.low_hz >= min(self.high_hz, 4000):
            raise ValueError("low_hz must be below high_hz, and below 4000")


def static_features(audio: Audio, settings: Spectrum, speech: Array | None = None) -> Array:
    """(1 + coefficients, frames): the log energy, then c1 upwards or the log band energies.

    `speech` flags the frames that the bands' own floors follow.
    """
    window, filters, basis = _design(settings, audio.rate)
    shaping = settings.preemphasis, settings.remove_dc
    energies = band_energies(audio.samples, window, audio.rate // FRAME_RATE, filters, *shaping)
    # A floor that follows the signal stands in for dither, and leaves the gain without effect.
    level = energies[:-1].sum() / max(np.count_nonzero(energies[-1]), 1) / len(filters)
    np.maximum(energies, max(level * 10 ** (-settings.floor_db / 10), 1e-30), out=energies)
    if speech is not None and (settings.band_floor_db or settings.cliff_db):
        flags = speech[: energies.shape[1]].astype(np.float32)
        means = energies[:, : len(flags)] @ flags / max(float(flags.sum()), 1)
        if settings.band_floor_db:
            energies += means[:, None] * np.float32(10 ** (-settings.band_floor_db / 10))
        if settings.cliff_db:
            _fill_cliffs(energies, means[:-1].tolist(), 10 ** (-settings.cliff_db / 10))
    if settings.features == "plp":
        loudness = np.exp(_LOUDNESS_EXPONENT * np.log(energies[:-1]))
        tracks = prediction_cepstra(basis @ loudness, settings.cepstra)
        tracks[0] = np.log(energies[-1])
    else:
        tracks = basis @ np.log(energies, out=energies)
    return tracks


def band_centres(settings: Spectrum, rate: int) -> Array:
    """The middle of each filter, in hertz."""
    return _in_hertz(_spacing(settings, rate)[0], settings)


def _spacing(settings: Spectrum, rate: int) -> tuple[Array, float]:
    """The filters' centres and their distance, on the filters' own scale."""
    low, high = _on_scale(np.array([settings.low_hz, min(settings.high_hz, rate / 2)]), settings)
    return np.linspace(low, high, settings.bands + 2)[1:-1], (high - low) / (settings.bands + 1)


def _on_scale(hertz: Array, settings: Spectrum) -> Array:
    if settings.scale == "slaney":
        scaled: Array = np.minimum(hertz, 1000) + _KNEE * np.log(np.maximum(hertz / 1000, 1))
        return scaled
    return np.log1p(hertz / 700) if settings.scale == "mel" else hertz


def _in_hertz(scaled: Array, settings: Spectrum) -> Array:
    if settings.scale == "slaney":
        hertz: Array = np.minimum(scaled, 1000) * np.exp(np.maximum(scaled - 1000, 0) / _KNEE)
        return hertz
    return 700 * np.expm1(scaled) if settings.scale == "mel" else scaled


def _fill_cliffs(energies: Array, means: list[float], least: float) -> None:
    """A band that a filter has emptied would mark every cepstrum, so it follows its neighbour."""
    for band in range(len(means) // 2, len(means)):
        if means[band] < least * means[band - 1]:
            lack = 1 - means[band] / (least * means[band - 1])
            energies[band] += lack * energies[band - 1]
            means[band] += lack * means[band - 1]


@cache
def _design(settings: Spectrum, rate: int) -> tuple[Array, Array, Array]:
    """The window, the triangular filters, and the matrix that follows them."""
    length, bands = round(settings.window_ms * rate / 1000), settings.bands
    power = 0.85 if settings.window == "povey" else 1
    window = np.hamming(length) if settings.window == "hamming" else np.hanning(length) ** power
    bins = 1 << (length - 1).bit_length() - 1
    hertz = np.arange(bins + 1) * rate / (2 * bins)
    warped, (centres, width) = _on_scale(hertz, settings), _spacing(settings, rate)
    filters = np.maximum(0, 1 - abs(warped[:-1] - centres[:, None]) / width)
    if settings.scale == "slaney":  # its triangles are straight in hertz
        corners = (_in_hertz(it + width * np.arange(-1, 2), settings) for it in centres)
        filters = np.array([np.interp(hertz[:-1], each, [0, 1, 0]) for each in corners])
    if settings.features == "plp":
        basis = _autocorrelation_basis(band_centres(settings, rate), settings)
    else:
        phases = np.outer(range(1, settings.cepstra + 1), np.arange(bands) + 0.5) * np.pi / bands
        rows = (
            np.eye(bands) if settings.features == "fbank" else np.cos(phases) * (2 / bands) ** 0.5
        )
        basis = np.block([[np.zeros(bands), 1], [rows, np.zeros((len(rows), 1))]])  # energy first
    return window.astype(np.float32), filters.astype(np.float32), basis.astype(np.float32)


def _autocorrelation_basis(hertz: Array, settings: Spectrum) -> Array:
    """The equal-loudness curve, then an inverse DFT of the bands with the outer two repeated."""
    square, points = hertz**2, len(hertz) + 2
    loudness = (square / (square + 1.6e5)) ** 2 * (square + 1.44e6) / (square + 9.61e6)
    cosines = np.cos(np.outer(range(settings.lpc_order + 1), range(points)) * np.pi / (points - 1))
    cosines[:, 1] += cosines[:, 0] / 2
    cosines[:, -2] += cosines[:, -1] / 2
    basis: Array = cosines[:, 1:-1] / (points - 1) * loudness**_LOUDNESS_EXPONENT
    return basis

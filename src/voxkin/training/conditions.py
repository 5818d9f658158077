"""Training the embedder of conditions, which tells when recordings share a channel or a text."""

from functools import partial

import numpy as np
from msgspec.structs import replace

from voxkin.arrays import Array
from voxkin.embedders.condition import ConditionEmbedder, ConditionFeatures, syllables
from voxkin.frontend.cepstra import Spectrum
from voxkin.frontend.frames import FrontEndSettings, Spectral
from voxkin.frontend.inputs import TELEPHONE, WIDEBAND, InputKind
from voxkin.mixtures.gmm import DiagonalGmm
from voxkin.mixtures.training import MixtureSettings, in_memory, train_gmm
from voxkin.training.scatter import LabelledVectors
from voxkin.training.segments import Segmentation, gather_segments
from voxkin.training.training_set import TrainingSet

# The default system has these frames and segments too, so there they cost nothing more.
CONDITION_SEGMENTS = Segmentation(5, 10, copies=2)
_SPECTRA = {
    WIDEBAND: Spectrum("plp", 20, 32, low_hz=20, high_hz=7600, window_ms=20, lpc_order=18),
    TELEPHONE: Spectrum("plp", 16, 24, low_hz=100, high_hz=3800, window_ms=20, lpc_order=14),
}
_OUTLINES = 256
_BLUR = 1.5  # of their variances: two people say one syllable only roughly alike
_SYLLABLES = 50  # from each segment
_SYLLABLE_SEGMENTS = Segmentation(5, 10, max_segments=2000)


def condition_front_end(kind: InputKind) -> FrontEndSettings:
    """PLP cepstra and the energy, with deltas, floored so that codecs leave no gaps."""
    spectrum = replace(
        _SPECTRA[WIDEBAND if kind is WIDEBAND else TELEPHONE], band_floor_db=32.0, cliff_db=16.0
    )
    return FrontEndSettings(spectrum, deltas=1, energy="all")


def fit_condition_features(training_set: TrainingSet) -> ConditionFeatures:
    """Cluster the outlines of syllables."""
    training_set = training_set.through(Spectral(condition_front_end(training_set.kind)))
    gmm = training_set.stage(DiagonalGmm, partial(_outlines, training_set), "outlines")
    return ConditionFeatures(training_set.frontend, replace(gmm, variances=_BLUR * gmm.variances))


def fit_condition_embedder(training_set: TrainingSet) -> ConditionEmbedder:
    """Find the axes from the features of segments and of their augmented copies."""
    from scipy.linalg import block_diag

    features = fit_condition_features(training_set)
    data = training_set.through(features.frontend).vectors(features, CONDITION_SEGMENTS)
    center = data.vectors[data.augmentations == 0].mean(axis=0)
    cepstra = features.frontend.settings.blocks[0]
    edges = [cepstra * (cepstra + 1) // 2, len(center) - len(features.outlines.means)]
    *parts, outlines = map(data.mapped, np.hsplit(data.vectors - center, edges))
    axes = block_diag(*map(_channel_axes, parts)) / 2**0.5, _word_axes(outlines)
    channel, words = (each.astype(np.float32) for each in axes)
    return ConditionEmbedder(features.frontend, features.outlines, center, channel, words)


def _outlines(training_set: TrainingSet) -> DiagonalGmm:
    shards = training_set.segments(partial(_spread, _SYLLABLES), _SYLLABLE_SEGMENTS)
    rows = gather_segments(shards, "Syllables").vectors
    settings = MixtureSettings(min(_OUTLINES, len(rows)), kmeans_iterations=2, em_iterations=0)
    return train_gmm(in_memory(rows.reshape(len(rows) * _SYLLABLES, -1)), settings)


def _spread(count: int, frames: Array) -> Array:
    found = syllables(frames)
    return found[np.linspace(0, len(found) - 1, count, dtype=int)]


def _channel_axes(data: LabelledVectors) -> Array:
    """Where copies vary more than originals, weighted by the root of the excess."""
    within = _scatter(data.vectors[data.augmentations == 0])
    within += np.diag(0.1 * within.diagonal() + 1e-9)
    ratios, axes = _contrast(_scatter(data.vectors[data.augmentations > 0]), within)
    half = len(ratios) // 2
    weights = np.sqrt(ratios[-half:] - ratios[-half - 1] + 1e-9)
    weighted: Array = axes[:, -half:] * np.sqrt(weights / weights.sum())
    return weighted


def _word_axes(data: LabelledVectors) -> Array:
    """Whitened over texts, without the quarter in which sessions differ most."""
    residuals = data.word_residuals().astype(np.float64)
    words, sessions = residuals.T @ residuals, _scatter(data.session_means()[0])
    ridge = np.eye(len(words)) * (sessions.diagonal().mean() + 1e-12)
    ratios, axes = _contrast(words + 0.02 * ridge, sessions + 0.2 * ridge)
    whitened: Array = (axes / np.sqrt(ratios * len(ratios)))[:, len(ratios) // 4 :]
    return whitened


def _scatter(rows: Array) -> Array:
    scatter: Array = rows.T.astype(np.float64) @ rows / max(len(rows), 1)
    return scatter


def _contrast(scatter: Array, unit: Array) -> tuple[Array, Array]:
    """The rising variances of `scatter`, along axes where those of `unit` are 1."""
    from scipy.linalg import eigh

    ratios, axes = eigh(scatter, unit)
    return ratios, axes

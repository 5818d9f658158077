"""The papers' parts, for use alone on arrays.

The kernels work in single precision, so frames are first moved to lie around zero.
Searches are exact.
"""

from typing import Any

import numpy as np
from msgspec.structs import replace

from voxkin import parallel
from voxkin.arguments import explained
from voxkin.arrays import Array, as_rows
from voxkin.errors import DataError, SettingsError
from voxkin.mixtures import adaptation, training
from voxkin.mixtures.adaptation import Adaptation, Mixture
from voxkin.mixtures.codebook import Codebook
from voxkin.mixtures.gmm import DiagonalGmm
from voxkin.mixtures.training import MixtureSettings, in_memory
from voxkin.settings import Settings, override


@explained
def train_codebook(
    frames: Array, components: int = 64, *, iterations: int = 20, seed: int = 0
) -> Codebook:
    """Train a codebook, by splitting clusters and then k-means.

    Parameters
    ----------
    frames : array
        (frames, dims), with ten frames or more for each centroid.
    components : int
        The number of centroids.
    iterations : int
        The number of k-means iterations.
    seed : int
        The seed of the splits.

    Returns
    -------
    Codebook

    Raises
    ------
    VoxkinError
        If the frames are too few or not finite, or a setting is out of range.

    Examples
    --------
    >>> voxkin.train_codebook(voxkin.features(f"{clips}-john-1.ogg"), 8).means.shape[0]
    8
    """
    chosen = {"components": components, "kmeans_iterations": iterations, "seed": seed}
    codebook: Codebook = _trained(training.train_codebook, frames, chosen)
    return codebook


@explained
def train_gmm(
    frames: Array, components: int = 64, *, iterations: int = 10, seed: int = 0
) -> DiagonalGmm:
    """Train a Gaussian mixture with diagonal covariances, by EM from a codebook.

    Parameters
    ----------
    frames : array
        (frames, dims), with ten frames or more for each Gaussian.
    components : int
        The number of Gaussians.
    iterations : int
        The number of EM iterations.
    seed : int
        The seed of the codebook's splits.

    Returns
    -------
    DiagonalGmm

    Raises
    ------
    VoxkinError
        If the frames are too few or not finite, or a setting is out of range.
    """
    chosen = {"components": components, "em_iterations": iterations, "seed": seed}
    gmm: DiagonalGmm = _trained(training.train_gmm, frames, chosen)
    return gmm


@explained
def adapt(
    background: Codebook | DiagonalGmm,
    frames: Array,
    *,
    relevance: float = 16.0,
    iterations: int = 1,
    variances: bool = False,
) -> Any:
    """Adapt a background model to one speaker by MAP: VQ-MAP for a codebook, or else GMM-MAP.

    Parameters
    ----------
    background : Codebook or DiagonalGmm
        The universal background model.
    frames : array
        (frames, dims) of the speaker.
    relevance : float
        So many frames weigh as much as the background. The VQ-MAP paper takes 12 for a codebook.
    iterations : int
        How many times the frames are assigned. The VQ-MAP paper takes 2 for a codebook.
    variances : bool
        Adapt a GMM's variances as well as its means.

    Returns
    -------
    Codebook or DiagonalGmm
        The speaker's model, of the background's type.

    Raises
    ------
    VoxkinError
        If the frames do not fit the model, or a setting is out of range.
    """
    if variances and isinstance(background, Codebook):
        raise SettingsError("a codebook has no variances to adapt")
    chosen = {"relevance": relevance, "iterations": iterations, "variances": variances}
    centered, center = _centered(frames, background)
    found = adaptation.adapt(_moved(background, -center), centered, _checked(Adaptation(), chosen))
    return _moved(found, center)


@explained
def score_frames(
    speaker: Codebook | DiagonalGmm, background: Codebook | DiagonalGmm, frames: Array
) -> Array:
    """Score each frame exactly. The mean is the score of the trial.

    Parameters
    ----------
    speaker, background : Codebook or DiagonalGmm
        The adapted model and the one that it came from.
    frames : array
        (frames, dims) of the test.

    Returns
    -------
    array
        (frames,): the log-likelihood ratio for GMMs. For codebooks, it is the squared error under
        the background less that under the speaker's.

    Raises
    ------
    VoxkinError
        If the two models and the frames do not fit each other.

    Examples
    --------
    >>> names = "john-1", "john-2", "cori-1"
    >>> john, again, cori = (voxkin.features(f"{clips}-{name}.ogg") for name in names)
    >>> background = voxkin.train_gmm(np.vstack([john, cori]), 8)
    >>> speaker = voxkin.adapt(background, john)
    >>> same, other = (voxkin.score_frames(speaker, background, it).mean() for it in (again, cori))
    >>> bool(same > other)
    True
    """
    centered, center = _centered(frames, background)
    if speaker.means.shape[1] != len(center) or type(speaker) is not type(background):
        raise DataError("the speaker's model and the background differ in type or dimensions")
    own, general = (_moved(each, -center).scores(centered) for each in (speaker, background))
    scores: Array = own - general
    return scores


def _trained(train: Any, frames: Array, chosen: dict[str, Any]) -> Any:
    centered, center = _centered(frames)
    with parallel.running_on():
        return _moved(
            train(in_memory(centered), _checked(MixtureSettings(fixed_point=False), chosen)), center
        )


def _centered(frames: Array, mixture: Mixture | None = None) -> tuple[Array, Array]:
    rows = as_rows(frames, "`frames`", mixture.means.shape[1] if mixture else None)
    center = (mixture.means if mixture else rows).mean(axis=0, dtype=float)
    return np.subtract(rows, center, out=np.empty(rows.shape, np.float32)), center


def _moved[Kind: Mixture](mixture: Kind, shift: Array) -> Kind:
    return replace(mixture, means=mixture.means + shift)


def _checked[Kind: Settings](defaults: Kind, chosen: dict[str, Any]) -> Kind:
    plain = {name: np.asarray(value).item() for name, value in chosen.items()}
    return override({"": defaults}, plain)[""]

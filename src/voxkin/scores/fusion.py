"""The CMLLR-SVM paper's fusion: the mean of scores normalised over three folds."""

from collections.abc import Sequence

import numpy as np

from voxkin.arrays import Array
from voxkin.data.metadata import read_metadata
from voxkin.data.score_files import distinct, read_scores, scores_for
from voxkin.data.trials import Trials
from voxkin.errors import DataError
from voxkin.files import PathLike
from voxkin.scores.speakers import speakers_of

FOLDS = 3


def fuse(
    score_paths: Sequence[PathLike], *, metadata: PathLike | None = None, seed: int = 0
) -> tuple[Trials, Array]:
    """Fuse the first file's trials, which are found in the others by name.

    Folds keep each enrolled speaker whole or, without `metadata`, each enrolment.
    """
    if len(score_paths) < 2:
        raise DataError("fusion needs at least two score files")
    first, *others = score_paths
    trials, scores = distinct(*read_scores(first))
    speakers, _ = speakers_of(trials, read_metadata(metadata) if metadata else {}, metadata)
    if speakers is None:  # numbered by name, so that the order of the lines does not matter
        speakers = np.unique(trials.enroll_names, return_inverse=True)[1][trials.enroll]
    folds = split_folds(speakers, seed)
    total = normalise(scores, folds, first)
    for path in others:
        total += normalise(scores_for(trials, path), folds, path)
    return trials, total / len(score_paths)


def fuse_scores(systems: Sequence[Array], enroll_speakers: Array, *, seed: int = 0) -> Array:
    """`fuse` for arrays over the same trials, given each trial's enrolled speaker."""
    folds = split_folds(enroll_speakers, seed)
    parts = [normalise(scores, folds, f"system {n}") for n, scores in enumerate(systems, 1)]
    return np.asarray(np.mean(parts, axis=0))


def split_folds(speakers: Array, seed: int = 0) -> Array:
    """Each trial's fold: the speakers are shuffled, then cut into near-equal shares of trials."""
    names, counts = np.unique(speakers, return_counts=True)
    if len(names) < FOLDS:
        raise DataError(f"fusion needs at least {FOLDS} enrolled speakers, not {len(names)}")
    order = np.random.default_rng(seed).permutation(len(names))
    middles = counts[order].cumsum() - counts[order] / 2
    folds = np.empty(len(names), np.int8)
    folds[order] = FOLDS * middles // len(speakers)
    return np.asarray(folds[np.searchsorted(names, speakers)])


def normalise(scores: Array, folds: Array, source: PathLike) -> Array:
    """Standardise each fold by the mean and deviation of the other folds."""
    scores = np.asarray(scores, float)
    if not np.isfinite(scores).all():
        raise DataError(f"{source}: has a score that is not a finite number")
    result = np.empty_like(scores)
    for fold in range(FOLDS):
        inside = folds == fold
        others = scores[~inside]
        if others.min() == others.max():
            raise DataError(f"{source}: too many scores are equal for them to be normalised")
        result[inside] = (scores[inside] - others.mean()) / others.std()
    return result

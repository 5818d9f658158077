"""The CMLLR-SVM paper's fusion: the mean of scores normalised over three folds."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from voxkin.arguments import explained
from voxkin.arrays import Array
from voxkin.data.metadata import read_metadata
from voxkin.data.score_files import distinct, read_scores, scores_for
from voxkin.data.trials import Trials
from voxkin.errors import DataError
from voxkin.evaluation.speakers import speakers_of
from voxkin.files import PathLike

FOLDS = 3


@explained
def fuse(
    score_paths: Sequence[PathLike], *, metadata: PathLike | None = None, seed: int = 0
) -> tuple[Trials, Array]:
    """Fuse score files by their mean, after normalising each over three folds.

    Parameters
    ----------
    score_paths : sequence of paths
        Two or more files. The first one's trials are found in the others by name.
    metadata : path, optional
        A table of speakers, so that folds keep each speaker whole, and not only each enrolment.
    seed : int
        The seed of the folds.

    Returns
    -------
    Trials
        Those of the first file.
    array
        The fused score of each.

    Raises
    ------
    VoxkinError
        If a file cannot be read or lacks a trial, or under three speakers are enrolled.
    """
    if len(score_paths) < 2:
        raise DataError("fusion needs at least two score files")
    first, *others = score_paths
    trials, scores = distinct(*read_scores(first))
    speakers, _ = speakers_of(trials, read_metadata(metadata) if metadata else {}, metadata)
    if speakers is None:  # numbered by name, so that the order of the lines does not matter
        speakers = np.unique(trials.enroll_names, return_inverse=True)[1][trials.enroll]
    systems = chain([(first, scores)], ((path, scores_for(trials, path)) for path in others))
    return trials, fuse_scores(systems, speakers, seed=seed)


def fuse_scores(
    systems: Iterable[tuple[PathLike, Array]], enroll_speakers: Array, *, seed: int = 0
) -> Array:
    """Fuse named arrays of scores over the same trials, given each trial's enrolled speaker."""
    folds, total, count = split_folds(enroll_speakers, seed), np.zeros(len(enroll_speakers)), 0
    for name, scores in systems:
        total += normalise(scores, folds, name)
        count += 1
    return total / count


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

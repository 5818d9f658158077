"""Score files: reading any toolkit's, matching them to a key by name, and writing ours."""

import logging
import unicodedata
from collections import Counter
from dataclasses import replace

import numpy as np

from voxkin.arguments import explained
from voxkin.arrays import Array, as_array
from voxkin.data.recording import split_side
from voxkin.data.trials import Trials, name_columns, read_trial_table, write_rows
from voxkin.errors import DataError
from voxkin.files import PathLike

_log = logging.getLogger(__name__)


@explained
def read_scores(path: PathLike) -> tuple[Trials, Array]:
    """Read any toolkit's score file.

    Parameters
    ----------
    path : path
        The file. It may be gzipped.

    Returns
    -------
    Trials
        With labels, if the file has them.
    array
        The score of each trial.

    Raises
    ------
    VoxkinError
        With the code `bad_data`, naming the file, the line and the cause.
    """
    trials, scores = read_trial_table(path, scored=True)
    _refuse(np.flatnonzero(np.isnan(scores)), trials, path, "a score that is not a number")
    return trials, scores


def scores_for(key: Trials, path: PathLike) -> Array:
    """The file's score for each of the key's trials. Scores of other trials are ignored."""
    trials, scores = read_scores(path)
    enroll = _translate(trials.enroll_names, key.enroll_names)[trials.enroll]
    test = _translate(trials.test_names, key.test_names)[trials.test]
    wanted = _codes(key.enroll, key.test)
    key_order = np.argsort(wanted)
    wanted = wanted[key_order]
    if key.labels is not None:
        clashes = _clashes(wanted, key.labels[key_order])
        _refuse(key_order[clashes], key, key.source or "the key", "conflicting labels")
    given = np.where((enroll < 0) | (test < 0), -1, _codes(enroll, test))
    del enroll, test
    order = np.argsort(given)
    given, scores = given[order], scores[order]
    _refuse(order[_clashes(given, scores)], trials, path, "conflicting scores")
    del order, trials
    places = np.searchsorted(given, wanted).clip(max=len(given) - 1)
    _refuse(key_order[given[places] != wanted], key, path, "no score")
    matched = np.empty(len(key))
    matched[key_order] = scores[places]
    return matched


def distinct(trials: Trials, scores: Array) -> tuple[Trials, Array]:
    """Each trial once, in the order of the list, so that a doubled row does not count twice.

    `scores` may have a row for each of several systems.
    """
    codes = _codes(trials.enroll, trials.test)
    if np.diff(np.sort(codes)).all():
        return trials, scores
    order = np.argsort(codes, kind="stable")
    for each in np.atleast_2d(scores):
        clashes = _clashes(codes[order], each[order])
        _refuse(order[clashes], trials, trials.source, "conflicting scores")
    kept = np.sort(order[np.diff(codes[order], prepend=-1) > 0])
    _log.warning("%s: %d repeated trials count once.", trials.source, len(codes) - len(kept))
    labels = None if trials.labels is None else trials.labels[kept]
    once = replace(trials, enroll=trials.enroll[kept], test=trials.test[kept], labels=labels)
    return once, scores[..., kept]


def _codes(enroll: Array, test: Array) -> Array:
    return np.asarray(enroll.astype(np.int64) << 32 | test)


def _clashes(codes: Array, values: Array) -> Array:
    """One position for each of the sorted codes whose repeats disagree."""
    places = np.flatnonzero((codes[1:] == codes[:-1]) & (values[1:] != values[:-1]))
    places = places[codes[places] >= 0]
    return places[np.unique(codes[places], return_index=True)[1]]


def _refuse(bad: Array, trials: Trials, path: PathLike, fault: str) -> None:
    if len(bad):
        count = "1 trial has" if len(bad) == 1 else f"{len(bad):,} trials have"
        raise DataError(f"{path}: {count} {fault}, such as {trials.name(bad.min())!r}")


def _translate(names: list[str], known: list[str]) -> Array:
    """The index of each name among the known ones, or -1.

    Names that are left over on both sides are paired if they differ in spelling alone.
    """
    index = {name: position for position, name in enumerate(known)}
    spare = [(_plain(name), index[name]) for name in index.keys() - names]
    uses = Counter(plain for plain, _ in spare)
    loose = {plain: position for plain, position in spare if uses[plain] == 1}
    return np.array([index[n] if n in index else loose.get(_plain(n), -1) for n in names], np.int32)


def _plain(name: str) -> tuple[str, bool]:
    stem, side = split_side(unicodedata.normalize("NFC", name).replace("\\", "/"))
    return stem.removeprefix("./"), side == "B"


@explained
def write_scores(path: PathLike, trials: Trials, scores: Array) -> None:
    """Write the enrolment, the test and the score of each trial, between tabs.

    Parameters
    ----------
    path : path
        The file to write, or "-" for standard output.
    trials : Trials
        The trials.
    scores : array
        One for each. Trials whose score is NaN are left out.

    Raises
    ------
    VoxkinError
        With the code `bad_output`, if the file cannot be written or must not be replaced.
    """
    if (scores := as_array(scores, float)).shape != (len(trials),):
        raise DataError(f"{len(trials):,} trials have scores of shape {scores.shape}")
    kept = ~np.isnan(scores)
    columns = *name_columns(trials, path), scores
    write_rows(path, "%s\t%s\t%.9g\n", [column[kept] for column in columns])


def write_submission(
    path: PathLike,
    trials: Trials,
    scores: Array,
    threshold: float,
    *,
    conditions: tuple[str, str] = ("1conv4w", "1conv4w"),
) -> None:
    """Write an SRE 2006 submission for the given training and test conditions, unadapted."""
    if unknown := [name for name in trials.enroll_names if not trials.genders.get(name)]:
        raise DataError(f"a submission needs each model's gender, and {unknown[0]!r} has none")
    if spaced := [name for name in trials.enroll_names + trials.test_names if " " in name]:
        raise DataError(f"a submission cannot hold a name with a space, such as {spaced[0]!r}")
    task = " n ".join(conditions)
    models = [f"{task} {trials.genders[name]} {name}" for name in trials.enroll_names]
    tests = [f"{stem} {side.lower() or 'a'}" for stem, side in map(split_side, trials.test_names)]
    columns = (
        np.array(models, object)[trials.enroll],
        np.array(tests, object)[trials.test],
        np.where(scores >= threshold, "t", "f"),
        scores,
    )
    kept = ~np.isnan(scores)
    write_rows(path, "%s %s %s %.9g\n", [column[kept] for column in columns])

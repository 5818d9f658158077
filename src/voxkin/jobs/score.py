"""Scoring a list of trials, or everything against everything."""

import logging
import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from voxkin.arguments import explained
from voxkin.arrays import Array
from voxkin.audio.batches import as_batch, as_item, listed
from voxkin.audio.signal import Source
from voxkin.backend.pairs import Pairs
from voxkin.data.trials import Trials, read_trials
from voxkin.errors import ArgumentError, SettingsError
from voxkin.files import PathLike
from voxkin.frontend.inputs import FEATURES
from voxkin.jobs.locating import Item, Located, locate
from voxkin.jobs.run import Run
from voxkin.jobs.scoring import score_located
from voxkin.model.band import Direction
from voxkin.model.model import Model, as_model, with_direction

_log = logging.getLogger(__name__)


@explained
def score(
    trials: Trials | PathLike | Iterable[tuple[Any, Any]],
    model: Model | PathLike | None = None,
    *,
    root: PathLike | None = None,
    enrollments: PathLike | None = None,
    recordings: PathLike | None = None,
    direction: Direction | None = None,
    channel: int | None = None,
    run: Run = Run(),
) -> Array:
    """Score a list of trials.

    Parameters
    ----------
    trials : Trials, path or list of pairs
        A list in any layout that `read_trials` takes; or pairs of an enrolment and a test, each as
        `Model.compare` takes it. A recording that is in many pairs is read once.
    model : Model or path, optional
        By default, the built-in model.
    root : path, optional
        The folder that listed paths start from. By default it is the list's own.
    enrollments : path, optional
        A list of each enrolled model's recordings, where the trials name models.
    recordings : path, optional
        A corpus that says which recording each id stands for.
    direction : {"forward", "backward", "both"}, optional
        Score in another direction than the model's own, which gives raw scores.
    channel : int, optional
        The channel to take from files that have several, counted from 0.
    run : Run
        Where the work is done.

    Returns
    -------
    array
        A score for each trial, in order: natural-log likelihood ratios, if the model is calibrated.
        A trial with too little speech scores 0, and one that `Run.skip_bad` passed over is NaN.

    Raises
    ------
    VoxkinError
        If the list cannot be read, or with all the recordings that cannot.

    Examples
    --------
    >>> john = soundfile.read(f"{clips}-john-1.ogg")
    >>> voxkin.score([(john, f"{clips}-{who}-2.ogg") for who in ("john", "cori")]) > 0
    array([ True, False])
    """
    model = as_model(model)
    if direction and (turned := with_direction(model, direction)) is not model:
        if model.calibrations:
            _log.warning("These are raw scores: the model was calibrated in another direction.")
        model = turned
    if not isinstance(trials, Trials | str | os.PathLike):
        if enrollments or recordings:
            raise SettingsError("`enrollments` and `recordings` go with a list of names, not pairs")
        return score_located(model, *_paired(listed(trials, "trials"), root), channel, run)
    named = trials if isinstance(trials, Trials) else read_trials(trials)
    features = model.bands[0].kind is FEATURES
    located = locate(
        named, features=features, root=root, enrollments=enrollments, recordings=recordings
    )
    return score_located(model, located, Pairs(named.enroll, named.test), channel, run)


@explained
def score_all(
    enrollments: Iterable[Source] | Array,
    tests: Iterable[Source] | Array | None = None,
    *,
    model: Model | PathLike | None = None,
    channel: int | None = None,
    run: Run = Run(),
) -> Array:
    """Score every enrolment against every test.

    Parameters
    ----------
    enrollments, tests : list of recordings, or matrix
        Each as `Model.compare` takes it, or a row for a model of embeddings. Without tests, the
        enrolments are scored against each other.
    model : Model or path, optional
        By default, the built-in model.
    channel : int, optional
        The channel to take from files that have several, counted from 0.
    run : Run
        Where the work is done.

    Returns
    -------
    array
        (enrolments, tests), with the values that `score` gives.

    Raises
    ------
    VoxkinError
        With all the recordings that cannot be read.

    Examples
    --------
    >>> voxkin.score_all([f"{clips}-{name}.ogg" for name in ("john-1", "john-2", "cori-1")])[0] > 0
    array([ True,  True, False])
    """
    first = listed(enrollments, "enrollments")
    second = first if tests is None else listed(tests, "tests")
    located = Located(
        [_enrollment(each, f"enrollments[{n}]") for n, each in enumerate(first)],
        [as_item(each, f"tests[{n}]") for n, each in enumerate(second)],
    )
    return score_located(as_model(model), located, None, channel, run)


def _paired(trials: list[Any], root: PathLike | None) -> tuple[Located, Pairs]:
    enrollments: dict[tuple[Item, ...], int] = {}
    tests: dict[Item, int] = {}
    places = np.empty((2, len(trials)), int)
    for n, pair in enumerate(trials):
        if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
            raise ArgumentError(f"trials[{n}] is not a pair of an enrolment and a test")
        known = _enrollment(pair[0], f"trials[{n}][0]", root)
        places[0, n] = enrollments.setdefault(known, len(enrollments))
        places[1, n] = tests.setdefault(as_item(pair[1], f"trials[{n}][1]", root), len(tests))
    return Located(list(enrollments), list(tests)), Pairs(*places)


def _enrollment(known: Any, name: str, root: PathLike | None = None) -> tuple[Item, ...]:
    if (batch := as_batch(known)) is None:
        return (as_item(known, name, root),)
    items = (as_item(each, f"{name}[{n}]", root) for n, each in enumerate(listed(batch, name)))
    return tuple(dict.fromkeys(items))

"""Systems' scores lined up with a key, from files or from arrays."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from voxkin.arrays import Array, as_array
from voxkin.data.metadata import Facts, read_metadata
from voxkin.data.score_files import distinct, scores_for
from voxkin.data.trials import Trials, read_trials
from voxkin.errors import ArgumentError, DataError
from voxkin.evaluation.metrics import as_labels
from voxkin.evaluation.speakers import speakers_of
from voxkin.files import PathLike

type Scores = PathLike | Array
type Key = PathLike | Trials | Array
type Unit = Literal["speakers", "enrolled speakers", "enrolments", "trials"]


class Keyed(NamedTuple):
    """Each trial once."""

    trials: Trials
    labels: Array
    scores: dict[str, Array]  # by system
    facts: Mapping[str, Facts]
    sides: tuple[Array, Array | None]  # what the bootstrap draws, on each side of each trial
    unit: Unit

    @property
    def curves(self) -> dict[str, tuple[Array, Array]]:
        """As the plots take them."""
        return {name: (scores, self.labels) for name, scores in self.scores.items()}


def is_path(value: object) -> bool:
    """Whether it names a file."""
    return isinstance(value, str | os.PathLike)


def named(systems: Any) -> dict[str, Scores]:
    """From a mapping, a list or one system. Files go by their names, or paths if those clash."""
    if isinstance(systems, Mapping):
        return {str(name): each for name, each in systems.items()}
    if not (
        isinstance(systems, list | tuple) and all(is_path(it) or np.ndim(it) for it in systems)
    ):
        systems = [systems]
    names = [Path(it).name if is_path(it) else f"system {n}" for n, it in enumerate(systems, 1)]
    if len(set(names)) < len(names):
        names = [os.fspath(it) if is_path(it) else n for n, it in zip(names, systems, strict=True)]
    if len(set(names)) < len(names):
        raise DataError(f"{max(names, key=names.count)}: is given twice")
    return dict(zip(names, systems, strict=True))


def line_up(systems: Mapping[str, Scores], key: Any, metadata: PathLike | None = None) -> Keyed:
    """Files are matched to the key by the trials' names. Arrays are in its order."""
    if not systems:
        raise DataError("there are no scores to measure")
    if has_names := is_path(key) or isinstance(key, Trials):
        trials = key if isinstance(key, Trials) else read_trials(key)
    elif metadata or any(map(is_path, systems.values())):
        raise ArgumentError("score files and metadata need a key with names, not labels alone")
    else:
        places = np.arange((labels := as_labels(key)).size)
        trials = Trials(list(map(str, places)), ["test"], places, places * 0, labels.ravel())
    if trials.labels is None or trials.labels.all() or not trials.labels.any():
        source = trials.source or "the key"
        raise DataError(f"{source}: a key needs trials labelled as target and as non-target")
    facts = read_metadata(metadata) if metadata else {}
    found = np.array([_scores(trials, name, each) for name, each in systems.items()])
    trials, found = distinct(trials, found)
    enroll, test = speakers_of(trials, facts, metadata)
    unit: Unit = "speakers" if test is not None else "enrolled speakers"
    if enroll is None:
        enroll, test, unit = trials.enroll, None, "enrolments" if has_names else "trials"
    scores = dict(zip(systems, found, strict=True))
    return Keyed(trials, np.asarray(trials.labels), scores, facts, (enroll, test), unit)


def _scores(trials: Trials, name: str, given: Any) -> Array:
    scores = scores_for(trials, given) if is_path(given) else as_array(given, float)
    name = given if is_path(given) else name
    if scores.shape != (len(trials),):
        raise DataError(f"{name}: has scores of shape {scores.shape} for {len(trials):,} trials")
    if bad := np.flatnonzero(~np.isfinite(scores))[:1].tolist():
        value = "NaN" if np.isnan(scores[bad[0]]) else "infinity"
        raise DataError(f"{name}: {trials.name(bad[0])!r} scores {value}")
    return scores

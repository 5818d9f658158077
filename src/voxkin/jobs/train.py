"""Training a model from a corpus."""

import dataclasses
import logging
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from voxkin.arguments import explained
from voxkin.arrays import Array, as_array
from voxkin.audio.batches import labelled
from voxkin.data.corpus import Utterance
from voxkin.errors import ArgumentError, DataError
from voxkin.files import PathLike
from voxkin.frontend.frames import FrontEndSettings, Spectral
from voxkin.frontend.inputs import FEATURES, TELEPHONE, WIDEBAND, InputKind
from voxkin.jobs.calibrate import calibrated
from voxkin.jobs.run import Run
from voxkin.model.model import Model, new_model
from voxkin.settings import flatten
from voxkin.training.fitting import fit_band
from voxkin.training.recipe import Recipe
from voxkin.training.scan import ScannedUtterance, as_calls, with_sessions
from voxkin.training.spooling import scanned
from voxkin.training.systems.registry import recipe_for
from voxkin.training.training_set import Common, TrainingSet

_log = logging.getLogger(__name__)
_HELD_OUT = range(10, 100)  # speakers: the fewest that calibrate, and the most that are worth it


@explained
def train(
    data: PathLike | Iterable[Any] | Array,
    system: str = "default",
    *,
    labels: Iterable[Any] | None = None,
    settings: Mapping[str, object] | None = None,
    preset: str | None = None,
    root: PathLike | None = None,
    run: Run = Run(),
) -> Model:
    """Train a model. An interrupted run on files resumes from the cache.

    Parameters
    ----------
    data : path, list or matrix
        A folder with a subfolder for each speaker, a manifest, or a Kaldi directory. Or a list of
        `Utterance`, or of `(recording, speaker)` with a session and a gender if they are known. A
        recording may be `(samples, rate)`, a matrix of frames, or an embedding.
    system : str
        One of the names that `voxkin systems` lists. For embeddings the default is "embeddings".
    labels : sequence, optional
        The speakers, if `data` holds only recordings, or is a matrix. Its rows are embeddings or,
        for a system that takes frames, each run of rows with one label is a recording.
    settings : mapping, optional
        Changes to the system's settings, by the names that `voxkin systems NAME` lists. The last
        word of a name is enough, and earlier words narrow it.
    preset : {"paper"}, optional
        Follow every step of the system's paper.
    root : path, optional
        The folder that listed paths start from. By default it is the list's own.
    run : Run
        Where the work is done.

    Returns
    -------
    Model
        It is calibrated if the system does that itself, and the data has 20 speakers with two or
        more sessions each.

    Raises
    ------
    VoxkinError
        If a setting is wrong, a recording cannot be read, or the data is too little.

    Examples
    --------
    >>> voxkin.train("speakers", "vq-map", settings={"components": 16})
    <Model vq-map for wideband; calibrated: False>
    >>> random, speakers = np.random.default_rng(0), np.arange(200) // 5
    >>> vectors = random.normal(size=(40, 8))[speakers] + random.normal(0, 0.5, (200, 8))
    >>> voxkin.train(vectors, labels=speakers)
    <Model embeddings for features; calibrated: True>
    """
    if not isinstance(system, str):
        raise ArgumentError("`system` takes a name. Give the speakers as labels=")
    if is_path := isinstance(data, str | os.PathLike):
        if labels is not None:
            raise ArgumentError("`labels` go with a list or a matrix; a corpus has its own")
    else:
        data, system = _from_memory(data, labels, system, root)
    recipes = {kind: recipe_for(system, kind, preset, settings) for kind in InputKind}
    taken = [k for k, it in recipes.items() if all(k in s.takes for s in it.subsystems.values())]
    name, features = str(data) if is_path else "the training data", taken == [FEATURES]
    with run.started() as cache, scanned(data, root, cache, features, run.skip_bad) as utterances:
        if (kind := _main_kind(utterances, name)) not in taken:
            given = "features" if kind is FEATURES else "audio"
            raise DataError(f"{name}: {system} cannot be trained on {given}")
        options = recipes[kind].options
        kinds = [TELEPHONE, WIDEBAND] if kind is WIDEBAND and options.telephone_band else [kind]
        if kinds == [WIDEBAND] and (narrow := sum(each.kind is not kind for each in utterances)):
            _log.warning("Left out %d telephone-band recordings: the model is wideband.", narrow)
        chosen = {kind: recipes[kind] for kind in kinds}
        speakers = _held_out(utterances) if options.calibrate else set()
        held = [each for each in utterances if each.speaker in speakers]
        common = Common([each for each in utterances if each.speaker not in speakers])
        everyone = TrainingSet(utterances, kind, cache, Spectral(FrontEndSettings()), common)
        model = _fit(system, chosen, everyone)
        return _self_calibrated(model, chosen, everyone, held) if held else model


def _from_memory(
    data: Any, labels: Any, system: str, root: PathLike | None
) -> tuple[list[Utterance], str]:
    """The utterances, and the system that "default" means for them."""
    are_frames = getattr(data, "ndim", 0) == 2 and system not in ("default", "embeddings")
    if are_frames and (speakers := as_array(labels)).shape == (len(data),):
        starts = np.flatnonzero(np.r_[True, speakers[1:] != speakers[:-1]])
        data, labels = np.split(as_array(data), starts[1:]), speakers[starts]
    utterances = labelled(data, labels, root)
    sources = (getattr(each.recording, "source", None) for each in utterances)
    are_vectors = all(getattr(each, "ndim", 0) == 1 for each in sources)
    return utterances, "embeddings" if are_vectors and system == "default" else system


def _self_calibrated(
    model: Model,
    recipes: Mapping[InputKind, Recipe],
    everyone: TrainingSet,
    held: Sequence[ScannedUtterance],
) -> Model:
    """Train it again without some speakers, and give it that held-out model's calibration."""
    others = dataclasses.replace(everyone, utterances=everyone.common.utterances)
    plain = {kind: each.changed({"condition_discount": False}) for kind, each in recipes.items()}
    try:
        pairs = zip(_fit(model.system, plain, others).bands, model.bands, strict=True)
        bands = [replace(band, condition=full.condition) for band, full in pairs]
        held_out = new_model(model.system, bands, model.settings)
        held_out = calibrated(held_out, held, simulate_calls=len(recipes) > 1)[0]
    except DataError as error:
        _log.warning("The model is not calibrated. With speakers held out, %s.", error)
        return model
    return replace(held_out, bands=model.bands, identity=model.identity)


def _main_kind(utterances: Sequence[ScannedUtterance], name: str) -> InputKind:
    speech: Counter[InputKind] = Counter()
    for each in utterances:
        speech.update({each.kind: each.speech})
    if not speech:
        raise DataError(f"{name}: no recording holds speech")
    if FEATURES in speech and len(speech) > 1:
        raise DataError(f"{name}: mixes audio with features")
    return speech.most_common(1)[0][0]


def _fit(system: str, recipes: Mapping[InputKind, Recipe], everyone: TrainingSet) -> Model:
    bands = []
    for kind, recipe in recipes.items():
        usable = [each for each in everyone.utterances if each.kind.narrower(kind) is kind]
        if kind is TELEPHONE and WIDEBAND in recipes:
            usable = as_calls(usable, everyone.cache)
        bands.append(fit_band(recipe, dataclasses.replace(everyone, utterances=usable, kind=kind)))
    return new_model(system, bands, {str(k): flatten(each.groups) for k, each in recipes.items()})


def _held_out(utterances: Sequence[ScannedUtterance]) -> set[str]:
    """Half of the speakers with several sessions. The rest show training how sessions differ."""
    candidates = with_sessions(utterances)
    if len(candidates) < 2 * _HELD_OUT.start:
        _log.warning(
            "The model is not calibrated, so it gives raw scores and no decisions. Calibration "
            "needs %d speakers with two or more sessions each, and the data has %d. "
            "It can be calibrated later, on other speakers.",
            2 * _HELD_OUT.start,
            len(candidates),
        )
        return set()
    return set(candidates[:: max(2, len(candidates) // _HELD_OUT.stop)])

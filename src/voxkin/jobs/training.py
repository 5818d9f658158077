"""Training a model from a corpus."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from voxkin.cache import Cache
from voxkin.data.corpus import Utterance
from voxkin.errors import DataError
from voxkin.files import PathLike
from voxkin.jobs.calibrating import calibrated, with_sessions, with_speech
from voxkin.jobs.running import Run
from voxkin.material.sources import GIVEN, TELEPHONE, WIDEBAND
from voxkin.material.survey import Entry, as_calls
from voxkin.model import Model
from voxkin.systems.fitting import fit_band
from voxkin.systems.recipe import Recipe
from voxkin.systems.registry import recipe_for

_log = logging.getLogger(__name__)
_HELD_OUT = range(10, 100)  # speakers: the fewest that calibrate, and the most that are worth it


def train(
    data: PathLike | Sequence[Utterance],
    system: str = "default",
    *,
    settings: Mapping[str, object] | None = None,
    preset: str | None = None,
    root: PathLike | None = None,
    run: Run = Run(),
) -> Model:
    """Train on a folder of speakers, a manifest or a Kaldi directory."""
    recipes = {
        rate: recipe_for(system, rate, preset, settings) for rate in (GIVEN, TELEPHONE, WIDEBAND)
    }
    name = str(data) if isinstance(data, str | Path) else "the training data"
    with run.started() as cache:
        entries = with_speech(data, root, cache, skip_bad=run.skip_bad)
        rate = _main_band(entries, name)
        if (rate == GIVEN) != (system == "embeddings") and (rate != GIVEN or "neural" in system):
            raise DataError(
                f"{name}: {system} cannot be trained on {'audio' if rate else 'features'}"
            )
        finishing = recipes[rate].finishing
        rates = [TELEPHONE, WIDEBAND] if rate == WIDEBAND and finishing.telephone_band else [rate]
        if rates == [WIDEBAND] and (narrow := sum(entry.band != rate for entry in entries)):
            _log.warning("Left out %d telephone-band recordings: the model is wideband.", narrow)
        chosen = {rate: recipes[rate] for rate in rates}
        model = _fit(system, chosen, entries, cache)
        return _self_calibrated(model, chosen, entries, cache) if finishing.calibrate else model


def _self_calibrated(
    model: Model, recipes: Mapping[int, Recipe], entries: Sequence[Entry], cache: Cache
) -> Model:
    """With the calibration of a twin that was trained without some speakers."""
    if not (held := _held_out(entries)):
        return model
    heard = [entry for entry in entries if entry.speaker in held]
    others = [entry for entry in entries if entry.speaker not in held]
    plain = {rate: recipe.changed({"caution": False}) for rate, recipe in recipes.items()}
    try:
        twins = zip(_fit(model.system, plain, others, cache).bands, model.bands, strict=True)
        twin = replace(model, bands=tuple(replace(a, listener=b.listener) for a, b in twins))
        twin = calibrated(twin, heard, simulate_calls=len(recipes) > 1)[0]
    except DataError as error:
        _log.warning("The model is not calibrated. With speakers held out, %s.", error)
        return model
    return replace(twin, bands=model.bands)


def _main_band(entries: Sequence[Entry], name: str) -> int:
    speech: Counter[int] = Counter()
    for entry in entries:
        speech.update({entry.band: entry.speech})
    if not speech:
        raise DataError(f"{name}: no recording holds speech")
    if GIVEN in speech and len(speech) > 1:
        raise DataError(f"{name}: mixes audio with features")
    return speech.most_common(1)[0][0]


def _fit(
    system: str, recipes: Mapping[int, Recipe], entries: Sequence[Entry], cache: Cache
) -> Model:
    bands = []
    for rate, recipe in recipes.items():
        usable = [entry for entry in entries if entry.band >= rate]
        if rate == TELEPHONE and WIDEBAND in recipes:
            usable = as_calls(usable, cache)
        bands.append(fit_band(recipe, usable, rate, cache))
    return Model(system, tuple(bands), {str(rate): each.listed() for rate, each in recipes.items()})


def _held_out(entries: Sequence[Entry]) -> set[str]:
    """Half of the speakers with several sessions. The rest show the twin how sessions differ."""
    candidates = with_sessions(entries)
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

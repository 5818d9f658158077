"""From a recipe to a trained band: the steps that every system shares."""

import logging
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from voxkin import parallel
from voxkin.embedders.base import Embedder
from voxkin.frontend.frames import FrontEndSettings
from voxkin.frontend.inputs import FEATURES
from voxkin.mixtures.training import MixtureSettings
from voxkin.model.band import POOLED, Band, GenderDetector, Subsystem
from voxkin.training.cohorts import fit_with_cohort
from voxkin.training.conditions import (
    CONDITION_SEGMENTS,
    fit_condition_embedder,
    fit_condition_features,
)
from voxkin.training.front_ends import fit_front_end
from voxkin.training.recipe import Recipe, VectorRecipe, background_gmm
from voxkin.training.scan import ScannedUtterance
from voxkin.training.segments import Segmentation, SegmentShard, load_together
from voxkin.training.training_set import TrainingSet

_log = logging.getLogger(__name__)
_GENDER_FRONT_END = FrontEndSettings(deltas=0, pitch=True)  # mapping would hide the gender
_GENDER_MIXTURE = MixtureSettings(components=16, max_frames=100_000)
_MIN_SPEAKERS = 4  # of each gender


def fit_band(recipe: Recipe, everyone: TrainingSet) -> Band:
    """Fit each subsystem, and the detectors of gender and condition where they are wanted."""
    kind = everyone.kind
    wanted = dict.fromkeys(each.frontend for each in recipe.subsystems.values())
    sets = {each: everyone.through(fit_front_end(everyone, each)) for each in wanted}
    discounts = recipe.options.condition_discount and kind is not FEATURES
    _augment_once(recipe, sets, everyone if discounts else None)
    split = any(each.by_gender for each in recipe.subsystems.values()) and _has_genders(everyone)
    subsystems = {}
    for name, each in recipe.subsystems.items():
        own = sets[each.frontend]
        groups = own.by(_gender) if split and each.by_gender else {POOLED: own}
        scorers = {gender: fit_with_cohort(each, group) for gender, group in groups.items()}
        subsystems[name] = Subsystem(scorers, each.direction)
    genders = _gender_detector(everyone) if split else None
    return Band(kind, subsystems, genders, fit_condition_embedder(everyone) if discounts else None)


def _augment_once(
    recipe: Recipe, sets: Mapping[FrontEndSettings, TrainingSet], conditions: TrainingSet | None
) -> None:
    """Augmenting costs more than embedding, so embedders with the same copies share one pass."""
    users: dict[Segmentation, list[Callable[[], Embedder]]] = defaultdict(list)
    if conditions:
        users[CONDITION_SEGMENTS].append(partial(fit_condition_features, conditions))
    for each in recipe.subsystems.values():
        if isinstance(each, VectorRecipe) and each.segmentation.copies and not each.by_gender:
            users[each.segmentation].append(partial(each.fit_embedder, sets[each.frontend]))
    everyone = next(iter(sets.values()))
    for segmentation, fits in users.items():
        if len(fits) > 1:
            embedders = [fit() for fit in fits]
            shards = [everyone.through(it.frontend).segments(it, segmentation) for it in embedders]
            list(parallel.each(_fill_cache, list(zip(*shards, strict=True)), "Augmenting"))


def _fill_cache(shards: Sequence[SegmentShard]) -> None:
    load_together(shards)


def _gender(utterance: ScannedUtterance) -> str:
    return utterance.gender


def _has_genders(training_set: TrainingSet) -> bool:
    groups = training_set.by(_gender)
    speakers = [len({each.speaker for each in group.utterances}) for group in groups.values()]
    if groups.keys() == {"f", "m"} and min(speakers) >= _MIN_SPEAKERS:
        return True
    _log.warning(
        "Training one pooled model: separate ones need a gender on every recording, "
        "and %d speakers of each.",
        _MIN_SPEAKERS,
    )
    return False


def _gender_detector(training_set: TrainingSet) -> GenderDetector:
    frontend = fit_front_end(training_set, _GENDER_FRONT_END)
    groups = training_set.through(frontend).by(_gender).values()
    return GenderDetector(frontend, *(background_gmm(each, _GENDER_MIXTURE) for each in groups))

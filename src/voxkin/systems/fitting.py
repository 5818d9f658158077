"""From a recipe to a trained band: the steps that every system shares."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import msgspec
import numpy as np

from voxkin import parallel
from voxkin.arrays import Array
from voxkin.cache import Cache
from voxkin.errors import DataError
from voxkin.frontend.frames import FrontEnd, FrontEndSettings
from voxkin.frontend.mapping import FeatureMapping
from voxkin.material.material import Material
from voxkin.material.segments import SegmentShard
from voxkin.material.sources import GIVEN
from voxkin.material.survey import Entry
from voxkin.mixtures.codebook import Codebook
from voxkin.mixtures.training import MixtureSettings, gather
from voxkin.systems import default
from voxkin.systems.caution import fit_description, fit_listener
from voxkin.systems.cohorts import fit_with_cohort
from voxkin.systems.member import POOLED, Band, GenderDetector, Member
from voxkin.systems.recipe import Recipe, VectorRecipe, background_gmm

_log = logging.getLogger(__name__)
_GENDER_FRONT_END = FrontEndSettings(deltas=0, pitch=True)  # mapping would hide the gender
_GENDER_MIXTURE = MixtureSettings(components=16, max_frames=100_000)
_MIN_SPEAKERS = 4  # of each gender


def fit_band(recipe: Recipe, entries: Sequence[Entry], rate: int, cache: Cache) -> Band:
    raw = Material(entries, rate, cache, FrontEnd(FrontEndSettings()))
    wanted = dict.fromkeys(member.frontend for member in recipe.members.values())
    materials = {settings: _with_front_end(raw, settings) for settings in wanted}
    listened = None
    if recipe.finishing.caution and rate != GIVEN:  # on frames that the default system has anyway
        listened = _with_front_end(raw, default.front_ends(rate)["plp"])
    _share_copies(recipe, materials, listened)
    split = any(member.by_gender for member in recipe.members.values()) and _has_genders(raw)
    members = {}
    for name, member in recipe.members.items():
        material = materials[member.frontend]
        groups = material.by(_gender) if split and member.by_gender else {POOLED: material}
        scorers = {gender: fit_with_cohort(member, group) for gender, group in groups.items()}
        members[name] = Member(material.frontend, scorers, member.direction)
    genders = _gender_detector(raw) if split else None
    return Band(rate, members, genders, fit_listener(listened) if listened else None)


def _share_copies(
    recipe: Recipe, materials: Mapping[FrontEndSettings, Material], listened: Material | None
) -> None:
    """Altering audio costs more than embedding it, so members with the same copies share a pass."""
    users = [listened.segments(fit_description(listened), default.SEGMENTS)] if listened else []
    for member in recipe.members.values():
        if isinstance(member, VectorRecipe) and member.segmentation == default.SEGMENTS:
            material = materials[member.frontend]
            users.append(material.segments(member.fit_embedder(material), member.segmentation))
    list(parallel.each(SegmentShard.prepare, list(zip(*users, strict=True)), "Augmenting"))


def _gender(entry: Entry) -> str:
    return entry.gender


def _has_genders(material: Material) -> bool:
    groups = material.by(_gender)
    speakers = [len({entry.speaker for entry in group.entries}) for group in groups.values()]
    if groups.keys() == {"f", "m"} and min(speakers) >= _MIN_SPEAKERS:
        return True
    _log.warning(
        "Training one pooled model: separate ones need a gender on every recording, "
        "and %d speakers of each.",
        _MIN_SPEAKERS,
    )
    return False


def _gender_detector(raw: Material) -> GenderDetector:
    material = _with_front_end(raw, _GENDER_FRONT_END)
    female, male = (background_gmm(each, _GENDER_MIXTURE) for each in material.by(_gender).values())
    return GenderDetector(material.frontend, female, male)


def _with_front_end(material: Material, settings: FrontEndSettings) -> Material:
    frontend = FrontEnd(settings)
    if material.rate == GIVEN:
        frontend = FrontEnd(settings, given=_given_moments(material))
    elif settings.feature_mapping:
        frontend = FrontEnd(settings, _mapping(material, settings))
    return replace(material, frontend=frontend)


def _mapping(material: Material, settings: FrontEndSettings) -> FeatureMapping | None:
    lines = material.by(lambda entry: entry.line)
    if len(lines) < 2 or "" in lines:
        _log.warning("No feature mapping: it needs a channel on every recording, and two kinds.")
        return None
    unmapped = msgspec.structs.replace(settings, normalization="none", pitch=False)
    material = replace(material, frontend=FrontEnd(unmapped))
    mixture = MixtureSettings(settings.mapping_components)
    groups = material.by(lambda entry: f"{entry.gender}/{entry.line}")
    shards = {name: each.frames(mixture.max_frames // len(groups)) for name, each in groups.items()}
    return material.stage(FeatureMapping, partial(FeatureMapping.train, shards, mixture))


def _given_moments(material: Material) -> Array:
    """Given features come in any units, so each column is standardised over the training data."""
    first = next(material.entries[0].pieces(material.cache))
    if not isinstance(first, np.ndarray):
        raise DataError("features and audio cannot be mixed")
    origin = np.stack([first.mean(axis=0), np.ones(first.shape[1])])  # near, to keep precision
    shards = replace(material, frontend=FrontEnd(FrontEndSettings(), given=origin)).frames(200_000)
    seen = gather(Codebook(np.zeros((1, first.shape[1]))), shards, squares=True)
    mean = seen.first[0] / seen.counts[0]
    deviation = np.sqrt(np.maximum(seen.second[0] / seen.counts[0] - mean**2, 0))
    return np.stack([origin[0] + mean, np.where(deviation > 0, deviation, 1)])

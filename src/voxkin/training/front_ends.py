"""Fitting what a front end learns from data: a feature mapping, or the scale of given features."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from typing import cast

import msgspec
import numpy as np

from voxkin.arrays import Array
from voxkin.frontend.frames import AnyFrontEnd, FrontEndSettings, Spectral, Standardization
from voxkin.frontend.inputs import FEATURES, Features
from voxkin.frontend.mapping import FeatureMapping
from voxkin.mixtures.adaptation import map_update
from voxkin.mixtures.codebook import Codebook
from voxkin.mixtures.training import MixtureSettings, Shard, gather, train_gmm
from voxkin.training.training_set import TrainingSet

_log = logging.getLogger(__name__)
_MAPPING_RELEVANCE = 16.0
_MOMENT_FRAMES = 200_000


def fit_front_end(training_set: TrainingSet, settings: FrontEndSettings) -> AnyFrontEnd:
    """The front end with these settings, for the training set's kind of input."""
    if training_set.kind is FEATURES:
        return Standardization(settings, _moments(training_set, settings))
    return Spectral(
        settings, _mapping(training_set, settings) if settings.feature_mapping else None
    )


def train_feature_mapping(
    channels: Mapping[str, Sequence[Shard]], settings: MixtureSettings
) -> FeatureMapping:
    """Train a root GMM on all the channels, and adapt it to each."""
    root = train_gmm([shard for shards in channels.values() for shard in shards], settings)
    statistics = {name: gather(root, shards, squares=True) for name, shards in channels.items()}
    adapted = {name: map_update(root, it, _MAPPING_RELEVANCE) for name, it in statistics.items()}
    return FeatureMapping(root, adapted)


def _mapping(training_set: TrainingSet, settings: FrontEndSettings) -> FeatureMapping | None:
    types = {each.channel_type for each in training_set.utterances}
    if len(types) < 2 or "" in types:
        _log.warning("No feature mapping: it needs a channel on every recording, and two kinds.")
        return None
    unmapped = msgspec.structs.replace(settings, normalization="none", pitch=False)
    training_set = training_set.through(Spectral(unmapped))
    mixture = MixtureSettings(settings.mapping_components)
    groups = training_set.by(lambda each: f"{each.gender}/{each.channel_type}")
    shards = {name: each.frames(mixture.max_frames // len(groups)) for name, each in groups.items()}
    return training_set.stage(FeatureMapping, partial(train_feature_mapping, shards, mixture))


def _moments(training_set: TrainingSet, settings: FrontEndSettings) -> Array:
    """The mean and deviation of each column."""
    first = cast(Features, next(training_set.utterances[0].pieces(training_set.cache))).rows
    origin = np.stack([first.mean(axis=0), np.ones(first.shape[1])])  # near, to keep precision
    shards = training_set.through(Standardization(settings, origin)).frames(_MOMENT_FRAMES)
    seen = gather(Codebook(np.zeros((1, first.shape[1]))), shards, squares=True)
    mean = seen.first[0] / seen.counts[0]
    deviation = np.sqrt(np.maximum(seen.second[0] / seen.counts[0] - mean**2, 0))
    return np.stack([origin[0] + mean, np.where(deviation > 0, deviation, 1)])

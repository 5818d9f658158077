"""Choosing the cohort that normalises a subsystem's scores."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from voxkin.backend.frames import FrameScorer
from voxkin.backend.normalization import Cohort, Normalization, Normalized
from voxkin.backend.vectors import VectorScorer
from voxkin.errors import DataError
from voxkin.frontend.inputs import FEATURES, TELEPHONE
from voxkin.training.recipe import SubsystemRecipe, VectorRecipe
from voxkin.training.scan import ScannedUtterance, as_calls, scan_corpus
from voxkin.training.segments import Segmentation, Segments, gather_segments
from voxkin.training.training_set import TrainingSet

_MIN_SIZE = 3
_TEST_FRAMES = 500  # of each, where the cohort is scored as tests
_LONG_VECTOR = 1000
# Two recordings that are unlike the whole cohort get too high a score, so copies widen it.
_COPIES = Segmentation(30, 30, copies=2, speeds=(0.87, 1.15))


def fit_with_cohort(
    recipe: SubsystemRecipe, training_set: TrainingSet
) -> FrameScorer | VectorScorer | Normalized:
    """Fit a subsystem's scorer, and its score normalisation if it has one."""
    settings = recipe.cohort
    if settings.norm == "none":
        return recipe.fit(training_set)
    if recipe.cohort_corpus:
        cohort = _separate(recipe, training_set)
        return with_cohort(recipe.fit(training_set), cohort, settings)
    speakers = list(training_set.by(lambda utterance: utterance.speaker))
    cohort = training_set
    if isinstance(recipe, VectorRecipe) and recipe.backend.scoring == "svm":
        # An SVM scores its own negatives at −1 or less, which would bias the statistics.
        held = set(speakers[:: max(2, min(6, len(speakers) // 10))])
        cohort = training_set.where(lambda utterance: utterance.speaker in held)
        training_set = training_set.where(lambda utterance: utterance.speaker not in held)
    scorer = recipe.fit(training_set)
    return with_cohort(scorer, cohort, settings)


def with_cohort(
    scorer: FrameScorer | VectorScorer, training_set: TrainingSet, settings: Normalization
) -> Normalized:
    """The scorer, normalised by a cohort from these recordings."""
    cohort = _cohort(scorer, training_set.through(scorer.frontend), settings)
    return Normalized(scorer, settings, cohort)


def _separate(recipe: SubsystemRecipe, training_set: TrainingSet) -> TrainingSet:
    """The recipe's corpus, in the training set's band, and of its gender where that is given."""
    kind, cache = training_set.kind, training_set.cache
    found = scan_corpus(
        recipe.cohort_corpus, None, cache, features=kind is FEATURES, skip_bad=False
    )
    found = [each for each in found if each.kind.narrower(kind) is kind]
    if len(genders := {each.gender for each in training_set.utterances}) == 1 and recipe.by_gender:
        alike = [each for each in found if each.gender in genders]
        found = alike if len(alike) >= _MIN_SIZE else found
    return replace(training_set, utterances=as_calls(found, cache) if kind is TELEPHONE else found)


def _cohort(
    scorer: FrameScorer | VectorScorer, training_set: TrainingSet, settings: Normalization
) -> Cohort:
    """Every speaker's longest recording, then everyone's next, until there are enough."""
    ranked = [
        (turn, -utterance.speech, utterance)
        for group in training_set.by(lambda utterance: utterance.speaker).values()
        for turn, utterance in enumerate(
            sorted(group.utterances, key=lambda utterance: -utterance.speech)
        )
    ]
    ranked.sort(key=lambda row: row[:2])
    utterances, seconds = (
        [row[2] for row in ranked[: settings.cohort_size]],
        settings.cohort_seconds,
    )
    if len(utterances) < _MIN_SIZE:
        raise DataError(f"score normalisation needs {_MIN_SIZE} recordings for its cohort")

    def summarized(count: int, segments: Segmentation) -> Segments:
        chosen = replace(training_set, utterances=evenly(utterances, count))
        shards = chosen.segments(scorer.summarize, segments, segments.longest_segment)
        return gather_segments(shards, "Cohort")

    copies = []
    if (
        count := int(len(utterances) * settings.cohort_copies / 4)
    ) > 1 and not scorer.probes_frames:
        varied = summarized(count, _COPIES)
        copies = [varied.vectors[[label.is_copy for label in varied.labels]]]
    originals = summarized(len(utterances) - sum(map(len, copies)), Segmentation(seconds, seconds))
    summaries = np.concatenate([originals.vectors, *copies])
    frames = []
    if scorer.probes_frames and settings.norm != "t":
        shards = replace(training_set, utterances=utterances).frames_by(repr, _TEST_FRAMES)
        frames = [shard() for shard in shards]
        frames = [each for each in frames if len(each)]
    coarse = not scorer.probes_frames and summaries.shape[1] > _LONG_VECTOR
    return Cohort.of(summaries, frames, coarse=coarse)


def evenly(utterances: Sequence[ScannedUtterance], count: int) -> list[ScannedUtterance]:
    """At most `count` of them, evenly spaced."""
    count = min(count, len(utterances))
    return [utterances[n * len(utterances) // count] for n in range(count)]

"""Choosing the cohort that normalises a member's scores."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from voxkin.arrays import Array
from voxkin.errors import DataError
from voxkin.material.material import Material, gather_segments
from voxkin.material.segments import LABEL_COLUMNS, Segmentation
from voxkin.material.survey import Entry
from voxkin.scorers.frames import FrameScorer
from voxkin.scorers.normalization import Cohort, Normalization, Normalized
from voxkin.scorers.vectors import VectorScorer
from voxkin.systems.recipe import MemberRecipe, VectorRecipe

_MIN_SIZE = 3
_TEST_FRAMES = 500  # of each, where the cohort is scored as tests
_LONG_VECTOR = 1000
# A voice or a line that resembles nobody in the cohort would seem rare, and so match its like.
_COPIES = Segmentation(30, 30, copies=2, speeds=(0.87, 1.15))


def fit_with_cohort(
    recipe: MemberRecipe, material: Material
) -> FrameScorer | VectorScorer | Normalized:
    settings = recipe.cohort
    if settings.norm == "none":
        return recipe.fit(material)
    speakers = list(material.by(lambda entry: entry.speaker))
    cohort = material
    if isinstance(recipe, VectorRecipe) and recipe.backend.scoring == "svm":
        # An SVM scores its own negatives at −1 or less, which would bias the statistics.
        held = set(speakers[:: max(2, min(6, len(speakers) // 10))])
        cohort = material.where(lambda entry: entry.speaker in held)
        material = material.where(lambda entry: entry.speaker not in held)
    scorer = recipe.fit(material)
    return Normalized(scorer, settings, _cohort(scorer, cohort, settings))


def _cohort(
    scorer: FrameScorer | VectorScorer, material: Material, settings: Normalization
) -> Cohort:
    """Every speaker's longest recording, then everyone's next, until there are enough."""
    ranked = [
        (turn, -entry.speech, entry)
        for group in material.by(lambda entry: entry.speaker).values()
        for turn, entry in enumerate(sorted(group.entries, key=lambda entry: -entry.speech))
    ]
    ranked.sort(key=lambda row: row[:2])
    entries, seconds = [row[2] for row in ranked[: settings.cohort_size]], settings.cohort_seconds
    if len(entries) < _MIN_SIZE:
        raise DataError(f"score normalisation needs {_MIN_SIZE} recordings for its cohort")

    def rows(count: int, segments: Segmentation) -> Array:
        chosen = replace(material, entries=_evenly(entries, count))
        shards = chosen.segments(scorer.summarize, segments, segments.longest_segment)
        return gather_segments(shards, "Cohort")[1]

    copies = []
    if (count := int(len(entries) * settings.cohort_copies / 4)) > 1 and not scorer.probes_frames:
        varied = rows(count, _COPIES)
        copies = [varied[varied[:, [1, 3]].any(axis=1)]]  # of another voice or condition
    originals = rows(len(entries) - sum(map(len, copies)), Segmentation(seconds, seconds))
    summaries = np.concatenate([originals, *copies])[:, LABEL_COLUMNS:]
    frames = []
    if scorer.probes_frames and settings.norm != "t":
        shards = replace(material, entries=entries).frames_by(repr, _TEST_FRAMES)
        frames = [shard() for shard in shards]
        frames = [each for each in frames if len(each)]
    coarse = not scorer.probes_frames and summaries.shape[1] > _LONG_VECTOR
    return Cohort.of(np.ascontiguousarray(summaries), frames, coarse=coarse)


def _evenly(entries: Sequence[Entry], count: int) -> list[Entry]:
    return [entries[n * len(entries) // count] for n in range(count)]

"""What a store takes from a recording, and whether it has met that recording before."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from voxkin.arrays import Array
from voxkin.audio.signal import Source
from voxkin.embedders.supervector import Supervector
from voxkin.model.model import Model
from voxkin.model.voiceprint import Voiceprint
from voxkin.model.voices import Reading, Voice, Voices, hear
from voxkin.store import fingerprints

REPLAY = "the store already holds this recording, so it says nothing of who is speaking now"
_SAME_LENGTH = 0.15  # codecs move the amount of speech that is found by less
_SAME_SUPERVECTORS = 0.75  # a cosine; two minutes of one session give up to 0.74
_ROUNDING = 2e-3  # of half precision


class StoredRecording(NamedTuple):
    """A recording's voiceprint, and its audio fingerprint."""

    voiceprint: Voiceprint
    fingerprint: Array = fingerprints.NONE  # features have none, and some stored recordings too


def read_voices(
    model: Model, source: Source | Voiceprint, reading: Reading
) -> tuple[Voices, list[StoredRecording]]:
    """The voices in a recording, and each with its fingerprint."""
    voices = hear(model, source, marking(reading))
    return voices, list(map(as_stored, voices.each))


def marking(reading: Reading) -> Reading:
    """The same reading, which now takes fingerprints too."""
    return replace(reading, mark=fingerprints.fingerprint)


def as_stored(voice: Voice) -> StoredRecording:
    """A voice that was read with `marking`."""
    return StoredRecording(voice.voiceprint, np.concatenate([fingerprints.NONE, *voice.marks]))


def is_replay(model: Model, test: StoredRecording, held: Sequence[StoredRecording]) -> bool:
    """By the fingerprints or, where one is missing, by a voiceprint too close for new speech."""
    if fingerprints.is_within(test.fingerprint, [each.fingerprint for each in held]):
        return True
    unmarked = (each for each in held if not (len(each.fingerprint) and len(test.fingerprint)))
    return any(_are_copies(model, test.voiceprint, each.voiceprint) for each in unmarked)


def _are_copies(model: Model, one: Voiceprint, other: Voiceprint) -> bool:
    shared = one.statistics.keys() & other.statistics.keys()
    if not shared or abs(one.seconds - other.seconds) > _SAME_LENGTH * other.seconds:
        return False
    band = next(band for band in reversed(model.bands) if band.kind in shared)
    mine, theirs = (each.statistics[band.kind].summaries for each in (one, other))
    cosines, distances = [], []
    for key in mine.keys() & theirs.keys():
        if subsystem := band.subsystems.get(key.partition("/")[0]):
            a, b = (summaries[key][1:].astype(np.float64) for summaries in (mine, theirs))
            distances.append(np.linalg.norm(a - b) / (np.linalg.norm(a) + 1e-30))
            # Other summaries may be this alike for any two recordings of one speaker.
            if (scorer := subsystem.vector_scorer) and isinstance(scorer.embedder, Supervector):
                cosines.append(a @ b / np.sqrt((a @ a) * (b @ b) + 1e-30))
    if cosines:
        return bool(np.mean(cosines) > _SAME_SUPERVECTORS)
    return bool(max(distances, default=np.inf) < _ROUNDING)

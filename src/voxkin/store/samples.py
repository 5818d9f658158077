"""What a store takes from a recording, and whether two such samples are of one recording."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from voxkin.arrays import Array
from voxkin.audio.signal import Audio
from voxkin.embedders.supervector import Supervector
from voxkin.model import Model
from voxkin.store import fingerprints
from voxkin.verification.voiceprint import Voiceprint

REPLAY = "the store already holds this recording, so it says nothing of who is speaking now"
_SAME_LENGTH = 0.15  # codecs move the amount of speech that is found by less
_SAME_SUPERVECTORS = 0.75  # a cosine; two minutes of one session give up to 0.74
_ROUNDING = 2e-3  # of half precision


class Sample(NamedTuple):
    voiceprint: Voiceprint
    marks: Array = fingerprints.NONE  # features have none, and some stored recordings too

    @classmethod
    def of(cls, pieces: Iterable[tuple[Audio | Array, Voiceprint]]) -> "Sample":
        parts, marks = [], [fingerprints.NONE]
        for piece, voiceprint in pieces:
            parts.append(voiceprint)
            if isinstance(piece, Audio):
                marks.append(fingerprints.marks(piece))
        return cls(Voiceprint.merge(parts), np.concatenate(marks))


def is_replay(model: Model, test: Sample, held: Sequence[Sample]) -> bool:
    """By the fingerprints or, where one is missing, by a voiceprint too close for new speech."""
    if fingerprints.is_within(test.marks, [each.marks for each in held]):
        return True
    unmarked = (each for each in held if not (len(each.marks) and len(test.marks)))
    return any(_are_twins(model, test.voiceprint, each.voiceprint) for each in unmarked)


def _are_twins(model: Model, one: Voiceprint, other: Voiceprint) -> bool:
    shared = one.traces.keys() & other.traces.keys()
    if not shared or abs(one.seconds - other.seconds) > _SAME_LENGTH * other.seconds:
        return False
    band = next(band for band in model.bands if band.rate == max(shared))
    mine, theirs = (each.traces[band.rate].summaries for each in (one, other))
    cosines, distances = [], []
    for key in mine.keys() & theirs.keys():
        if member := band.members.get(key.partition("/")[0]):
            a, b = (summaries[key][1:].astype(np.float64) for summaries in (mine, theirs))
            distances.append(np.linalg.norm(a - b) / (np.linalg.norm(a) + 1e-30))
            # Other summaries may be this alike for any two recordings of one speaker.
            if member.embedding and isinstance(member.embedding.embedder, Supervector):
                cosines.append(a @ b / np.sqrt((a @ a) * (b @ b) + 1e-30))
    if cosines:
        return bool(np.mean(cosines) > _SAME_SUPERVECTORS)
    return bool(max(distances, default=np.inf) < _ROUNDING)

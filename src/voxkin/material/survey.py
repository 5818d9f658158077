"""The first pass over training data: what can be read, in which band, with how much speech."""

import zlib
from collections.abc import Iterator, Sequence
from functools import partial

import msgspec
import numpy as np

from voxkin import parallel
from voxkin.arrays import Array
from voxkin.audio.augmentation import telephone_call
from voxkin.audio.bandwidth import is_wideband
from voxkin.audio.signal import Audio
from voxkin.cache import Cache, file_version
from voxkin.data.corpus import Utterance
from voxkin.errors import AudioError, DataError
from voxkin.frontend.cepstra import FRAME_RATE
from voxkin.frontend.speech import Speech
from voxkin.material.problems import Problems
from voxkin.material.sources import GIVEN, TELEPHONE, WIDEBAND, pieces


class Entry(Utterance, frozen=True, kw_only=True):
    """An utterance that has been read. A row of given features counts as a frame."""

    version: str  # of the file, so that whatever is cached from it goes stale with it
    band: int
    seconds: float
    speech: float  # seconds
    call: int = 0  # which simulated telephone call it is heard through; 0 is none

    def random(self, *stream: int) -> np.random.Generator:
        """Randomness that belongs to the recording, wherever it lies and whoever reads it."""
        name = f"{self.speaker}/{self.session}/{self.seconds}"
        return np.random.default_rng([zlib.crc32(name.encode()), self.call, *stream])

    def pieces(self) -> Iterator[Audio | Array]:
        for piece in pieces(self.recording):
            if self.call and isinstance(piece, Audio):
                piece = telephone_call(piece, self.random())
            yield piece


def survey(utterances: Sequence[Utterance], cache: Cache, *, skip_bad: bool) -> list[Entry]:
    problems = Problems([each.recording for each in utterances], skip_bad=skip_bad)
    present = [each for each in utterances if each.recording not in problems]
    entries = []
    for batch in parallel.each(partial(_survey, cache), parallel.batches(present, 8), "Reading"):
        for utterance, found in batch:
            if isinstance(found, str):
                problems[utterance.recording] = found
            else:
                entries.append(found)
    problems.settle()
    return entries


def _survey(cache: Cache, batch: Sequence[Utterance]) -> list[tuple[Utterance, Entry | str]]:
    return [(utterance, _entry(cache, utterance)) for utterance in batch]


def _entry(cache: Cache, utterance: Utterance) -> Entry | str:
    recording = utterance.recording
    try:
        version = file_version(recording.path)
        key = "survey", recording, version
        band, seconds, speech = cache.array(key, partial(_measure, utterance)).tolist()
    except (AudioError, DataError) as error:
        return str(error)
    labels = msgspec.structs.astuple(utterance)
    return Entry(*labels, version=version, band=int(band), seconds=seconds, speech=speech)


def _measure(utterance: Utterance) -> Array:
    seconds, speech = 0.0, {TELEPHONE: 0.0, WIDEBAND: 0.0}
    for piece in pieces(utterance.recording):
        if not isinstance(piece, Audio):
            return np.array([GIVEN, len(piece) / FRAME_RATE, len(piece) / FRAME_RATE])
        band = WIDEBAND if is_wideband(piece) else TELEPHONE
        seconds += piece.seconds
        speech[band] += Speech(piece, band).seconds
    return np.array([max(speech, key=speech.__getitem__), seconds, sum(speech.values())])

"""The first pass over training data: what can be read, in which band, with how much speech."""

import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from typing import cast

import numpy as np
from msgspec.structs import astuple, replace

from voxkin import parallel
from voxkin.arrays import Array
from voxkin.audio.augmentation import telephone_call
from voxkin.audio.bandwidth import is_wideband
from voxkin.audio.signal import Audio
from voxkin.cache import Cache, file_version
from voxkin.data.corpus import Utterance
from voxkin.data.recording import Recording
from voxkin.errors import AudioError, DataError, VoxkinError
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
    piece_count: int
    call: bool = False  # heard through a simulated telephone call
    keep_audio: bool = False  # in the cache, where that is much quicker than decoding it again

    def random(self, *stream: int) -> np.random.Generator:
        """Randomness that belongs to the recording, wherever it lies and whoever reads it."""
        name = f"{self.speaker}/{self.session}/{self.seconds}"
        return np.random.default_rng([zlib.crc32(name.encode()), self.call, *stream])

    def pieces(self, cache: Cache) -> Iterator[Audio | Array]:
        """In the band that it came in, or as a telephone call."""
        fresh = enumerate(map(self._heard, pieces(self.recording)))  # nothing is read until asked
        if not self.keep_audio:
            yield from (piece for _, piece in fresh)
            return

        def decode(wanted: int) -> Array:
            piece = next(piece for number, piece in fresh if number == wanted)
            return cast(Audio, piece).samples.astype(np.float16)  # noise 66 dB under the signal

        for number in range(self.piece_count):
            samples = cache.array(("audio", self, number), partial(decode, number))
            yield Audio(samples.astype(np.float32), TELEPHONE if self.call else self.band)

    def analyzed(self, cache: Cache, rate: int) -> Iterator[Speech | Array]:
        for number, piece in enumerate(self.pieces(cache)):
            if isinstance(piece, Audio):
                form = piece.rate, self.call, self.keep_audio
                yield _speech(piece, rate, cache, self.recording, self.version, number, *form)
            else:
                yield piece

    def _heard(self, piece: Audio | Array) -> Audio | Array:
        if not isinstance(piece, Audio):
            return piece
        return telephone_call(piece, self.random()) if self.call else piece.at(self.band)


def survey(utterances: Sequence[Utterance], cache: Cache, *, skip_bad: bool) -> list[Entry]:
    utterances = [replace(each, recording=each.recording.absolute()) for each in utterances]
    problems = Problems([each.recording for each in utterances], skip_bad=skip_bad)
    present = [each for each in utterances if each.recording not in problems]
    entries = []
    for batch in parallel.each(partial(_survey, cache), parallel.batches(present, 8), "Reading"):
        for utterance, found in batch:
            if isinstance(found, VoxkinError):
                problems[utterance.recording] = found
            else:
                entries.append(found)
    problems.settle()
    return _within_limit(entries, cache)


def as_calls(entries: Sequence[Entry], cache: Cache) -> list[Entry]:
    """With each wideband recording heard through a simulated telephone call."""
    calls = [replace(e, call=True, keep_audio=True) if e.band == WIDEBAND else e for e in entries]
    return _within_limit(calls, cache)


def _within_limit(entries: list[Entry], cache: Cache) -> list[Entry]:
    kept_bytes = sum(2 * entry.band * entry.seconds for entry in entries if entry.keep_audio)
    if kept_bytes > cache.max_bytes / 3:
        return [replace(entry, keep_audio=False) for entry in entries]
    return entries


def _survey(
    cache: Cache, batch: Sequence[Utterance]
) -> list[tuple[Utterance, Entry | VoxkinError]]:
    return [(utterance, _entry(cache, utterance)) for utterance in batch]


def _entry(cache: Cache, utterance: Utterance) -> Entry | VoxkinError:
    recording = utterance.recording
    try:
        version = file_version(recording.path)
        measuring = partial(_measure, cache, recording, version)
        measured = cache.array(("survey", recording, version), measuring)
    except (AudioError, DataError) as error:
        return error.detached()
    band, seconds, speech, count, plain = measured.tolist()
    return Entry(
        *astuple(utterance),
        version=version,
        band=int(band),
        seconds=seconds,
        speech=speech,
        piece_count=int(count),
        keep_audio=not plain,
    )


def _speech(piece: Audio, rate: int, cache: Cache, *name: object) -> Speech:
    return Speech(piece, rate, partial(cache.array, ("analysis", rate, name)))


def _measure(cache: Cache, recording: Recording, version: str) -> Array:
    """The band, the seconds of audio and of speech, the pieces, and whether reading is cheap."""
    lengths, speech, rate = [], {TELEPHONE: 0.0, WIDEBAND: 0.0}, 0
    for number, piece in enumerate(pieces(recording)):
        if not isinstance(piece, Audio):
            return np.array([GIVEN, len(piece) / FRAME_RATE, len(piece) / FRAME_RATE, 1, True])
        band, rate = WIDEBAND if is_wideband(piece) else TELEPHONE, piece.rate
        lengths.append(piece.seconds)
        speech[band] += _speech(
            piece, band, cache, recording, version, number, rate, False, False
        ).seconds
    band = max(speech, key=speech.__getitem__)
    plain = rate == band and recording.path.lower().endswith(".wav")
    return np.array([band, sum(lengths), sum(speech.values()), len(lengths), plain])

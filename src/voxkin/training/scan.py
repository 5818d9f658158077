"""The first pass over training data: what can be read, of what kind, and with how much speech."""

import logging
import os
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple, cast

import numpy as np
from msgspec.structs import astuple, replace

from voxkin import parallel
from voxkin.arrays import Array
from voxkin.audio.augmentation import telephone_call
from voxkin.audio.signal import Audio
from voxkin.cache import Cache, file_version
from voxkin.data.corpus import Utterance, read_corpus
from voxkin.data.recording import Recording
from voxkin.errors import AudioError, DataError, VoxkinError
from voxkin.files import PathLike
from voxkin.frontend.inputs import (
    TELEPHONE,
    WIDEBAND,
    Analyzed,
    InputKind,
    Piece,
    detect_speech,
    kind_of,
    read_input,
)
from voxkin.training.failures import Failures

_log = logging.getLogger(__name__)


class ScannedUtterance(Utterance, frozen=True, kw_only=True):
    """An utterance that has been read once."""

    version: str  # of the file, so that whatever is cached from it goes stale with it
    kind: InputKind
    seconds: float
    speech: float  # seconds
    piece_count: int
    keep_audio: bool  # in the cache, where that is much quicker than decoding it again
    call: bool = False  # it goes through a simulated telephone call

    @property
    def session_key(self) -> str:
        """The session. Without a label, each file is one."""
        return self.session or f"{self.recording.path}:{self.recording.offset}"

    def random(self, *stream: int) -> np.random.Generator:
        """Randomness that belongs to the recording, wherever it lies and whoever reads it."""
        name = f"{self.speaker}/{self.session}/{self.seconds}"
        return np.random.default_rng([zlib.crc32(name.encode()), self.call, *stream])

    def pieces(self, cache: Cache) -> Iterator[Piece]:
        """The recording at the rate of its kind, or as a telephone call."""
        fresh = enumerate(map(self._converted, read_input(self.recording)))  # read only if asked
        if not self.keep_audio:
            yield from (piece for _, piece in fresh)
            return

        def decode(wanted: int) -> Array:
            piece = next(piece for number, piece in fresh if number == wanted)
            return cast(Audio, piece).samples.astype(np.float16)  # noise 66 dB under the signal

        for number in range(self.piece_count):
            samples = cache.array(("audio", self, number), partial(decode, number))
            yield Audio(samples.astype(np.float32), (TELEPHONE if self.call else self.kind).rate)

    def analyzed(self, cache: Cache, kind: InputKind) -> Iterator[Analyzed]:
        """Each piece with its speech detected, at the rate of `kind`."""
        origin = _Origin(self.recording, self.version, self.call, self.keep_audio)
        for number, piece in enumerate(self.pieces(cache)):
            yield origin.detect_speech(piece, number, kind, cache)

    def _converted(self, piece: Piece) -> Piece:
        if not isinstance(piece, Audio):
            return piece
        return telephone_call(piece, self.random()) if self.call else piece.at(self.kind.rate)


def scan_corpus(
    data: PathLike | Sequence[Utterance],
    root: PathLike | None,
    cache: Cache,
    *,
    features: bool,
    skip_bad: bool,
) -> list[ScannedUtterance]:
    """A corpus's readable recordings that hold speech. `features` says that no audio is wanted."""
    if isinstance(data, str | os.PathLike):
        data = read_corpus(data, root=root, features=features)
    listed = [replace(each, recording=each.recording.absolute()) for each in data]
    failures = Failures([each.recording for each in listed], skip_bad=skip_bad)
    present = [each for each in listed if each.recording not in failures]
    batches = parallel.each(partial(_scan_batch, cache), parallel.batches(present, 8), "Reading")
    scanned = []
    for utterance, found in zip(present, chain.from_iterable(batches), strict=True):
        if isinstance(found, VoxkinError):
            failures[utterance.recording] = found
        else:
            scanned.append(found)
    failures.settle()
    if silent := [each.recording for each in scanned if not each.speech]:
        _log.warning("Left out %d recordings without speech, such as %s.", len(silent), silent[0])
    return _within_limit([each for each in scanned if each.speech], cache)


def as_calls(utterances: Sequence[ScannedUtterance], cache: Cache) -> list[ScannedUtterance]:
    """With each wideband recording passed through a simulated telephone call."""
    calls = [
        replace(each, call=True, keep_audio=True) if each.kind is WIDEBAND else each
        for each in utterances
    ]
    return _within_limit(calls, cache)


def with_sessions(utterances: Sequence[ScannedUtterance]) -> list[str]:
    """The speakers who were recorded in more than one session."""
    sessions = defaultdict(set)
    for each in utterances:
        sessions[each.speaker].add(each.session_key)
    return sorted(speaker for speaker, held in sessions.items() if len(held) > 1)


class _Origin(NamedTuple):
    """All that decides a recording's samples, and so the key of their analysis in the cache."""

    recording: Recording
    version: str
    call: bool = False
    rounded: bool = False  # to half precision, by the cache

    def detect_speech(self, piece: Piece, number: int, kind: InputKind, cache: Cache) -> Analyzed:
        key = "analysis", self, number, kind, isinstance(piece, Audio) and piece.rate
        return detect_speech(piece, kind, partial(cache.array, key))


class _Measures(NamedTuple):
    kind: InputKind
    seconds: float
    speech: float
    piece_count: int
    keep_audio: bool


def _within_limit(utterances: list[ScannedUtterance], cache: Cache) -> list[ScannedUtterance]:
    kept_bytes = sum(2 * each.kind.rate * each.seconds for each in utterances if each.keep_audio)
    if kept_bytes > cache.max_bytes / 3:
        return [replace(each, keep_audio=False) for each in utterances]
    return utterances


def _scan_batch(cache: Cache, batch: Sequence[Utterance]) -> list[ScannedUtterance | VoxkinError]:
    return [_scan(cache, utterance) for utterance in batch]


def _scan(cache: Cache, utterance: Utterance) -> ScannedUtterance | VoxkinError:
    try:
        origin = _Origin(utterance.recording, file_version(utterance.recording.path))
        if origin.recording.holds_features:  # which are as quick to read as the cache
            measures = _measure(cache, origin)
        else:
            measures = cache.tree(("scan", origin), _Measures, partial(_measure, cache, origin))
    except (AudioError, DataError) as error:
        return error.detached()
    return ScannedUtterance(*astuple(utterance), version=origin.version, **measures._asdict())


def _measure(cache: Cache, origin: _Origin) -> _Measures:
    lengths, rate = [], None
    speech = dict.fromkeys(InputKind, 0.0)
    for number, piece in enumerate(read_input(origin.recording)):
        kind, rate = kind_of(piece), piece.rate if isinstance(piece, Audio) else None
        lengths.append(piece.seconds)
        speech[kind] += origin.detect_speech(piece, number, kind, cache).seconds
    kind = max(speech, key=speech.__getitem__)
    cheap = rate is None or (rate == kind.rate and origin.recording.path.lower().endswith(".wav"))
    return _Measures(kind, sum(lengths), sum(speech.values()), len(lengths), not cheap)

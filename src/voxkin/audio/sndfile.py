"""Decoding with libsndfile: PCM and its telephone codings, FLAC, Vorbis and Opus."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import soundfile

from voxkin import interrupts
from voxkin.arrays import Array
from voxkin.audio.stream import BLOCK, Blocks, Stream, skipping, to_float
from voxkin.audio.window import Window
from voxkin.errors import AudioError

SUBTYPES = {"pcm16": "PCM_16", "ulaw": "ULAW", "alaw": "ALAW", "gsm": "GSM610", "vox": "VOX_ADPCM"}
_UNKNOWN_LENGTH = 2**63 - 1


class _Sequential(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        # soundfile otherwise seeks after each read, which costs time and fails without a length.
        return False


def open_stream(window: Window, path: bytes | None, raw: tuple[str, int] | None = None) -> Stream:
    """With a `path` to the same bytes, libsndfile reads without calling into Python.

    `raw` is the coding and the rate of a file that has no header.
    """
    layout = _layout(*raw) if raw else {}

    def opened() -> Any:
        window.seek(0)
        with _calling(window):
            return _Sequential(path or window, **layout)

    def rest(sound: Any, position: int) -> Blocks:
        dtype = "int16" if sound.subtype == "PCM_16" else "float32"  # NumPy scales faster
        while size := min(BLOCK // sound.channels, sound.frames - position):
            with _calling(window):
                block = sound.read(size, dtype, always_2d=True)
            if not len(block):
                return
            yield to_float(block)
            position += len(block)

    def blocks(start: int) -> Blocks:
        with opened() as sound:
            position = 0
            if start and soundfile.SoundFile.seekable(sound) and sound.frames != _UNKNOWN_LENGTH:
                with _calling(window):
                    position = sound.seek(min(start, sound.frames))
            yield from skipping(rest(sound, position), start - position)

    with opened() as sound:
        frames = 0 if sound.frames == _UNKNOWN_LENGTH else sound.frames
        return Stream(sound.samplerate, sound.channels, frames, blocks)


def decode_raw(data: bytes, coding: str, rate: int) -> Array:
    """The float32 samples of one channel, from bytes in one of the `SUBTYPES`."""
    with interrupts.deferred():
        samples: Array = soundfile.read(
            io.BytesIO(data), -1, dtype="float32", **_layout(coding, rate)
        )[0]
    return samples


def through_codec(samples: Array, rate: int, subtype: str) -> Array:
    """The samples as they come back from one of libsndfile's codings."""
    coded = io.BytesIO()
    with interrupts.deferred():
        soundfile.write(coded, samples, rate, format="WAV", subtype=subtype)
        coded.seek(0)
        decoded: Array = soundfile.read(coded, dtype="float32")[0][: len(samples)]
    return decoded


def _layout(coding: str, rate: int) -> dict[str, Any]:
    form = {"format": "RAW", "subtype": SUBTYPES[coding], "endian": "LITTLE"}
    return {**form, "samplerate": rate, "channels": 1}


@contextmanager
def _calling(window: Window) -> Iterator[None]:
    try:
        with window.lent():
            yield
    except soundfile.LibsndfileError as error:
        raise AudioError(f"is corrupt: {error.error_string}") from error

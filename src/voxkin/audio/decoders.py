"""Choosing the one decoder for each part of a file."""

import io
import os
from dataclasses import replace
from functools import lru_cache
from typing import BinaryIO

from voxkin.audio import sndfile
from voxkin.audio.parts import chunks, find_parts
from voxkin.audio.stream import Stream, joined
from voxkin.audio.window import Part, Window, read_at
from voxkin.errors import AudioError
from voxkin.files import version_of
from voxkin.filetypes import ANY_CODING, HEADERLESS, suffix

# libsndfile decodes Opus at the rate that it was recorded at. FFmpeg's 48 kHz gives other scores.
_SNDFILE_FORMATS = {"aiff", "au", "w64", "sphere", "flac", "opus", "vorbis", "rare"}
# Containers that may hold any codec: the chunk and the bytes of it that name the codec, and
# libsndfile's codecs. FFmpeg has the others.
_WAVE_CODECS = {
    tag.to_bytes(2, order)
    for tag in (1, 2, 3, 6, 7, 0x11, 0x31, 0x38, 0x40, 0xFFFE)
    for order in ("little", "big")
}
_CODEC_FIELDS = {
    "wav": (b"fmt ", slice(0, 2), _WAVE_CODECS),
    "rf64": (b"fmt ", slice(0, 2), _WAVE_CODECS),
    "caf": (b"desc", slice(8, 12), {b"lpcm", b"ulaw", b"alaw"}),
}
_LONG_FILE_BYTES = 1 << 20


def open_file(file: BinaryIO, start: int, name: str, *, is_path: bool = False) -> Stream:
    """All the audio from an offset on. `name` matters only to a file without a header."""
    end = file.seek(0, io.SEEK_END)
    if start >= end:
        raise AudioError("is an empty file")
    if is_path and end > _LONG_FILE_BYTES:
        parts = _remembered_parts(name, version_of(os.fstat(file.fileno())))
    else:
        parts = find_parts(file, start, end, name)
    # soundfile takes the name .raw at its word, whatever the file holds.
    as_it_is = is_path and parts[0][1:] == (0, end, ()) and suffix(name) != ".raw"
    streams = [_open_part(file, part, name, as_it_is) for part in parts]
    return replace(joined(streams), stored_bytes=end - start)


@lru_cache(16)
def _remembered_parts(path: str, version: str) -> list[Part]:
    """A list may cut hundreds of segments from one long file."""
    with open(path, "rb") as file:  # noqa: PTH123
        return find_parts(file, 0, file.seek(0, io.SEEK_END), path)


def _open_part(file: BinaryIO, part: Part, name: str, as_it_is: bool) -> Stream:
    window, path = Window(file, part), os.fsencode(name) if as_it_is else None
    raw = HEADERLESS[suffix(name)] if part.format == "headerless" else None
    if part.format in (None, "mp3", "aac", "rare") and suffix(name) in ANY_CODING:
        raise AudioError(
            "has no header, and its name does not say its coding or rate; "
            "rename it to .sln16, .sln, .ul or .al, or convert it to WAV"
        )
    if part.format == "sphere" and b"embedded-shorten" in window.peek(0, 4096):
        from voxkin.audio import shorten

        return shorten.open_stream(window)
    if raw[0] in sndfile.SUBTYPES if raw else _is_for_sndfile(file, part):
        return sndfile.open_stream(window, path, raw)
    from voxkin.audio import ffmpeg  # PyAV takes 50 ms to import

    demuxer = part.format if part.format in ("mp3", "aac") else None
    return ffmpeg.open_stream(window, raw[0] if raw else demuxer)


def _is_for_sndfile(file: BinaryIO, part: Part) -> bool:
    if part.format not in _CODEC_FIELDS:
        return part.format in _SNDFILE_FORMATS
    wanted, field, codecs = _CODEC_FIELDS[part.format]
    offsets = (offset for name, offset, _ in chunks(file, part) if name == wanted)
    return (at := next(offsets, None)) is None or read_at(file, at, field.stop)[field] in codecs

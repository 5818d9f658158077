"""Opening each kind of source as a stream of float32 (frames, channels) blocks."""

import io
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
import soundfile

from voxkin.arrays import Array
from voxkin.errors import AudioError

MAX_SHORTEN_SAMPLES = 60_000_000  # desphere decodes a file whole: an hour of a two-channel call

_BLOCK = 1 << 21  # samples; most recordings are one block
_UNKNOWN_LENGTH = 2**63 - 1
_GUESSED = (b".mp3", b".au", b".snd", b".vox")  # libsndfile decodes anything with such a name
# FFmpeg's other demuxers include playlists, which open further files and URLs.
_CONTAINERS = "mov,matroska,amr,aac,asf,ogg,mp3,wav,flac,caf,wv"


@dataclass(frozen=True)
class Stream:
    """A source whose header has been read."""

    rate: int
    channels: int
    frames: int  # as the header claims; 0 if it does not say
    blocks: Callable[[int], Iterator[Array]]  # from a given frame on; can be called again


def open_array(samples: Array, rate: int) -> Stream:
    """A stream over (n,), (n, channels) or (channels, n) samples of any numeric type."""
    samples = np.asarray(samples)
    if samples.dtype.kind not in "fiu" or samples.ndim not in (1, 2):
        raise AudioError(f"has shape {samples.shape} and type {samples.dtype}, unlike audio")
    if samples.dtype.kind != "f" and samples.itemsize > 4:
        raise AudioError("has 64-bit integers, whose scale is unknown; use int16 or floats")
    if samples.ndim == 1:
        samples = samples[:, None]
    elif 0 < samples.shape[0] < samples.shape[1] or not samples.shape[1]:
        samples = samples.T
    size = _BLOCK // max(samples.shape[1], 1)

    def blocks(start: int) -> Iterator[Array]:
        return (_to_float(samples[i : i + size]) for i in range(start, len(samples), size))

    return Stream(rate, samples.shape[1], len(samples), blocks)


def _to_float(samples: Array) -> Array:
    if samples.dtype.kind == "f":
        with np.errstate(over="ignore", invalid="ignore"):
            floats = samples.astype(np.float32, copy=False)
        # The bound leaves room for floats on the scale of 32-bit integers, and for their squares.
        if floats.size and not (floats.min() > -1e10 and floats.max() < 1e10):
            raise AudioError("has samples that are NaN, infinite or absurdly large")
        return floats
    floats = samples.astype(np.float32)
    floats *= 2.0 ** (1 - 8 * samples.itemsize)
    return floats - 1 if samples.dtype.kind == "u" else floats


class _Sequential(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        # soundfile otherwise seeks after each read, which costs time and upsets the MP3 decoder.
        return False


def open_file(file: BinaryIO, path: bytes | None, stack: ExitStack) -> Stream:
    """Choose a decoder by content. With a `path`, libsndfile reads without calling into Python."""
    head = file.read(1024)
    if not head:
        raise AudioError("is an empty file")
    if head.startswith(b"NIST_1A") and b"embedded-shorten" in head:
        return _open_shorten(head + file.read(4 * MAX_SHORTEN_SAMPLES))

    if path and path.lower().endswith(_GUESSED) and not head.startswith((b"ID3", b"\xff")):
        path = None

    def reopen() -> Any:
        file.seek(0)
        return stack.enter_context(_Sequential(path or file))

    try:
        unread = [sound := reopen()]
    except (soundfile.SoundFileError, TypeError):  # a name that ends in .raw gives a TypeError
        return _open_av(file, head, stack)

    def blocks(start: int) -> Iterator[Array]:
        sound = unread.pop() if unread else reopen()
        can_seek = start and soundfile.SoundFile.seekable(sound)
        position = sound.seek(min(start, sound.frames)) if can_seek else 0
        dtype = "int16" if sound.subtype == "PCM_16" else "float32"  # NumPy scales faster
        while size := min(_BLOCK // sound.channels, sound.frames - position):
            block = sound.read(size, dtype, always_2d=True)
            if not len(block):
                return
            yield _to_float(block[max(start - position, 0) :])
            position += len(block)

    frames = 0 if sound.frames == _UNKNOWN_LENGTH else sound.frames
    return Stream(sound.samplerate, sound.channels, frames, blocks)


def _open_shorten(data: bytes) -> Stream:
    import desphere

    try:
        header = desphere.SphereHeader.parse(data)
    except desphere.DesphereError as error:
        raise AudioError(f"is corrupt: {error}") from error
    if header.sample_count * header.channel_count > MAX_SHORTEN_SAMPLES:
        raise AudioError(f"claims more than the {MAX_SHORTEN_SAMPLES:,} samples allowed in shorten")
    decoded: list[Stream] = []

    def blocks(start: int) -> Iterator[Array]:
        if not decoded:
            try:
                wav = io.BytesIO(desphere.transcode_bytes(data))
            except (desphere.DesphereError, MemoryError, OverflowError, ValueError) as error:
                raise AudioError(f"is corrupt: {error}") from error
            decoded.append(open_array(*soundfile.read(wav, dtype="int16")))
        return decoded[0].blocks(start)

    return Stream(header.sample_rate, header.channel_count, header.sample_count, blocks)


def _open_av(file: BinaryIO, head: bytes, stack: ExitStack) -> Stream:
    unknown = "is not audio in a known format, or is corrupt"
    try:
        import av
    except ImportError:
        if head[4:8] == b"ftyp" or head.startswith((b"\x1aE\xdf\xa3", b"#!AMR", b"\xff", b"0&")):
            raise AudioError("needs PyAV for its format: `pip install voxkin[av]`") from None
        raise AudioError(unknown) from None

    def decode() -> Generator[Any, None, None]:
        file.seek(0)
        options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
        try:
            with av.open(file, "r", options=options) as container:
                if not container.streams.audio:
                    raise AudioError("has no sound track")
                packed = av.AudioResampler("flt")
                for frame in container.decode(audio=0):
                    yield from packed.resample(frame)
        except (av.FFmpegError, ValueError, OSError) as error:
            raise AudioError(unknown) from error

    def blocks(start: int) -> Iterator[Array]:
        for frame in stack.enter_context(closing(decode())):
            block = frame.to_ndarray().reshape(frame.samples, -1)
            if start < len(block):
                yield _to_float(block[start:])
            start = max(start - len(block), 0)

    with closing(decode()) as frames:  # only a decoded frame is sure of its rate and channels
        if (first := next(frames, None)) is None:
            raise AudioError(unknown)
    return Stream(first.sample_rate, first.layout.nb_channels, 0, blocks)

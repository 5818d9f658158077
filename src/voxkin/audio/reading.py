"""From any source to mono audio, in pieces of bounded size."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, islice
from numbers import Real
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np

from voxkin.arrays import Array
from voxkin.audio.channels import choose_channel
from voxkin.audio.decoders import open_file
from voxkin.audio.signal import Audio, Given, Source, Upload
from voxkin.audio.stream import Stream, open_array
from voxkin.audio.window import read_at
from voxkin.data.recording import Recording
from voxkin.errors import AudioError, DataError, TooLongError
from voxkin.files import STANDARD
from voxkin.filetypes import HEAD_BYTES, signature

MAX_SECONDS = 12 * 3600
MAX_PIPED_BYTES = 1 << 29  # a pipe cannot be read twice, so it is held in memory
# A file may decode to so many samples, and so many more for each of its bytes. Speech has under
# 100 to a byte, and digital silence under 1,000 at an encoder's usual settings.
FREE_SAMPLES, MAX_EXPANSION = 1 << 24, 1000

_WHOLE_SECONDS, _PIECE_SECONDS = 360, 240
_PIECE_RATE = 48_000  # above it, pieces are shorter, so that they hold no more samples
_KEPT_SAMPLES = 1 << 23  # up to here, blocks are kept while a channel is chosen, not decoded twice
_ROUNDING_SECONDS = 1  # of a length that a list states


def read_pieces(
    source: Source, *, channel: int | None = None, max_seconds: float = MAX_SECONDS
) -> Iterator[Audio]:
    """Yield a recording at its own rate: whole up to six minutes, else four minutes at a time.

    `channel` counts from 0. It applies if the source has several and its name chooses none.
    """
    with _opened(source) as (stream, part):
        blocks: Iterable[Array] = _blocks(stream, part, max_seconds)
        if (channel := _stated_channel(stream, part, channel)) is None:
            kept: list[Array] = []
            channel = choose_channel(_keeping(blocks, kept), stream.rate)
            blocks = kept or _blocks(stream, part, max_seconds)
        for samples in _pieces((block[:, channel] for block in blocks), stream.rate):
            yield Audio(samples, stream.rate)


def read_audio(source: Source, *, channel: int | None = None) -> Audio:
    """A whole recording at its own rate."""
    first, *rest = pieces = list(read_pieces(source, channel=channel))
    return Audio(np.concatenate([each.samples for each in pieces]), first.rate) if rest else first


def count_channels(source: Source) -> int:
    """How many the file has, from its header."""
    with _opened(source) as (stream, _):
        return stream.channels


def channel_taken(source: Source, channel: int | None, max_seconds: float = MAX_SECONDS) -> int:
    """The one that `read_pieces` takes, counted from 0."""
    with _opened(source) as (stream, part):
        if (stated := _stated_channel(stream, part, channel)) is not None:
            return stated
        return choose_channel(_blocks(stream, part, max_seconds), stream.rate)


def _stated_channel(stream: Stream, part: Recording, channel: int | None) -> int | None:
    if part.channel is not None or stream.channels == 1:
        channel = part.channel or 0
    if channel is not None and not 0 <= channel < stream.channels:
        raise AudioError(f"has no channel {channel + 1}, only {stream.channels}")
    return channel


def rereadable(source: Source) -> Source:
    """The same source or, if it is a pipe, what it holds."""
    with _naming(source):
        named = _parsed(source)
        if not isinstance(named, Recording):
            once = hasattr(named, "read") and not isinstance(named, io.TextIOBase)
            if once and not getattr(named, "closed", False) and not _is_seekable(named):
                return Upload(_held(cast(BinaryIO, named)), Recording(describe(source)))
        elif named.path == STANDARD:
            if sys.stdin and not sys.stdin.isatty() and not _is_seekable(sys.stdin.buffer):
                return Upload(_held(sys.stdin.buffer), named)
        elif Path(named.path).is_fifo():
            with Path(named.path).open("rb") as pipe:
                return Upload(_held(pipe), named)
    return source


def start_of(source: Source) -> float:
    """How far into its file a source's time range starts, in seconds."""
    named = _parsed(source)
    named = named.recording if isinstance(named, Upload) else named
    return named.start if isinstance(named, Recording) else 0.0


def describe(source: Source) -> str:
    """What to call a source in a message."""
    if isinstance(source, Upload):
        source = source.recording
    if isinstance(source, str | os.PathLike | Recording | Given):
        name = str(source) if isinstance(source, Recording | Given) else os.fspath(source)
        return "standard input" if name == STANDARD else name
    return _name_of(source) or "the audio"


def _parsed(source: Source) -> Recording | BinaryIO | bytes | Upload | tuple[Array, int] | Audio:
    if isinstance(source, Given):
        return _parsed(source.source)
    return Recording.parse(source) if isinstance(source, str | os.PathLike) else source


def _name_of(file: object) -> str:
    name = getattr(file, "name", None)
    return name if isinstance(name, str) else ""


@contextmanager
def _opened(source: Source) -> Iterator[tuple[Stream, Recording]]:
    """Yield a stream and the part of it that is wanted. Errors within get the source's name."""
    with _naming(source), ExitStack() as stack:
        yield _open(source, stack)


@contextmanager
def _naming(source: Source) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise AudioError(error.problem) from None
    except AudioError as error:
        raise error.about(describe(source)) from error
    except OSError as error:
        cause = {
            FileNotFoundError: "no such file",
            IsADirectoryError: "is a folder, not a recording",
        }.get(type(error), error.strerror or error)
        raise AudioError(f"{describe(source)}: {cause}") from error


def _open(source: Source, stack: ExitStack) -> tuple[Stream, Recording]:
    source = _parsed(source)
    if isinstance(source, Recording):
        return _open_path(source.path, stack), source
    if isinstance(source, Upload):
        return _open_buffer(source.file, source.recording.path, stack), source.recording
    if isinstance(source, Audio):
        source = source.samples, source.rate
    if isinstance(source, tuple | list) and len(source) == 2:
        samples, rate = source
        if not isinstance(rate, Real) or rate % 1:
            raise AudioError("must be given as (samples, rate), with a whole number of hertz")
        return open_array(samples, int(rate)), Recording("")
    file = io.BytesIO(source) if isinstance(source, bytes | bytearray | memoryview) else source
    if not hasattr(file, "read") or isinstance(file, io.TextIOBase):
        kind = type(source).__name__
        raise AudioError(f"must be a path, bytes, a binary file or (samples, rate), not one {kind}")
    return _open_buffer(file, _name_of(file), stack), Recording("")


def _open_path(path: str, stack: ExitStack) -> Stream:
    if path == STANDARD:
        if sys.stdin is None or sys.stdin.isatty():
            raise AudioError("has nothing piped into it")
        return _open_buffer(sys.stdin.buffer, "", stack)
    if "\0" in path:
        raise FileNotFoundError
    file = stack.enter_context(open(path, "rb"))  # noqa: PTH123, SIM115
    return open_file(file, 0, path, is_path=True) if file.seekable() else _open_pipe(file, path)


def _open_buffer(file: BinaryIO, name: str, stack: ExitStack) -> Stream:
    """From its start, wherever writing or reading has left it, unless a recording starts there."""
    if getattr(file, "closed", False):
        raise AudioError("is a file that has been closed")
    if not _is_seekable(file):
        return _open_pipe(file, name)
    position = file.tell()
    stack.callback(file.seek, position)
    return open_file(file, position if signature(read_at(file, position, HEAD_BYTES)) else 0, name)


def _is_seekable(file: object) -> bool:
    return hasattr(file, "seekable") and bool(file.seekable())


def _open_pipe(pipe: BinaryIO, name: str) -> Stream:
    return open_file(_held(pipe), 0, name)


def _held(pipe: BinaryIO) -> BinaryIO:
    held = io.BytesIO()
    while data := pipe.read(1 << 20):
        if held.write(data) and held.tell() > MAX_PIPED_BYTES:
            raise AudioError(f"is over {MAX_PIPED_BYTES >> 20} MB, the limit for a pipe")
    held.seek(0)
    return held


def _blocks(stream: Stream, part: Recording, max_seconds: float) -> Iterator[Array]:
    """The blocks of a time range. Limits hold for what is claimed and for what is found."""
    start = round(min(part.start, 1e9) * stream.rate)
    end = 2**62 if part.end is None else round(min(part.end, 1e9) * stream.rate)
    most = np.inf
    if stream.stored_bytes is not None:
        most = (FREE_SAMPLES + MAX_EXPANSION * stream.stored_bytes) / stream.channels

    def check(reached: int) -> None:
        if reached - start > max_seconds * stream.rate:
            raise TooLongError(f"is longer than the limit of {max_seconds:g} s")
        if reached > most:
            raise TooLongError(f"unpacks to over {MAX_EXPANSION:,} samples for each of its bytes")
        if part.seconds is not None and reached / stream.rate > part.seconds + _ROUNDING_SECONDS:
            raise AudioError(
                f"is longer than the {part.seconds:g} s in its list's column of durations; "
                "add a column named start to take a part of it, or remove that column"
            )

    check(min(end, stream.frames))
    reached = start
    if start <= most:
        with closing(stream.blocks(start)) as blocks:
            for block in blocks:
                block = block[: end - reached]
                check(reached := reached + len(block))
                yield block
                if reached == end:
                    return
    if start and reached == start:
        raise AudioError(f"ends before {part.start:g} s")


def _keeping(blocks: Iterable[Array], kept: list[Array]) -> Iterator[Array]:
    """Pass the blocks on. `kept` ends with them all or, if they are too many, with none."""
    samples = 0
    for block in blocks:
        if (samples := samples + block.size) <= _KEPT_SAMPLES:
            kept.append(block)
        else:
            kept.clear()
        yield block


def _pieces(blocks: Iterator[Array], rate: int) -> Iterator[Array]:
    """Join blocks into pieces. Looking six minutes ahead leaves the last at least two."""
    head = list(islice(blocks, 2))
    whole, piece = (each * min(rate, _PIECE_RATE) for each in (_WHOLE_SECONDS, _PIECE_SECONDS))
    if len(head) == 1 and len(head[0]) <= whole:
        yield np.ascontiguousarray(head[0])
        return
    blocks = chain(iter(head), blocks)
    del head
    buffer, filled = np.empty(0, np.float32), 0
    for block in blocks:
        if filled + len(block) > len(buffer):  # memory that is never written costs nothing
            held, buffer = buffer[:filled], np.empty(whole + len(block), np.float32)
            buffer[:filled] = held
            del held
        buffer[filled : filled + len(block)] = block
        filled += len(block)
        while filled > whole:
            yield buffer[:piece]
            buffer, filled = buffer[piece:filled].copy(), filled - piece
    yield buffer[:filled]

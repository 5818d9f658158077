"""From any source to mono audio, in pieces of bounded size."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from numbers import Real
from typing import BinaryIO

import numpy as np
import soundfile

from voxkin.arrays import Array
from voxkin.audio.channels import choose_channel
from voxkin.audio.decoders import Stream, open_array, open_file
from voxkin.audio.signal import Audio, Source
from voxkin.data.recording import Recording
from voxkin.errors import AudioError, DataError, TooLongError

MAX_SECONDS = 12 * 3600
MAX_CHANNELS = 32
MIN_RATE, MAX_RATE = 4_000, 384_000
MAX_PIPED_BYTES = 1 << 29  # a pipe cannot be read twice, so it is held in memory

_WHOLE_SECONDS, _PIECE_SECONDS = 360, 240
_KEPT_SAMPLES = 1 << 23  # up to here, blocks are kept while a channel is chosen, not decoded twice


def read_pieces(
    source: Source, *, channel: int | None = None, max_seconds: float = MAX_SECONDS
) -> Iterator[Audio]:
    """Yield a recording at its own rate: whole up to six minutes, else four minutes at a time.

    `channel` counts from 0. It applies if the source has several and its name chooses none.
    """
    with _opened(source) as (stream, part):
        if part.channel is not None or stream.channels == 1:
            channel = part.channel or 0
        if channel is not None and not 0 <= channel < stream.channels:
            raise AudioError(f"has no channel {channel + 1}, only {stream.channels}")
        blocks: Iterable[Array] = _blocks(stream, part, max_seconds)
        if channel is None:
            if 0 < stream.frames * stream.channels <= _KEPT_SAMPLES:
                blocks = list(blocks)
                channel = choose_channel(blocks, stream.rate)
            else:
                channel = choose_channel(_blocks(stream, part, max_seconds), stream.rate)
        for samples in _pieces((block[:, channel] for block in blocks), stream.rate):
            yield Audio(samples, stream.rate)


def read_audio(source: Source, *, channel: int | None = None) -> Audio:
    """A whole recording at its own rate."""
    first, *rest = pieces = list(read_pieces(source, channel=channel))
    return Audio(np.concatenate([each.samples for each in pieces]), first.rate) if rest else first


def describe(source: Source) -> str:
    """What to call a source in a message."""
    if isinstance(source, str | os.PathLike | Recording):
        return str(source if isinstance(source, Recording) else os.fspath(source))
    name = getattr(source, "name", None)
    return name if isinstance(name, str) else "the audio"


@contextmanager
def _opened(source: Source) -> Iterator[tuple[Stream, Recording]]:
    """Yield a stream and the part of it that is wanted. Errors within get the source's name."""
    try:
        with ExitStack() as stack:
            named = Recording.parse(source) if isinstance(source, str | os.PathLike) else source
            stream = _open(named, stack)
            if not MIN_RATE <= stream.rate <= MAX_RATE:
                raise AudioError(f"has a rate of {stream.rate} Hz, outside {MIN_RATE}–{MAX_RATE}")
            if not 1 <= stream.channels <= MAX_CHANNELS:
                raise AudioError(f"has {stream.channels} channels; the limit is {MAX_CHANNELS}")
            yield stream, named if isinstance(named, Recording) else Recording("")
    except DataError as error:
        raise AudioError(str(error)) from None
    except (AudioError, OSError, soundfile.SoundFileError) as error:
        cause = {
            FileNotFoundError: "no such file",
            IsADirectoryError: "is a folder, not a recording",
            soundfile.LibsndfileError: f"is corrupt: {error}",
        }.get(type(error), getattr(error, "strerror", None) or error)
        kind = type(error) if isinstance(error, AudioError) else AudioError
        raise kind(f"{describe(source)}: {cause}") from error


def _open(source: Recording | BinaryIO | tuple[Array, int] | Audio, stack: ExitStack) -> Stream:
    if isinstance(source, Audio):
        return open_array(source.samples, source.rate)
    if isinstance(source, tuple) and len(source) == 2:
        samples, rate = source
        if not isinstance(rate, Real) or rate % 1:
            raise AudioError("must be given as (samples, rate), with a whole number of hertz")
        return open_array(samples, int(rate))
    if isinstance(source, Recording):
        if "\0" in source.path:
            raise FileNotFoundError
        file = stack.enter_context(open(source.path, "rb", buffering=0))  # noqa: PTH123, SIM115
        if file.seekable():
            return open_file(file, os.fsencode(source.path), stack)
        source = stack.enter_context(io.BufferedReader(file))
    if not hasattr(source, "read") or isinstance(source, io.TextIOBase):
        raise AudioError("must be a path, a binary file or (samples, rate)")
    if source.seekable() and source.tell() == 0:
        stack.callback(source.seek, 0)  # so that it can be read again
        return open_file(source, None, stack)
    held = io.BytesIO()
    while data := source.read(1 << 20):
        if held.write(data) and held.tell() > MAX_PIPED_BYTES:
            raise AudioError(f"is over {MAX_PIPED_BYTES >> 20} MB, the limit for a pipe")
    held.seek(0)
    return open_file(held, None, stack)


def _blocks(stream: Stream, part: Recording, max_seconds: float) -> Iterator[Array]:
    """The blocks of a time range. The limit holds for what is claimed and for what is found."""
    start = round(min(part.start, 1e9) * stream.rate)
    wanted = 2**62 if part.end is None else round(min(part.end, 1e9) * stream.rate) - start
    too_long = TooLongError(f"is longer than the limit of {max_seconds:g} s")
    if min(wanted, stream.frames - start) > max_seconds * stream.rate:
        raise too_long
    count = 0
    for block in stream.blocks(start):
        block = block[: wanted - count]
        count += len(block)
        if count > max_seconds * stream.rate:
            raise too_long
        yield block
        if count == wanted:
            return
    if start and not count:
        raise AudioError(f"ends before {part.start:g} s")


def _pieces(blocks: Iterator[Array], rate: int) -> Iterator[Array]:
    """Join blocks into pieces. Looking six minutes ahead leaves the last at least two."""
    head = list(islice(blocks, 2))
    whole, piece = _WHOLE_SECONDS * rate, _PIECE_SECONDS * rate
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

"""What every decoder gives: float32 (frames, channels) blocks at one rate."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

import numpy as np
import soxr

from voxkin.arrays import Array, as_array
from voxkin.errors import AudioError

MAX_CHANNELS = 32
MIN_RATE, MAX_RATE = 4_000, 384_000
BLOCK = 1 << 21  # samples; most recordings are one block

type Blocks = Generator[Array]


@dataclass(frozen=True)
class Stream:
    """A source whose header has been read."""

    rate: int
    channels: int
    frames: int  # as the header claims, so it may refuse a source but never admit one; or 0
    blocks: Callable[[int], Blocks]  # from a given frame on; can be called again
    stored_bytes: int | None = None  # of a file, which bound what it may decode to

    def __post_init__(self) -> None:
        _check_layout(self.rate, self.channels)


def open_array(samples: Array, rate: int) -> Stream:
    """A stream over (n,), (n, channels) or (channels, n) samples of any numeric type."""
    samples = as_array(samples)
    if samples.dtype.kind not in "fiu" or samples.ndim not in (1, 2):
        raise AudioError(f"has shape {samples.shape} and type {samples.dtype}, unlike audio")
    if samples.dtype.kind != "f" and samples.itemsize > 4:
        raise AudioError("has 64-bit integers, whose scale is unknown; use int16 or floats")
    if samples.ndim == 1:
        samples = samples[:, None]
    elif 0 < samples.shape[0] < samples.shape[1] or not samples.shape[1]:
        samples = samples.T
    size = BLOCK // max(samples.shape[1], 1)

    def blocks(start: int) -> Blocks:
        return (to_float(samples[i : i + size]) for i in range(start, len(samples), size))

    return Stream(rate, samples.shape[1], len(samples), blocks)


def to_float(samples: Array) -> Array:
    """Finite float32 samples. Integers are scaled so that their full range is ±1."""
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


def joined(streams: Sequence[Stream]) -> Stream:
    """One after another, at the highest of their rates and with the most of their channels."""
    if len(streams) == 1:
        return streams[0]
    rate, channels = max(each.rate for each in streams), max(each.channels for each in streams)

    def blocks(start: int) -> Blocks:
        rated = ((each.rate, block) for each in streams for block in each.blocks(0))
        return skipping(conformed(rated, rate, channels), start)

    return Stream(rate, channels, 0, blocks)


def skipping(blocks: Blocks, frames: int) -> Blocks:
    """Without the first so many frames, where there is no seeking past them."""
    with closing(blocks):
        for block in blocks:
            if frames < len(block):
                yield block[frames:]
            frames = max(frames - len(block), 0)


def conformed(rated: Iterable[tuple[int, Array]], rate: int, channels: int) -> Blocks:
    """Blocks that come with rates and channels of their own, in one layout."""
    for (own, width), run in groupby(rated, lambda each: (each[0], each[1].shape[1])):
        _check_layout(own, width)
        blocks: Iterator[Array] = map(itemgetter(1), run)
        if (own, width) != (rate, channels):
            blocks = _converted(blocks, own, rate, channels)
        yield from blocks


def _converted(blocks: Iterator[Array], own: int, rate: int, channels: int) -> Blocks:
    resampler = soxr.ResampleStream(own, rate, channels)
    size = min(BLOCK, BLOCK * own // rate) // channels
    for block in blocks:
        for start in range(0, len(block), size):
            piece = block[start : start + size]
            if piece.shape[1] != channels:
                piece = piece.mean(axis=1, keepdims=True).repeat(channels, axis=1)
            yield resampler.resample_chunk(np.ascontiguousarray(piece))
    yield resampler.resample_chunk(np.empty((0, channels), np.float32), last=True)


def _check_layout(rate: int, channels: int) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise AudioError(f"has a rate of {rate} Hz, outside {MIN_RATE}–{MAX_RATE}")
    if not 1 <= channels <= MAX_CHANNELS:
        raise AudioError(f"has {channels} channels; the limit is {MAX_CHANNELS}")

"""NIST SPHERE with embedded shorten, decoded a block at a time, so that memory stays bounded."""

import re
from functools import cache

import numpy as np

from voxkin.arrays import Array
from voxkin.audio.stream import BLOCK, Blocks, Stream, skipping, to_float
from voxkin.audio.window import Window
from voxkin.errors import AudioError
from voxkin.kernels import rice

MAX_BYTES = 1 << 28  # the packed file is held whole: nine hours of a two-channel call

_PCM_TYPES, _MU_LAW_TYPE = (3, 5), 8
_HEADER_BYTES = 4096  # of the stream's own
_NO_TABLE = np.empty((0, 0), np.int16)


def open_stream(window: Window) -> Stream:
    """Whatever `sample_count` claims, the stream is read up to its own end mark."""
    if (size := window.seek(0, 2)) > MAX_BYTES:
        raise AudioError(f"is over {MAX_BYTES >> 20} MB, the limit for shorten")
    data = window.peek(0, size)
    if not (opening := re.match(rb"NIST_1A\n *(\d{1,9})\n", data)):
        raise AudioError("is corrupt: its SPHERE header gives no size")
    header, start = data[: int(opening[1])], int(opening[1])
    if data[start : start + 4] != b"ajkg" or len(data) < start + 5:
        raise AudioError("is corrupt: no shorten stream follows its header")
    if (version := data[start + 4]) != 2:
        raise AudioError(
            f"uses shorten version {version}, and only version 2 is read; convert it with sph2pipe"
        )
    position, (kind, channels, block, order, means) = _stream_header(data, start + 5)
    if kind not in (*_PCM_TYPES, _MU_LAW_TYPE):
        raise AudioError(f"holds shorten's sample type {kind}, not 16-bit PCM or µ-law")
    if order > rice.MAX_ORDER or means > rice.MAX_MEANS or block > rice.MAX_BLOCK:
        raise AudioError(
            f"has shorten blocks of {block:,} samples, of order {order} with {means} means; "
            f"the limits are {rice.MAX_BLOCK:,}, {rice.MAX_ORDER} and {rice.MAX_MEANS}"
        )
    packed = np.frombuffer(data, np.uint8)
    mu_law = _mu_law() if kind == _MU_LAW_TYPE else _NO_TABLE

    def decoded() -> Blocks:
        decoder = rice.Decoder.start(position, block, channels, order, means)
        out = np.empty((BLOCK // channels + rice.MAX_BLOCK, channels), np.int16)
        while decoder.state[rice.OUTCOME] == rice.GOING:
            filled = rice.decode(packed, decoder, mu_law, out)
            if decoder.state[rice.OUTCOME] == rice.DAMAGED:
                raise AudioError("is corrupt: its shorten stream is damaged or cut short")
            yield to_float(out[:filled])

    rate, frames = _field(header, "sample_rate"), _field(header, "sample_count")
    return Stream(rate, channels, frames, lambda start: skipping(decoded(), start))


def load_kernel() -> None:
    """Decode nothing, so that the first real file does not wait for the compiler."""
    nothing = np.frombuffer(b"", np.uint8)
    rice.decode(nothing, rice.Decoder.start(0, 1, 1, 0, 0), _NO_TABLE, np.empty((0, 1), np.int16))


def _field(header: bytes, name: str) -> int:
    found = re.search(rb"^%s -\w+ (\d{1,18})" % name.encode(), header, re.MULTILINE)
    return int(found[1]) if found else 0


def _stream_header(data: bytes, start: int) -> tuple[int, list[int]]:
    """The bit at which the blocks start; the type, channels, block size, order and means."""
    position = 8 * start

    def unsigned(width: int) -> int:
        nonlocal position
        value, position = rice.unsigned(data[: start + _HEADER_BYTES], position, width)
        return value

    *fields, skipped = (unsigned(unsigned(2)) for _ in range(6))
    for _ in range(min(skipped, _HEADER_BYTES)):
        unsigned(7)
    if position > 8 * min(len(data), start + _HEADER_BYTES):
        raise AudioError("is corrupt: its shorten header is cut short")
    return position, fields


@cache
def _mu_law() -> Array:
    """(shifts, 256) samples. Under a shift, values count the codes that its multiples fall in."""
    segments, steps = np.divmod(np.arange(128), 16)
    floors = ((16 + steps) << segments) - 16
    magnitudes = ((33 + 2 * steps) << segments + 2) - 132  # G.711, in 16 bits
    rows = []
    for shift in range(rice.MAX_SHIFT + 1):
        codes = np.unique(np.searchsorted(floors, np.arange(0, 4080, 1 << shift), "right") - 1)
        positive = magnitudes[np.pad(codes, (0, 128 - len(codes)), "edge")]
        rows.append(np.concatenate([-positive[::-1], positive]))
    return np.array(rows, np.int16)

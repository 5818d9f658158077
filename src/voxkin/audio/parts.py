"""Where each recording in a file starts and ends.

A decoder stops where its first header says. So the recordings of a joined file are found here,
and so is the true length of one whose writer never came back to fill it in.
"""

import re
import struct
import sys
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from voxkin.audio import ogg
from voxkin.audio.window import Part, read_at, search
from voxkin.errors import AudioError
from voxkin.filetypes import HEAD_BYTES, SIGNATURES, audio_format, signature

MAX_PARTS = 10_000
_MAX_CHUNKS = 1000  # before the samples, and again after them
_FOOTER_BYTES = 512  # what follows the samples and is no longer than this is a tag or padding
_CHUNK_NAME = re.compile(rb"[ -~]{4}")
_ENDLESS = ("headerless", "rare", "wavpack")  # no signature marks where another would start


class _Chunking(NamedTuple):
    first: int  # the offset of the first chunk
    size: str  # the layout of a chunk's size
    samples: bytes  # the name of the chunk that holds them
    alignment: int = 2


_CHUNKED = {
    b"RIFF": _Chunking(12, "<I", b"data"),
    b"RIFX": _Chunking(12, ">I", b"data"),
    b"RF64": _Chunking(12, "<I", b"data"),
    b"FORM": _Chunking(12, ">I", b"SSND"),
    b"caff": _Chunking(8, ">Q", b"data", 1),
}


def find_parts(file: BinaryIO, start: int, end: int, name: str) -> list[Part]:
    """The recordings between two offsets. Tags, and whatever follows the last, are left out."""
    parts, tagged = list[Part](), False
    for _ in range(2 * MAX_PARTS):  # each may have a tag
        head = read_at(file, start, min(HEAD_BYTES, end - start))
        kind = audio_format(head, name) or ("mp3" if tagged and head else None)  # after padding
        if parts and kind in (None, "rare", "headerless"):
            return parts
        if tagged := kind == "id3":
            start += 10 + sum(byte << 7 * n for n, byte in enumerate(head[9:5:-1]))
            start += 10 * bool(head[5] & 0x10)  # a footer
        else:
            parts.append(_part(file, kind, head, start, end))
            if (start := parts[-1].end) >= end:
                return parts
            if len(parts) == MAX_PARTS:
                break
    raise AudioError(f"is more than {MAX_PARTS:,} files joined together")


def chunks(file: BinaryIO, part: Part) -> Iterator[tuple[bytes, int, int]]:
    """The name, the offset and the stated size of each chunk of a WAV, AIFF or CAF file."""
    chunking = _CHUNKED[read_at(file, part.start, 4)]
    return _chunks(file, chunking, part.start + chunking.first, part.end)


def _chunks(
    file: BinaryIO, chunking: _Chunking, start: int, end: int
) -> Iterator[tuple[bytes, int, int]]:
    length = 4 + struct.calcsize(chunking.size)
    for _ in range(_MAX_CHUNKS):
        if start + length > end:
            return
        header = read_at(file, start, length + 1)
        if header[0] == 0:  # not every writer pads a chunk to its alignment
            start, header = start + chunking.alignment - 1, header[chunking.alignment - 1 :]
        if len(header) < length or not _CHUNK_NAME.match(header):
            return
        (size,) = struct.unpack_from(chunking.size, header, 4)
        yield header[:4], start + length, size
        start += length + size


def _part(file: BinaryIO, kind: str | None, head: bytes, start: int, end: int) -> Part:
    whole = Part(kind, start, end)
    if kind in _ENDLESS:
        return whole
    if kind == "ogg":
        return ogg.link(file, start, end)
    if kind == "au":
        return _mended(file, whole, start + int.from_bytes(head[4:8]), start + 8, ">I", None)
    if kind in SIGNATURES and (chunking := _CHUNKED.get(head[:4])):
        for name, offset, _ in chunks(file, whole):
            if name == chunking.samples:
                field = offset - struct.calcsize(chunking.size), chunking.size
                field = (start + 28, "<Q") if kind == "rf64" else field  # in its first chunk
                return _mended(file, whole, offset, *field, chunking)
    part = whole._replace(end=_next_of_its_kind(file, whole, start + 1))
    return _mended_flac(file, part, head) if kind == "flac" else part


def _mended_flac(file: BinaryIO, part: Part, head: bytes) -> Part:
    """With its length marked as unknown, if it has a frame that is numbered past that length."""
    block, stated = int.from_bytes(head[10:12]), int.from_bytes(head[21:26]) % 2**36
    first = part.start + 4
    for _ in range(_MAX_CHUNKS):  # blocks of metadata, of which the last has its top bit set
        header = int.from_bytes(read_at(file, first, 4))
        first += 4 + header % 2**24
        if header >> 31:
            break
    if not (block and 0 < (number := -(-stated // block)) <= sys.maxunicode):
        return part
    coded = chr(number).encode(errors="surrogatepass")  # frames are numbered in UTF-8
    frame = re.compile(b"%s.%s" % (re.escape(read_at(file, first, 3)), re.escape(coded)), re.DOTALL)
    if search(file, frame, first, part.end) == part.end:
        return part
    return part._replace(patches=((part.start + 21, bytes([head[21] & 0xF0, 0, 0, 0, 0])),))


def _next_of_its_kind(file: BinaryIO, part: Part, start: int) -> int:
    return search(file, SIGNATURES.get(part.format or "", SIGNATURES["id3"]), start, part.end)


def _mended(
    file: BinaryIO, whole: Part, samples: int, field: int, layout: str, chunking: _Chunking | None
) -> Part:
    """The part whose samples start at an offset, and whose size of them is kept in `field`."""
    width = struct.calcsize(layout)
    (stated,) = struct.unpack(layout, read_at(file, field, width).ljust(width, b"\0"))
    if (closed := _closed_end(file, samples + stated, whole.end, chunking)) is not None:
        return whole._replace(end=closed)
    end = _next_of_its_kind(file, whole, samples)
    if (size := max(end - samples, 0)) >= 256**width:
        raise AudioError("holds more than the 4 GB that its format allows; save it as RF64 or FLAC")
    return Part(whole.format, whole.start, end, ((field, struct.pack(layout, size)),))


def _closed_end(file: BinaryIO, stated: int, end: int, chunking: _Chunking | None) -> int | None:
    """The end of a file whose samples do stop where it says; None if they go on or stop sooner."""
    if stated >= end:
        return end if stated == end else None
    reached = stated
    for _, offset, size in _chunks(file, chunking, stated, end) if chunking else ():
        if offset + size > end or _another_file(file, reached) is not None:
            break
        reached = offset + size
    if (another := _another_file(file, reached)) is not None:
        return another
    return end if reached > stated or end - stated <= _FOOTER_BYTES else None


def _another_file(file: BinaryIO, offset: int) -> int | None:
    head = read_at(file, offset, HEAD_BYTES)
    return next((offset + padding for padding in (0, 1) if signature(head[padding:])), None)

"""Ogg's pages (RFC 3533), and the timestamps of the Opus packets on them (RFC 7845)."""

import re
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from voxkin.audio.window import Part, Patch, read_at, search
from voxkin.filetypes import SIGNATURES

_ANY_PAGE, _LATER_PAGE = re.compile(rb"OggS\0"), re.compile(rb"OggS\0[\0\x01\x04\x05]")
_HEADER = struct.Struct("<5xBQI4xIB")  # flags, timestamp, stream, checksum, number of segments
_TIMESTAMP_AT, _CHECKSUM_AT = 6, 22
_LAST_PAGE, _FULL_SEGMENT = 4, 255
_OPUS_HEADERS = 2  # packets
# Samples at 48 kHz in a frame, by the top five bits of a packet (RFC 6716, section 3.1).
_FRAME_SAMPLES = [480, 960, 1920, 2880] * 3 + [480, 960] * 2 + [120, 240, 480, 960] * 4
_LONGEST_PACKET = 5760
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class _Page(NamedTuple):
    offset: int
    flags: int
    timestamp: int  # Ogg's granule position: the samples up to the last packet that ends here
    stream: int
    checksum: int
    segments: bytes  # their lengths; one that is not full ends a packet
    body: bytes


def link(file: BinaryIO, start: int, end: int) -> Part:
    """One link of a chain, whose streams all begin before any of them goes on."""
    end = search(file, SIGNATURES["ogg"], search(file, _LATER_PAGE, start, end), end)
    first = next(_pages(file, start, end), None)
    if first and first.body.startswith(b"OpusHead"):
        return Part("opus", start, end, tuple(_retimed(_pages(file, start, end), first.stream)))
    return Part("vorbis" if first and first.body.startswith(b"\x01vorbis") else "ogg", start, end)


def _pages(file: BinaryIO, start: int, end: int) -> Iterator[_Page]:
    while start + _HEADER.size <= end:
        header = read_at(file, start, _HEADER.size + _FULL_SEGMENT)
        if not _ANY_PAGE.match(header):
            start = search(file, _ANY_PAGE, start + 1, end)
            continue
        flags, timestamp, stream, checksum, count = _HEADER.unpack_from(header)
        segments, body_at = header[_HEADER.size :][:count], start + _HEADER.size + count
        if (following := body_at + sum(segments)) > end:
            return
        body = read_at(file, body_at, following - body_at)
        yield _Page(start, flags, timestamp, stream, checksum, segments, body)
        start = following


def _retimed(pages: Iterator[_Page], stream: int) -> Iterator[Patch]:
    """Make timestamps count the packets' samples. A recorder's often follow its clock instead."""
    packets = counted = stamped = samples = 0
    continued = False
    for page in (each for each in pages if each.stream == stream):
        before, at = counted, 0
        for length in page.segments:
            if not continued:
                samples = _samples(page.body[at : at + min(length, 2)])
            at, continued = at + length, length == _FULL_SEGMENT
            if not continued:
                packets += 1
                counted += samples if packets > _OPUS_HEADERS else 0
        if counted > before:
            padding = (counted - before) - (page.timestamp - stamped)
            trims = page.flags & _LAST_PAGE and 0 < padding <= min(
                _LONGEST_PACKET, counted - before
            )
            stamped = page.timestamp
            yield from _restamped(page, counted - padding if trims else counted)


def _samples(packet: bytes) -> int:
    if not packet:
        return 0
    frames = (1, 2, 2, packet[-1] & 63)[packet[0] & 3]  # the last is in the second byte
    return frames * _FRAME_SAMPLES[packet[0] >> 3]


def _restamped(page: _Page, timestamp: int) -> Iterator[Patch]:
    """The checksum is linear, so it moves by that of the change: a damaged page stays damaged."""
    if timestamp != page.timestamp:
        length = _HEADER.size + len(page.segments) + len(page.body) - _TIMESTAMP_AT
        change = (timestamp ^ page.timestamp).to_bytes(length, "little")
        yield page.offset + _TIMESTAMP_AT, struct.pack("<Q", timestamp)
        yield page.offset + _CHECKSUM_AT, struct.pack("<I", page.checksum ^ _checksum(change))


def _checksum(data: bytes) -> int:
    """Ogg's CRC is zlib's with the bits in the other order, and without its two inversions."""
    mirrored = zlib.crc32(data.translate(_MIRRORED), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return int(f"{mirrored:032b}"[::-1], 2)

"""A range of a file's bytes, as a file that a decoder written in C can be given."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple

from voxkin import interrupts
from voxkin.filetypes import HEAD_BYTES

type Patch = tuple[int, bytes]  # an offset in the file, and what to read there instead
_SEARCHED_AT_ONCE = 1 << 20


class Part(NamedTuple):
    """One recording in a file, which may hold several end to end."""

    format: str | None  # as `audio_format` names it
    start: int
    end: int
    patches: tuple[Patch, ...] = ()  # in order, each shorter than HEAD_BYTES


class Window:
    """A part with its patches applied. A decoder may call it only inside `lent`."""

    def __init__(self, file: BinaryIO, part: Part) -> None:
        self._file, self._part, self._position = file, part, 0
        self._error: BaseException | None = None

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Around a decoder's call, which would take a failed read or Ctrl-C for the file's end."""
        try:
            with interrupts.deferred():
                yield
        finally:
            if self._error:
                raise self._error

    def peek(self, offset: int, size: int) -> bytes:
        """Bytes from an offset in the part, for our own code."""
        first, patches = self._part.start + offset, self._part.patches
        data = read_at(self._file, first, min(size, self._part.end - first))
        nearby = (bisect_left(patches, (at, b"")) for at in (first - HEAD_BYTES, first + len(data)))
        if not (chosen := patches[slice(*nearby)]):
            return data
        patched = bytearray(data)
        for at, patch in chosen:
            for place, byte in enumerate(patch, at - first):
                if 0 <= place < len(patched):
                    patched[place] = byte
        return bytes(patched)

    def read(self, size: int) -> bytes:
        """As a file's. An error is kept for `lent` to raise."""
        try:
            data = b"" if self._error else self.peek(self._position, size)
        except BaseException as error:
            self._error, data = error, b""
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        """As a file's."""
        origin = (0, self._position, self._part.end - self._part.start)[whence]
        self._position = max(origin + offset, 0)
        return self._position

    def tell(self) -> int:
        """As a file's."""
        return self._position


def read_at(file: BinaryIO, offset: int, size: int) -> bytes:
    """So many bytes, unless the file ends first: one read of a raw file may give fewer."""
    pieces = []
    if size > 0:
        file.seek(offset)
    while size > 0 and (piece := file.read(size)):
        pieces.append(piece)
        size -= len(piece)
    return b"".join(pieces)


def search(file: BinaryIO, pattern: re.Pattern[bytes], start: int, end: int) -> int:
    """The offset of the first match from `start` on, or else `end`."""
    size = 4096  # growing, so that a near match costs little
    while start < end:
        if found := pattern.search(read_at(file, start, min(size + HEAD_BYTES, end - start))):
            return start + found.start()
        start, size = start + size, min(4 * size, _SEARCHED_AT_ONCE)
    return end

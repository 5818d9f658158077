"""A light description of a recording, and the syntax that names one: `call.sph:B@1.5-20`."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from voxkin.arguments import explained
from voxkin.errors import AudioError, DataError
from voxkin.files import STANDARD, PathLike
from voxkin.filetypes import MATRIX_SUFFIXES, TABLE_SUFFIXES

ARCHIVE_SUFFIXES = (".ark", ".csv", ".tsv", ".txt", ".gz")  # `:12` is an entry here, not a channel

_SIDES = {"a": 0, "b": 1, "l": 0, "r": 1, "left": 0, "right": 1}
_NUMBERED = frozenset(map(str, range(33)))
_SPEC = re.compile(
    r"(?P<path>.*?)(?::(?P<part>[ablr]|left|right|[0-9]{1,18}))?"
    r"(?:@(?P<start>[0-9]+(?:\.[0-9]+)?)-(?P<end>[0-9]+(?:\.[0-9]+)?)?)?",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)
_RANGED = re.compile(
    r"(.*:[0-9]+)\[(?:([0-9]{1,9}):([0-9]{1,9})|:)(?:,(?:([0-9]{1,9}):([0-9]{1,9})|:))?\]",
    re.DOTALL,
)


@explained
class Recording(msgspec.Struct, frozen=True):
    """Where a stretch of audio, or a matrix that stands for one, can be found.

    Attributes
    ----------
    path : str
        The file.
    channel : int or None
        The channel, counted from 0.
    start, end : float
        The time range, in seconds. An `end` of None is the end of the file.
    offset : int or None
        A byte of a Kaldi archive, or a line of a table of vectors.
    rows, columns : (int, int) or None
        The first and the last of a matrix, as Kaldi's ranges give them.
    seconds : float or None
        The length of the whole file, where a list states it.

    Examples
    --------
    >>> side = voxkin.Recording.parse("call.wav:B@10-25")
    >>> side.path, side.channel, side.start, side.end
    ('call.wav', 1, 10.0, 25.0)
    """

    path: str
    channel: int | None = None
    start: float = 0.0
    end: float | None = None
    offset: int | None = None
    rows: tuple[int, int] | None = None
    columns: tuple[int, int] | None = None
    seconds: float | None = None

    @classmethod
    def parse(cls, text: PathLike, root: PathLike | None = None) -> Self:
        """Read a name such as `call.wav:B@10-25` or `x.ark:2[0:99]`, unless a file is so named.

        Parameters
        ----------
        text : str or path
            The name.
        root : path, optional
            The folder that it starts from.

        Returns
        -------
        Recording

        Raises
        ------
        VoxkinError
            If the channel or the range is impossible.
        """
        text = os.fspath(text)
        literal = os.path.join(root, text) if root else text  # noqa: PTH118
        if exists(literal) or not (spec := _SPEC.fullmatch(text)):
            return cls(literal)
        if ranged := _RANGED.fullmatch(text):
            if (entry := cls.parse(ranged[1], root)).offset is None:
                raise DataError(f"{text}: only an entry of an archive takes a range in brackets")
            spans = ranged.group(2, 3), ranged.group(4, 5)
            rows, columns = ((int(first), int(last)) if first else None for first, last in spans)
            return msgspec.structs.replace(entry, rows=rows, columns=columns)
        name, part, start, end = spec.groups()
        portable = name.replace("\\", "/")
        # macOS and Linux store accents differently, and lists travel between them.
        spellings = name, portable, *(unicodedata.normalize(f, portable) for f in ("NFC", "NFD"))
        paths = [str(Path(root or "", spelling)) for spelling in dict.fromkeys(spellings)]
        path = next(filter(exists, paths), str(Path(root or "", portable)))
        if part and part.isdigit() and path.lower().endswith(ARCHIVE_SUFFIXES):
            return cls(path, offset=int(part))
        try:
            whole = cls(path, parse_channel(part) if part else None)
            return whole.between(float(start or 0), float(end) if end else None)
        except DataError as error:
            raise error.about(text) from None

    def between(self, start: float, end: float | None) -> Self:
        """Choose a time range of the same file and channel.

        Parameters
        ----------
        start, end : float
            In seconds. An `end` of None is the end of the file.

        Returns
        -------
        Recording

        Raises
        ------
        VoxkinError
            If the range is empty.
        """
        if not 0 <= start < (np.inf if end is None else end) or end == np.inf:
            raise DataError(f"the time range {start} to {end} s is empty or impossible")
        return msgspec.structs.replace(self, start=start, end=end)

    @property
    def holds_features(self) -> bool:
        """Whether it stands for features or an embedding, and not for audio."""
        suffixes = (*MATRIX_SUFFIXES, *TABLE_SUFFIXES, ".ark")
        return self.offset is not None or self.path.lower().endswith(suffixes)

    def absolute(self) -> Self:
        """Make the path absolute, for a worker that runs in another folder.

        Returns
        -------
        Recording
        """
        if self.path == STANDARD:
            return self
        return msgspec.structs.replace(self, path=str(Path(self.path).absolute()))

    def __str__(self) -> str:
        text = self.path
        if self.offset is not None:
            text += f":{self.offset}"
        if self.rows or self.columns:
            spans = [self.rows, self.columns] if self.columns else [self.rows]
            text += f"[{','.join('{}:{}'.format(*span) if span else ':' for span in spans)}]"
        if self.channel is not None:
            text += f":{'AB'[self.channel] if self.channel in (0, 1) else self.channel + 1}"
        if self.start or self.end is not None:
            text += f"@{_seconds(self.start)}-{'' if self.end is None else _seconds(self.end)}"
        return text


def _seconds(value: float) -> str:
    return np.format_float_positional(value, trim="-")


def exists(path: PathLike) -> bool:
    """Unlike `Path.exists`, this is quick and says no to a name that is too long."""
    return os.path.exists(path)  # noqa: PTH110


def find(text: str, roots: Sequence[PathLike]) -> Recording:
    """The recording under the first root that has it, or else under the first."""
    candidates = (Recording.parse(text, root) for root in roots)
    return next((c for c in candidates if exists(c.path)), None) or Recording.parse(text, roots[0])


def parse_channel(text: str) -> int:
    """The index from 0 of a channel named as people do: A, b, left, or a number from 1."""
    word = text.strip().lower()
    if word in _SIDES:
        return _SIDES[word]
    if re.fullmatch("0?[1-9][0-9]{0,3}", word):
        return int(word) - 1
    raise DataError(f"{text!r} is not a channel: use A, B, left, right or a number from 1")


def is_side(text: str) -> bool:
    """Whether the text could name a channel, counted from 0 or from 1."""
    return text.lower() in _SIDES or text in _NUMBERED


def missing(recordings: Iterable[Recording]) -> dict[Recording, AudioError]:
    """An error for each recording whose file is not there."""
    absent = (each for each in recordings if each.path != STANDARD and not exists(each.path))
    return {each: AudioError(f"{each.path}: no such file") for each in absent}


def split_side(name: str) -> tuple[str, str]:
    """The id and the side (A, B or nothing) in NIST's spellings: `ofwv.sph:B`, `ofwv_B`."""
    if side := re.search(r"(?::[abAB]|[_-][AB])\Z", name):
        return name[:-2].removesuffix(".sph"), side[0][1].upper()
    return name.removesuffix(".sph"), ""

"""Audio in memory, and the things that can stand for it."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import soxr

from voxkin.arrays import Array
from voxkin.data.recording import Recording
from voxkin.files import PathLike


@dataclass(frozen=True, eq=False)
class Audio:
    """One channel of sound."""

    samples: Array  # (n,) float32, contiguous and finite; full scale is 1
    rate: int

    @property
    def seconds(self) -> float:
        """The length."""
        return len(self.samples) / self.rate

    def between(self, start: float, end: float) -> Audio:
        """The part from `start` to `end` seconds."""
        return Audio(self.samples[round(start * self.rate) : round(end * self.rate)], self.rate)

    def at(self, rate: int) -> Audio:
        """The same sound at another sampling rate."""
        if rate == self.rate:
            return self
        return Audio(soxr.resample(self.samples, self.rate, rate), rate)


@dataclass(frozen=True)
class Upload:
    """A file that is not on disk, with what a path would say of it: a name and a time range."""

    file: BinaryIO
    recording: Recording


@dataclass(frozen=True)
class Given:
    """One of a batch that is no file. It stands in for a `Recording`, and equals its repeats."""

    source: Any = field(compare=False)
    name: str = field(compare=False)
    key: Hashable

    def absolute(self) -> Given:
        """Itself, as it has no path."""
        return self

    def __str__(self) -> str:
        return self.name


type Source = PathLike | Recording | BinaryIO | bytes | Upload | tuple[Array, int] | Audio | Given

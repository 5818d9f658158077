"""Audio in memory, and the things that can stand for it."""

from dataclasses import dataclass
from typing import BinaryIO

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


type Source = PathLike | Recording | BinaryIO | bytes | Upload | tuple[Array, int] | Audio

"""What a recording holds, which is audio or features, and the one loop over its pieces."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from operator import call
from pathlib import Path

import numpy as np

from voxkin.arrays import Array, as_array, as_rows
from voxkin.audio.bandwidth import is_wideband
from voxkin.audio.reading import MAX_SECONDS, describe, read_pieces
from voxkin.audio.signal import Audio, Given, Source
from voxkin.data.recording import Recording
from voxkin.frontend.cepstra import FRAME_RATE
from voxkin.frontend.speech import Speech


class InputKind(StrEnum):
    """A model has a band for each kind that it takes. Those of audio go by their sampling rates."""

    TELEPHONE = "8000"
    WIDEBAND = "16000"
    FEATURES = "features"

    @property
    def rate(self) -> int:
        """The sampling rate, which only audio has."""
        return int(self)

    def narrower(self, other: InputKind) -> InputKind:
        """The band in which two recordings of these kinds are compared."""
        return other if self is WIDEBAND else self


TELEPHONE, WIDEBAND, FEATURES = InputKind


@dataclass(frozen=True, eq=False)
class Features:
    """Frames or an embedding that another program made. Each row counts as a frame of speech."""

    rows: Array  # (rows, dims) float32

    @property
    def seconds(self) -> float:
        """The length, at the usual frame rate."""
        return len(self.rows) / FRAME_RATE

    def between(self, start: float, end: float) -> Features:
        """The rows from `start` to `end` seconds."""
        return Features(self.rows[round(start * FRAME_RATE) : round(end * FRAME_RATE)])


type Piece = Audio | Features  # a recording, or some minutes of a long one
type Analyzed = Speech | Features  # a piece whose speech has been found


def read_input(
    source: Source,
    *,
    channel: int | None = None,
    max_seconds: float = MAX_SECONDS,
    features: bool = False,
) -> Iterator[Piece]:
    """Decode a recording, in pieces of bounded size. With `features`, a bare array is some."""
    held = source.source if isinstance(source, Given) else source
    if features and (isinstance(held, list) or hasattr(held, "__array__")):
        yield Features(as_rows(np.atleast_2d(as_array(held)), describe(source)).astype(np.float32))
        return
    named = Recording.parse(source) if isinstance(source, str | Path) else source
    if isinstance(named, Recording) and named.holds_features:
        from voxkin.data.matrices import read_matrix  # with the readers of tables, which are many

        yield Features(read_matrix(named))
    else:
        yield from read_pieces(named, channel=channel, max_seconds=max_seconds)


def kind_of(piece: Piece) -> InputKind:
    """Audio is judged by its spectrum, whatever its sampling rate."""
    if isinstance(piece, Features):
        return FEATURES
    return WIDEBAND if is_wideband(piece) else TELEPHONE


def detect_speech(
    piece: Piece, kind: InputKind, cached: Callable[[Callable[[], Array]], Array] = call
) -> Analyzed:
    """Find the speech in a piece, at the rate of `kind`. `cached` may keep the analysis."""
    return piece if isinstance(piece, Features) else Speech(piece, kind.rate, cached)

"""A recording as pieces of audio or of given features, and the bands that audio falls in."""

from collections.abc import Iterator
from pathlib import Path

from voxkin.arrays import Array
from voxkin.audio.reading import MAX_SECONDS, read_pieces
from voxkin.audio.signal import Audio, Source
from voxkin.data.matrices import is_matrix, read_matrix
from voxkin.data.recording import Recording

GIVEN, TELEPHONE, WIDEBAND = 0, 8000, 16000  # a band goes by its sampling rate


def pieces(
    source: Source, *, channel: int | None = None, max_seconds: float = MAX_SECONDS
) -> Iterator[Audio | Array]:
    named = Recording.parse(source) if isinstance(source, str | Path) else source
    if isinstance(named, Recording) and is_matrix(named):
        yield read_matrix(named)
    else:
        yield from read_pieces(named, channel=channel, max_seconds=max_seconds)

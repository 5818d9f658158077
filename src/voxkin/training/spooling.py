"""Training passes stream from files, so arrays are lent some for as long as a run lasts."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import soundfile
from msgspec.structs import replace

from voxkin.audio.reading import read_audio
from voxkin.audio.signal import Given
from voxkin.cache import Cache
from voxkin.data.archives import entry_bytes
from voxkin.data.corpus import Utterance
from voxkin.data.recording import Recording
from voxkin.errors import AudioError, DataError
from voxkin.files import PathLike
from voxkin.frontend.inputs import Features, read_input
from voxkin.training.failures import Failures
from voxkin.training.scan import ScannedUtterance, scan_corpus

_WIDEST = 15_000  # of an embedding; a second of samples is longer


@contextmanager
def scanned(
    data: Any, root: PathLike | None, cache: Cache, features: bool, skip_bad: bool
) -> Iterator[list[ScannedUtterance]]:
    """As `scan_corpus`. The lent files lie in the cache's folder, which is private."""
    with ExitStack() as stack:
        if isinstance(data, list) and any(isinstance(each.recording, Given) for each in data):
            folder = stack.enter_context(TemporaryDirectory(prefix="arrays-", dir=cache.folder))
            data = _spooled(data, Path(folder), skip_bad)
        yield scan_corpus(data, root, cache, features=features, skip_bad=skip_bad)


def _spooled(utterances: Sequence[Utterance], folder: Path, skip_bad: bool) -> list[Utterance]:
    failures, kept = Failures([], skip_bad=skip_bad), []
    with (folder / "arrays.ark").open("wb") as archive:
        spool = _Spool(folder, archive)
        for each in utterances:
            try:
                kept.append(replace(each, recording=spool.add(each.recording)))
            except (AudioError, DataError) as error:
                failures[each.recording] = error.detached()
    failures.settle()
    return kept


@dataclass
class _Spool:
    """Matrices share one archive, since a file for each embedding costs more than its training."""

    folder: Path
    archive: BinaryIO
    width: int = 0

    def add(self, recording: Recording | Given) -> Recording:
        if isinstance(recording, Recording):
            return recording
        if not hasattr(recording.source, "__array__"):
            audio, path = read_audio(recording), self.folder / f"{recording}.wav"
            soundfile.write(path, audio.samples, audio.rate, "FLOAT", format="RF64")
            return Recording(str(path))
        (features,) = read_input(recording, features=True)
        assert isinstance(features, Features)
        length, width = features.rows.shape
        if width > _WIDEST and length <= 2:
            raise DataError(
                f"{recording} looks like samples, which go with their rate: (samples, rate)"
            )
        self.width = self.width or width
        if width != self.width:
            raise DataError(f"{recording}: has {width} columns, and the first has {self.width}")
        entry = Recording(self.archive.name, offset=self.archive.tell())
        self.archive.write(entry_bytes(features.rows))
        return entry

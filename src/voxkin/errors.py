"""Every error that Voxkin raises on purpose. Each message stands alone, without a traceback."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class VoxkinError(Exception):
    """The root of all of Voxkin's errors."""


class AudioError(VoxkinError):
    """A recording is missing, corrupt, past a limit, or needs a channel to be chosen."""


class TooLongError(AudioError):
    """A recording is longer than is allowed."""


class DataError(VoxkinError):
    """A list, table or corpus cannot be used as it is."""


class ModelError(VoxkinError):
    """A model file cannot be read, or a model cannot do what was asked of it."""


class SettingsError(VoxkinError):
    """A setting is unknown or out of range."""


class StoreError(VoxkinError):
    """A store cannot be opened, read or written."""


class UnknownSpeakerError(StoreError):
    """Nobody is enrolled under that name."""


class EnrollmentError(VoxkinError):
    """A recording or a name was refused, and nothing was enrolled."""


class BadRecordingsError(AudioError):
    """All the unreadable recordings of a run, one to a line."""

    def __init__(self, problems: Sequence[str]) -> None:
        super().__init__(problems)
        self.problems = tuple(problems)

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return self.problems[0]
        return "\n  ".join([f"{len(self.problems)} recordings cannot be read:", *self.problems])


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Around an optional import: say what to install if it fails."""
    try:
        yield
    except ImportError as error:
        raise VoxkinError(f"{error.name} is missing: install the extra voxkin[{extra}]") from error

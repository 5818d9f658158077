"""Every error that Voxkin raises on purpose. Each message stands alone, without a traceback."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Self

# The command line and the service have their own tables, for the same codes.
PYTHON_REMEDIES = {
    "two_channels": "Choose one with channel=0 or 1, or by adding :A or :B to the name",
    "two_voices": "Choose someone with person=, leave one out with without=, or pass force=True",
    "other_voice": "Pass force=True if you are sure",
}


class VoxkinError(Exception):
    """The root of every error that Voxkin raises on purpose. Its text is the problem and a remedy.

    Parameters
    ----------
    problem : str
        The cause, for a person, with no advice that depends on the interface.
    code : str, optional
        The cause, for a program, such as "bad_audio". Each subclass has a default.

    Examples
    --------
    >>> try:
    ...     voxkin.compare("missing.wav", "missing.wav")
    ... except voxkin.VoxkinError as error:
    ...     print(error.code, error.problem)
    bad_audio missing.wav: no such file
    """

    code = "failed"

    def __init__(self, problem: str, *, code: str | None = None) -> None:
        super().__init__(problem)
        self.problem, self.code = problem, code or self.code

    def __str__(self) -> str:
        return self.worded(PYTHON_REMEDIES)

    def worded(self, remedies: Mapping[str, str]) -> str:
        """Word the error for one interface.

        Parameters
        ----------
        remedies : mapping
            That interface's advice for each code.

        Returns
        -------
        str
            The problem, and the remedy if there is one.
        """
        return f"{self.problem}. {remedies[self.code]}" if self.code in remedies else self.problem

    def about(self, name: object) -> Self:
        """Name the file or recording that the error concerns.

        Parameters
        ----------
        name : object
            What to put in front of the problem.

        Returns
        -------
        VoxkinError
            A new error of the same type and code.
        """
        return type(self)(f"{name}: {self.problem}", code=self.code)

    def detached(self) -> Self:
        """Copy the error without its traceback, which holds on to every frame's audio.

        Returns
        -------
        VoxkinError
        """
        return type(self)(self.problem, code=self.code)


class AudioError(VoxkinError):
    """A recording is missing, corrupt, past a limit, or needs a channel to be chosen."""

    code = "bad_audio"


class TooLongError(AudioError):
    """A recording is longer than is allowed."""

    code = "too_long"


class DataError(VoxkinError):
    """A list, table or corpus cannot be used as it is."""

    code = "bad_data"


class ModelError(VoxkinError):
    """A model file cannot be read, or a model cannot do what was asked of it."""

    code = "bad_model"


class OutputError(VoxkinError):
    """A file cannot be written, or writing it would destroy something."""

    code = "bad_output"


class SettingsError(VoxkinError):
    """A setting is unknown or out of range."""

    code = "bad_setting"


class ArgumentError(SettingsError, TypeError):
    """An argument is of the wrong type."""


class StoreError(VoxkinError):
    """A store cannot be opened, read or written."""

    code = "bad_store"


class UnknownSpeakerError(StoreError):
    """Nobody is enrolled under that name."""

    code = "unknown_speaker"


class EnrollmentError(VoxkinError):
    """A recording or a name was refused, and nothing was enrolled."""


class SeveralErrors(VoxkinError):  # noqa: N818 (it is not one error)
    """All the faults of a run, one to a line, under a summary."""

    def __init__(
        self, problem: str, errors: Sequence[VoxkinError] = (), *, code: str | None = None
    ) -> None:
        super().__init__(problem, code=code)
        self.errors = tuple(errors)

    def worded(self, remedies: Mapping[str, str]) -> str:
        """Each one's problem and remedy."""
        return "\n  ".join([f"{self.problem}:", *(error.worded(remedies) for error in self.errors)])


class BadRecordingsError(SeveralErrors, AudioError):
    """All the unreadable recordings of a run."""

    def __init__(self, errors: Sequence[VoxkinError]) -> None:
        super().__init__(f"{len(errors)} recordings cannot be read", errors)
        self.args = (errors,)  # which rebuild it in another process

    def worded(self, remedies: Mapping[str, str]) -> str:
        """A single one needs no summary."""
        return super().worded(remedies) if self.errors[1:] else self.errors[0].worded(remedies)


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Around an optional import: say what to install if it fails."""
    try:
        yield
    except ImportError as error:
        raise VoxkinError(f"{error.name} is missing: install the extra voxkin[{extra}]") from error

"""The one way to write what a user asked for, so that no output destroys anything.

An output never replaces a store or audio, and only a model replaces a model. Within a
`checked_run`, it also never replaces a file that the run reads, or another of its outputs.
"""

import os
import stat
import sys
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from voxkin import filetypes
from voxkin.errors import OutputError
from voxkin.files import STANDARD, PathLike, atomic_write, writing_errors

_MAX_LINKS = 40  # as Linux follows


@dataclass
class _Ledger:
    """Names by `_identity`, so that links and other spellings of one file meet."""

    inputs: dict[Hashable, str] = field(default_factory=dict)
    outputs: dict[Hashable, str] = field(default_factory=dict)
    reserved: set[str] = field(default_factory=set)


_ledger: ContextVar[_Ledger | None] = ContextVar("ledger", default=None)


@contextmanager
def checked_run() -> Iterator[None]:
    """Check the block's outputs against its inputs, and against each other."""
    token = _ledger.set(_ledger.get() or _Ledger())
    try:
        yield
    finally:
        _ledger.reset(token)


def note_inputs(paths: Iterable[PathLike]) -> None:
    """Record files that the run reads, and refuse one that is reserved as an output.

    A run reserves its outputs first. Until it has, there is nothing to check, or to record.
    """
    if (ledger := _ledger.get()) and ledger.outputs:
        for path in dict.fromkeys(os.fspath(each) for each in paths):
            if (identity := _identity(path, 0 if path == STANDARD else None)) in ledger.outputs:
                raise OutputError(_would_replace(ledger.outputs[identity], path))
            ledger.inputs[identity] = path


def reserve(path: PathLike, *, model: bool = False) -> None:
    """Check an output before the work, and before any input is read. `model` says it is one."""
    name, descriptor = os.fspath(path), _descriptor(path)
    with writing_errors(path):
        if descriptor is None:
            _check_replaceable(Path(path), model)
    if ledger := _ledger.get():
        identity = _identity(name, descriptor)
        if identity in ledger.inputs:
            raise OutputError(_would_replace(name, ledger.inputs[identity]))
        if identity in ledger.outputs:
            raise OutputError(f"{name}: two of this run's outputs would be written to it")
        ledger.outputs[identity] = name
        ledger.reserved.add(name)


@contextmanager
def open_output(path: PathLike, *, model: bool = False, sync: bool = True) -> Iterator[BinaryIO]:
    """Write a file whole or not at all. Standard output, a pipe or a device is only added to."""
    if not ((ledger := _ledger.get()) and os.fspath(path) in ledger.reserved):
        reserve(path, model=model)
    if not is_stream(path):
        with atomic_write(path, sync=sync) as file:
            yield file
        return
    with writing_errors(path):
        sys.stdout.flush()
        # Opening /dev/stdout anew would empty the file behind it, or write at another position.
        descriptor = _descriptor(path)
        with open(path if descriptor is None else os.dup(descriptor), "wb") as stream:  # noqa: PTH123
            yield stream


def is_stream(path: PathLike) -> bool:
    """Whether the name is `-`, an open descriptor such as /dev/stdout, a pipe or a device."""
    return _descriptor(path) is not None or Path(path).is_char_device() or Path(path).is_fifo()


def _descriptor(path: PathLike) -> int | None:
    if os.fspath(path) == STANDARD:
        return 1
    link = Path(path)
    with suppress(OSError):  # at the first name that is no link
        for _ in range(_MAX_LINKS):
            if link.name.isdecimal() and link.parent.samefile("/dev/fd"):
                return int(link.name)
            link = link.parent / link.readlink()
    return None


def _identity(path: str, descriptor: int | None) -> Hashable:
    try:
        status = os.stat(path if descriptor is None else descriptor)  # noqa: PTH116
    except OSError, ValueError:
        return os.path.realpath(path.replace("\0", ""))
    # A terminal or /dev/null has nothing to lose, so it equals nothing.
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else object()


def _would_replace(output: str, read: str) -> str:
    alias = "" if output == read else f", as {read}"
    return f"{output}: is an input too{alias}, and would be overwritten; choose another name"


def _check_replaceable(path: Path, model: bool) -> None:
    if not path.exists():
        if not os.access(path.parent, os.W_OK):
            raise OutputError(f"{path.parent}: is not a folder that can be written to")
        return
    if not os.access(path, os.W_OK):  # renaming over it would work all the same
        raise OutputError(f"{path}: is read-only, so it is not overwritten")
    if path.is_file() and (held := _protected_content(path, model)):
        raise OutputError(f"{path}: holds {held}, which is never overwritten; choose another name")


def _protected_content(path: Path, model: bool) -> str | None:
    with path.open("rb") as file:
        head = file.read(filetypes.HEAD_BYTES)
    if filetypes.is_model(head):
        return None if model else "a model"
    if filetypes.is_database(head):
        return "a store or another database"
    named = filetypes.suffix(path.name) in (*filetypes.AUDIO_SUFFIXES, *filetypes.ANY_CODING)
    return "audio" if head and (named or filetypes.audio_format(head)) else None

"""Writing a file whole or not at all, and noticing when one has changed."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from voxkin.errors import OutputError

type PathLike = str | os.PathLike[str]
STANDARD = "-"  # the name of standard input or output


@contextmanager
def atomic_write(path: PathLike, *, private: bool = False, sync: bool = True) -> Iterator[BinaryIO]:
    """Open a draft beside `path`, which replaces it once the block ends without an error.

    A file that is replaced passes on its permissions. `private` makes a new one readable by its
    owner alone; `sync` makes it survive a power cut.
    """
    with writing_errors(path):
        target = Path(path).resolve()
        replaced = target.stat() if target.exists() else None
        draft = target.with_name(f".{secrets.token_hex(8)}.draft")
        mode = 0o600 if private or replaced else 0o666
        try:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                yield file
                if sync:
                    file.flush()
                    os.fsync(file.fileno())
            if replaced:
                _pass_on(replaced, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def writing_errors(path: PathLike) -> Iterator[None]:
    """Report in one line why the block could not write to `path`."""
    try:
        yield
    except OSError as error:
        raise OutputError(f"{path}: cannot be written: {error.strerror or error}") from error


def version_of(status: os.stat_result) -> str:
    """What changes when a file does, even if its modification time is put back."""
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _pass_on(old: os.stat_result, new: Path) -> None:
    if hasattr(os, "chown"):
        for owners in (-1, old.st_gid), (old.st_uid, -1):  # only root may do the second
            with suppress(OSError):
                os.chown(new, *owners)
    other_group = new.stat().st_gid != old.st_gid  # which must not gain the old one's rights
    with suppress(PermissionError):  # some file systems have no modes
        new.chmod(stat.S_IMODE(old.st_mode) & ~(stat.S_IRWXG if other_group else 0))

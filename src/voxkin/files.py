"""Writing a file whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

from voxkin.errors import VoxkinError

PathLike: TypeAlias = str | os.PathLike[str]


@contextmanager
def atomic_write(path: PathLike, *, private: bool = False, sync: bool = True) -> Iterator[BinaryIO]:
    """Open a draft beside `path`, which replaces it once the block ends without an error.

    `private` makes it readable by its owner alone; `sync` makes it survive a power cut.
    """
    try:
        if Path(path).is_char_device() or Path(path).is_fifo():  # /dev/stdout must not be replaced
            with Path(path).open("wb") as stream:
                yield stream
            return
        target = Path(path).resolve()
        draft = target.with_name(f".{secrets.token_hex(8)}.draft")
        mode = 0o600 if private else 0o666
        try:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                yield file
                if sync:
                    file.flush()
                    os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise VoxkinError(f"{path}: cannot be written: {error.strerror or error}") from error

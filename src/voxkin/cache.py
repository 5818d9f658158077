"""Results kept on disk under a hash of all that they depend on.

It holds training features, training stages and the analyses of listed recordings, so that passes
stream from disk and a rerun resumes. Comparing, enrolling and verifying keep no speech in it.
"""

import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
import platformdirs

from voxkin import artifact
from voxkin.arrays import Array
from voxkin.errors import AudioError, ModelError, SettingsError, VoxkinError
from voxkin.files import PathLike, atomic_write, version_of

_DEFAULT_GIGABYTES = 10
_SUFFIX = ".voxkin-cache"


class Cache(msgspec.Struct, frozen=True):
    """A folder of results, with a limit on its size."""

    folder: str
    max_bytes: int

    @classmethod
    def open(cls, folder: PathLike | None = None) -> Cache:
        """The cache in `folder`, or in `VOXKIN_CACHE`, or in the user's cache folder."""
        chosen = folder or cache_folder()
        try:
            gigabytes = float(os.environ.get("VOXKIN_CACHE_GB", _DEFAULT_GIGABYTES))
            Path(chosen).mkdir(mode=0o700, parents=True, exist_ok=True)
            return cls(str(Path(chosen).resolve()), int(gigabytes * 1e9))
        except (ValueError, OverflowError) as error:
            raise SettingsError("VOXKIN_CACHE_GB must be a number") from error
        except OSError as error:
            raise VoxkinError(f"{chosen}: cannot hold the cache: {error.strerror}") from error

    def array(self, key: object, compute: Callable[[], Array]) -> Array:
        """The array kept under `key`, which is computed and kept if it is not there."""
        path = self._path(key)
        with suppress(OSError, ValueError, EOFError):  # absent or damaged: compute it again
            stored = np.asarray(np.load(path, mmap_mode="c"))  # mapping is quicker than copying
            os.utime(path)
            return stored
        array = compute()
        with atomic_write(path, private=True, sync=False) as file:
            np.save(file, array, allow_pickle=False)
        return array

    def tree[Value](self, key: object, kind: type[Value], compute: Callable[[], Value]) -> Value:
        """As `array`, for a tree of settings and arrays."""
        if (tree := self.load(key, kind)) is None:
            self.save(key, tree := compute())
        return tree

    def load[Value](self, key: object, kind: type[Value]) -> Value | None:
        """The tree kept under `key`, or None if it is absent or damaged."""
        path = self._path(key)
        with suppress(OSError, ModelError):
            stored = artifact.decode(path.read_bytes(), kind, path.name)
            os.utime(path)
            return stored
        return None

    def save(self, key: object, tree: object) -> None:
        """Keep a tree under `key`, in place of any earlier one."""
        with atomic_write(self._path(key), private=True, sync=False) as file:
            file.write(artifact.encode(tree))

    def trim(self) -> None:
        """Delete the entries that were used longest ago, until the rest fit the limit."""
        entries = []
        for entry in os.scandir(self.folder):
            with suppress(FileNotFoundError):  # another run may be trimming too
                if entry.name.endswith(_SUFFIX):
                    entries.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
        excess = sum(size for _, size, _ in entries) - self.max_bytes
        for _, size, path in sorted(entries):
            if excess <= 0:
                break
            Path(path).unlink(missing_ok=True)
            excess -= size

    def _path(self, key: object) -> Path:
        return Path(self.folder, artifact.fingerprint((_code_version(), key)) + _SUFFIX)


def cache_folder() -> Path:
    """`VOXKIN_CACHE`, or the user's cache folder. Downloaded networks are kept there too."""
    return Path(os.environ.get("VOXKIN_CACHE") or platformdirs.user_cache_dir("voxkin"))


def file_version(path: str) -> str:
    """The part of a key that goes stale with a recording's file."""
    try:
        return version_of(Path(path).stat())
    except OSError as error:
        raise AudioError(f"{path}: {error.strerror}") from error


@cache
def _code_version() -> int:
    return zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.rglob("*.py")))))

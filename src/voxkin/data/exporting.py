"""Writing features and embeddings for other programs."""

import os
import re
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from voxkin.arrays import Array
from voxkin.data.archives import entry_bytes
from voxkin.data.fields import defused, quoted
from voxkin.data.text import write_text
from voxkin.errors import DataError, OutputError
from voxkin.files import PathLike
from voxkin.outputs import is_stream, open_output, reserve

_HTK_USER = 9
_HTK_PERIOD = 100_000  # 10 ms


def write_matrices(path: PathLike, items: Iterable[tuple[str, Array]]) -> None:
    """Write named (dims,) vectors or (rows, dims) matrices in the form that the suffix asks for.

    `.ark` also writes an `.scp`; `.csv` has a row per vector or frame. Anything else is a folder
    with an `.npy` file for each name, or of HTK files if its own name ends in `.htk`. Standard
    output takes CSV.
    """
    target = Path(path)
    if target.suffix.lower() == ".ark":
        _archive(target, items)
    elif target.name.lower().endswith((".csv", ".csv.gz")):
        write_text(target, _table(items, ","))
    elif target.name.lower().endswith((".tsv", ".tsv.gz")):
        write_text(target, _table(items, "\t"))
    elif is_stream(path):
        write_text(path, _table(items, ","))
    else:
        _folder(target, items, "htk" if target.suffix.lower() == ".htk" else "npy")


def reserve_matrices(path: PathLike) -> None:
    """Check the output of `write_matrices` before the work, with an archive's `.scp`."""
    target = Path(path)
    reserve(path)
    if target.suffix.lower() == ".ark":
        script = target.with_suffix(".scp")
        if script.is_file() and not _indexes(script, target):  # nobody named it, so it is kept
            raise OutputError(
                f"{script}: lists other files, and the index of {target.name} would overwrite it; "
                "choose another name"
            )
        reserve(script)


def _indexes(script: Path, archive: Path) -> bool:
    entry = re.compile(rb"[ /\\]%s:\d+\s*\Z" % re.escape(os.fsencode(archive.name)))
    with script.open("rb") as file:
        return all(map(entry.search, file))


def _archive(path: Path, items: Iterable[tuple[str, Array]]) -> None:
    with open_output(path.with_suffix(".scp")) as script, open_output(path) as archive:
        for name, matrix in items:
            if name.split() != [name]:
                raise DataError(f"{path}: Kaldi's names cannot have spaces, as {name!r} does")
            archive.write(f"{name} ".encode())
            script.write(f"{name} {path.absolute()}:{archive.tell()}\n".encode())
            archive.write(entry_bytes(matrix))


def _table(items: Iterable[tuple[str, Array]], gap: str) -> Iterator[str]:
    for position, (name, matrix) in enumerate(items):
        dims = matrix.shape[-1]
        if not position:
            yield gap.join(["id", *(f"x{i}" for i in range(dims))]) + "\n"
        cell, template = quoted(defused(name)), f"{gap}%.9g" * dims + "\n"
        yield "".join(cell + template % tuple(row) for row in np.atleast_2d(matrix).tolist())


def _folder(folder: Path, items: Iterable[tuple[str, Array]], kind: str) -> None:
    written: dict[Path, str] = {}
    for name, matrix in items:
        # Without roots, drives and `..`, a name stays inside the folder.
        parts = name.replace("\\", "/").replace(":", "_").replace("\0", "_").split("/")
        inside = "/".join(part for part in parts if part.strip(". "))
        path = folder / f"{inside or '_'}.{kind}"
        if written.setdefault(path, name) != name:
            raise DataError(f"{path}: would hold both {written[path]!r} and {name!r}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise DataError(f"{path.parent}: cannot be made: {error.strerror}") from error
        if kind == "htk" and matrix.shape[-1] * 4 > 0x7FFF:
            raise DataError(f"{path}: HTK cannot hold {matrix.shape[-1]} dimensions")
        with open_output(path, sync=False) as file:
            if kind == "npy":
                np.save(file, matrix.astype(np.float32), allow_pickle=False)
            else:
                rows, dims = np.atleast_2d(matrix).shape
                file.write(struct.pack(">iihh", rows, _HTK_PERIOD, 4 * dims, _HTK_USER))
                file.write(matrix.astype(">f4").tobytes())

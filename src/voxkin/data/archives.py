"""Kaldi's archives of matrices and vectors.

kaldi-native-io cannot list offsets, and believes any size that a header claims, so entries are
measured here and it is handed only the compressed ones.
"""

import os
import struct
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path

import numpy as np

from voxkin.arrays import Array
from voxkin.data.text import MAX_LINE, opened
from voxkin.errors import DataError
from voxkin.files import PathLike

_PLAIN = {b"FM": "<f4", b"DM": "<f8", b"FV": "<f4", b"DV": "<f8"}
_COMPRESSED = {b"CM": (1, 8), b"CM2": (2, 0), b"CM3": (1, 0)}  # bytes per value and per column


def index(path: PathLike) -> Iterator[tuple[str, int]]:
    """Yield the name and the offset of each entry."""
    with opened(path) as file:
        while name := _word(file).strip():
            yield name.decode(), file.tell()
            if header := _header(file):
                file.seek(header[-1], os.SEEK_CUR)
            else:
                _text(file)


def read_entry(path: PathLike, offset: int) -> Array:
    """The matrix at an offset; a vector is one row."""
    with opened(path) as file:
        file.seek(offset)
        if not (header := _header(file)):
            return _text(file)
        kind, rows, columns, size = header
        if kind in _PLAIN:
            return np.frombuffer(file.read(size), _PLAIN[kind]).reshape(rows, columns)
    try:
        import kaldi_native_io
    except ImportError:
        raise DataError(f"{path}: compressed matrices need `pip install voxkin[kaldi]`") from None
    try:
        # Kaldi runs a name with a bar at either end. This starts with a root and ends in a digit.
        return np.array(
            kaldi_native_io.FloatMatrix.read(f"{Path(path).resolve()}:{offset}").numpy()
        )
    except RuntimeError as error:
        raise DataError(f"{path}: the compressed matrix at {offset} cannot be read") from error


def entry_bytes(matrix: Array) -> bytes:
    """A float32 vector or matrix as it follows its name and a space."""
    sizes = b"".join(struct.pack("<bi", 4, size) for size in matrix.shape)
    return (b"\0BFV " if matrix.ndim == 1 else b"\0BFM ") + sizes + matrix.astype("<f4").tobytes()


def _word(file: BufferedReader) -> bytes:
    start = file.tell()
    word, space, _ = file.read(4096).partition(b" ")
    if word.strip() and not space:
        raise ValueError(f"there is no Kaldi entry at byte {start}")
    file.seek(start + len(word) + 1)
    return word


def _header(file: BufferedReader) -> tuple[bytes, int, int, int] | None:
    """The kind, rows, columns and remaining bytes of a binary entry; None for a text one."""
    start = file.tell()
    if file.read(2) != b"\0B":
        file.seek(start)
        return None
    kind = _word(file)
    if kind not in _PLAIN | _COMPRESSED:
        raise ValueError(f"the entry at byte {start} is not a matrix or a vector")
    layout = "<8xii" if kind in _COMPRESSED else "<xixi" if kind.endswith(b"M") else "<xi"
    length = struct.calcsize(layout)
    rows, columns = (1, *struct.unpack(layout, file.read(length).ljust(length, b"\xff")))[-2:]
    each, per_column = _COMPRESSED.get(kind) or (np.dtype(_PLAIN[kind]).itemsize, 0)
    size = (rows * each + per_column) * columns
    if min(rows, columns) < 0 or size > os.fstat(file.fileno()).st_size - file.tell():
        raise ValueError(f"the entry at byte {start} claims more values than the file holds")
    return kind, rows, columns, size


def _text(file: BufferedReader) -> Array:
    start, rows = file.tell(), [file.readline(MAX_LINE).lstrip()]
    if not rows[0].startswith(b"["):
        raise ValueError(f"there is no matrix or vector at byte {start}")
    while b"]" not in rows[-1]:
        rows.append(file.readline(MAX_LINE))
        if not rows[-1].endswith((b"\n", b"]")):
            raise ValueError(f"the entry at byte {start} has no end")
    cells = (row.strip(b"[] \r\n").split() for row in rows)
    return np.array([list(map(float, row)) for row in cells if row], ndmin=2)

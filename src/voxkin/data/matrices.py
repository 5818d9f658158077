"""Features and embeddings as other programs keep them: NumPy, HTK, Kaldi and tables."""

import re
import struct
import threading
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from tokenize import TokenError

import numpy as np

from voxkin.arrays import Array
from voxkin.data import archives
from voxkin.data.extents import is_boundary
from voxkin.data.fields import is_number
from voxkin.data.layouts import CORPUS_HEADINGS, ROW_NUMBERS
from voxkin.data.recording import Recording
from voxkin.data.tables import Table
from voxkin.data.text import at_line, opened
from voxkin.errors import DataError
from voxkin.files import version_of
from voxkin.filetypes import TABLE_SUFFIXES

_HTK_COMPRESSED = 0o2000
_HTK_INTEGER_KINDS = (0, 5, 10)  # waveform, reflection coefficients, codebook indices
_NOT_MEASURED = {"time", "times", "frame", "frametime", *ROW_NUMBERS}
# Meant as a number, though it has a sign or a unit that is not understood: `(1.5)`, `12%`, `3 dB`.
_NEARLY_A_NUMBER = re.compile(r"[^\w\s]*[\d,]*\d(\.\d+\W*| ?(%|db|hz|m?s)|\.\d+ ?(%|db|hz|m?s))")
_SPARE_ROWS = 3  # Kaldi lets a range run past the end by fewer
_LOADING = threading.Lock()  # so that threads parse a table of vectors once between them


def read_matrix(recording: Recording) -> Array:
    """The finite float32 (rows, dims) matrix of a recording. An embedding is one row."""
    if recording.start or recording.end is not None or recording.channel:
        raise DataError(f"{recording}: only audio has channels and time ranges")
    matrix = _read(Path(recording.path), recording.offset)
    if matrix.dtype.kind not in "fiu" or matrix.ndim not in (1, 2) or not matrix.shape[-1]:
        raise DataError(f"{recording}: holds {matrix.shape} {matrix.dtype}, not rows of numbers")
    with np.errstate(all="ignore"):
        matrix = np.array(_ranged(np.atleast_2d(matrix), recording), np.float32, order="C")
    if not np.isfinite(matrix).all():
        row = np.isfinite(matrix).all(axis=1).argmin() + 1
        raise DataError(f"{recording}: row {row} has a value that is missing or not finite")
    return matrix


def _ranged(matrix: Array, recording: Recording) -> Array:
    """The part that a range such as `[0:99,0:12]` names. A vector's one range is of its values."""
    rows, columns = recording.rows, recording.columns
    if len(matrix) == 1 and not columns:
        rows, columns = None, rows
    for axis, (span, spare) in enumerate([(rows, _SPARE_ROWS), (columns, 0)]):
        if span:
            size = matrix.shape[axis]
            if not span[0] <= span[1] < size + spare or span[0] >= size:
                raise DataError(f"{recording}: the range does not fit a matrix of {matrix.shape}")
            matrix = matrix.take(range(span[0], min(span[1] + 1, size)), axis)
    return matrix


def _read(path: Path, offset: int | None) -> Array:
    suffix = path.suffix.lower()
    if suffix == ".ark":
        if offset is None:
            raise DataError(
                f"{path}: name one entry as {path.name}:OFFSET, or give the archive as the list "
                "of recordings"
            )
        return archives.read_entry(path, offset)
    with opened(path) as file:
        if offset is not None:
            with _LOADING:
                rows = _vectors(path.absolute(), version_of(path.stat()))
            if offset not in rows:
                raise DataError(f"{path}: line {offset} holds no vector")
            return rows[offset]
        if suffix == ".npy":
            try:  # mapping checks the claimed shape against the file, and never unpickles
                return np.lib.format.open_memmap(path, "r")
            except (SyntaxError, TokenError, TypeError, OverflowError) as error:
                raise ValueError("its header is corrupt") from error
        if path.name.lower().endswith(TABLE_SUFFIXES):
            return _frames(path)
        return _htk(file.read())


def _htk(data: bytes) -> Array:
    for order in "><":  # HTK writes big-endian unless told otherwise
        frames, _, size, kind = struct.unpack(f"{order}iiHH", data[:12].ljust(12))
        if size and frames >= 0 and len(data) - 12 - frames * size in (0, 2):  # 2 for a checksum
            break
    else:
        raise ValueError("it is not an HTK file, or its header does not agree with its size")
    body = data[12 : 12 + frames * size]
    if kind & 0o77 in _HTK_INTEGER_KINDS:
        raise ValueError("it is an HTK file of samples or indices, not of features")
    if not kind & _HTK_COMPRESSED:
        return np.frombuffer(body, f"{order}f4").reshape(frames, size // 4)
    scale, bias = np.frombuffer(body[: 4 * size], f"{order}f4").reshape(2, size // 2)
    with np.errstate(all="ignore"):
        values = np.frombuffer(body[4 * size :], f"{order}i2").reshape(-1, size // 2)
        return np.asarray((values + bias) / scale)


def vector_columns(table: Table) -> list[int]:
    """The columns of measurements, by heading (f2 before f10), so that their order is free."""
    stems = {
        column: re.sub(r"\d+", "0", table.header[column].lower())
        for column in table.unread()
        if table.header[column].lower() not in _NOT_MEASURED
        and not (table.roles and is_boundary(table, column))
    }
    numeric = {
        stem
        for column, stem in stems.items()
        if any(is_number(c) or _NEARLY_A_NUMBER.fullmatch(c.lower()) for c in table.cells(column))
    }
    columns = [column for column, stem in stems.items() if stem in numeric]  # x2 goes with x1
    return sorted(
        columns, key=lambda i: re.sub(r"\d+", lambda n: n[0].zfill(9), table.header[i].lower())
    )


def _numbers(table: Table, columns: Iterable[int]) -> Iterator[tuple[int, Array]]:
    for number, row in table.rows():
        with at_line(table.path, number):
            yield number, table.notation.vector([row[column] for column in columns])


@lru_cache(2)
def _vectors(path: Path, version: str) -> dict[int, Array]:
    table = Table(path, CORPUS_HEADINGS, ["path"], ["id"], ["speaker"])
    return dict(_numbers(table, vector_columns(table)))


def _frames(path: Path) -> Array:
    table = Table(path, {})
    first = table.sample[0]
    named = first[1:] if first[0] == "" else first
    counted = len(named) > 2 and named == list(map(str, range(len(named))))  # as pandas heads them
    if counted or not any(cell and is_number(cell) for cell in first):
        table.take_header()
    columns = vector_columns(table) if table.header else range(table.width)
    return np.array([row for _, row in _numbers(table, columns)])

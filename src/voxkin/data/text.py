"""The text of a list, gzipped or not, in chunks of whole lines and within limits."""

import gzip
import io
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from voxkin.errors import DataError
from voxkin.files import STANDARD, PathLike
from voxkin.outputs import note_inputs, open_output

MAX_LINE = 4_000_000  # characters: room for a supervector in a row
MAX_TEXT = 4_000_000_000
MAX_PACKING = 200  # lists shrink up to about 50 times under gzip, bombs up to 1,000

_CHUNK = 1 << 18  # its cells stay in the processor's cache


def problem(path: PathLike, line: int, cause: object) -> DataError:
    """The error for one line of a list."""
    return DataError(f"{path}, line {line}: {cause}")


@contextmanager
def at_line(path: PathLike, line: int) -> Iterator[None]:
    """Add the file and line to errors from code that knows neither."""
    try:
        yield
    except DataError as error:
        raise problem(path, line, error) from None


@contextmanager
def opened(path: PathLike) -> Iterator[io.BufferedReader]:
    """Open a file to read, and report in one line why that or the reading fails."""
    note_inputs([path])
    try:
        with open(os.dup(0) if os.fspath(path) == STANDARD else path, "rb") as file:  # noqa: PTH123
            yield file
    except UnicodeDecodeError:
        raise DataError(f"{path}: is not UTF-8 text; save it as UTF-8") from None
    except (OSError, EOFError, ValueError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise DataError(f"{path}: cannot be read: {cause}") from error


def chunks(path: PathLike) -> Iterator[tuple[int, str]]:
    """Yield the number of a first line, and text from there that ends with a newline."""
    with opened(path) as file:
        packed = file.peek(2).startswith(b"\x1f\x8b")
        measured = packed and file.seekable()
        if measured:
            _probe(path, file)
        source = gzip.GzipFile(fileobj=file) if packed else file
        line, size = 1, 0
        with io.TextIOWrapper(source, encoding="utf-8-sig") as stream:
            while text := stream.read(_CHUNK):
                text += stream.readline(MAX_LINE + 1)
                size += len(text)
                text = text if text.endswith("\n") else text + "\n"
                count = text.count("\n")
                if len(text) - text.rfind("\n", 0, -1) - 2 > MAX_LINE:
                    raise problem(path, line + count - 1, f"is over {MAX_LINE:,} characters long")
                if "\0" in text:
                    raise DataError(f"{path}: is not UTF-8 text; save it as UTF-8")
                if size > MAX_TEXT:
                    raise DataError(f"{path}: holds more than {MAX_TEXT:,} characters")
                if measured:
                    _check_packing(path, file, size)
                yield line, text
                line += count


def _probe(path: PathLike, file: io.BufferedReader) -> None:
    """Unpack the start without parsing it, which finds a bomb far sooner."""
    with gzip.GzipFile(fileobj=file) as stream:
        while file.tell() < _CHUNK and stream.read(_CHUNK):
            _check_packing(path, file, stream.tell())
    file.seek(0)


def _check_packing(path: PathLike, file: io.BufferedReader, unpacked: int) -> None:
    if unpacked > MAX_LINE + MAX_PACKING * file.tell():
        raise DataError(f"{path}: unpacks to over {MAX_PACKING} times its size")


def lines(path: PathLike) -> Iterator[tuple[int, str]]:
    """Yield each line that is neither blank nor a comment, with its number."""
    for first, text in chunks(path):
        for number, line in enumerate(text.split("\n"), first):
            if (line := line.strip()) and not line.startswith("# "):
                yield number, line


def write_text(path: PathLike, parts: Iterable[str]) -> None:
    """Write a file whole or not at all, gzipped if its name ends in `.gz`."""
    encoded = (part.encode(errors="surrogateescape") for part in parts)
    with open_output(path) as file:
        if Path(path).suffix.lower() == ".gz":
            with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as packed:
                packed.writelines(encoded)
        else:
            file.writelines(encoded)

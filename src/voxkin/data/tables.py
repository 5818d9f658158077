"""The one reader of tables: it finds the separator and the header, then yields columns in bulk."""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from statistics import mode

import numpy as np

from voxkin.arrays import Array
from voxkin.data.fields import restored
from voxkin.data.notation import Notation
from voxkin.data.text import chunks, problem
from voxkin.errors import DataError
from voxkin.files import PathLike

_SAMPLE = 200  # lines from which the layout is judged
_DECIMAL_COMMA = re.compile(r"(?<![^ ])[-+]?\d+,\d+(?:[eE][-+]?\d+)?(?![^ ])")


@dataclass(frozen=True)
class Block:
    """Consecutive rows of a table, column by column."""

    path: PathLike
    lines: Sequence[int]
    columns: Sequence[Sequence[str]]

    def convert(self, column: int, parse: Callable[[str], object], dtype: type) -> Array:
        """Parse a column; `parse` refuses a cell with a DataError."""
        cells = iter(self.columns[column])
        try:
            return np.fromiter(map(parse, cells), dtype, len(self.lines))
        except DataError as error:
            raise problem(self.path, self.lines[-1 - len(list(cells))], error) from None


class Table:
    """A table that is read once, from top to bottom.

    `names` gives each role's possible headings. A header has all the roles of one of the
    `needs`, and what is above it is a title. Without one, `roles` is empty.
    """

    def __init__(self, path: PathLike, names: Mapping[str, str], *needs: Collection[str]) -> None:
        self.path, self._names, self._needs = path, names, needs
        self._rest = chunks(path)
        self._top = first, text = next((each for each in self._rest if each[1].strip()), (1, ""))
        numbered = enumerate(text.split("\n"), first)
        filled = (each for each in numbered if each[1].strip(" \t,;") and each[1][:2] != "# ")
        self._head = dict(islice(filled, _SAMPLE))
        self.split_at(_separator(list(self._head.values())))

    def split_at(self, separator: str) -> None:
        """Find the header and the width anew, before any row is read. A space includes tabs."""
        self.separator = separator
        self.header: list[str] = []
        self.roles: dict[str, int] = {}
        first, text = self._top
        rows = {n: row for n, line in self._head.items() if (row := self._cells(n, line))}
        if not rows:
            raise DataError(f"{self.path}: is empty")
        top = {n: _roles(row, self._names) for n, row in islice(rows.items(), 20)}
        if headers := [n for n in top if any(top[n].keys() >= set(need) for need in self._needs)]:
            line = max(headers, key=lambda n: len(top[n]))
            self.header, self.roles, self.width = rows[line], top[line], len(rows[line])
            self._check_header(line)
            start = line + 1
        else:
            self.width = mode(len(row) for row in reversed(rows.values()))
            # With no header to go by, a title is a lone cell or is set off by an empty line.
            start = next(
                n
                for n, row in rows.items()
                if len(row) == self.width or (len(row) > 1 and n + 1 in rows)
            )
        self.sample = [row for n, row in rows.items() if n >= start]
        self._chunks = chain([(start, text.split("\n", start - first)[-1])], self._rest)

    def take_header(self) -> None:
        """Take the first row for a header, although its headings are not known ones."""
        self.header = self.sample.pop(0)
        self.width = len(self.header)

    def words(self, column: int) -> str:
        """A heading as lower-case words: `startTime (s)` gives `start time s`."""
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z\d])", " ", self.header[column])
        return " ".join(re.findall(r"[^\W_]+", spaced.lower()))

    def cells(self, column: int) -> list[str]:
        """The filled cells near the top of a column."""
        return [row[column] for row in self.sample if column < len(row) and row[column]]

    def mostly(self, suits: Callable[[str], object], column: int) -> bool:
        """Whether there are such cells, and half of them or more suit, in lower case."""
        cells = self.cells(column)
        return 2 * sum(bool(suits(cell.lower())) for cell in cells) >= len(cells) > 0

    def unread(self, taken: Iterable[int] = ()) -> list[int]:
        """The headed columns that have no role, and are not `taken` for something else."""
        return sorted(set(range(len(self.header))) - {*self.roles.values(), *taken})

    def refusal(self, column: int, cause: str) -> DataError:
        """The error for a whole column."""
        return problem(self.path, self._header_line, f"the column {self.header[column]!r} {cause}")

    @cached_property
    def notation(self) -> Notation:
        """How the table writes its numbers."""
        return Notation(self.sample, self.separator)

    def numbers(self, block: Block, column: int) -> Array:
        """A column as float64, with NaN where a value is absent."""
        try:
            return block.convert(column, float, np.float64)
        except ValueError:
            return block.convert(column, self.notation.number, np.float64)

    def _check_header(self, line: int) -> None:
        self._header_line = line
        headings = [heading.lower() for heading in self.header]
        for column in self.roles.values():
            if headings.count(headings[column]) > 1:
                raise problem(self.path, line, f"two columns are named {self.header[column]!r}")

    def _cells(self, number: int, line: str) -> list[str]:
        if line.startswith("# "):
            return []
        line = line.replace("\t", " ") if self.separator == " " else line
        if '"' in line:
            reader = csv.reader([line + "\n"], delimiter=self.separator, skipinitialspace=True)
            try:
                cells = next(reader)
            except csv.Error as error:
                raise problem(self.path, number, error) from None
            if cells[-1].endswith("\n"):
                raise problem(self.path, number, "a quote is left open, or a cell has a line break")
        elif self.separator == " ":
            return [cell for cell in line.split(" ") if cell]
        else:
            cells = line.split(self.separator)
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def _rows(self, first: int, text: str) -> Iterator[tuple[int, list[str]]]:
        for number, line in enumerate(text.split("\n"), first):
            if not line or not (row := self._cells(number, line)) or row == self.header:
                continue
            if len(row) > self.width or (len(row) < self.width and not self.header):
                cause = f"has {len(row)} columns, not {self.width}"
                if len(row) > self.width:
                    cause += f"; put quotes round a value that contains {self.separator!r}"
                raise problem(self.path, number, cause)
            yield number, row + [""] * (self.width - len(row))

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield each row below the header, with its line number."""
        for first, text in self._chunks:
            yield from self._rows(first, text)

    def records(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Yield each row's filled cells by role, with its line number."""
        for number, row in self.rows():
            yield number, self.record(row)

    def record(self, row: Sequence[str]) -> dict[str, str]:
        """A row's filled cells by role."""
        return {role: restored(row[column]) for role, column in self.roles.items() if row[column]}

    def blocks(self) -> Iterator[Block]:
        """Yield the same cells as `rows`, with no Python work per row where the text is tidy."""
        for first, text in self._chunks:
            if columns := self._split_tidy(text):
                yield Block(self.path, range(first, first + len(columns[0])), columns)
            elif rows := dict(self._rows(first, text)):
                yield Block(self.path, list(rows), list(zip(*rows.values(), strict=True)))

    def _split_tidy(self, text: str) -> list[list[str]] | None:
        gap, stride, count = self.separator, self.width + 1, text.count("\n")
        text = text.replace("\t", " ") if gap == " " else text
        text = text.replace("\n", f"{gap}\0{gap}")  # a marker cell ends each row
        untidy = {'"', "# ", gap * 2, f" {gap}", f"{gap} "}
        possible = (mark for mark in untidy if all(map(text.__contains__, mark)))  # much quicker
        if not count or text[0] in (gap, " ") or any(mark in text for mark in possible):
            return None
        cells = text.split(gap)[:-1]
        if len(cells) != count * stride or cells[self.width :: stride].count("\0") != count:
            return None
        columns = [cells[column::stride] for column in range(self.width)]
        return None if self.header and self.header[0] in columns[0] else columns


def _separator(lines: list[str]) -> str:
    """The first of tab, semicolon, bar and comma that most lines have; failing those, a space."""
    bare = [re.sub('"[^"]*"', "x", line.strip(" ")) for line in lines]
    bare = [_DECIMAL_COMMA.sub("0", line) if " " in line else line for line in bare]
    for mark in "\t;|,":
        found = [mark in line.rstrip("\t") for line in bare]
        titles = found.index(True) if found and found[-1] else 0
        if titles < 20 and 2 * sum(found) > len(found) - titles:
            return mark
    return " "


def _roles(row: list[str], names: Mapping[str, str]) -> dict[str, int]:
    """The column of each role. Of several headings for a role, the first in `names` wins."""
    columns = {re.sub(r"[\W_]", "", cell.lower()): column for column, cell in enumerate(row)}
    found = ((role, name) for role, known in names.items() for name in reversed(known.split()))
    return {role: columns[name] for role, name in found if name in columns}

"""How one table writes its numbers, which settles whether `1,200` is a fraction."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from voxkin.arrays import Array
from voxkin.data.fields import is_number, to_number
from voxkin.errors import DataError

_EITHER = re.compile(r"[-+−]?[1-9]\d{0,2}([,.])\d{3}")  # thousands, or three decimal places
_FRACTION = re.compile(r"[-+−]?[\d,.]*([,.])\d+(?:[eE][-+]?\d+)?")


class Notation:
    """The marks that may group thousands in a table."""

    def __init__(self, sample: Iterable[Sequence[str]], separator: str) -> None:
        """A mark may group thousands if the other is seen in fractions, or if it splits cells."""
        cells = (cell for row in sample for cell in row if not _EITHER.fullmatch(cell))
        fractions = filter(None, map(_FRACTION.fullmatch, cells))
        decimal = {each[1] for each in fractions if is_number(each[0])}
        self._grouping = {",."[mark == ","] for mark in decimal} if decimal else {separator}

    def number(self, cell: str) -> float:
        """As `to_number`, but a cell whose meaning the table leaves open is refused."""
        if (either := _EITHER.fullmatch(cell)) and either[1] in self._grouping:
            raise DataError(
                f"{cell!r} may be a fraction or thousands; write numbers without grouping them, "
                "and with one kind of decimal mark"
            )
        return to_number(cell)

    def vector(self, cells: Sequence[str]) -> Array:
        """Several cells as float64."""
        if "." not in self._grouping:
            with suppress(ValueError):
                return np.array(cells, np.float64)
        return np.array(list(map(self.number, cells)))

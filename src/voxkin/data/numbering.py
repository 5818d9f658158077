"""Numbering the names in a long list, in the order that they first appear."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count

import numpy as np

from voxkin.arrays import Array

_SLOTS = 1 << 20


class Numbering:
    """A dictionary of 100,000 names waits on memory, so most lookups go by their 64-bit hashes."""

    def __init__(self) -> None:
        self.names = defaultdict[str, int](count().__next__)
        self._recent = np.zeros((_SLOTS, 2), np.int64)  # a hash's complement, and its number

    def __call__(self, names: Sequence[str]) -> Array:
        """Each name's number."""
        keys = ~np.fromiter(map(hash, names), np.int64, len(names))  # never 0, as no hash is −1
        slots = keys & (_SLOTS - 1)
        found, numbers = self._recent.take(slots, axis=0).T
        missed = np.flatnonzero(found != keys)
        numbers[missed] = [self.names[names[place]] for place in missed.tolist()]
        self._recent[slots[missed]] = np.column_stack([keys[missed], numbers[missed]])
        return np.array(numbers, np.int32)

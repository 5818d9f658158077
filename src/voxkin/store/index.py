"""The names and sketches of a store's speakers, kept in memory and in step with its file.

Every method first reads the file's log of changes, within the caller's transaction. So its answer
is always that of the state which the caller sees, whichever process wrote it.
"""

import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from sqlite3 import Connection

import numpy as np

from voxkin.arrays import Array
from voxkin.errors import UnknownSpeakerError
from voxkin.frontend.inputs import InputKind
from voxkin.kernels.bits import hamming_distances
from voxkin.store import rows
from voxkin.store.names import checked_name, name_key
from voxkin.store.rows import CARDS, Card, Speaker
from voxkin.store.sketches import SHORTLIST, WORD

_CARDS_AT_ONCE = 20_000
_CODES = {None: 0} | {kind: code for code, kind in enumerate(InputKind, 1)}
_FACTS = np.dtype([("recordings", np.int32), ("seconds", np.float64)])


class Index:
    """Arrays have a row for each cell of the table of cards."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._clear()

    def load_some(self, database: Connection) -> bool:
        """Read some of what is missing, and say whether that was all."""
        with self._lock:
            return self._advance(database)

    def version(self, database: Connection) -> tuple[int, int]:
        """What changes with the speakers."""
        with self._current(database):
            return self._version

    def find(self, database: Connection, name: str) -> int | None:
        """The card whose name is spelt so or, failing that, looks the same."""
        name, key = checked_name(name), name_key(name)
        with self._current(database):
            spellings = name, key, *sorted(self._unusual.get(key, ()))
            return next((self._cells[each] for each in spellings if each in self._cells), None)

    def enrolled(self, database: Connection, name: str) -> int:
        """As `find`, for a speaker who must be there."""
        if (found := self.find(database, name)) is None:
            raise UnknownSpeakerError(f"nobody is enrolled as {name!r}")
        return found

    def speakers(self, database: Connection) -> list[Speaker]:
        """All of them, in the order of their names."""
        with self._current(database):
            names = sorted(self._cells)
            facts = self._facts[[self._cells[name] for name in names]].tolist()
        return [rows.summarize(name, *each) for name, each in zip(names, facts, strict=True)]

    def counts(self, database: Connection) -> dict[InputKind, int]:
        """How many speakers there are of each kind that has any."""
        with self._current(database):
            counts = {
                kind: int(np.count_nonzero(self._kinds == _CODES[kind])) for kind in InputKind
            }
        return {kind: count for kind, count in counts.items() if count}

    def nearest(
        self, database: Connection, kind: InputKind, band: InputKind, sketch: bytes, most: int
    ) -> list[int]:
        """The cards of this kind whose sketches in this band are nearest to this one, in order.

        If they all fit on a shortlist, or there is no sketch, all are given as they lie.
        """
        with self._current(database):
            cells = np.flatnonzero(self._kinds == _CODES[kind])
            if len(cells) > SHORTLIST and sketch:
                query, distances = np.frombuffer(sketch, WORD), np.empty_like(cells)
                hamming_distances(self._sketches[band], cells, query, distances)
                cells = (
                    np.sort(np.partition(distances << 32 | cells, min(most, len(cells)) - 1)[:most])
                    & 0xFFFFFFFF
                )
        found: list[int] = cells.tolist()
        return found

    @contextmanager
    def _current(self, database: Connection) -> Iterator[None]:
        with self._lock:
            while not self._advance(database):
                pass
            yield

    def _clear(self) -> None:
        self._version, self._last = (0, 0), 0  # the last change and the last cell that were read
        self._cells: dict[str, int] = {}
        self._names: dict[int, str] = {}
        self._unusual: dict[str, set[str]] = {}  # names that differ from their key, by that key
        self._kinds, self._facts = np.zeros(0, np.int8), np.zeros(0, _FACTS)
        self._sketches: dict[InputKind, Array] = {}

    def _advance(self, database: Connection) -> bool:
        query = "SELECT revision, token, card FROM changes WHERE revision >= ? ORDER BY revision"
        changes = database.execute(query, self._version[:1]).fetchall() if self._last else []
        if not changes or changes[0][:2] != self._version:
            self._clear()
            changes = database.execute("SELECT max(revision), token, 0 FROM changes").fetchall()
        last = CARDS.last(database)
        if len(changes) == 1 and last == self._last:
            self._version = changes[0][:2]
            return True
        changed = {cell for *_, cell in changes[1:] if cell <= self._last}
        contents = [(cell, CARDS.get(database, cell)) for cell in changed]
        contents += CARDS.after(database, self._last, _CARDS_AT_ONCE)
        cards = {cell: rows.decode_card(content) for cell, content in contents if content}
        self._version = 0, 0  # so that an interrupted update is done again from the start
        for cell in changed & self._names.keys():
            self._drop(cell)
        self._add(cards, last)
        self._version, self._last = changes[-1][:2], max(self._last, *(it[0] for it in contents))
        return self._last == last

    def _drop(self, cell: int) -> None:
        del self._cells[name := self._names.pop(cell)]
        if others := self._unusual.pop(key := name_key(name), set()) - {name}:
            self._unusual[key] = others
        for column in self._kinds, self._facts, *self._sketches.values():
            column[cell] = 0

    def _add(self, cards: Mapping[int, Card], last: int) -> None:
        by_band: dict[InputKind, dict[int, bytes]] = defaultdict(dict)
        for cell, card in cards.items():
            self._cells[card.name], self._names[cell] = cell, card.name
            if (key := name_key(card.name)) != card.name:
                self._unusual.setdefault(key, set()).add(card.name)
            for band, sketch in card.sketches.items():
                by_band[band][cell] = sketch
        self._kinds, self._facts = _with_row(self._kinds, last), _with_row(self._facts, last)
        self._kinds[list(cards)] = [_CODES[each.kind] for each in cards.values()]
        self._facts[list(cards)] = [(len(it.recordings), it.seconds) for it in cards.values()]
        for band, found in by_band.items():
            words = np.frombuffer(b"".join(found.values()), WORD).reshape(len(found), -1)
            self._sketches[band] = _with_row(self._sketches.get(band, words[:0]), last)
            self._sketches[band][list(found)] = words
        self._sketches = {band: _with_row(each, last) for band, each in self._sketches.items()}


def _with_row(column: Array, row: int) -> Array:
    """Room is set aside for growth. Until it is written to, it takes no memory."""
    if row < len(column):
        return column
    grown = np.zeros((row + row // 4 + 64, *column.shape[1:]), column.dtype)
    grown[: len(column)] = column
    return grown

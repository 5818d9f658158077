"""One state of a store at a time: a transaction on its file, with its model and its index."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

from voxkin.errors import StoreError
from voxkin.model.model import Model, decode_model
from voxkin.store.database import Database
from voxkin.store.index import Index


class State(NamedTuple):
    """What one transaction sees."""

    database: Connection
    model: Model
    index: Index  # type: ignore[assignment]  # it hides the method of tuples


class Contents:
    """It follows the file, even if that is replaced."""

    def __init__(self, path: Path, first_model: Callable[[], bytes] | None) -> None:
        self.file, self._index = Database(path, first_model), Index()
        self._lock = threading.Lock()
        self._model: tuple[bytes, Model] | None = None

    @property
    def model(self) -> Model:
        """The store's model, without the cost of reading its speakers."""
        with self.file.reading() as database:
            return self.model_in(database)

    @contextmanager
    def reading(self, made_with: Model | None = None) -> Iterator[State]:
        """`made_with` is the model of any voiceprints that the caller brings."""
        while True:  # a large index is read in several transactions, so that no writer waits long
            with self.file.reading() as database:
                if self._index.load_some(database):
                    yield self._state(database, made_with)
                    return

    @contextmanager
    def writing(self, made_with: Model | None = None) -> Iterator[State]:
        """As `reading`. Ask the index before the first write: it should hold only what commits."""
        with self.reading():
            pass
        with self.file.writing() as database:
            yield self._state(database, made_with)

    def model_in(self, database: Connection) -> Model:
        """The last row of its table. It is known by its header, which holds its checksum."""
        (row,) = database.execute("SELECT max(rowid) FROM model").fetchone()
        with self._lock, database.blobopen("model", "file", row, readonly=True) as file:
            header = file.read(min(int.from_bytes(file.read(8), "little"), len(file)))
            if self._model is None or self._model[0] != header:
                file.seek(0)
                self._model = header, decode_model(file.read(), str(self.file.path))
            return self._model[1]

    def _state(self, database: Connection, made_with: Model | None) -> State:
        model = self.model_in(database)
        if made_with and made_with.identity != model.identity:
            raise StoreError(f"{self.file.path}: was replaced meanwhile; try again")
        return State(database, model, self._index)

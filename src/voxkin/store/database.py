"""The store's file: private, transactional, and scrubbed of whatever is removed."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import platformdirs

from voxkin.errors import StoreError

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"VXKN")
_WAIT_SECONDS = 60  # for another writer
_SCHEMA = (
    "CREATE TABLE model (file BLOB NOT NULL)",
    "CREATE TABLE revisions (model INTEGER NOT NULL, speakers INTEGER NOT NULL)",
    "INSERT INTO revisions VALUES (0, 0)",
    """CREATE TABLE recordings (
        speaker TEXT NOT NULL, digest BLOB NOT NULL, seconds REAL NOT NULL,
        voiceprint BLOB NOT NULL, UNIQUE (speaker, digest))""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


def default_path() -> Path:
    chosen = os.environ.get("VOXKIN_STORE")
    return Path(chosen) if chosen else platformdirs.user_data_path("voxkin") / "speakers.db"


class Database:
    def __init__(self, path: Path, first_model: Callable[[], bytes] | None) -> None:
        """Open the file. With `first_model`, make it if it is not there."""
        self.path = path
        try:
            if first_model and not path.exists():
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                path.touch(mode=0o600)  # SQLite gives its journal the same mode
            if first_model and not path.stat().st_size:
                path.chmod(0o600)
        except OSError as error:
            raise StoreError(f"{path}: cannot be created: {error.strerror}") from error
        if not path.exists():
            raise StoreError(f"{path}: no such store; enrolling a speaker creates it")
        with self.reading() as database:
            ready = self._is_ready(database)
        if not ready and first_model is None:
            raise StoreError(f"{path}: the store is empty; enrol a speaker first")
        if not ready and first_model:
            with self.writing() as database:
                if not self._is_ready(database):  # another process may have been quicker
                    for statement in _SCHEMA:
                        database.execute(statement)
                    database.execute("INSERT INTO model VALUES (?)", [first_model()])

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._connected() as database, database:
            database.execute("BEGIN")
            yield database

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self._connected() as database, database:
            database.execute("BEGIN IMMEDIATE")
            yield database

    def scrub(self) -> None:
        """Rebuild the file. Deleting zeroes a row, but not copies left by moves between pages."""
        with self._connected() as database:
            database.execute("VACUUM")

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        # A connection for each use serves threads. The rollback journal, unlike a write-ahead
        # log, keeps no old pages after a commit.
        address = f"{self.path.absolute().as_uri()}?mode=rw"
        try:
            connection = sqlite3.connect(address, _WAIT_SECONDS, isolation_level=None, uri=True)
            with closing(connection):
                for pragma in "secure_delete = ON", "synchronous = EXTRA", "trusted_schema = OFF":
                    connection.execute(f"PRAGMA {pragma}")
                yield connection
        except sqlite3.Error as error:
            raise StoreError(f"{self.path}: {error}") from error

    def _is_ready(self, database: sqlite3.Connection) -> bool:
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            return False
        if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise StoreError(f"{self.path}: not a Voxkin store")
        if (version := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
            raise StoreError(
                f"{self.path}: written by a newer Voxkin (format {version}); upgrade it"
            )
        return True

"""The store's file: private, transactional, and brought up to the present format."""

import logging
import os
import sqlite3
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import platformdirs

from voxkin.errors import StoreError
from voxkin.files import version_of
from voxkin.store import rows
from voxkin.store.migration import migrate

_log = logging.getLogger(__name__)

FORMAT_VERSION = 2
_APPLICATION_ID = int.from_bytes(b"VXKN")
_WAIT_SECONDS = 60  # for another writer
_CHECKPOINT_MILLISECONDS = 5000  # for other programs to stop reading
_SCHEMA = (
    "CREATE TABLE model (file BLOB NOT NULL)",
    *rows.SCHEMA,
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_PRAGMAS = (
    "secure_delete = ON",
    "synchronous = EXTRA",
    "trusted_schema = OFF",
    "temp_store = MEMORY",  # or voiceprints could spill into the system's temporary folder
)


def default_path() -> Path:
    """`$VOXKIN_STORE`, or a file in the user's data folder."""
    chosen = os.environ.get("VOXKIN_STORE")
    return Path(chosen) if chosen else platformdirs.user_data_path("voxkin") / "speakers.db"


class _Copy(NamedTuple):
    version: str  # of the file that it was made from
    address: str
    keeper: sqlite3.Connection  # it lasts as long as this is open


class Database:
    """Transactions on one SQLite file."""

    def __init__(self, path: Path, first_model: Callable[[], bytes] | None) -> None:
        """Open the file. With `first_model`, make it if it is not there."""
        self.path, self._migrating = path, threading.Lock()
        self._copy: _Copy | None = None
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
        with self._transaction("BEGIN") as database:
            empty = not self._format(database)
        if empty and first_model:
            with self._transaction("BEGIN IMMEDIATE") as database:
                if not self._format(database):  # another may have been quicker
                    for statement in _SCHEMA:
                        database.execute(statement)
                    database.execute("INSERT INTO model VALUES (?)", [first_model()])
        with self.reading():
            pass

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """A transaction that sees one state of the file."""
        with self._transaction("BEGIN") as database:
            if self._is_current(database):
                yield database
                return
        with self._transaction("BEGIN", self._migrated()) as database:
            yield database

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction that waits for other writers, and commits if the block succeeds."""
        with self._transaction("BEGIN IMMEDIATE") as database:
            self._upgrade(database)
            yield database

    def empty_log(self) -> None:
        """Another program may have turned on a write-ahead log, which keeps old pages.

        A removal stands even if this fails, so that is a warning and not an error.
        """
        try:
            with self._connected() as database:
                database.execute(f"PRAGMA busy_timeout = {_CHECKPOINT_MILLISECONDS}")
                if database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    raise StoreError(f"{self.path}: another program is reading its write-ahead log")
        except StoreError as error:
            _log.warning(
                "The speaker is removed, but traces may stay until the next removal (%s).",
                error.problem,
            )

    def _migrated(self) -> str | None:
        """Migrate the file. If it cannot be written, give the address of a migrated copy."""
        with self._migrating:
            version = version_of(self.path.stat())
            if self._copy is None or self._copy.version != version:
                with suppress(StoreError), self.writing():
                    self._copy = None
                    return None
                address = f"file:/{uuid.uuid4()}?vfs=memdb"
                copy = _Copy(version, address, sqlite3.connect(address, uri=True))
                with self._connected() as database:
                    database.backup(copy.keeper)
                with self._transaction("BEGIN IMMEDIATE", address) as database:
                    self._upgrade(database)
                self._copy = copy
            return self._copy.address

    def _upgrade(self, database: sqlite3.Connection) -> None:
        if not self._is_current(database):
            migrate(database, str(self.path))
            database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    @contextmanager
    def _transaction(self, begin: str, address: str | None = None) -> Iterator[sqlite3.Connection]:
        with self._connected(address) as database, database:
            database.execute(begin)
            yield database

    @contextmanager
    def _connected(self, address: str | None = None) -> Iterator[sqlite3.Connection]:
        # A connection for each use serves threads. The rollback journal, unlike a write-ahead
        # log, keeps no old pages after a commit.
        address = address or f"{self.path.absolute().as_uri()}?mode=rw"
        try:
            connection = sqlite3.connect(
                address, timeout=_WAIT_SECONDS, isolation_level=None, uri=True
            )
            with closing(connection):
                for pragma in _PRAGMAS:
                    connection.execute(f"PRAGMA {pragma}")
                yield connection
        except sqlite3.Error as error:
            raise StoreError(f"{self.path}: {error}") from error

    def _is_current(self, database: sqlite3.Connection) -> bool:
        if not (version := self._format(database)):
            raise StoreError(f"{self.path}: the store is empty; enrol a speaker first")
        return version == FORMAT_VERSION

    def _format(self, database: sqlite3.Connection) -> int:
        """0 for a file that has no tables yet."""
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            return 0
        if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise StoreError(f"{self.path}: not a Voxkin store")
        if (version := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
            raise StoreError(
                f"{self.path}: written by a newer Voxkin (format {version}); upgrade it"
            )
        return int(version)

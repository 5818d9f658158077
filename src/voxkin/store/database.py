"""The store's file: private, transactional, and scrubbed of whatever is removed."""

import logging
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import platformdirs

from voxkin.errors import StoreError
from voxkin.files import version_of

_log = logging.getLogger(__name__)

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"VXKN")
_WAIT_SECONDS = 60  # for another writer
_CHECKPOINT_MILLISECONDS = 5000  # for other programs to stop reading
_RECORDINGS = """CREATE TABLE recordings (
        speaker TEXT NOT NULL, digest BLOB NOT NULL, seconds REAL NOT NULL,
        voiceprint BLOB NOT NULL, UNIQUE (speaker, digest))"""
_SCHEMA = (
    "CREATE TABLE model (file BLOB NOT NULL)",
    "CREATE TABLE revisions (model INTEGER NOT NULL, speakers INTEGER NOT NULL)",
    "INSERT INTO revisions VALUES (0, 0)",
    _RECORDINGS,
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


class Database:
    """Transactions on one SQLite file."""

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
        with self._transaction("BEGIN") as database:
            ready = self._is_ready(database)
        if not ready:
            with self._transaction("BEGIN IMMEDIATE") as database:
                if first_model and not self._is_ready(database):  # another may have been quicker
                    for statement in _SCHEMA:
                        database.execute(statement)
                    database.execute("INSERT INTO model VALUES (?)", [first_model()])
                self._check(database)

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """A transaction that sees one state of the file."""
        with self._transaction("BEGIN") as database:
            self._check(database)
            yield database

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction that waits for other writers, and commits if the block succeeds."""
        with self._transaction("BEGIN IMMEDIATE") as database:
            self._check(database)
            yield database

    def version(self, database: sqlite3.Connection) -> tuple[int, str]:
        """What changes with the speakers. Another file in this place may have the same revision."""
        (revision,) = database.execute("SELECT speakers FROM revisions").fetchone()
        try:
            return revision, version_of(self.path.stat())
        except OSError as error:
            raise StoreError(f"{self.path}: {error.strerror}") from error

    def model_header(self, database: sqlite3.Connection) -> bytes:
        """The start of the stored model's file, which holds its checksum."""
        (row,) = database.execute("SELECT rowid FROM model").fetchone()
        with database.blobopen("model", "file", row, readonly=True) as file:
            return file.read(min(int.from_bytes(file.read(8), "little"), len(file)))

    def scrub(self) -> None:
        """Deleting zeroes a row, but not copies left by moves between pages, or in a log.

        The deletion stands even if this fails, so that is a warning and not an error.
        """
        faults = []
        for step in self._rebuild, self._empty_log:
            try:
                step()
            except StoreError as error:
                faults.append(error.problem)
        if faults:
            _log.warning(
                "The speaker is removed, but traces may stay until the next removal (%s).",
                faults[0],
            )

    def _rebuild(self) -> None:
        """Row by row, into the pages just freed. VACUUM would copy the store elsewhere."""
        with self.writing() as database:
            database.execute("ALTER TABLE recordings RENAME TO stale")
            database.execute(_RECORDINGS)
            for row in database.execute("SELECT rowid FROM stale ORDER BY rowid").fetchall():
                database.execute("INSERT INTO recordings SELECT * FROM stale WHERE rowid = ?", row)
                database.execute("DELETE FROM stale WHERE rowid = ?", row)
            database.execute("DROP TABLE stale")

    def _empty_log(self) -> None:
        """Another program may have turned on a write-ahead log, which keeps old pages."""
        with self._connected() as database:
            database.execute(f"PRAGMA busy_timeout = {_CHECKPOINT_MILLISECONDS}")
            if database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise StoreError(f"{self.path}: another program is reading its write-ahead log")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self._connected() as database, database:
            database.execute(begin)
            yield database

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        # A connection for each use serves threads. The rollback journal, unlike a write-ahead
        # log, keeps no old pages after a commit.
        address = f"{self.path.absolute().as_uri()}?mode=rw"
        try:
            connection = sqlite3.connect(address, _WAIT_SECONDS, isolation_level=None, uri=True)
            with closing(connection):
                for pragma in _PRAGMAS:
                    connection.execute(f"PRAGMA {pragma}")
                yield connection
        except sqlite3.Error as error:
            raise StoreError(f"{self.path}: {error}") from error

    def _check(self, database: sqlite3.Connection) -> None:
        if not self._is_ready(database):
            raise StoreError(f"{self.path}: the store is empty; enrol a speaker first")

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

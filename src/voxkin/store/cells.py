"""Tables of bytes that can be erased without a trace, in a time that does not grow with them.

When SQLite deletes or resizes a row it moves others between pages, and leaves stale copies of them
behind. So a row here is never deleted or resized: it is zeroed where it lies, and later reused.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from sqlite3 import Connection

from voxkin.errors import StoreError

SPARE = """CREATE TABLE spare (
    owner TEXT, size INTEGER, id INTEGER, PRIMARY KEY (owner, size, id)) WITHOUT ROWID"""
_PREFIX = 4  # bytes, which give the length of the content
_GRAIN = 64  # so that contents of about one size can take each other's places


@dataclass(frozen=True)
class Cells:
    """One such table. Its methods work within the caller's transaction."""

    table: str

    @property
    def schema(self) -> str:
        """The statement that creates it."""
        return f"CREATE TABLE {self.table} (id INTEGER PRIMARY KEY, data BLOB NOT NULL)"

    def put(self, database: Connection, content: bytes) -> int:
        """Keep the bytes, and return their cell."""
        data = len(content).to_bytes(_PREFIX, "little") + content
        fitting = "SELECT * FROM spare WHERE owner = ? AND size BETWEEN ? AND ? ORDER BY size, id"
        if spare := database.execute(fitting, [self.table, len(data), 2 * len(data)]).fetchone():
            database.execute("DELETE FROM spare WHERE (owner, size, id) = (?, ?, ?)", spare)
            with database.blobopen(self.table, "data", spare[2]) as cell:
                cell.write(data)
            return int(spare[2])
        data += bytes(-len(data) % _GRAIN)
        return database.execute(f"INSERT INTO {self.table} VALUES (NULL, ?)", [data]).lastrowid or 0

    def get(self, database: Connection, cell: int) -> memoryview:
        """A cell's content, which is empty if it was erased."""
        row = database.execute(f"SELECT data FROM {self.table} WHERE id = ?", [cell]).fetchone()
        return _content(row and row[0])

    def after(self, database: Connection, cell: int, most: int) -> Iterator[tuple[int, memoryview]]:
        """The cells that follow this one, with their contents."""
        query = f"SELECT id, data FROM {self.table} WHERE id > ? ORDER BY id LIMIT ?"
        return ((each, _content(data)) for each, data in database.execute(query, [cell, most]))

    def last(self, database: Connection) -> int:
        """The highest cell, or 0."""
        return database.execute(f"SELECT max(id) FROM {self.table}").fetchone()[0] or 0

    def erase(self, database: Connection, cell: int) -> None:
        """Zero a cell, and keep it for reuse."""
        with database.blobopen(self.table, "data", cell) as data:
            data.write(bytes(size := len(data)))
        database.execute("INSERT INTO spare VALUES (?, ?, ?)", [self.table, size, cell])


def _content(data: object) -> memoryview:
    if not isinstance(data, bytes):
        raise StoreError("a stored voiceprint is damaged (its row is missing)")
    return memoryview(data)[_PREFIX : _PREFIX + int.from_bytes(data[:_PREFIX], "little")]

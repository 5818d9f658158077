"""Bringing a store of format 1, which had one table of recordings, up to the present format."""

from sqlite3 import Connection

from voxkin import parallel
from voxkin.errors import StoreError
from voxkin.model.model import decode_model
from voxkin.store import rows


def migrate(database: Connection, name: str) -> None:
    """Within the caller's transaction. Each recording's bytes are carried over as they are."""
    model = decode_model(database.execute("SELECT file FROM model").fetchone()[0], name)
    for statement in rows.SCHEMA:
        database.execute(statement)
    query = "SELECT digest, voiceprint FROM recordings WHERE speaker = ?"
    names = [each for (each,) in database.execute("SELECT DISTINCT speaker FROM recordings")]
    for batch in parallel.batches(names, 64):
        speakers = {each: dict(database.execute(query, [each])) for each in batch}
        # Deleted first, so that the new rows take their pages and the file does not double.
        database.executemany("DELETE FROM recordings WHERE speaker = ?", zip(batch))
        for speaker, held in list(speakers.items()):
            try:
                rows.unpacked(held)
            except StoreError:
                rows.write_damaged(database, speaker, speakers.pop(speaker))
        rows.write(database, model, speakers)
    database.execute("DROP TABLE recordings")
    database.execute("DROP TABLE revisions")

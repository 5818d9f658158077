"""The tables of a store, within a transaction. Each speaker has a card, and some recordings."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from sqlite3 import Connection

import msgspec

from voxkin.errors import StoreError
from voxkin.frontend.inputs import InputKind
from voxkin.model.model import Model
from voxkin.model.voiceprint import Voiceprint
from voxkin.store.cells import SPARE, Cells
from voxkin.store.packing import pack, unpack
from voxkin.store.replays import StoredRecording
from voxkin.store.sketches import sketches

ENOUGH_SECONDS = 20.0  # of speech: less can be verified against, with more inconclusive answers
CARDS, _RECORDINGS = Cells("cards"), Cells("voiceprints")
SCHEMA = (
    CARDS.schema,
    _RECORDINGS.schema,
    SPARE,
    "CREATE TABLE lengths (voiceprint INTEGER PRIMARY KEY, seconds REAL NOT NULL)",
    "CREATE INDEX by_length ON lengths (seconds)",
    # The token tells this history from that of another file with as many revisions.
    "CREATE TABLE changes (revision INTEGER PRIMARY KEY, token INTEGER, card INTEGER)",
    "INSERT INTO changes VALUES (NULL, random(), 0)",
)
_DIGEST_BYTES = 32
_NEAREST = 4  # longer recordings of any speaker, and as many shorter, in which a replay is sought
_CHANGES_KEPT = 10_000  # a reader that is further behind starts again


class Speaker(msgspec.Struct, frozen=True):
    """An enrolled speaker.

    Attributes
    ----------
    name : str
        The name, as it is stored.
    recordings : int
        How many recordings were enrolled.
    seconds : float
        The amount of speech in them.
    seconds_needed : float
        How much more would make 20 s. With less, more answers are inconclusive.
    """

    name: str
    recordings: int
    seconds: float
    seconds_needed: float


class EnrolledRecording(msgspec.Struct, frozen=True):
    """One recording of an enrolled speaker. A store keeps neither its audio nor its name.

    Attributes
    ----------
    id : str
        What `Store.remove` knows it by.
    seconds : float
        The amount of speech in it.
    """

    id: str
    seconds: float


class Card(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """All that a search needs of a speaker."""

    name: str
    recordings: list[int]  # cells
    seconds: float
    kind: InputKind | None  # None if a recording is damaged, so that nothing can be scored
    sketches: dict[InputKind, bytes]


_DECODER = msgspec.msgpack.Decoder(Card)


def summarize(name: str, recordings: int, seconds: float) -> Speaker:
    """A speaker as users see one."""
    needed = max(ENOUGH_SECONDS - seconds, 0.0)
    return Speaker(name, recordings, round(seconds, 2), round(needed, 2))


def decode_card(content: memoryview) -> Card:
    """The card in a cell that is not empty."""
    try:
        return _DECODER.decode(content)
    except msgspec.DecodeError as error:
        raise StoreError(f"a stored speaker is damaged ({error})") from error


def card(database: Connection, cell: int) -> Card:
    """The card in a cell."""
    return decode_card(CARDS.get(database, cell))


def packed(database: Connection, cell: int) -> dict[bytes, bytes]:
    """The recordings on a card, as `pack` made them, by their digests."""
    return packed_in(database, card(database, cell).recordings)


def nearest_in_length(database: Connection, seconds: float) -> list[StoredRecording]:
    """Of all speakers' recordings, the few that are likeliest to be one with so much speech."""
    sides = "seconds >= ? ORDER BY seconds", "seconds < ? ORDER BY seconds DESC"
    queries = (f"SELECT voiceprint FROM lengths WHERE {side} LIMIT {_NEAREST}" for side in sides)
    cells = [cell for query in queries for (cell,) in database.execute(query, [seconds])]
    return [each for cell in cells for each in unpacked(packed_in(database, [cell]))]


def recording_id(digest: bytes) -> str:
    """A recording's digest as users see it."""
    return digest[:6].hex()


def unpacked(held: Mapping[bytes, bytes]) -> list[StoredRecording]:
    """The recordings that `packed` gave."""
    return list(map(unpack, held.values()))


def merged(held: Iterable[StoredRecording]) -> Voiceprint:
    """The voiceprint of several recordings together."""
    return Voiceprint.merge([each.voiceprint for each in held])


def digest_of(recording: StoredRecording) -> bytes:
    """Of the voiceprint alone, so that a recording is known with its fingerprint or without."""
    return hashlib.sha256(pack(recording.voiceprint)).digest()


def write(
    database: Connection, model: Model, speakers: Mapping[str, Mapping[bytes, bytes]]
) -> list[Speaker]:
    """Add speakers who have no card, each with recordings as `packed` gives them."""
    held = [unpacked(each) for each in speakers.values()]
    voiceprints, written = list(map(merged, held)), []
    columns = speakers.items(), held, voiceprints, sketches(model, voiceprints)
    for (name, own), recordings, voiceprint, sketch in zip(*columns, strict=True):
        cells = [_RECORDINGS.put(database, digest + data) for digest, data in own.items()]
        lengths = zip(cells, (each.voiceprint.seconds for each in recordings), strict=True)
        database.executemany("INSERT INTO lengths VALUES (?, ?)", lengths)
        _put(database, Card(name, cells, voiceprint.seconds, voiceprint.kind, sketch))
        written.append(summarize(name, len(cells), voiceprint.seconds))
    return written


def write_damaged(database: Connection, name: str, held: Mapping[bytes, bytes]) -> None:
    """Keep a speaker whose recordings cannot be read, so that they can be listed and removed."""
    cells = [_RECORDINGS.put(database, digest + data) for digest, data in held.items()]
    _put(database, Card(name, cells, 0, None, {}))


def erase(database: Connection, cell: int) -> None:
    """Zero a card and its recordings."""
    for recording in card(database, cell).recordings:
        _RECORDINGS.erase(database, recording)
        database.execute("DELETE FROM lengths WHERE voiceprint = ?", [recording])
    CARDS.erase(database, cell)
    _note_change(database, cell)


def packed_in(database: Connection, cells: Sequence[int]) -> dict[bytes, bytes]:
    """As `packed`, from the recordings' own cells."""
    contents = (_RECORDINGS.get(database, cell) for cell in cells)
    return {bytes(each[:_DIGEST_BYTES]): bytes(each[_DIGEST_BYTES:]) for each in contents}


def _put(database: Connection, new: Card) -> None:
    _note_change(database, CARDS.put(database, msgspec.msgpack.encode(new)))


def _note_change(database: Connection, cell: int) -> None:
    database.execute("INSERT INTO changes VALUES (NULL, random(), ?)", [cell])
    database.execute(
        "DELETE FROM changes WHERE revision < last_insert_rowid() - ?", [_CHANGES_KEPT]
    )

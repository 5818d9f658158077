"""The table of recordings, within a transaction."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from operator import itemgetter
from sqlite3 import Connection

import msgspec

from voxkin.errors import UnknownSpeakerError
from voxkin.model.voiceprint import Voiceprint
from voxkin.store.names import checked_name, name_key
from voxkin.store.packing import pack, unpack
from voxkin.store.replays import StoredRecording

ENOUGH_SECONDS = 20.0  # of speech: less can be verified against, with more inconclusive answers
_NEAREST = 8  # recordings of other speakers, among which a replay is sought too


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


def find(database: Connection, name: str) -> str | None:
    """The stored name that is spelt so or, failing that, looks the same."""
    name, key = checked_name(name), name_key(name)
    for spelling in name, key:
        if database.execute("SELECT 1 FROM recordings WHERE speaker = ?", [spelling]).fetchone():
            return spelling
    unusual = "SELECT DISTINCT speaker FROM recordings WHERE speaker GLOB ? OR speaker GLOB '*  *'"
    alike = (each for (each,) in database.execute(unusual, ["*[^ -~]*"]) if name_key(each) == key)
    return min(alike, default=None)


def enrolled(database: Connection, name: str) -> str:
    """As `find`, for a speaker who must be there."""
    if (found := find(database, name)) is None:
        raise UnknownSpeakerError(f"nobody is enrolled as {name!r}")
    return found


def recordings(database: Connection, name: str) -> list[StoredRecording]:
    """A speaker's recordings."""
    rows = database.execute("SELECT voiceprint FROM recordings WHERE speaker = ?", [name])
    return [unpack(data) for (data,) in rows]


def nearest_in_length(database: Connection, seconds: float) -> list[StoredRecording]:
    """Of all speakers' recordings, the few that are likeliest to be one with so much speech."""
    query = """SELECT voiceprint FROM recordings WHERE rowid IN
        (SELECT rowid FROM recordings ORDER BY abs(seconds - ?) LIMIT ?)"""
    return [unpack(data) for (data,) in database.execute(query, [seconds, _NEAREST])]


def digests(database: Connection, name: str) -> set[bytes]:
    """The digests of a speaker's recordings."""
    rows = database.execute("SELECT digest FROM recordings WHERE speaker = ?", [name])
    return {digest for (digest,) in rows}


def digest_of(recording: StoredRecording) -> bytes:
    """Of the voiceprint alone, so that a recording is known with its fingerprint or without."""
    return hashlib.sha256(pack(recording.voiceprint)).digest()


def everyone(database: Connection) -> Iterator[tuple[str, Voiceprint]]:
    """Each speaker's name and merged voiceprint."""
    rows = database.execute("SELECT speaker, voiceprint FROM recordings ORDER BY speaker")
    for name, group in groupby(rows, itemgetter(0)):
        yield name, merged(unpack(data) for _, data in group)


def merged(held: Iterable[StoredRecording]) -> Voiceprint:
    """The voiceprint of several recordings together."""
    return Voiceprint.merge([each.voiceprint for each in held])


def speakers(database: Connection, name: str | None = None) -> list[Speaker]:
    """All of them, or the one with this stored name."""
    condition, values = ("", []) if name is None else ("WHERE speaker = ?", [name])
    query = f"SELECT speaker, count(*), sum(seconds) FROM recordings {condition} GROUP BY speaker"
    return [
        Speaker(name, count, round(seconds, 2), round(max(ENOUGH_SECONDS - seconds, 0.0), 2))
        for name, count, seconds in database.execute(query, values)
    ]


def add(
    database: Connection, name: str, new: Mapping[bytes, StoredRecording], *, coarse: bool
) -> None:
    """`new` goes by `digest_of`, and `coarse` is as for `pack`."""
    rows = (
        (name, digest, each.voiceprint.seconds, pack(*each, coarse=coarse))
        for digest, each in new.items()
    )
    database.executemany("INSERT OR REPLACE INTO recordings VALUES (?, ?, ?, ?)", rows)
    database.execute("UPDATE revisions SET speakers = speakers + 1")


def delete(database: Connection, name: str) -> None:
    """Delete a speaker's recordings."""
    database.execute("DELETE FROM recordings WHERE speaker = ?", [name])
    database.execute("UPDATE revisions SET speakers = speakers + 1")

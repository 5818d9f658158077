"""The store's public face: enrol, verify, identify, list and remove."""

import hashlib
import sqlite3
import threading
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import msgspec

from voxkin import artifact
from voxkin.audio.reading import MAX_SECONDS, describe
from voxkin.audio.signal import Source
from voxkin.errors import EnrollmentError, StoreError, UnknownSpeakerError
from voxkin.files import PathLike
from voxkin.model import Model, as_model
from voxkin.store.admission import admitted, check_same_voice, checked_name
from voxkin.store.database import Database, default_path
from voxkin.store.identification import Identification, identify
from voxkin.store.packing import pack, unpack
from voxkin.streaming import Stream
from voxkin.verification.decision import Decision
from voxkin.verification.gallery import Gallery
from voxkin.verification.voiceprint import Voiceprint

ENOUGH_SECONDS = 20.0  # of speech: less can be verified against, with more inconclusive answers


class Speaker(msgspec.Struct, frozen=True):
    name: str
    recordings: int
    seconds: float  # of speech
    seconds_needed: float  # to reach ENOUGH_SECONDS


class Store:
    """Safe to share between threads, and to open from several processes."""

    def __init__(
        self,
        path: PathLike | None = None,
        *,
        model: Model | PathLike | None = None,
        create: bool = True,
        max_seconds: float = MAX_SECONDS,
    ) -> None:
        """A new store takes `model`, or the built-in one. An existing store keeps its own."""
        self.path = default_path() if path is None else Path(path)
        self._max_seconds, self._lock = max_seconds, threading.RLock()
        self._model: tuple[int, Model] | None = None
        self._gallery: tuple[int, list[str], Gallery] | None = None
        given = None if model is None else _storable(as_model(model))
        first_model = (lambda: artifact.encode(as_model(given))) if create else None
        self._database = Database(self.path, first_model)
        if given and not self._shares_voiceprints(given):
            raise StoreError(
                f"{self.path}: was made with another model, which its voiceprints need"
            )

    @property
    def model(self) -> Model:
        with self._lock, self._database.reading() as database:
            (revision,) = database.execute("SELECT model FROM revisions").fetchone()
            if self._model is None or self._model[0] != revision:
                (file,) = database.execute("SELECT file FROM model").fetchone()
                self._model = revision, artifact.decode(file, Model, str(self.path))
            return self._model[1]

    def recalibrate(self, model: Model) -> None:
        """Take a new calibration of the store's own model. Voiceprints stay as they are."""
        if not self._shares_voiceprints(model):
            raise StoreError(f"{self.path}: only a calibration of its own model can be taken")
        with self._database.writing() as database:
            database.execute("UPDATE model SET file = ?", [artifact.encode(model)])
            database.execute("UPDATE revisions SET model = model + 1, speakers = speakers + 1")

    def enroll(
        self, name: str, *sources: Source, channel: int | None = None, force: bool = False
    ) -> Speaker:
        """Add recordings, all or none. `force` skips the checks for another or a second voice."""
        name, model = checked_name(name), self.model
        if not sources:
            raise EnrollmentError("enrolling needs at least one recording")
        admit = partial(
            admitted, model, channel=channel, max_seconds=self._max_seconds, force=force
        )
        packed = {pack(admit(source)): source for source in sources}
        new = [(describe(source), unpack(data)) for data, source in packed.items()]
        rows = [
            (name, hashlib.sha256(data).digest(), voiceprint.seconds, data)
            for data, (_, voiceprint) in zip(packed, new, strict=True)
        ]
        with self._database.writing() as database:
            if not force:
                check_same_voice(model, new, _recordings(database, name))
            database.executemany("INSERT OR IGNORE INTO recordings VALUES (?, ?, ?, ?)", rows)
            database.execute("UPDATE revisions SET speakers = speakers + 1")
            return _speakers(database, "WHERE speaker = ?", name)[0]

    def voiceprint(self, name: str) -> Voiceprint:
        with self._database.reading() as database:
            if not (recordings := _recordings(database, checked_name(name))):
                raise UnknownSpeakerError(f"nobody is enrolled as {name!r}")
        return Voiceprint.merge(recordings)

    def verify(
        self,
        name: str,
        source: Source,
        *,
        channel: int | None = None,
        false_accept_rate: float | None = None,
    ) -> Decision:
        return self.model.compare(
            self.voiceprint(name),
            source,
            false_accept_rate=false_accept_rate,
            channel=channel,
            max_seconds=self._max_seconds,
        )

    def stream(self, name: str, rate: int, *, false_accept_rate: float | None = None) -> Stream:
        return Stream(self.model, self.voiceprint(name), rate, false_accept_rate=false_accept_rate)

    def identify(
        self,
        source: Source,
        *,
        top: int = 5,
        channel: int | None = None,
        false_accept_rate: float | None = None,
    ) -> Identification:
        """`false_accept_rate` is the chance that a stranger is named as anybody."""
        model = self.model
        test = model.voiceprint(source, "test", channel=channel, max_seconds=self._max_seconds)
        return identify(model, *self._everyone(model), test, model.rate(false_accept_rate), top)

    def speakers(self) -> list[Speaker]:
        with self._database.reading() as database:
            return _speakers(database)

    def remove(self, name: str) -> None:
        """No byte of the speaker stays in the file."""
        with self._database.writing() as database:
            deleted = database.execute(
                "DELETE FROM recordings WHERE speaker = ?", [checked_name(name)]
            )
            if not deleted.rowcount:
                raise UnknownSpeakerError(f"nobody is enrolled as {name!r}")
            database.execute("UPDATE revisions SET speakers = speakers + 1")
        self._gallery = None
        self._database.scrub()

    def _shares_voiceprints(self, model: Model) -> bool:
        stored = artifact.decode(artifact.encode(model), Model, "")  # which makes 20 Hz 20.0
        return artifact.fingerprint(stored.bands) == artifact.fingerprint(self.model.bands)

    def _everyone(self, model: Model) -> tuple[list[str], Gallery]:
        with self._lock, self._database.reading() as database:
            (revision,) = database.execute("SELECT speakers FROM revisions").fetchone()
            loaded = self._gallery
            if loaded is None or loaded[0] != revision:
                rows = database.execute(
                    "SELECT speaker, voiceprint FROM recordings ORDER BY speaker"
                )
                merged = {
                    name: Voiceprint.merge([unpack(data) for _, data in group])
                    for name, group in groupby(rows, itemgetter(0))
                }
                loaded = revision, list(merged), model.gallery(list(merged.values()))
                self._gallery = loaded
            return loaded[1:]


def _storable(model: Model) -> Model:
    members = [member for band in model.bands for member in band.members.values()]
    if any(member.probes_frames and member.direction != "forward" for member in members):
        raise StoreError("this model scores frames backward, and a store keeps no frames")
    return model


def _recordings(database: sqlite3.Connection, name: str) -> list[Voiceprint]:
    rows = database.execute("SELECT voiceprint FROM recordings WHERE speaker = ?", [name])
    return [unpack(data) for (data,) in rows]


def _speakers(database: sqlite3.Connection, condition: str = "", *values: str) -> list[Speaker]:
    query = f"SELECT speaker, count(*), sum(seconds) FROM recordings {condition} GROUP BY speaker"
    return [
        Speaker(name, count, round(seconds, 2), round(max(ENOUGH_SECONDS - seconds, 0.0), 2))
        for name, count, seconds in database.execute(query, values)
    ]

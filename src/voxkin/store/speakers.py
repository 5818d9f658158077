"""The store's public face: enrol, verify, identify, list and remove."""

import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from sqlite3 import Connection

from msgspec.structs import replace

from voxkin import artifact
from voxkin.audio.reading import MAX_SECONDS, describe
from voxkin.audio.signal import Source
from voxkin.errors import EnrollmentError, StoreError
from voxkin.files import PathLike
from voxkin.model import Model, as_model, why_unusable
from voxkin.store import rows
from voxkin.store.admission import admitted, check_same_voice
from voxkin.store.database import Database, default_path
from voxkin.store.identification import Identification, identify
from voxkin.store.names import checked_name, new_name
from voxkin.store.rows import Speaker
from voxkin.store.samples import REPLAY, Sample, is_replay
from voxkin.store.streams import StoreStream
from voxkin.streaming import Stream
from voxkin.systems.member import Role
from voxkin.verification.decision import Decision
from voxkin.verification.gallery import Gallery
from voxkin.verification.voiceprint import Voiceprint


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
        self._model: tuple[bytes, Model] | None = None
        self._gallery: tuple[object, list[str], Gallery] | None = None
        given = None if model is None else _storable(as_model(model))
        first_model = (lambda: artifact.encode(as_model(given))) if create else None
        self._database = Database(self.path, first_model)
        if given and not _share_voiceprints(given, self.model):
            raise StoreError(
                f"{self.path}: was made with another model, which its voiceprints need"
            )

    @property
    def model(self) -> Model:
        with self._database.reading() as database:
            return self._model_in(database)

    def recalibrate(self, model: Model) -> None:
        """Take a new calibration of the store's own model. Voiceprints stay as they are."""
        with self._database.writing() as database:
            if not _share_voiceprints(model, self._model_in(database)):
                raise StoreError(f"{self.path}: only a calibration of its own model can be taken")
            database.execute("UPDATE model SET file = ?", [artifact.encode(model)])
            database.execute("UPDATE revisions SET model = model + 1, speakers = speakers + 1")

    def enroll(
        self, name: str, *sources: Source, channel: int | None = None, force: bool = False
    ) -> Speaker:
        """Add recordings, all or none. `force` skips the checks for another or a second voice."""
        fresh, model = new_name(checked_name(name)), self.model
        if not sources:
            raise EnrollmentError("enrolling needs at least one recording", code="no_speech")
        admit = partial(
            admitted, model, channel=channel, max_seconds=self._max_seconds, force=force
        )
        new = {rows.digest_of(sample := admit(each)): (describe(each), sample) for each in sources}
        with self._database.writing() as database:
            if not _share_voiceprints(model, self._model_in(database)):
                raise StoreError(f"{self.path}: was replaced meanwhile, so nothing was enrolled")
            name = rows.find(database, name) or fresh
            known = rows.digests(database, name)
            if not force and (added := [new[digest] for digest in new if digest not in known]):
                check_same_voice(
                    model,
                    [source for source, _ in added],
                    [sample.voiceprint for _, sample in added],
                    [sample.voiceprint for sample in rows.samples(database, name)],
                )
            rows.add(database, name, {digest: sample for digest, (_, sample) in new.items()})
            return rows.speakers(database, name)[0]

    def voiceprint(self, name: str) -> Voiceprint:
        """Of all the speaker's recordings. It serves as an enrolment for the store's model."""
        with self._database.reading() as database:
            held = rows.samples(database, rows.enrolled(database, name))
            return replace(rows.merged(held), model=self._model_in(database).identity())

    def verify(
        self,
        name: str,
        source: Source,
        *,
        channel: int | None = None,
        false_accept_rate: float | None = None,
    ) -> Decision:
        """Is this the enrolled speaker? A recording that the store holds is inconclusive."""
        with self._database.reading() as database:
            held = rows.samples(database, rows.enrolled(database, name))
            model = self._model_in(database)
        return self._verify(model, held, source, false_accept_rate, channel, self._max_seconds)

    def stream(self, name: str, rate: int, *, false_accept_rate: float | None = None) -> Stream:
        """Verify audio at `rate` Hz as it arrives. Removing the speaker ends the stream."""
        with self._database.reading() as database:
            name, model = rows.enrolled(database, name), self._model_in(database)
            held, digests = rows.samples(database, name), rows.digests(database, name)

        def is_enrolled() -> bool:
            with self._database.reading() as database:
                return digests <= rows.digests(database, name)

        return StoreStream(
            model,
            rows.merged(held),
            rate,
            false_accept_rate=false_accept_rate,
            verify=partial(self._verify, model, held),
            is_enrolled=is_enrolled,
        )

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
        rate = model.rate(false_accept_rate)
        test = Sample.of(model.analyze(source, channel=channel, max_seconds=self._max_seconds))
        with self._database.reading() as database:
            if not _share_voiceprints(model, current := self._model_in(database)):
                raise StoreError(f"{self.path}: was replaced meanwhile; try again")
            result = identify(current, *self._everyone(database), test.voiceprint, rate, top)
            held = rows.samples(database, result.ranking[0].name) if result.ranking else []
        if is_replay(model, test, held):
            return replace(result, decision="inconclusive", speaker=None, reason=REPLAY)
        return result

    def speakers(self) -> list[Speaker]:
        with self._database.reading() as database:
            return rows.speakers(database)

    def remove(self, name: str) -> None:
        """No byte of the speaker stays in the file."""
        with self._database.writing() as database:
            rows.delete(database, rows.enrolled(database, name))
        self._gallery = None
        self._database.scrub()

    def _verify(
        self,
        model: Model,
        held: Sequence[Sample],
        source: Source,
        false_accept_rate: float | None,
        channel: int | None = None,
        max_seconds: float = MAX_SECONDS,
    ) -> Decision:
        rate, enrollment = model.rate(false_accept_rate), rows.merged(held)
        role: Role = "test" if all(len(each.marks) for each in held) else "either"
        reading = model.analyze(
            source, role, channel=channel, against=[enrollment.band], max_seconds=max_seconds
        )
        test = Sample.of(reading)
        decision = model.compare(enrollment, test.voiceprint, false_accept_rate=rate)
        if test.voiceprint.reason:
            return replace(decision, reason=why_unusable(source, "test", test.voiceprint))
        if decision:  # one person may be enrolled under two names
            with self._database.reading() as database:
                if self._model_in(database) is model:
                    held = [*held, *rows.nearest_in_length(database, test.voiceprint.seconds)]
        return decision.voided(REPLAY) if is_replay(model, test, held) else decision

    def _model_in(self, database: Connection) -> Model:
        """Known by its header, which holds its checksum: the whole file may have been replaced."""
        header = self._database.model_header(database)
        with self._lock:
            if self._model is None or self._model[0] != header:
                (file,) = database.execute("SELECT file FROM model").fetchone()
                self._model = header, artifact.decode(file, Model, str(self.path))
            return self._model[1]

    def _everyone(self, database: Connection) -> tuple[list[str], Gallery]:
        version = self._database.version(database)
        with self._lock:
            loaded = self._gallery
            if loaded is None or loaded[0] != version:
                merged = dict(rows.everyone(database))
                gallery = self._model_in(database).gallery(list(merged.values()))
                self._gallery = loaded = version, list(merged), gallery
            return loaded[1:]


def _share_voiceprints(one: Model, other: Model) -> bool:
    return one is other or artifact.fingerprint(one.bands) == artifact.fingerprint(other.bands)


def _storable(model: Model) -> Model:
    members = [member for band in model.bands for member in band.members.values()]
    if any(member.probes_frames and member.direction != "forward" for member in members):
        raise StoreError("this model scores frames backward, and a store keeps no frames")
    return model

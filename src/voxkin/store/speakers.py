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
from voxkin.model.band import Role
from voxkin.model.decision import Decision, voided
from voxkin.model.gallery import Gallery
from voxkin.model.model import Model, as_model, checked_rate, decode_model, unusable
from voxkin.model.stream import Stream
from voxkin.model.voiceprint import Voiceprint
from voxkin.store import rows
from voxkin.store.database import Database, default_path
from voxkin.store.enrollment_checks import check_same_voice, checked_recording
from voxkin.store.identification import Identification, identify
from voxkin.store.names import checked_name, new_name
from voxkin.store.replays import REPLAY, StoredRecording, is_replay, read_recording
from voxkin.store.rows import Speaker
from voxkin.store.streams import StoreStream


class Store:
    """Enrolled speakers, in one file that also holds their model.

    Threads may share a store, and several processes may open its file.

    Parameters
    ----------
    path : path, optional
        The file. By default it is `$VOXKIN_STORE`, or one in the user's data folder.
    model : Model or path, optional
        The model for a new store, by default the built-in one. An existing store keeps its own.
    create : bool
        Make the store if it does not exist.
    max_seconds : float
        A longer recording is refused.

    Raises
    ------
    VoxkinError
        With the code `bad_store`, if the file cannot be used, or was made with another model.

    Examples
    --------
    >>> store = voxkin.Store("people.db")
    >>> store.enroll("john", f"{clips}-john-1.ogg").recordings
    1
    >>> store.verify("john", f"{clips}-john-2.ogg").decision
    'accept'
    >>> store.identify(f"{clips}-cori-2.ogg").decision
    'unknown'
    >>> store.remove("john")
    """

    def __init__(
        self,
        path: PathLike | None = None,
        *,
        model: Model | PathLike | None = None,
        create: bool = True,
        max_seconds: float = MAX_SECONDS,
    ) -> None:
        self.path = default_path() if path is None else Path(path)
        self._max_seconds, self._lock = max_seconds, threading.RLock()
        self._model: tuple[bytes, Model] | None = None
        self._gallery: tuple[object, list[str], Gallery] | None = None
        given = None if model is None else _storable(as_model(model))
        first_model = (lambda: artifact.encode(as_model(given))) if create else None
        self._database = Database(self.path, first_model)
        if given and given.identity != self.model.identity:
            raise StoreError(
                f"{self.path}: was made with another model, which its voiceprints need"
            )

    @property
    def model(self) -> Model:
        """The store's own model."""
        with self._database.reading() as database:
            return self._model_in(database)

    def recalibrate(self, model: Model) -> None:
        """Take a new calibration of the store's own model. Voiceprints stay as they are.

        Parameters
        ----------
        model : Model
            What `calibrate` made of `store.model`.

        Raises
        ------
        VoxkinError
            With the code `bad_store`, if it is a calibration of another model.
        """
        with self._database.writing() as database:
            if _storable(model).identity != self._model_in(database).identity:
                raise StoreError(f"{self.path}: only a calibration of its own model can be taken")
            database.execute("UPDATE model SET file = ?", [artifact.encode(model)])
            database.execute("UPDATE revisions SET model = model + 1, speakers = speakers + 1")

    def enroll(
        self, name: str, *sources: Source, channel: int | None = None, force: bool = False
    ) -> Speaker:
        """Enrol a speaker, or add to their enrolment. All the recordings are added, or none.

        Parameters
        ----------
        name : str
            Up to 200 characters. Names that look the same are one speaker.
        *sources : path, Recording, bytes, binary file or (samples, rate)
            The recordings.
        channel : int, optional
            The channel to take from a file that has several, counted from 0.
        force : bool
            Skip the checks for another voice and for a second one.

        Returns
        -------
        Speaker
            The whole enrolment, as it now is.

        Raises
        ------
        VoxkinError
            With the code `no_speech`, `two_voices`, `other_voice` or `bad_name` if the enrolment is
            refused, and `bad_audio` if a recording cannot be read.
        """
        fresh, model = new_name(checked_name(name)), self.model
        if not sources:
            raise EnrollmentError("enrolling needs at least one recording", code="no_speech")
        admit = partial(
            checked_recording, model, channel=channel, max_seconds=self._max_seconds, force=force
        )
        new = {
            rows.digest_of(recording := admit(each)): (describe(each), recording)
            for each in sources
        }
        with self._database.writing() as database:
            if model.identity != self._model_in(database).identity:
                raise StoreError(f"{self.path}: was replaced meanwhile, so nothing was enrolled")
            name = rows.find(database, name) or fresh
            known = rows.digests(database, name)
            if not force and (added := [new[digest] for digest in new if digest not in known]):
                check_same_voice(
                    model,
                    [source for source, _ in added],
                    [recording.voiceprint for _, recording in added],
                    [recording.voiceprint for recording in rows.recordings(database, name)],
                )
            recordings = {digest: recording for digest, (_, recording) in new.items()}
            rows.add(database, name, recordings, coarse=model.coarse_voiceprints)
            return rows.speakers(database, name)[0]

    def voiceprint(self, name: str) -> Voiceprint:
        """Merge all of a speaker's recordings.

        Parameters
        ----------
        name : str
            The enrolled speaker.

        Returns
        -------
        Voiceprint
            It serves as an enrolment for the store's model.

        Raises
        ------
        VoxkinError
            With the code `unknown_speaker`, if nobody has that name.
        """
        with self._database.reading() as database:
            held = rows.recordings(database, rows.enrolled(database, name))
            return replace(rows.merged(held), model=self._model_in(database).identity)

    def verify(
        self,
        name: str,
        source: Source,
        *,
        channel: int | None = None,
        false_accept_rate: float | None = None,
    ) -> Decision:
        """Decide whether a recording is of an enrolled speaker.

        Parameters
        ----------
        name : str
            The enrolled speaker.
        source : path, Recording, bytes, binary file or (samples, rate)
            The recording.
        channel : int, optional
            The channel to take from a file that has several, counted from 0.
        false_accept_rate : float, optional
            The largest share of impostors to accept. By default it is the model's own.

        Returns
        -------
        Decision
            A recording that the store already holds is inconclusive.

        Raises
        ------
        VoxkinError
            With the code `unknown_speaker` if nobody has that name, and `bad_audio` if the
            recording cannot be read.

        Examples
        --------
        >>> store = voxkin.Store("callers.db")
        >>> _ = store.enroll("cori", f"{clips}-cori-1.ogg")
        >>> [store.verify("cori", f"{clips}-{who}-2.ogg").decision for who in ("cori", "john")]
        ['accept', 'reject']
        """
        with self._database.reading() as database:
            held = rows.recordings(database, rows.enrolled(database, name))
            model = self._model_in(database)
        return self._verify(model, held, source, false_accept_rate, channel, self._max_seconds)

    def stream(self, name: str, rate: int, *, false_accept_rate: float | None = None) -> Stream:
        """Verify audio while it arrives.

        Parameters
        ----------
        name : str
            The enrolled speaker.
        rate : int
            The sampling rate of the audio, in hertz.
        false_accept_rate : float, optional
            The largest share of impostors to accept. By default it is the model's own.

        Returns
        -------
        Stream
            It ends as inconclusive if the speaker is removed.

        Raises
        ------
        VoxkinError
            With the code `unknown_speaker`, if nobody has that name.
        """
        with self._database.reading() as database:
            name, model = rows.enrolled(database, name), self._model_in(database)
            held, digests = rows.recordings(database, name), rows.digests(database, name)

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
        """Find which of the enrolled speakers is speaking, if any.

        Parameters
        ----------
        source : path, Recording, bytes, binary file or (samples, rate)
            The recording.
        top : int
            How many speakers to rank.
        channel : int, optional
            The channel to take from a file that has several, counted from 0.
        false_accept_rate : float, optional
            The largest chance that a stranger is named as anybody; by default the model's own.

        Returns
        -------
        Identification

        Raises
        ------
        VoxkinError
            With the code `bad_audio`, if the recording cannot be read.
        """
        model = self.model
        rate = checked_rate(model, false_accept_rate)
        test = read_recording(
            partial(model.voiceprint, source, channel=channel, max_seconds=self._max_seconds)
        )
        with self._database.reading() as database:
            if model.identity != (current := self._model_in(database)).identity:
                raise StoreError(f"{self.path}: was replaced meanwhile; try again")
            result = identify(current, *self._everyone(database), test.voiceprint, rate, top)
            held = rows.recordings(database, result.ranking[0].name) if result.ranking else []
        if is_replay(model, test, held):
            return replace(result, decision="inconclusive", speaker=None, reason=REPLAY)
        return result

    def speakers(self) -> list[Speaker]:
        """List the enrolled speakers.

        Returns
        -------
        list of Speaker
            In the order of their names.
        """
        with self._database.reading() as database:
            return rows.speakers(database)

    def remove(self, name: str) -> None:
        """Remove a speaker, so that no byte of them stays in the file.

        Parameters
        ----------
        name : str
            The enrolled speaker.

        Raises
        ------
        VoxkinError
            With the code `unknown_speaker`, if nobody has that name.
        """
        with self._database.writing() as database:
            rows.delete(database, rows.enrolled(database, name))
        self._gallery = None
        self._database.scrub()

    def _verify(
        self,
        model: Model,
        held: Sequence[StoredRecording],
        source: Source,
        false_accept_rate: float | None,
        channel: int | None = None,
        max_seconds: float = MAX_SECONDS,
    ) -> Decision:
        rate, enrollment = checked_rate(model, false_accept_rate), rows.merged(held)
        role: Role = "test" if all(len(each.fingerprint) for each in held) else "either"
        reading = partial(
            model.voiceprint,
            source,
            role,
            channel=channel,
            against=[enrollment.kind],
            max_seconds=max_seconds,
        )
        test = read_recording(reading)
        decision = model.compare(enrollment, test.voiceprint, false_accept_rate=rate)
        if reason := unusable(model, source, "test", test.voiceprint):
            return replace(decision, reason=reason)
        if decision:  # one person may be enrolled under two names
            with self._database.reading() as database:
                if self._model_in(database) is model:
                    held = [*held, *rows.nearest_in_length(database, test.voiceprint.seconds)]
        return voided(decision, REPLAY) if is_replay(model, test, held) else decision

    def _model_in(self, database: Connection) -> Model:
        """Known by its header, which holds its checksum: the whole file may have been replaced."""
        header = self._database.model_header(database)
        with self._lock:
            if self._model is None or self._model[0] != header:
                (file,) = database.execute("SELECT file FROM model").fetchone()
                self._model = header, decode_model(file, str(self.path))
            return self._model[1]

    def _everyone(self, database: Connection) -> tuple[list[str], Gallery]:
        version = self._database.version(database)
        with self._lock:
            loaded = self._gallery
            if loaded is None or loaded[0] != version:
                merged = dict(rows.everyone(database))
                gallery = Gallery(self._model_in(database), list(merged.values()))
                self._gallery = loaded = version, list(merged), gallery
            return loaded[1:]


def _storable(model: Model) -> Model:
    subsystems = [subsystem for band in model.bands for subsystem in band.subsystems.values()]
    if any(
        subsystem.probes_frames and subsystem.direction != "forward" for subsystem in subsystems
    ):
        raise StoreError("this model scores frames backward, and a store keeps no frames")
    return model

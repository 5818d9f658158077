"""The store's public face: enrol, verify, identify, list and remove."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from voxkin import artifact
from voxkin.arguments import explained
from voxkin.audio.batches import labelled
from voxkin.audio.reading import MAX_SECONDS
from voxkin.audio.signal import Source
from voxkin.data.corpus import read_corpus, read_people
from voxkin.errors import StoreError
from voxkin.files import PathLike
from voxkin.frontend.inputs import FEATURES
from voxkin.jobs.run import Run
from voxkin.model.decision import Decision
from voxkin.model.diarization import Diarization
from voxkin.model.model import Model, as_model
from voxkin.model.stream import Stream
from voxkin.model.voiceprint import Voiceprint
from voxkin.model.voices import Person, Reading
from voxkin.store import rows
from voxkin.store.contents import Contents
from voxkin.store.database import default_path
from voxkin.store.enrollment import admit, commit, enroll_corpus, withdraw
from voxkin.store.identification import Identification, Identifier, as_diarization
from voxkin.store.matching import Searcher
from voxkin.store.names import checked_name, new_name
from voxkin.store.rows import EnrolledRecording, Speaker
from voxkin.store.streams import EnrollmentStream, ScreeningStream, StoreStream
from voxkin.store.verification import verify


@explained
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
        self._max_seconds, self._searcher = max_seconds, Searcher()
        given = None if model is None else _storable(as_model(model))
        first_model = (lambda: artifact.encode(as_model(given))) if create else None
        self._contents = Contents(self.path, first_model)
        if given and given.identity != self.model.identity:
            raise StoreError(
                f"{self.path}: was made with another model, which its voiceprints need"
            )

    @property
    def model(self) -> Model:
        """The store's own model."""
        return self._contents.model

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
        with self._contents.file.writing() as database:
            if _storable(model).identity != (old := self._contents.model_in(database)).identity:
                raise StoreError(f"{self.path}: only a calibration of its own model can be taken")
            if artifact.fingerprint(model) != artifact.fingerprint(old):
                database.execute("DELETE FROM model WHERE rowid < (SELECT max(rowid) FROM model)")
                database.execute("INSERT INTO model VALUES (?)", [artifact.encode(model)])

    def undo_calibration(self) -> None:
        """Go back to the model as it was before the last `recalibrate` that changed it.

        Raises
        ------
        VoxkinError
            With the code `bad_store`, if there is none to undo. Only the last one can be.
        """
        newer = "DELETE FROM model WHERE rowid > (SELECT min(rowid) FROM model)"
        with self._contents.file.writing() as database:
            if not database.execute(newer).rowcount:
                raise StoreError(f"{self.path}: has no calibration to undo")

    def enroll(
        self,
        name: str,
        *sources: Source | Voiceprint,
        channel: int | None = None,
        person: Person = None,
        without: str | None = None,
        force: bool = False,
    ) -> Speaker:
        """Enrol a speaker, or add to their enrolment. All the recordings are added, or none.

        Parameters
        ----------
        name : str
            Up to 200 characters. Names that look the same are one speaker.
        *sources : path, Recording, bytes, binary file, (samples, rate) or Voiceprint
            The recordings.
        channel : int, optional
            The channel to take from a file that has several, counted from 0.
        person : int or "all", optional
            The person to take, as `diarize` numbers them. "all" takes the whole as one voice.
        without : str, optional
            An enrolled speaker to leave out, such as the agent on a call.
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
        model, reading = self.model, self._reading(channel, person, without, force=force)
        new = admit(model, reading, name, sources)
        enrolled, refusals = commit(self._contents, model, {name: new}, force=force)
        if refusals:
            raise refusals[0]
        return enrolled[0]

    def enroll_all(
        self,
        corpus: PathLike | Iterable[Any],
        *,
        root: PathLike | None = None,
        channel: int | None = None,
        without: str | None = None,
        force: bool = False,
        run: Run = Run(),
    ) -> list[Speaker]:
        """Enrol every speaker of a corpus, as `enroll` would. It is safe to run again.

        Parameters
        ----------
        corpus : path or list
            In any form that `read_corpus` takes. In a flat folder, each file names its speaker.
            A list holds `Utterance` or `(recording, speaker)`.
        root : path, optional
            The folder that listed paths start from. By default it is the list's own.
        channel : int, optional
            The channel to take from files that have several, counted from 0.
        without : str, optional
            An enrolled speaker to leave out, such as the agent on a call.
        force : bool
            Skip the checks for another voice and for a second one.
        run : Run
            Where the work is done, and who hears of its progress.

        Returns
        -------
        list of Speaker
            Those who were enrolled.

        Raises
        ------
        VoxkinError
            At the end, with every speaker who was refused, unless `Run.skip_bad` is set. The others
            stay enrolled.

        Examples
        --------
        >>> people = [(f"{clips}-cori-1.ogg", "cori")]
        >>> [each.name for each in voxkin.Store("watched.db").enroll_all(people)]
        ['cori']
        """
        model = self.model
        if isinstance(corpus, str | os.PathLike):
            options: dict[str, Any] = {"root": root, "features": model.bands[0].kind is FEATURES}
            is_folder = Path(corpus).is_dir()  # a list must name its speakers
            people = (
                read_people(corpus, **options)[0] if is_folder else read_corpus(corpus, **options)
            )
        else:
            people = [] if isinstance(corpus, list) and not corpus else labelled(corpus, root=root)
        read = partial(admit, model, self._reading(channel, None, without, force=force))
        with run.started():
            return enroll_corpus(
                self._contents, model, people, read, force=force, skip_bad=run.skip_bad
            )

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
        with self._contents.reading() as (database, model, index):
            held = rows.packed(database, index.enrolled(database, name))
        return rows.merged(rows.unpacked(held)).made_by(model.identity)

    def verify(
        self,
        name: str,
        source: Source | Voiceprint,
        *,
        channel: int | None = None,
        person: Person = None,
        without: str | None = None,
        false_accept_rate: float | None = None,
    ) -> Decision:
        """Decide whether a recording is of an enrolled speaker.

        The other speakers who sound most like it show how well a stranger would match.

        Parameters
        ----------
        name : str
            The enrolled speaker.
        source : path, Recording, bytes, binary file, (samples, rate) or Voiceprint
            The recording.
        channel : int, optional
            The channel to take from a file that has several, counted from 0.
        person : int or "all", optional
            The person to take, as `diarize` numbers them. "all" takes the whole as one voice.
        without : str, optional
            An enrolled speaker to leave out, such as the agent on a call.
        false_accept_rate : float, optional
            The largest share of impostors to accept. By default it is the model's own.

        Returns
        -------
        Decision
            A recording that the store already holds is inconclusive, and so are several people
            who do not all get the same answer.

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
        reading = self._reading(channel, person, without)
        return verify(self._contents, self._searcher, name, source, reading, false_accept_rate)

    def stream(
        self,
        name: str,
        rate: int,
        *,
        false_accept_rate: float | None = None,
        keep_listening: bool = False,
    ) -> Stream:
        """Verify audio while it arrives.

        Parameters
        ----------
        name : str
            The enrolled speaker.
        rate : int
            The sampling rate of the audio, in hertz.
        false_accept_rate : float, optional
            The largest share of impostors to accept. By default it is the model's own.
        keep_listening : bool
            After an accept, watch for another voice for as long as the call lasts.

        Returns
        -------
        Stream
            It ends as inconclusive if the speaker is removed.

        Raises
        ------
        VoxkinError
            With the code `unknown_speaker`, if nobody has that name.
        """
        return StoreStream(
            self._contents, self._searcher, name, rate, false_accept_rate, keep_listening
        )

    def identify_stream(
        self, rate: int, *, false_accept_rate: float | None = None
    ) -> ScreeningStream:
        """Screen audio against everyone enrolled, while it arrives.

        Parameters
        ----------
        rate : int
            The sampling rate of the audio, in hertz.
        false_accept_rate : float, optional
            The largest chance that a stranger is named at any point; by default the model's own.

        Returns
        -------
        stream
            Its `feed`, `finish` and `decision` are as in a `Stream`, but give an `Identification`.
        """
        return ScreeningStream(self.model, self.identify, rate, false_accept_rate)

    def enroll_stream(self, name: str, rate: int, *, force: bool = False) -> EnrollmentStream:
        """Enrol audio that arrives in chunks. It finishes by itself after 30 s of speech.

        Parameters
        ----------
        name : str
            The speaker to enrol, or to add to.
        rate : int
            The sampling rate of the audio, in hertz.
        force : bool
            Skip the checks for another voice and for a second one.

        Returns
        -------
        stream
            Its `feed` gives None until it has finished. That and `finish` then give the `Speaker`,
            or raise as `enroll` does.
        """
        new_name(checked_name(name))
        return EnrollmentStream(self.model, partial(self.enroll, name, force=force), rate)

    def identify(
        self,
        source: Source | Voiceprint,
        *,
        top: int = 5,
        channel: int | None = None,
        person: Person = None,
        without: str | None = None,
        false_accept_rate: float | None = None,
    ) -> Identification:
        """Find which of the enrolled speakers is speaking, if any.

        Parameters
        ----------
        source : path, Recording, bytes, binary file, (samples, rate) or Voiceprint
            The recording.
        top : int
            How many speakers to rank.
        channel : int, optional
            The channel to take from a file that has several, counted from 0.
        person : int or "all", optional
            The person to take, as `diarize` numbers them. "all" takes the whole as one voice.
        without : str, optional
            An enrolled speaker to leave out, such as the agent on a call.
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
        identifier = Identifier(self._contents, self._searcher, false_accept_rate, top)
        return identifier.one(source, self._reading(channel, person, without))

    def identify_each(
        self,
        source: Source,
        *,
        speakers: int | None = None,
        top: int = 5,
        channel: int | None = None,
        false_accept_rate: float | None = None,
    ) -> list[Identification]:
        """Identify every person in a conversation.

        Parameters
        ----------
        source : path, Recording, bytes, binary file or (samples, rate)
            The recording.
        speakers : int, optional
            How many people there are. By default that is found too.
        top : int
            How many speakers to rank for each.
        channel : int, optional
            The channel to take from a file that has several, counted from 0.
        false_accept_rate : float, optional
            The largest chance that any stranger in it is named; by default the model's own.

        Returns
        -------
        list of Identification
            In the order in which the people first speak, each with their own `turns`.
        """
        identifier = Identifier(self._contents, self._searcher, false_accept_rate, top)
        return identifier.each(source, self._reading(channel), speakers)

    def diarize(
        self, source: Source, *, speakers: int | None = None, channel: int | None = None
    ) -> Diarization:
        """Find who spoke when, and name those who are enrolled.

        Parameters
        ----------
        source : path, Recording, bytes, binary file or (samples, rate)
            The recording.
        speakers : int, optional
            How many people there are. By default that is found too.
        channel : int, optional
            The channel to take from a file that has several, counted from 0.

        Returns
        -------
        Diarization
        """
        return as_diarization(self.identify_each(source, speakers=speakers, channel=channel))

    def speakers(self) -> list[Speaker]:
        """List the enrolled speakers.

        Returns
        -------
        list of Speaker
            In the order of their names.
        """
        with self._contents.reading() as (database, _, index):
            return index.speakers(database)

    def recordings(self, name: str) -> list[EnrolledRecording]:
        """List the recordings that a speaker is enrolled from.

        Parameters
        ----------
        name : str
            The enrolled speaker.

        Returns
        -------
        list of EnrolledRecording
            In the order of their enrolment.

        Raises
        ------
        VoxkinError
            With the code `unknown_speaker`, if nobody has that name.
        """
        with self._contents.reading() as (database, _, index):
            held = rows.packed(database, index.enrolled(database, name))
        found = zip(map(rows.recording_id, held), rows.unpacked(held), strict=True)
        return [EnrolledRecording(key, round(it.voiceprint.seconds, 2)) for key, it in found]

    def remove(self, name: str, *, recording: str | None = None) -> None:
        """Remove a speaker or one of their recordings, so that no byte of it stays in the file.

        Parameters
        ----------
        name : str
            The enrolled speaker.
        recording : str, optional
            The `id` of the one recording to remove. The speaker goes with their last.

        Raises
        ------
        VoxkinError
            With the code `unknown_speaker`, if nobody has that name or they have no such recording.
        """
        with self._contents.writing() as state:
            withdraw(state, name, recording)
        self._searcher.forget()
        self._contents.file.empty_log()

    def _reading(
        self,
        channel: int | None,
        person: Person = None,
        without: str | None = None,
        *,
        force: bool = False,
    ) -> Reading:
        agent = None if without is None else self.voiceprint(without)
        person = "all" if force and person is None and not agent else person
        return Reading(channel=channel, max_seconds=self._max_seconds, person=person, without=agent)


def _storable(model: Model) -> Model:
    subsystems = [subsystem for band in model.bands for subsystem in band.subsystems.values()]
    if any(
        subsystem.probes_frames and subsystem.direction != "forward" for subsystem in subsystems
    ):
        raise StoreError("this model scores frames backward, and a store keeps no frames")
    return model

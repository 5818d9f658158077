"""Streams that answer to their store: verifying, screening against everyone, and enrolling."""

from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from voxkin.audio.signal import Audio
from voxkin.errors import UnknownSpeakerError
from voxkin.model.decision import Decision, voided
from voxkin.model.model import Model, checked_rate
from voxkin.model.stream import Stream, Streaming
from voxkin.model.voices import Reading
from voxkin.store import rows
from voxkin.store.contents import Contents
from voxkin.store.identification import Identification
from voxkin.store.matching import Searcher
from voxkin.store.rows import Speaker
from voxkin.store.verification import verify

_REMOVED = "the speaker was removed from the store while the stream was open"
_ENROLLED_SECONDS = 30  # of speech


class StoreStream(Stream):
    """A stream that checks for replays, and ends if its speaker is removed."""

    def __init__(
        self,
        contents: Contents,
        searcher: Searcher,
        name: str,
        rate: int,
        false_accept_rate: float | None,
        keep_listening: bool,
    ) -> None:
        with contents.reading() as (database, model, index):
            held = rows.packed(database, index.enrolled(database, name))
        self._contents, self._searcher, self._name = contents, searcher, name
        self._digests, known = set(held), rows.merged(rows.unpacked(held))
        super().__init__(
            model, known, rate, false_accept_rate=false_accept_rate, keep_listening=keep_listening
        )

    @property
    def decision(self) -> Decision:
        """The answer so far."""
        if not self.finished and not self._is_enrolled():
            self._end(voided(self._decision, _REMOVED))
        return self._decision

    def _final(self, audio: Audio) -> Decision:
        decision = super()._final(audio)
        return decision if self._is_enrolled() else voided(decision, _REMOVED)

    def _compare(self, audio: Audio, false_accept_rate: float) -> Decision:
        with suppress(UnknownSpeakerError):
            claim = self._name, audio, Reading(), false_accept_rate
            decision = verify(self._contents, self._searcher, *claim)
            if self._is_enrolled():
                return decision
        return voided(super()._compare(audio, false_accept_rate), _REMOVED)

    def _is_enrolled(self) -> bool:
        """By their recordings, since another person may have taken the name."""
        with self._contents.reading() as (database, _, index):
            cell = index.find(database, self._name)
            return cell is not None and self._digests <= rows.packed(database, cell).keys()


class ScreeningStream(Streaming[Identification]):
    """Identification while the speech arrives. An early name needs more evidence."""

    def __init__(
        self,
        model: Model,
        identify: Callable[..., Identification],
        rate: int,
        false_accept_rate: float | None,
    ) -> None:
        self._identify, self._rate = identify, checked_rate(model, false_accept_rate)
        super().__init__(model.rules, rate)

    def _early(self, audio: Audio) -> Identification:
        found = self._identify(audio, false_accept_rate=self._rate * self._rules.checkpoint_share)
        if found.decision == "unknown":
            return replace(found, decision="inconclusive", reason="no match so far")
        return found

    def _final(self, audio: Audio) -> Identification:
        return self._identify(audio, false_accept_rate=self._rate)


class EnrollmentStream(Streaming[Speaker | None]):
    """It gathers speech, and enrols it at the end. Until then its answer is None."""

    def __init__(self, model: Model, enroll: Callable[[Audio], Speaker], rate: int) -> None:
        self._enroll = enroll
        super().__init__(model.rules, rate, _ENROLLED_SECONDS)

    def _early(self, audio: Audio) -> None:
        return None

    def _final(self, audio: Audio) -> Speaker:
        return self._enroll(audio)

"""A stream that answers to its store for as long as it is open."""

from contextlib import suppress

from voxkin.audio.signal import Audio
from voxkin.errors import UnknownSpeakerError
from voxkin.model.decision import Decision, voided
from voxkin.model.stream import Stream
from voxkin.store import rows
from voxkin.store.contents import Contents
from voxkin.store.matching import Searcher
from voxkin.store.verification import verify

_REMOVED = "the speaker was removed from the store while the stream was open"


class StoreStream(Stream):
    """A stream that checks for replays, and ends if its speaker is removed."""

    def __init__(
        self,
        contents: Contents,
        searcher: Searcher,
        name: str,
        rate: int,
        false_accept_rate: float | None,
    ) -> None:
        with contents.reading() as (database, model, index):
            held = rows.packed(database, index.enrolled(database, name))
        self._contents, self._searcher, self._name = contents, searcher, name
        self._digests, enrollment = set(held), rows.merged(rows.unpacked(held))
        super().__init__(model, enrollment, rate, false_accept_rate=false_accept_rate)

    @property
    def decision(self) -> Decision:
        """The answer so far."""
        if not self.finished and not self._is_enrolled():
            self._end(voided(self._decision, _REMOVED))
        return self._decision

    def _compare(self, audio: Audio, false_accept_rate: float) -> Decision:
        with suppress(UnknownSpeakerError):
            decision = verify(self._contents, self._searcher, self._name, audio, false_accept_rate)
            if self._is_enrolled():
                return decision
        return voided(super()._compare(audio, false_accept_rate), _REMOVED)

    def _is_enrolled(self) -> bool:
        """By their recordings, since another person may have taken the name."""
        with self._contents.reading() as (database, _, index):
            cell = index.find(database, self._name)
            return cell is not None and self._digests <= rows.packed(database, cell).keys()

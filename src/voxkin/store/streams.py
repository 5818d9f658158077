"""A stream that answers to its store for as long as it is open."""

from collections.abc import Callable

from voxkin.audio.signal import Audio
from voxkin.model.decision import Decision, voided
from voxkin.model.model import Model
from voxkin.model.stream import Stream
from voxkin.model.voiceprint import Voiceprint

_REMOVED = "the speaker was removed from the store while the stream was open"


class StoreStream(Stream):
    """A stream that checks for replays, and ends if its speaker is removed."""

    def __init__(
        self,
        model: Model,
        enrollment: Voiceprint,
        rate: int,
        *,
        false_accept_rate: float | None,
        verify: Callable[[Audio, float], Decision],
        is_enrolled: Callable[[], bool],
    ) -> None:
        self._verify, self._is_enrolled = verify, is_enrolled
        super().__init__(model, enrollment, rate, false_accept_rate=false_accept_rate)

    @property
    def decision(self) -> Decision:
        """The answer so far."""
        if not self.finished and not self._is_enrolled():
            self._end(voided(self._decision, _REMOVED))
        return self._decision

    def _compare(self, audio: Audio, false_accept_rate: float) -> Decision:
        decision = self._verify(audio, false_accept_rate)
        return decision if self._is_enrolled() else voided(decision, _REMOVED)

"""A stream that answers to its store for as long as it is open."""

from collections.abc import Callable

from voxkin.audio.signal import Audio
from voxkin.model import Model
from voxkin.streaming import Stream
from voxkin.verification.decision import Decision
from voxkin.verification.voiceprint import Voiceprint

_REMOVED = "the speaker was removed from the store while the stream was open"


class StoreStream(Stream):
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
        if not self.finished and not self._is_enrolled():
            self._end(self._decision.voided(_REMOVED))
        return self._decision

    def _compare(self, audio: Audio, false_accept_rate: float) -> Decision:
        decision = self._verify(audio, false_accept_rate)
        return decision if self._is_enrolled() else decision.voided(_REMOVED)

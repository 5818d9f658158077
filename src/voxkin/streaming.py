"""Verifying speech while it arrives."""

import numpy as np
from msgspec.structs import replace

from voxkin.arrays import Array
from voxkin.audio.reading import read_audio
from voxkin.audio.signal import Audio
from voxkin.errors import AudioError
from voxkin.model import Model
from voxkin.verification.decision import Decision
from voxkin.verification.voiceprint import Voiceprint

LOOKS = (3, 6, 12, 24)  # seconds of audio
MAX_SECONDS = 60
# Thresholds spend half of the false-accept rate on the final decision. The looks share the rest.
SHARE_OF_A_LOOK = 1 / len(LOOKS)


class Stream:
    """Feed it chunks of mono samples, and read `decision`. The last is the batch decision."""

    def __init__(
        self,
        model: Model,
        enrollment: Voiceprint,
        rate: int,
        *,
        false_accept_rate: float | None = None,
    ) -> None:
        self._model, self._enrollment, self._rate = model, enrollment, rate
        self._false_accept_rate = model.rate(false_accept_rate)
        read_audio((np.zeros(0), rate))  # refuses an impossible rate before memory is set aside
        self._buffer, self._filled = np.empty(MAX_SECONDS * int(rate), np.float32), 0
        self.finished = False
        self._decision = self._look(0)

    @property
    def decision(self) -> Decision:
        """The answer so far."""
        return self._decision

    @property
    def seconds(self) -> float:
        """Of audio so far."""
        return self._filled / self._rate

    def feed(self, chunk: Array) -> Decision:
        """Add floats or integers. After `MAX_SECONDS` the decision is final and stays so."""
        if np.ndim(chunk) != 1:
            raise AudioError("a stream takes one channel, as a one-dimensional array")
        if self.finished:
            return self.decision
        room, before = len(self._buffer) - self._filled, self.seconds
        samples = read_audio((chunk[:room], self._rate)).samples
        self._buffer[self._filled : self._filled + len(samples)] = samples
        self._filled += len(samples)
        if len(samples) == room:
            return self.finish()
        if passed := [seconds for seconds in LOOKS if before < seconds <= self.seconds]:
            self._decision = self._look(passed[-1])
        return self.decision

    def finish(self) -> Decision:
        """Decide on all that was fed, and let go of the audio."""
        if not self.finished:
            self._end(self._compare(self._audio(self._filled), self._false_accept_rate))
        return self.decision

    def _end(self, decision: Decision) -> None:
        self._decision, self.finished, self._buffer = decision, True, np.empty(0, np.float32)

    def _look(self, seconds: int) -> Decision:
        """An early accept needs more evidence, and nobody is rejected before they have finished."""
        audio = self._audio(seconds * int(self._rate))
        decision = self._compare(audio, self._false_accept_rate * SHARE_OF_A_LOOK)
        if decision.decision == "reject":
            return replace(decision, decision="inconclusive", reason="no match so far")
        return decision

    def _audio(self, samples: int) -> Audio:
        return Audio(self._buffer[:samples], int(self._rate))

    def _compare(self, audio: Audio, false_accept_rate: float) -> Decision:
        return self._model.compare(self._enrollment, audio, false_accept_rate=false_accept_rate)

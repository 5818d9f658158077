"""Verifying speech while it arrives."""

import numpy as np
from msgspec.structs import replace

from voxkin.arrays import Array
from voxkin.audio.reading import read_audio
from voxkin.audio.signal import Audio
from voxkin.errors import AudioError
from voxkin.model.decision import Decision
from voxkin.model.model import Model, checked_rate
from voxkin.model.voiceprint import Voiceprint

MAX_SECONDS = 60


class Stream:
    """Verification of speech while it arrives.

    It decides anew after 3, 6, 12 and 24 s of audio. Such an early accept needs more evidence than
    a final one, and nobody is rejected early. `Store.stream` makes one for an enrolled speaker.

    Parameters
    ----------
    model : Model
        The model that made `enrollment`.
    enrollment : Voiceprint
        The speaker to verify against.
    rate : int
        The sampling rate of the chunks, in hertz.
    false_accept_rate : float, optional
        The largest share of impostors to accept at any point. By default it is the model's own.

    Attributes
    ----------
    finished : bool
        Whether the decision is final.

    Raises
    ------
    VoxkinError
        If either rate is out of range.

    Examples
    --------
    >>> model = voxkin.Model.load()
    >>> stream = voxkin.Stream(model, model.voiceprint(f"{clips}-john-1.ogg"), 16000)
    >>> for chunk in soundfile.blocks(f"{clips}-john-2.ogg", 320):
    ...     so_far = stream.feed(chunk)
    >>> stream.finish().decision
    'accept'
    """

    def __init__(
        self,
        model: Model,
        enrollment: Voiceprint,
        rate: int,
        *,
        false_accept_rate: float | None = None,
    ) -> None:
        self._model, self._enrollment, self._rate = model, enrollment, rate
        self._false_accept_rate = checked_rate(model, false_accept_rate)
        read_audio((np.zeros(0), rate))  # refuses an impossible rate before memory is set aside
        self._buffer, self._filled = np.empty(MAX_SECONDS * int(rate), np.float32), 0
        self.finished = False
        self._decision = self._interim(0)

    @property
    def decision(self) -> Decision:
        """The answer so far."""
        return self._decision

    @property
    def seconds(self) -> float:
        """The length of the audio so far."""
        return self._filled / self._rate

    def feed(self, chunk: Array) -> Decision:
        """Add audio. After 60 s in all, the stream finishes by itself.

        Parameters
        ----------
        chunk : array
            Samples of one channel, as floats or integers.

        Returns
        -------
        Decision
            The answer so far.

        Raises
        ------
        VoxkinError
            With the code `bad_audio`, if the chunk is not one channel of finite samples.
        """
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
        checkpoints = self._model.rules.stream_checkpoints
        if passed := [seconds for seconds in checkpoints if before < seconds <= self.seconds]:
            self._decision = self._interim(passed[-1])
        return self.decision

    def finish(self) -> Decision:
        """Decide on all that was fed, and let go of the audio.

        Returns
        -------
        Decision
            The same that `compare` gives for all of the audio.
        """
        if not self.finished:
            self._end(self._compare(self._audio(self._filled), self._false_accept_rate))
        return self.decision

    def _end(self, decision: Decision) -> None:
        self._decision, self.finished, self._buffer = decision, True, np.empty(0, np.float32)

    def _interim(self, seconds: int) -> Decision:
        """An early accept needs more evidence, and nobody is rejected before they have finished."""
        audio = self._audio(seconds * int(self._rate))
        decision = self._compare(
            audio, self._false_accept_rate * self._model.rules.checkpoint_share
        )
        if decision.decision == "reject":
            return replace(decision, decision="inconclusive", reason="no match so far")
        return decision

    def _audio(self, samples: int) -> Audio:
        return Audio(self._buffer[:samples], int(self._rate))

    def _compare(self, audio: Audio, false_accept_rate: float) -> Decision:
        return self._model.compare(self._enrollment, audio, false_accept_rate=false_accept_rate)

"""Judging speech while it arrives."""

from msgspec.structs import replace

from voxkin.arguments import explained
from voxkin.arrays import Array
from voxkin.audio.signal import Audio
from voxkin.model.decision import Decision, voided
from voxkin.model.model import Model, checked_rate
from voxkin.model.rules import DecisionRules
from voxkin.model.speech_buffer import SpeechBuffer
from voxkin.model.voiceprint import Voiceprint

MAX_SPEECH_SECONDS = 60
# Of speech after an accept: how often the voice is checked, on how much, and beside how much of
# what was accepted.
_WATCH_EVERY, _WATCHED, _ANCHOR = 3, 6, 12


@explained
class Streaming[Answer]:
    """The base of all streams. It answers anew at checkpoints, and once more at the end."""

    def __init__(self, rules: DecisionRules, rate: int, most: float = MAX_SPEECH_SECONDS) -> None:
        self._rules, self._buffer, self._most = rules, SpeechBuffer(rate), most
        self._due: float = rules.stream_checkpoints[0]
        self.finished = False
        self._decision = self._early(self._buffer.audio())

    @property
    def decision(self) -> Answer:
        """The answer so far."""
        return self._decision

    @property
    def seconds(self) -> float:
        """The length of the audio so far."""
        return self._buffer.seconds

    @property
    def speech_seconds(self) -> float:
        """The amount of speech that it held at the last checkpoint, or since."""
        return round(self._buffer.speech, 2)

    def feed(self, chunk: Array) -> Answer:
        """Add audio. Silence and music do not count towards the checkpoints, or the limit.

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
        if not self.finished:
            self._buffer.put(chunk)
        while not self.finished and self._buffer.fill(self._due):
            self._step()
        return self.decision

    def finish(self) -> Answer:
        """Answer on all that was fed, and let go of the audio.

        Returns
        -------
        Decision
            The final answer.
        """
        if not self.finished:
            self.finished = True
            self._decision = self._final(self._buffer.close())
        return self.decision

    @property
    def _is_at_limit(self) -> bool:
        return self._buffer.is_full or self._buffer.speech >= self._most

    def _step(self) -> None:
        if self._is_at_limit:
            self.finish()
            return
        self._decision = self._early(self._buffer.audio())
        later = (each for each in self._rules.stream_checkpoints if each > self._buffer.speech)
        self._due = min(next(later, self._most), self._most)

    def _end(self, answer: Answer) -> None:
        self._decision, self.finished = answer, True
        self._buffer.close()

    def _early(self, audio: Audio) -> Answer:
        raise NotImplementedError

    def _final(self, audio: Audio) -> Answer:
        raise NotImplementedError


@explained
class Stream(Streaming[Decision]):
    """Verification of speech while it arrives.

    It decides anew after 3, 6, 12 and 24 s of speech, and finishes by itself after 60 s. An early
    accept needs more evidence than a final one, and nobody is rejected early. After an accept it
    watches for another voice. `Store.stream` makes one for an enrolled speaker.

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
    keep_listening : bool
        After an accept, watch for as long as the call lasts, in bounded memory.

    Attributes
    ----------
    finished : bool
        Whether the decision is final.
    changed_at : float or None
        When the voice changed after an accept, in seconds. That ends it as inconclusive.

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
        keep_listening: bool = False,
    ) -> None:
        self._model, self._enrollment, self._keeps_on = model, enrollment, keep_listening
        self._false_accept_rate = checked_rate(model, false_accept_rate)
        self.changed_at: float | None = None
        self._holds_all = True
        super().__init__(model.rules, rate)

    def _step(self) -> None:
        buffer = self._buffer
        if self._decision:
            self._watch()
        elif self._is_at_limit and self._keeps_on:
            self._decision = self._compare(buffer.audio(), self._false_accept_rate)
            if not self._decision:
                self._end(self._decision)
        else:
            super()._step()
        if self._decision and not self.finished:
            if self._keeps_on and (self._is_at_limit or buffer.speech > _ANCHOR + 2 * _WATCHED):
                buffer.keep(_ANCHOR, _WATCHED)
                self._holds_all = False
            if self._is_at_limit:
                self.finish()
            self._due = min(buffer.speech + _WATCH_EVERY, self._most)

    def _watch(self) -> None:
        """A few seconds are often rejected by chance, so a change needs a second sign."""
        latest = self._compare(recent := self._buffer.audio(_WATCHED), self._false_accept_rate)
        if latest.decision == "reject" or (latest.test_turns and not latest):
            whole = self._compare(audio := self._buffer.audio(), self._false_accept_rate)
            if turns := [] if whole else whole.test_turns:
                self._change(next(each.start for each in turns if each.person > 1), whole)
            elif (latest.llr or 0) < self._rules.changed_below:
                self._change(audio.seconds - recent.seconds, whole)

    def _change(self, seconds: float, decision: Decision) -> None:
        self.changed_at = round(self._buffer.time_of(seconds), 1)
        reason = f"the voice changed after about {self.changed_at:.0f} s"
        self._end(replace(voided(decision, reason), test_turns=[]))

    def _early(self, audio: Audio) -> Decision:
        decision = self._compare(audio, self._false_accept_rate * self._rules.checkpoint_share)
        if decision.decision == "reject":
            return replace(decision, decision="inconclusive", reason="no match so far")
        return decision

    def _final(self, audio: Audio) -> Decision:
        if self._holds_all:
            return self._compare(audio, self._false_accept_rate)
        return self._decision

    def _compare(self, audio: Audio, false_accept_rate: float) -> Decision:
        return self._model.compare(self._enrollment, audio, false_accept_rate=false_accept_rate)

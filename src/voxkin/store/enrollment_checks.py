"""What may be enrolled: speech, of one voice, and the same voice as the rest of the enrolment."""

from collections.abc import Callable, Sequence

from voxkin.audio.signal import Source
from voxkin.errors import EnrollmentError
from voxkin.model.gallery import check_serves
from voxkin.model.known import odd_one_out, separate_voices
from voxkin.model.model import Model
from voxkin.model.voiceprint import Voiceprint
from voxkin.model.voices import Reading
from voxkin.store.replays import StoredRecording, read_voices


def checked_recording(
    model: Model, source: Source | Voiceprint, label: str, reading: Reading
) -> StoredRecording:
    """Read a recording, and refuse it if it has too little speech or several voices."""
    voices, (recording, *_) = read_voices(model, source, reading)
    if voices.doubt:
        raise _refusal(label, voices.doubt, "two_voices")
    if reason := model.rules.why_unusable(recording.voiceprint):
        raise _refusal(label, reason, "no_speech")
    check_serves(model, [recording.voiceprint], "enrollment")
    return recording


def check_same_voice(
    model: Model,
    names: Sequence[str],
    new: Sequence[Voiceprint],
    ratio: Callable[[Voiceprint], float] | None,
) -> None:
    """Refuse what `verify` would reject, by its `ratio` if the speaker is enrolled already.

    The message has no ratio, which would guide a guesser.
    """
    if not model.calibrations:
        return
    voices = separate_voices(model, new)
    if ratio:
        joined = [voice for voice in voices if len(voice) > 1]
        for voice in [[n] for n in range(len(new))] + joined:
            if ratio(Voiceprint.merge([new[n] for n in voice])) < model.rules.reject_below:
                cause = "sounds like someone else, not the one enrolled"
                raise _refusal(names[voice[0]], cause, "other_voice")
    elif odd := odd_one_out(names, voices):
        raise _refusal(*odd, "other_voice")


def _refusal(name: str, cause: str, code: str) -> EnrollmentError:
    return EnrollmentError(f"{name}: {cause}, so nothing was enrolled", code=code)

"""What may be enrolled: speech, of one voice, and the same voice as the rest of the enrolment."""

from collections.abc import Callable, Sequence

import numpy as np

from voxkin.arrays import Array
from voxkin.audio.signal import Source
from voxkin.backend.pairs import Pairs
from voxkin.errors import EnrollmentError
from voxkin.model.gallery import Gallery, check_serves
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
    voices = _voices(model, new)
    if ratio:
        joined = [voice for voice in voices if len(voice) > 1]
        for voice in [[n] for n in range(len(new))] + joined:
            if ratio(Voiceprint.merge([new[n] for n in voice])) < model.rules.reject_below:
                cause = "sounds like someone else, not the one enrolled"
                raise _refusal(names[voice[0]], cause, "other_voice")
    elif len(voices) > 1:
        main, *_, odd = (names[voice[0]] for voice in sorted(voices, key=len, reverse=True))
        raise _refusal(odd, f"sounds like someone else, not the speaker of {main}", "other_voice")


def _voices(model: Model, voiceprints: Sequence[Voiceprint]) -> list[list[int]]:
    """Merge the two most alike groups, for as long as the evidence points to one speaker.

    Judging each against all the others would let a near copy of a recording vouch for it.
    """
    groups, merged = {n: [n] for n in range(len(voiceprints))}, list(voiceprints)
    if len(groups) == 1:
        return [[0]]
    ratios = _ratios(model, merged, merged)
    ratios = (ratios + ratios.T) / 2
    np.fill_diagonal(ratios, -np.inf)
    while ratios.max() >= 0:
        kept, joined = sorted(divmod(int(ratios.argmax()), len(ratios)))
        groups[kept] += groups.pop(joined)
        merged[kept] = Voiceprint.merge([merged[kept], merged[joined]])
        ratios[joined] = ratios[:, joined] = -np.inf
        if others := [n for n in groups if n != kept]:
            row = _ratios(model, [merged[kept]], [merged[n] for n in others])[0]
            ratios[kept, others] = ratios[others, kept] = row
    return list(groups.values())


def _ratios(model: Model, enrollments: Sequence[Voiceprint], tests: Sequence[Voiceprint]) -> Array:
    scored = Gallery(model, enrollments).score(tests, Pairs.all(len(enrollments), len(tests)))
    return scored.fused(model.calibrations).reshape(len(enrollments), len(tests))


def _refusal(name: str, cause: str, code: str) -> EnrollmentError:
    return EnrollmentError(f"{name}: {cause}, so nothing was enrolled", code=code)

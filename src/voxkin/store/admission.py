"""What may be enrolled: speech, of one voice, and the same voice as the rest of the enrolment."""

import unicodedata
from collections.abc import Sequence

from voxkin.audio.reading import describe
from voxkin.audio.signal import Audio, Source
from voxkin.errors import EnrollmentError
from voxkin.material.sources import pieces
from voxkin.model import Model
from voxkin.verification.voiceprint import Voiceprint, analyze
from voxkin.verification.voices import TWO_VOICES, unity

MAX_NAME_LENGTH = 200
_SOMEONE_ELSE = -2.0  # a log ratio: seven times likelier from another speaker


def checked_name(name: str) -> str:
    """The same accents can be typed in two ways, and must name one speaker."""
    name = unicodedata.normalize("NFC", name).strip()
    unprintable = any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in name)
    if unprintable or not 0 < len(name) <= MAX_NAME_LENGTH:
        raise EnrollmentError(f"a name is 1 to {MAX_NAME_LENGTH} characters on one line")
    return name


def admitted(
    model: Model, source: Source, *, channel: int | None, max_seconds: float, force: bool
) -> Voiceprint:
    parts = []
    for piece in pieces(source, channel=channel, max_seconds=max_seconds):
        parts.append(analyze(piece, model.bands, "enrollment"))
        if force or not isinstance(piece, Audio):
            continue
        if unity(piece, model.bands, model.calibrations) < TWO_VOICES:
            raise EnrollmentError(
                f"{describe(source)}: seems to hold two voices, so nothing was enrolled. "
                "Name one speaker's part, as in call.wav@10-25, or force it"
            )
    voiceprint = Voiceprint.merge(parts)
    if voiceprint.reason:
        raise EnrollmentError(f"{describe(source)}: {voiceprint.reason}, so nothing was enrolled")
    return voiceprint


def check_same_voice(
    model: Model, new: Sequence[tuple[str, Voiceprint]], enrolled: Sequence[Voiceprint]
) -> None:
    """Judge each new recording by those enrolled or, if there are none, by the other new ones."""
    ratios = []
    for place, (name, voiceprint) in enumerate(new):
        if others := enrolled or [other for n, (_, other) in enumerate(new) if n != place]:
            ratios.append((model.compare(Voiceprint.merge(others), voiceprint).llr or 0.0, name))
    if ratios and (worst := min(ratios))[0] < _SOMEONE_ELSE:
        raise EnrollmentError(
            f"{worst[1]}: sounds like someone else (log ratio {worst[0]:.1f}), so nothing was "
            "enrolled. Force it if you are sure"
        )

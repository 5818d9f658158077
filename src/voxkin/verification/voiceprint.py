"""Voiceprints. Each piece of a recording is reduced on its own, and the results merge."""

from collections import Counter
from collections.abc import Collection, Sequence

from voxkin.arrays import Array
from voxkin.artifact import Part
from voxkin.audio.bandwidth import is_wideband
from voxkin.audio.signal import Audio
from voxkin.errors import DataError, ModelError
from voxkin.frontend.cepstra import FRAME_RATE
from voxkin.frontend.speech import Speech
from voxkin.material.sources import GIVEN, TELEPHONE, WIDEBAND
from voxkin.systems.member import Band, Role, Trace

MIN_SECONDS = 1.25  # of speech, with the margins that the detector keeps around voicing


class Voiceprint(Part, frozen=True):
    heard: dict[int, float]  # the seconds of speech, by the band that they came in
    traces: dict[int, Trace]  # by band: wideband speech is kept in the telephone band too
    fault: str = ""  # why some of the audio was of no use
    model: str = ""  # the identity of the one that made it, once it is in a user's hands

    @classmethod
    def merge(cls, voiceprints: Sequence["Voiceprint"]) -> "Voiceprint":
        if len(voiceprints) == 1:
            return voiceprints[0]
        if len(models := {each.model for each in voiceprints} - {""}) > 1:
            raise ModelError("voiceprints that different models made cannot be merged")
        heard: Counter[int] = Counter()
        for each in sorted(voiceprints, key=lambda each: each.seconds):
            heard.update(each.heard)
        traces = {
            rate: Trace.merge([each.traces[rate] for each in voiceprints if rate in each.traces])
            for rate in {rate for each in voiceprints for rate in each.traces}
        }
        fault = max((each.fault for each in voiceprints), default="")
        return cls(dict(heard), traces, fault, max(models, default=""))

    @property
    def seconds(self) -> float:
        return sum(sorted(self.heard.values()), 0.0)

    @property
    def band(self) -> int:
        """The band that most of the speech came in."""
        return max(self.heard, key=lambda rate: (self.heard[rate], rate), default=GIVEN)

    @property
    def reason(self) -> str:
        """Why it cannot be scored, as the end of a sentence; empty if it can."""
        if self.heard and (self.band == GIVEN or self.seconds >= MIN_SECONDS):
            return ""
        if self.heard:
            return f"has {self.seconds:.1f} s of speech, and {MIN_SECONDS} s are needed"
        return self.fault or "has no speech"


def analyze(
    piece: Audio | Array,
    bands: Sequence[Band],
    role: Role,
    *,
    against: Collection[int] = (),
    line: str = "",
) -> Voiceprint:
    """Reduce one piece. Knowing the bands that it will be scored `against` saves the others."""
    by_rate = {band.rate: band for band in bands}
    if unknown := set(against) - by_rate.keys():
        raise ModelError(f"the model has no band at {min(unknown)} Hz, only {sorted(by_rate)}")
    if isinstance(piece, Audio) == (GIVEN in by_rate):
        given, taken = ("audio", "features") if GIVEN in by_rate else ("features", "audio")
        raise DataError(f"holds {given}, and the model was trained on {taken}")
    if not isinstance(piece, Audio):
        trace = by_rate[GIVEN].trace(piece, len(piece) / FRAME_RATE, role, line)
        return Voiceprint({GIVEN: trace.seconds}, {GIVEN: trace}) if trace else Voiceprint({}, {})
    own = WIDEBAND if WIDEBAND in by_rate and is_wideband(piece) else TELEPHONE
    speech = Speech(piece, own)
    if not (seconds := speech.seconds):
        return Voiceprint({}, {})
    if own not in by_rate:
        return Voiceprint({}, {}, "is telephone-band audio, and the model is for wideband audio")
    traces = {}
    for rate in {min(own, other) for other in against or by_rate}:
        heard = speech if rate == own else Speech(speech.audio, rate)
        if (trace := by_rate[rate].trace(heard, seconds, role, line)) is None:
            return Voiceprint({}, {})
        traces[rate] = trace
    return Voiceprint({own: seconds}, traces)

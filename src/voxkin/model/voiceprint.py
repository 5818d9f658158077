"""Voiceprints. Each piece of a recording is reduced on its own, and the results merge."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence

from msgspec.structs import replace

from voxkin.artifact import Component
from voxkin.audio.signal import Audio
from voxkin.errors import DataError, ModelError
from voxkin.frontend.inputs import (
    FEATURES,
    TELEPHONE,
    WIDEBAND,
    InputKind,
    Piece,
    detect_speech,
    kind_of,
)
from voxkin.frontend.speech import Speech
from voxkin.model.band import Band, BandStatistics, Role


class Voiceprint(Component, frozen=True):
    """What a model keeps of one or more recordings, in order to compare them with others."""

    speech: dict[InputKind, float]  # seconds, by the kind of input that they came as
    statistics: dict[InputKind, BandStatistics]  # wideband speech has the telephone band's too
    fault: str = ""  # why some of the audio was of no use
    model: str = ""  # the identity of the one that made it; in a store, the store's own

    @classmethod
    def merge(cls, voiceprints: Sequence[Voiceprint]) -> Voiceprint:
        """The voiceprint of all the recordings together. Their order does not matter."""
        if len(voiceprints) == 1:
            return voiceprints[0]
        if len(models := {each.model for each in voiceprints} - {""}) > 1:
            raise ModelError("voiceprints that different models made cannot be merged")
        speech: Counter[InputKind] = Counter()
        parts = defaultdict(list)
        for each in sorted(voiceprints, key=lambda each: each.seconds):
            speech.update(each.speech)
        for each in voiceprints:
            for kind, part in each.statistics.items():
                parts[kind].append(part)
        statistics = {kind: BandStatistics.merge(each) for kind, each in parts.items()}
        fault = max((each.fault for each in voiceprints), default="")
        return cls(dict(speech), statistics, fault, max(models, default=""))

    def made_by(self, identity: str) -> Voiceprint:
        """Marked with its model's identity."""
        return replace(self, model=identity)

    @property
    def seconds(self) -> float:
        """The amount of speech."""
        return sum(sorted(self.speech.values()), 0.0)

    @property
    def kind(self) -> InputKind:
        """The kind of input that most of the speech came as."""
        return max(self.speech, key=lambda it: (self.speech[it], it is WIDEBAND), default=TELEPHONE)


EMPTY = Voiceprint({}, {})


def reduce_piece(
    piece: Piece,
    bands: Sequence[Band],
    role: Role,
    *,
    against: Collection[InputKind] = (),
    channel_type: str = "",
    on_speech: Callable[[Speech], None] | None = None,
) -> Voiceprint:
    """Detect the speech in a piece, and embed it in each band that it may be scored in.

    Knowing the kinds that it will be scored `against` saves the work of the other bands.
    """
    by_kind = {band.kind: band for band in bands}
    if unknown := set(against) - by_kind.keys():
        raise ModelError(f"the model has no band for {min(unknown)}, only {', '.join(by_kind)}")
    if isinstance(piece, Audio) == (FEATURES in by_kind):
        given, taken = ("audio", "features") if FEATURES in by_kind else ("features", "audio")
        raise DataError(f"holds {given}, and the model was trained on {taken}")
    own = TELEPHONE if by_kind.keys() == {TELEPHONE} else kind_of(piece)
    speech = detect_speech(piece, own)
    if on_speech and isinstance(speech, Speech):
        on_speech(speech)
    if not speech.seconds:
        return EMPTY
    if own not in by_kind:
        return Voiceprint({}, {}, "is telephone-band audio, and the model is for wideband audio")
    statistics = {}
    for kind in {own.narrower(other) for other in against or by_kind}:
        heard = speech.at(kind.rate) if isinstance(speech, Speech) else speech
        found = by_kind[kind].statistics(heard, speech.seconds, role, channel_type)
        if found is None:
            return EMPTY
        statistics[kind] = found
    return Voiceprint({own: speech.seconds}, statistics)

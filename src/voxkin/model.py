"""A trained model: load it, make voiceprints, and compare them."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from voxkin import artifact
from voxkin.arrays import Array
from voxkin.audio.reading import MAX_SECONDS, describe
from voxkin.audio.signal import Audio, Source
from voxkin.errors import DataError, ModelError
from voxkin.files import PathLike
from voxkin.material.sources import pieces
from voxkin.outputs import note_inputs, open_output
from voxkin.scorers.pairs import Pairs
from voxkin.scores.calibration import Calibration
from voxkin.systems.member import Band, Direction, Role
from voxkin.verification.decision import Decision, checked_rate, judge
from voxkin.verification.gallery import Gallery, MemberScores, band_pair
from voxkin.verification.voiceprint import Voiceprint, analyze

BUILTIN = Path(__file__).with_name("builtin.voxkin")
_SHARED = (
    "the voices are alike, but a shared room, line or text could explain that; other words, "
    "more speech, or calibrating the model on such recordings may settle it"
)
MAX_FILE_BYTES = 4 * 10**9


class Model(artifact.Part, frozen=True):
    system: str
    bands: tuple[Band, ...]
    settings: dict[str, Any]  # as it was trained, for the record
    calibrations: dict[str, Calibration] = {}  # noqa: RUF012 (msgspec copies it) by pair of bands
    familiar: dict[int, Array] = {}  # noqa: RUF012 (the calibration's mean context)
    false_accept_rate: float = 0.01
    credit: str = ""  # for the training data

    @classmethod
    def load(cls, path: PathLike | None = None) -> "Model":
        """The model in a file, or the built-in one."""
        note_inputs([BUILTIN if path is None else path])
        if path is None:
            return _builtin()
        try:
            if Path(path).stat().st_size > MAX_FILE_BYTES:
                raise ModelError(f"{path}: a model file may have at most {MAX_FILE_BYTES:,} bytes")
            with Path(path).open("rb") as file:
                artifact.check_start(file.peek(64), str(path))
                return artifact.decode(file.read(), cls, str(path))
        except OSError as error:
            raise ModelError(f"{path}: {error.strerror}") from error

    def save(self, path: PathLike) -> None:
        with open_output(path, model=True) as file:
            file.write(artifact.encode(self))

    def __repr__(self) -> str:
        rates = [band.rate for band in self.bands]
        return f"<Model {self.system}, rates {rates}, calibrated: {bool(self.calibrations)}>"

    def scoring(self, direction: Direction) -> "Model":
        """The model with every member scored in this direction. A change voids the calibration."""
        if all(m.direction == direction for band in self.bands for m in band.members.values()):
            return self
        bands = [
            replace(
                band, members={n: replace(m, direction=direction) for n, m in band.members.items()}
            )
            for band in self.bands
        ]
        return replace(self, bands=tuple(bands), calibrations={})

    def voiceprint(
        self,
        source: Source,
        role: Role = "either",
        *,
        channel: int | None = None,
        against: Collection[int] = (),
        line: str = "",
        max_seconds: float = MAX_SECONDS,
    ) -> Voiceprint:
        """Reduce a recording. Its `role`, and the bands it is scored `against`, only save work."""
        found = self.analyze(
            source, role, channel=channel, against=against, line=line, max_seconds=max_seconds
        )
        return replace(Voiceprint.merge([part for _, part in found]), model=self.identity())

    def analyze(
        self,
        source: Source,
        role: Role = "either",
        *,
        channel: int | None = None,
        against: Collection[int] = (),
        line: str = "",
        max_seconds: float = MAX_SECONDS,
    ) -> Iterator[tuple[Audio | Array, Voiceprint]]:
        """Each piece of a recording, with its voiceprint. These carry no identity."""
        for piece in pieces(source, channel=channel, max_seconds=max_seconds):
            try:
                part = analyze(piece, self.bands, role, against=against, line=line)
            except DataError as error:
                raise error.about(describe(source)) from error
            yield piece, part

    def identity(self) -> str:
        """A hash of all that shapes a voiceprint, which a calibration and a direction do not."""
        return self._identity

    @cached_property
    def _identity(self) -> str:
        return artifact.fingerprint(self.scoring("both").bands)

    def compare(
        self,
        enrollment: Source | Voiceprint,
        test: Source | Voiceprint,
        *,
        channel: int | None = None,
        false_accept_rate: float | None = None,
        max_seconds: float = MAX_SECONDS,
    ) -> Decision:
        """Is it the same speaker? `channel` counts from 0, and applies to stereo files."""
        rate = self.rate(false_accept_rate)

        def read(given: Source | Voiceprint, role: Role, against: Collection[int]) -> Voiceprint:
            if isinstance(given, Voiceprint):
                return given
            found = self.analyze(
                given, role, channel=channel, against=against, max_seconds=max_seconds
            )
            return Voiceprint.merge([part for _, part in found])

        gallery = self.gallery([first := read(enrollment, "enrollment", ())])
        second = read(test, "test", gallery.bands)
        decision = self.decide(gallery.score([second], Pairs.all(1, 1)), 0, rate)
        for role, given, voiceprint in ("enrolment", enrollment, first), ("test", test, second):
            if voiceprint.reason:
                return replace(decision, reason=why_unusable(given, role, voiceprint))
        return decision

    def gallery(self, voiceprints: Sequence[Voiceprint], genders: Sequence[str] = ()) -> Gallery:
        return Gallery(self.bands, voiceprints, genders, self.familiar, self.identity)

    def rate(self, false_accept_rate: float | None) -> float:
        """The false-accept rate that was asked for, or else the model's own."""
        return checked_rate(
            self.false_accept_rate if false_accept_rate is None else false_accept_rate
        )

    def decide(self, scored: MemberScores, trial: int, false_accept_rate: float) -> Decision:
        scores, seconds, bands, _, usable = (column[trial] for column in scored)
        undecided = Decision(
            decision="inconclusive",
            score=float(scores.mean()) if usable else None,
            enrollment_seconds=round(float(seconds[0]), 2),
            test_seconds=round(float(seconds[1]), 2),
        )
        if not usable:
            return replace(undecided, reason="there is too little speech")
        if (calibration := self.calibrations.get(band_pair(*bands))) is None:
            which = " for audio of this bandwidth" if self.calibrations else ""
            return replace(undecided, reason=f"the model is not calibrated{which}")
        llr = float(scored.calibrated(calibration, np.array([trial]))[0])
        decision = judge(undecided, llr, calibration, false_accept_rate)
        if decision.reason and decision.threshold is not None:
            unsuspecting = calibration(scores[None], seconds[None], np.zeros((1, 2)))[0]
            if unsuspecting >= decision.threshold:
                return replace(decision, reason=_SHARED)
        return decision


def why_unusable(source: Source | Voiceprint, role: str, voiceprint: Voiceprint) -> str:
    name = source if isinstance(source, str | Path) else f"the {role}"
    return f"{name} {voiceprint.reason}"


def as_model(model: Model | PathLike | None) -> Model:
    return model if isinstance(model, Model) else Model.load(model)


def compare(
    enrollment: Source,
    test: Source,
    *,
    model: Model | PathLike | None = None,
    channel: int | None = None,
    false_accept_rate: float | None = None,
) -> Decision:
    """Is it the same speaker? By the built-in model, unless another is given."""
    return as_model(model).compare(
        enrollment, test, channel=channel, false_accept_rate=false_accept_rate
    )


@cache
def _builtin() -> Model:
    return Model.load(BUILTIN)

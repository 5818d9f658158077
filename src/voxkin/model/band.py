"""The part of a model for one kind of input, and the statistics that it takes from speech."""

from collections.abc import Sequence
from typing import Literal, cast

import numpy as np

from voxkin.arrays import Array
from voxkin.artifact import Component
from voxkin.backend.frames import FrameScorer
from voxkin.backend.integer import IntegerScorer
from voxkin.backend.normalization import Normalized
from voxkin.backend.pairs import merge, summary
from voxkin.backend.vectors import VectorScorer
from voxkin.embedders.base import Embedder
from voxkin.embedders.condition import ConditionEmbedder
from voxkin.frontend.frames import AnyFrontEnd
from voxkin.frontend.inputs import Analyzed, InputKind
from voxkin.mixtures.gmm import DiagonalGmm

type Direction = Literal["forward", "backward", "both"]
type Role = Literal["enrollment", "test", "either"]
POOLED = "pooled"
# The stored keys of summaries that no subsystem owns.
CONDITION, CONSISTENCY, GENDER = "context", "consistency", "gender"


class Subsystem(Component, frozen=True):
    """One of the scorers whose scores a model fuses. It may differ by gender."""

    scorers: dict[
        str, FrameScorer | IntegerScorer | VectorScorer | Normalized
    ]  # "f" and "m", or POOLED
    direction: Direction

    @property
    def frontend(self) -> AnyFrontEnd:
        """The front end, which is the same for both genders."""
        return next(iter(self.scorers.values())).frontend

    @property
    def probes_frames(self) -> bool:
        """Whether it scores a test's frames, and not a vector."""
        return next(iter(self.scorers.values())).probes_frames

    @property
    def vector_scorer(self) -> VectorScorer | None:
        """Its scorer of embeddings, if one serves both genders."""
        scorer = self.scorers.get(POOLED)
        scorer = scorer.scorer if isinstance(scorer, Normalized) else scorer
        return scorer if isinstance(scorer, VectorScorer) else None

    def keeps_summaries(self, role: Role) -> bool:
        """Whether a recording in this role becomes a speaker model or a vector."""
        enrolled = (role, self.direction) not in (("enrollment", "backward"), ("test", "forward"))
        return enrolled or not self.probes_frames

    def keeps_frames(self, role: Role) -> bool:
        """Whether the frames of a recording in this role are scored."""
        probed = (role, self.direction) not in (("enrollment", "forward"), ("test", "backward"))
        return probed and self.probes_frames


class GenderDetector(Embedder, frozen=True):
    """A GMM for each gender, which picks the scorer where an enrolment's gender is not given."""

    female: DiagonalGmm
    male: DiagonalGmm

    def __call__(self, frames: Array) -> Array:
        """The mean log-likelihood ratio of female to male."""
        return np.array([(self.female.scores(frames) - self.male.scores(frames)).mean()])


class BandStatistics(Component, frozen=True):
    """All that one band needs in order to score a recording."""

    seconds: float
    summaries: dict[str, Array]  # by "subsystem/gender"
    frames: dict[str, Array]  # by subsystem, for those that score frames; never stored

    @classmethod
    def merge(cls, parts: Sequence[BandStatistics]) -> BandStatistics:
        """The statistics of several recordings together."""
        first, *others = parts
        if not others:
            return first
        # Parts that were made for different roles keep what they all have.
        summaries = [key for key in first.summaries if all(key in it.summaries for it in others)]
        frames = [key for key in first.frames if all(key in it.frames for it in others)]
        return cls(
            sum(sorted(part.seconds for part in parts)),
            {key: merge([part.summaries[key] for part in parts]) for key in summaries},
            {key: np.concatenate([part.frames[key] for part in parts]) for key in frames},
        )

    @property
    def gender(self) -> str:
        """The likelier of "f" and "m", or nothing if the band has no gender detector."""
        evidence = self.summaries.get(GENDER)
        return "" if evidence is None else "f" if evidence[1] > 0 else "m"


class Band(Component, frozen=True):
    """The subsystems for telephone audio, for wideband audio or for precomputed features."""

    kind: InputKind
    subsystems: dict[str, Subsystem]
    genders: GenderDetector | None = None
    condition: ConditionEmbedder | None = None
    # The subsystems whose nuisance is a cue to shared conditions. The first gives the consistency.
    cue_subsystems: tuple[str, ...] = ()
    # The last subsystems may only inform the calibration, and be no part of a score or embedding.
    advisers: tuple[str, ...] = ()

    @property
    def principals(self) -> dict[str, Subsystem]:
        """The subsystems that are not `advisers`."""
        return {name: it for name, it in self.subsystems.items() if name not in self.advisers}

    @property
    def cue_scorers(self) -> dict[str, VectorScorer]:
        """The scorers of the `cue_subsystems`."""
        return {
            name: cast(VectorScorer, self.subsystems[name].vector_scorer)
            for name in self.cue_subsystems
        }

    def statistics(
        self, speech: Analyzed, seconds: float, role: Role, channel_type: str = ""
    ) -> BandStatistics | None:
        """Run the front ends and the embedders. None if some front end finds no speech."""
        extras = {GENDER: self.genders if role != "test" else None, CONDITION: self.condition}
        embedders = {key: each for key, each in extras.items() if each}
        computed: dict[object, Array] = {}

        def frames_from(frontend: AnyFrontEnd) -> Array:
            if (key := (type(frontend), frontend.settings)) not in computed:
                computed[key] = frontend(speech, channel_type)
            return computed[key]

        frames = {name: frames_from(each.frontend) for name, each in self.subsystems.items()}
        inputs = {key: frames_from(each.frontend) for key, each in embedders.items()}
        if not all(map(len, computed.values())):
            return None
        summaries = {key: summary(inputs[key], it(inputs[key])) for key, it in embedders.items()}
        for name, subsystem in self.subsystems.items():
            if subsystem.keeps_summaries(role):
                for gender, own in subsystem.scorers.items():
                    summaries[f"{name}/{gender}"] = own.summarize(frames[name])
        for name, scorer in list(self.cue_scorers.items())[:1]:
            summaries[CONSISTENCY] = summary(frames[name], scorer.consistency(frames[name]))
        kept = {name: frames[name] for name, it in self.subsystems.items() if it.keeps_frames(role)}
        return BandStatistics(seconds, summaries, kept)

    def can_score(self, statistics: BandStatistics, role: Role) -> bool:
        """Whether statistics, which may have been made for another role, serve for this one."""
        summaries, frames = {GENDER} if self.genders and role != "test" else set(), set()
        for name, subsystem in self.subsystems.items():
            if subsystem.keeps_frames(role):
                frames.add(name)
            if subsystem.keeps_summaries(role):
                summaries.update(f"{name}/{gender}" for gender in subsystem.scorers)
        return summaries <= statistics.summaries.keys() and frames <= statistics.frames.keys()

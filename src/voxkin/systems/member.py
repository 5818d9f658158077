"""A trained band of a model: its members, each with a scorer for each gender."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from voxkin.arrays import Array
from voxkin.artifact import Part
from voxkin.embedders.context import Context
from voxkin.frontend.frames import FrontEnd, FrontEndSettings, Piece
from voxkin.mixtures.gmm import DiagonalGmm
from voxkin.scorers.frames import FrameScorer
from voxkin.scorers.normalization import Normalized
from voxkin.scorers.pairs import merge, summary
from voxkin.scorers.vectors import VectorScorer

Direction: TypeAlias = Literal["forward", "backward", "both"]
Role: TypeAlias = Literal["enrollment", "test", "either"]
POOLED = "pooled"
CONTEXT, GENDER = "context", "gender"  # summaries that belong to no member


class Member(Part, frozen=True):
    frontend: FrontEnd
    scorers: dict[str, FrameScorer | VectorScorer | Normalized]  # "f" and "m", or POOLED
    direction: Direction

    @property
    def probes_frames(self) -> bool:
        return next(iter(self.scorers.values())).probes_frames

    @property
    def embedding(self) -> VectorScorer | None:
        """Its vector scorer, if one serves both genders."""
        scorer = self.scorers.get(POOLED)
        scorer = scorer.scorer if isinstance(scorer, Normalized) else scorer
        return scorer if isinstance(scorer, VectorScorer) else None

    def keeps_summaries(self, role: Role) -> bool:
        """They make a speaker model, which backward is the test's, and a vector's probe."""
        enrolled = (role, self.direction) not in (("enrollment", "backward"), ("test", "forward"))
        return enrolled or not self.probes_frames

    def keeps_frames(self, role: Role) -> bool:
        probed = (role, self.direction) not in (("enrollment", "forward"), ("test", "backward"))
        return probed and self.probes_frames


class GenderDetector(Part, frozen=True):
    frontend: FrontEnd
    female: DiagonalGmm
    male: DiagonalGmm

    def summarize(self, frames: Array) -> Array:
        return summary(frames, (self.female.scores(frames) - self.male.scores(frames)).mean())


class Listener(Part, frozen=True):
    frontend: FrontEnd
    context: Context

    def summarize(self, frames: Array) -> Array:
        return summary(frames, self.context(frames))


class Trace(Part, frozen=True):
    """What a band's members need of some speech."""

    seconds: float
    summaries: dict[str, Array]  # by "member/gender"
    frames: dict[str, Array]  # by member, for those that score frames; never stored

    @classmethod
    def merge(cls, traces: Sequence["Trace"]) -> "Trace":
        first, *others = traces
        if not others:
            return first
        # Traces that were made for different roles keep what they all have.
        summaries = [key for key in first.summaries if all(key in it.summaries for it in others)]
        frames = [key for key in first.frames if all(key in it.frames for it in others)]
        return cls(
            sum(sorted(trace.seconds for trace in traces)),
            {key: merge([trace.summaries[key] for trace in traces]) for key in summaries},
            {key: np.concatenate([trace.frames[key] for trace in traces]) for key in frames},
        )

    @property
    def gender(self) -> str:
        evidence = self.summaries.get(GENDER)
        return "" if evidence is None else "f" if evidence[1] > 0 else "m"


class Band(Part, frozen=True):
    rate: int
    members: dict[str, Member]
    genders: GenderDetector | None
    listener: Listener | None

    def lacks(self, trace: Trace, role: Role) -> bool:
        """Whether a trace that was made for another role is without something for this one."""
        summaries, frames = {GENDER} if self.genders and role != "test" else set(), set()
        for name, member in self.members.items():
            if member.keeps_frames(role):
                frames.add(name)
            if member.keeps_summaries(role):
                summaries.update(f"{name}/{gender}" for gender in member.scorers)
        return not (summaries <= trace.summaries.keys() and frames <= trace.frames.keys())

    def trace(self, piece: Piece, seconds: float, role: Role, line: str = "") -> Trace | None:
        """None if some member's own detector finds no speech."""
        others = {GENDER: self.genders if role != "test" else None, CONTEXT: self.listener}
        asides = {key: part for key, part in others.items() if part}
        shared: dict[FrontEndSettings, Array] = {}  # within a band, equal settings are one part
        for frontend in [each.frontend for each in [*self.members.values(), *asides.values()]]:
            if frontend.settings not in shared:
                shared[frontend.settings] = frontend(piece, line)
        if not all(map(len, shared.values())):
            return None
        summaries = {key: it.summarize(shared[it.frontend.settings]) for key, it in asides.items()}
        kept = {}
        for name, member in self.members.items():
            frames = shared[member.frontend.settings]
            if member.keeps_frames(role):
                kept[name] = frames
            if member.keeps_summaries(role):
                for gender, scorer in member.scorers.items():
                    summaries[f"{name}/{gender}"] = scorer.summarize(frames)
        return Trace(seconds, summaries, kept)

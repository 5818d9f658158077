"""Enrolled voiceprints, prepared once so that any number of tests can be scored against them."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from voxkin.arrays import Array
from voxkin.errors import ModelError
from voxkin.scorers.normalization import Scorer
from voxkin.scorers.pairs import Pairs, groups
from voxkin.scores.calibration import Calibration
from voxkin.scores.sharing import Contexts
from voxkin.systems.member import CONTEXT, POOLED, Band, Listener, Member, Role, Trace
from voxkin.verification.voiceprint import Voiceprint

_PREPARING = threading.Lock()


class MemberScores(NamedTuple):
    """A row for each trial. Pairs are [enrolment, test]."""

    scores: Array  # (trials, members)
    seconds: Array  # (trials, 2) of speech
    bands: Array  # (trials, 2)
    agreement: Array  # (trials, 2) in the channel and in the words
    usable: Array  # whether both sides had enough speech

    def fused(self, calibrations: Mapping[str, Calibration]) -> Array:
        """Log-likelihood ratios if calibrated, else the members' mean. 0 where nothing is known."""
        if not calibrations:
            mean: Array = self.scores.mean(axis=1)
            return mean
        ratios = np.zeros(len(self.scores))
        for name, trials in self.by_bands().items():
            if name in calibrations:
                ratios[trials] = self.calibrated(calibrations[name], trials)
        return ratios

    def calibrated(self, calibration: Calibration, trials: Array) -> Array:
        return calibration(self.scores[trials], self.seconds[trials], self.agreement[trials])

    def by_bands(self) -> dict[str, Array]:
        """The usable trials of each pair of bands."""
        usable = np.flatnonzero(self.usable)
        found = (usable[at] for _, at in groups(self.bands[usable] @ [2, 1]))
        return {band_pair(*self.bands[trials[0]]): trials for trials in found}


def band_pair(enrollment: int, test: int) -> str:
    return f"{enrollment}/{test}"


class Gallery:
    def __init__(
        self,
        bands: Sequence[Band],
        voiceprints: Sequence[Voiceprint],
        genders: Sequence[str] = (),
        familiar: Mapping[int, Array] | None = None,
        identity: Callable[[], str] = str,
    ) -> None:
        """`genders` may be known for some enrolments; the others' are inferred.

        `identity` gives the model's, and is asked only if a voiceprint carries one.
        """
        self._identity = identity
        self._check_origin(voiceprints)
        self._bands = {band.rate: band for band in bands}
        self._voiceprints, self._genders = voiceprints, genders or [""] * len(voiceprints)
        self._facts = _facts(voiceprints)
        self._enrolled: dict[int, list[tuple[int, _Enrolled]]] = {}
        self._familiar = familiar or {}
        self._contexts: dict[int, Contexts] = {}
        self.bands = {each.band for each in voiceprints if not each.reason}

    def score(self, tests: Sequence[Voiceprint], pairs: Pairs) -> MemberScores:
        self._check_origin(tests)
        sides = np.stack([self._facts[pairs.enroll], _facts(tests)[pairs.test]], axis=2)
        seconds, bands, usable = sides[:, 0], sides[:, 1].astype(int), sides[:, 2].min(axis=1) > 0
        members = max(len(band.members) for band in self._bands.values())
        scores, agreement = np.zeros((len(usable), members)), np.zeros((len(usable), 2))
        rates = np.minimum(*bands.T)  # a trial is scored in the narrower of its two bands
        for rate, band in self._bands.items():
            if (trials := np.flatnonzero(usable & (rates == rate))).size:
                traces = _traces(tests, band, "test")
                for column, enrolled in self._prepared(rate):
                    enrolled.add_scores(traces, pairs, trials, scores[:, column])
                own = len(band.members)  # a band with fewer fills the other columns with its mean
                scores[trials, own:] = scores[trials, :own].mean(axis=1, keepdims=True)
                if band.listener:
                    theirs = self._contexts_of(traces, rate, band.listener)
                    agreement[trials] = self._contexts[rate].agreement(theirs, pairs.where(trials))
        return MemberScores(scores, seconds, bands, agreement, usable)

    def _check_origin(self, voiceprints: Sequence[Voiceprint]) -> None:
        if any(each.model and each.model != self._identity() for each in voiceprints):
            raise ModelError(
                "the voiceprint was made by another model; make it again with this one"
            )

    def _contexts_of(self, traces: Sequence[Trace | None], rate: int, by: Listener) -> Contexts:
        axes = by.context.channel.shape[1], by.context.words.shape[1]
        rows = np.zeros((len(traces), sum(axes)), np.float32)
        for row, trace in zip(rows, traces, strict=True):
            if trace:
                row[:] = trace.summaries[CONTEXT][1:]
        rows -= self._familiar.get(rate, 0)
        return Contexts.of(rows, axes[0])

    def _prepared(self, rate: int) -> list[tuple[int, "_Enrolled"]]:
        with _PREPARING:
            if rate not in self._enrolled:
                traces = _traces(self._voiceprints, self._bands[rate], "enrollment")
                genders = [
                    (given or trace.gender) if trace else None
                    for given, trace in zip(self._genders, traces, strict=True)
                ]
                if listener := self._bands[rate].listener:
                    self._contexts[rate] = self._contexts_of(traces, rate, listener)
                self._enrolled[rate] = [
                    (column, _Enrolled(name, member, gender, traces, genders))
                    for column, (name, member) in enumerate(self._bands[rate].members.items())
                    for gender in member.scorers
                ]
            return self._enrolled[rate]


class _Enrolled:
    """One member's view of the enrolments of one gender, which picks the scorer for both sides."""

    def __init__(
        self,
        name: str,
        member: Member,
        gender: str,
        traces: Sequence[Trace | None],
        genders: Sequence[str | None],
    ) -> None:
        self._name, self._key = name, f"{name}/{gender}"
        self._scorer: Scorer = member.scorers[gender]
        mine = np.array([own is not None and gender in (own, POOLED) for own in genders])
        self._places = np.where(mine, np.cumsum(mine) - 1, -1)
        chosen = [traces[index] for index in np.flatnonzero(mine).tolist()]
        self._models = self._enroll(chosen) if chosen and member.direction != "backward" else None
        self._probes = self._probe(chosen) if chosen and member.direction != "forward" else None

    def add_scores(
        self, tests: Sequence[Trace | None], pairs: Pairs, trials: Array, scores: Array
    ) -> None:
        trials = trials[self._places[pairs.enroll[trials]] >= 0]
        if not len(trials):
            return
        needed, places = np.unique(pairs.test[trials], return_inverse=True)
        chosen = [tests[index] for index in needed]
        local = Pairs(self._places[pairs.enroll[trials]], places)
        directions = []
        if self._models is not None:
            directions.append(self._scorer.score(self._models, self._probe(chosen), local))
        if self._probes is not None:
            directions.append(
                self._scorer.score(self._enroll(chosen), self._probes, local.swapped())
            )
        scores[trials] = sum(directions) / len(directions)

    def _enroll(self, traces: Sequence[Any]) -> Any:
        return self._scorer.enroll([trace.summaries[self._key] for trace in traces])

    def _probe(self, traces: Sequence[Any]) -> Any:
        if self._scorer.probes_frames:
            return self._scorer.probe([trace.frames[self._name] for trace in traces])
        return self._scorer.probe([trace.summaries[self._key] for trace in traces])


def _traces(voiceprints: Sequence[Voiceprint], band: Band, role: Role) -> list[Trace | None]:
    """Each one's trace in the band; None for those that came in a narrower one, or are unusable."""
    traces = [each.traces.get(band.rate) for each in voiceprints]
    for each, trace in zip(voiceprints, traces, strict=True):
        if trace and band.lacks(trace, role):
            raise ModelError(
                f"a voiceprint that was stored or made for another role cannot be the {role}; "
                "make it from the recording, with no role"
            )
        if not trace and not each.reason and each.band >= band.rate:
            raise ModelError(
                f"the voiceprint was not made for the band at {band.rate} Hz, which this trial "
                "needs; make it again without `against`"
            )
    return traces


def _facts(voiceprints: Sequence[Voiceprint]) -> Array:
    return np.array([(each.seconds, each.band, not each.reason) for each in voiceprints], float)

"""Enrolled voiceprints, prepared once so that any number of tests can be scored against them."""

import threading
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from voxkin.arrays import Array
from voxkin.backend.condition_aware import AnyCalibration
from voxkin.backend.conditions import Conditions, RawConditions
from voxkin.backend.evidence import Evidence
from voxkin.backend.normalization import Normalized, Scorer
from voxkin.backend.pairs import Pairs, groups
from voxkin.errors import ModelError
from voxkin.frontend.inputs import InputKind
from voxkin.model.band import CONDITION, CONSISTENCY, POOLED, Band, BandStatistics, Role, Subsystem
from voxkin.model.voiceprint import EMPTY, Voiceprint

if TYPE_CHECKING:
    from voxkin.model.model import Model

KINDS = tuple(InputKind)  # arrays hold a kind as its index here, where telephone comes first
_PREPARING = threading.Lock()


class TrialScores(NamedTuple):
    """A row for each trial. Pairs are [enrolment, test]."""

    evidence: Evidence
    kinds: Array  # (trials, 2), into KINDS
    usable: Array  # whether both sides had enough speech
    advisers: int = 0  # of the subsystems

    @property
    def raw(self) -> Array:
        """The mean score of the bands' `principals`."""
        mean: Array = self.evidence.scores[:, : -self.advisers or None].mean(axis=1)
        return mean

    def fused(self, calibrations: Mapping[str, AnyCalibration]) -> Array:
        """Log-likelihood ratios if calibrated, else the raw score. 0 where nothing is known."""
        if not calibrations:
            return self.raw
        ratios = np.zeros(len(self.usable))
        for name, trials in self.by_bands().items():
            if name in calibrations:
                ratios[trials] = calibrations[name](self.evidence.where(trials))
        return ratios

    def by_bands(self) -> dict[str, Array]:
        """The usable trials of each pair of bands."""
        return group_by_bands(self.kinds, np.flatnonzero(self.usable))

    def bands(self, trial: int) -> str:
        """One trial's pair of bands."""
        return band_pair(*(KINDS[each] for each in self.kinds[trial]))


def band_pair(enrollment: InputKind, test: InputKind) -> str:
    """The key of a calibration, such as "16000/8000"."""
    return f"{enrollment}/{test}"


def check_maker(model: Model, voiceprints: Sequence[Voiceprint]) -> None:
    """Refuse voiceprints that another model made."""
    if any(each.model not in ("", model.identity) for each in voiceprints):
        raise ModelError("the voiceprint was made by another model; make it again with this one")


def check_serves(
    model: Model,
    voiceprints: Sequence[Voiceprint],
    role: Role,
    kinds: Collection[InputKind] = KINDS,
) -> None:
    """Refuse voiceprints that lack something for this role, in any of these bands."""
    for band in model.bands:
        if band.kind in kinds:
            _statistics(model, voiceprints, band, role)


def _statistics(
    model: Model, voiceprints: Sequence[Voiceprint], band: Band, role: Role
) -> list[BandStatistics | None]:
    """None for those that came in a narrower band, or are unusable."""
    found = [each.statistics.get(band.kind) for each in voiceprints]
    for each, statistics in zip(voiceprints, found, strict=True):
        if statistics and not band.can_score(statistics, role):
            raise ModelError(
                f"a voiceprint that was stored or made for another role cannot be the {role}; "
                "make it from the recording, with no role"
            )
        wanted = each.kind.narrower(band.kind) is band.kind
        if not statistics and wanted and not model.rules.why_unusable(each):
            raise ModelError(
                f"the voiceprint was not made for the band at {band.kind} Hz, which this "
                "trial needs; make it again without `against`"
            )
    return found


def group_by_bands(kinds: Array, trials: Array) -> dict[str, Array]:
    """Some trials by their pair of bands. `kinds` is as in `TrialScores`."""
    found = (trials[at] for _, at in groups(kinds[trials] @ [len(KINDS), 1]))
    return {band_pair(*(KINDS[it] for it in kinds[own[0]])): own for own in found}


class Gallery:
    """A model's enrolments. `genders` may be known for some; the others' are inferred."""

    def __init__(
        self, model: Model, voiceprints: Sequence[Voiceprint], genders: Sequence[str] = ()
    ) -> None:
        self._model, self._voiceprints = model, voiceprints
        self._genders = genders or [""] * len(voiceprints)
        self._facts = self._checked_facts(voiceprints)
        self._enrolled: dict[InputKind, list[tuple[int, _Enrolled]]] = {}
        self._conditions: dict[InputKind, RawConditions] = {}
        self._centered: dict[str, Conditions] = {}  # by pair of bands
        self.kinds = {KINDS[int(kind)] for _, kind, usable in self._facts if usable}

    def score(self, tests: Sequence[Voiceprint], pairs: Pairs) -> TrialScores:
        """Each subsystem's normalised score of each pair, in the narrower of its two bands."""
        facts = self._checked_facts(tests)
        sides = np.stack([self._facts[pairs.enroll], facts[pairs.test]], axis=2)
        seconds, kinds, usable = sides[:, 0], sides[:, 1].astype(int), sides[:, 2].min(axis=1) > 0
        width = max(len(band.subsystems) for band in self._model.bands)
        parts = 2 + max(len(band.cue_subsystems) for band in self._model.bands)
        scores = np.zeros((2, len(usable), width))  # normalised, and raw
        agreement, traits = np.zeros((len(usable), parts)), np.zeros((len(usable), 2, parts + 1))
        narrower = kinds.min(axis=1)
        for band in self._model.bands:
            if (trials := np.flatnonzero(usable & (narrower == KINDS.index(band.kind)))).size:
                tested = np.bincount(pairs.test[trials], minlength=len(tests))
                needed = [each if n else EMPTY for each, n in zip(tests, tested, strict=True)]
                statistics = _statistics(self._model, needed, band, "test")
                for column, enrolled in self._prepared(band):
                    enrolled.add_scores(statistics, pairs, trials, scores[:, :, column])
                own = len(band.subsystems)  # a band with fewer fills the rest with their mean
                scores[:, trials, own:] = scores[:, trials, :own].mean(axis=2, keepdims=True)
                if band.condition:
                    raw = self._conditions_of(statistics, band)
                    for bands, at in group_by_bands(kinds, trials).items():
                        mean, chosen = self._model.mean_conditions.get(bands), pairs.where(at)
                        if bands not in self._centered:
                            self._centered[bands] = self._conditions[band.kind].centered(mean)
                        mine, theirs = self._centered[bands], raw.centered(mean)
                        agreement[at] = mine.agreement(theirs, chosen)
                        traits[at, 0] = mine.traits[chosen.enroll]
                        traits[at, 1] = theirs.traits[chosen.test]
        evidence = Evidence(scores[0], scores[1], seconds, agreement, traits)
        return TrialScores(evidence, kinds, usable, len(self._model.bands[0].advisers))

    def _checked_facts(self, voiceprints: Sequence[Voiceprint]) -> Array:
        """(voiceprints, 3): the seconds of speech, the kind, and whether it can be scored."""
        check_maker(self._model, voiceprints)
        unusable = self._model.rules.why_unusable
        facts = [(each.seconds, KINDS.index(each.kind), not unusable(each)) for each in voiceprints]
        return np.array(facts, float)

    def _conditions_of(self, found: Sequence[BandStatistics | None], band: Band) -> RawConditions:
        """Recordings that lack the band are never scored in it, so any rows will do for them."""
        assert band.condition
        some = next(filter(None, found))
        summaries = [(each or some).summaries for each in found]
        rows = np.array([each[CONDITION][1:] for each in summaries], np.float32)
        channel, words = np.hsplit(rows, [band.condition.channel.shape[1]])
        nuisances = (
            scorer.nuisance([each[f"{name}/{POOLED}"] for each in summaries])
            for name, scorer in band.cue_scorers.items()
        )
        consistency = np.array(
            [each[CONSISTENCY][1] if band.cue_subsystems else 0 for each in summaries]
        )
        return RawConditions(channel, words, list(nuisances), consistency)

    def _prepared(self, band: Band) -> list[tuple[int, _Enrolled]]:
        with _PREPARING:
            if band.kind not in self._enrolled:
                found = _statistics(self._model, self._voiceprints, band, "enrollment")
                genders = [
                    (given or statistics.gender) if statistics else None
                    for given, statistics in zip(self._genders, found, strict=True)
                ]
                if band.condition:
                    self._conditions[band.kind] = self._conditions_of(found, band)
                self._enrolled[band.kind] = [
                    (column, _Enrolled(name, subsystem, gender, found, genders))
                    for column, (name, subsystem) in enumerate(band.subsystems.items())
                    for gender in subsystem.scorers
                ]
            return self._enrolled[band.kind]


class _Enrolled:
    """The enrolments of one gender in one subsystem. It picks the scorer for both sides."""

    def __init__(
        self,
        name: str,
        subsystem: Subsystem,
        gender: str,
        statistics: Sequence[BandStatistics | None],
        genders: Sequence[str | None],
    ) -> None:
        self._name, self._key = name, f"{name}/{gender}"
        self._scorer: Scorer = subsystem.scorers[gender]
        mine = np.array([own is not None and gender in (own, POOLED) for own in genders])
        self._places = np.where(mine, np.cumsum(mine) - 1, -1)
        chosen = [statistics[index] for index in np.flatnonzero(mine).tolist()]
        self._models = (
            self._enroll(chosen) if chosen and subsystem.direction != "backward" else None
        )
        self._probes = self._probe(chosen) if chosen and subsystem.direction != "forward" else None

    def add_scores(
        self, tests: Sequence[BandStatistics | None], pairs: Pairs, trials: Array, scores: Array
    ) -> None:
        trials = trials[self._places[pairs.enroll[trials]] >= 0]
        if not len(trials):
            return
        needed, places = np.unique(pairs.test[trials], return_inverse=True)
        chosen = [tests[index] for index in needed]
        local = Pairs(self._places[pairs.enroll[trials]], places)
        directions = []
        if self._models is not None:
            directions.append(self._score(self._models, self._probe(chosen), local))
        if self._probes is not None:
            directions.append(self._score(self._enroll(chosen), self._probes, local.swapped()))
        scores[:, trials] = sum(directions) / len(directions)

    def _score(self, models: Any, probes: Any, pairs: Pairs) -> Array:
        """(2, trials): after any normalisation, and before it."""
        if isinstance(self._scorer, Normalized):
            return np.array(self._scorer.score_with_raw(models, probes, pairs))
        return np.tile(self._scorer.score(models, probes, pairs), (2, 1))

    def _enroll(self, statistics: Sequence[Any]) -> Any:
        return self._scorer.enroll([each.summaries[self._key] for each in statistics])

    def _probe(self, statistics: Sequence[Any]) -> Any:
        if self._scorer.probes_frames:
            return self._scorer.probe([each.frames[self._name] for each in statistics])
        return self._scorer.probe([each.summaries[self._key] for each in statistics])

"""From scores to likelihood ratios, against other voices of the population where there are some."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from voxkin.arrays import Array
from voxkin.artifact import Component
from voxkin.backend.condition_aware import AnyCalibration
from voxkin.backend.pairs import Pairs
from voxkin.backend.ratios import bounded
from voxkin.frontend.inputs import InputKind
from voxkin.model.gallery import KINDS, TrialScores
from voxkin.model.voiceprint import Voiceprint

if TYPE_CHECKING:
    from voxkin.model.model import Model

OWN_POPULATION, STORE_POPULATION = "the model's own", "the store's speakers"


class Population(Component, frozen=True):
    """Other people from the user's own setting, whom a model keeps for one pair of bands."""

    name: str
    voiceprints: list[Voiceprint]  # one for each person, of the enrolment's kind


class Enrolled(NamedTuple):
    """Says that the trials are one test against speakers of a store, who are each other's peers."""

    nearest: Array  # (trials,): whether the speaker is among the nearest to the test
    counts: Mapping[InputKind, int]  # of all the store's speakers


class Basis(NamedTuple):
    """What the ratios of one pair of bands rest on."""

    calibration: AnyCalibration
    population: str
    neighbors: int = 0

    def threshold(self, false_accept_rate: float) -> float | None:
        """The least ratio to accept, or None if the data cannot support the rate."""
        own = self.calibration
        least = (own.with_neighbors if self.neighbors else own).threshold(false_accept_rate)
        return least if least is not None and least < own.bounds[1] else None

    def why_no_threshold(self, false_accept_rate: float) -> str:
        """The reason to give when `threshold` is None, and what would help."""
        return (
            f"the calibration had too few trials for a false-accept rate of {false_accept_rate:g}; "
            "raise the rate, or calibrate on more people"
        )


class Ratios(NamedTuple):
    """The outcome of weighing some trials."""

    llrs: Array  # as `TrialScores.fused` gives them, where there are no neighbours
    bases: dict[str, Basis]  # by calibrated pair of bands


def weigh(
    model: Model,
    scored: TrialScores,
    tests: Sequence[Voiceprint],
    pairs: Pairs,
    enrolled: Enrolled | None = None,
) -> Ratios:
    """Calibrate each trial. Its neighbours are the model's population and the others `enrolled`."""
    ratios = Ratios(scored.fused(model.calibrations), {})
    for bands, trials in scored.by_bands().items():
        if not (calibration := model.calibrations.get(bands)):
            continue
        ratios.bases[bands] = Basis(calibration, calibration.population or OWN_POPULATION)
        if not model.adapts:
            continue
        counts, adapted = {}, calibration.with_neighbors
        if population := model.populations.get(bands):
            counts[population.name] = len(population.voiceprints)
        if enrolled and (others := enrolled.counts[KINDS[scored.kinds[trials[0], 0]]] - 1):
            counts[STORE_POPULATION] = others
        if (count := sum(counts.values())) <= adapted.set_aside:
            continue
        evidence = scored.evidence.where(trials)
        own = calibration.measures(evidence)
        needed, rows = np.unique(pairs.test[trials], return_inverse=True)
        pool = against_population(model, bands, [tests[n] for n in needed])
        if enrolled:
            peers = enrolled.nearest[trials] & ~np.eye(len(trials), dtype=bool)
            pool = np.hstack([pool[rows], np.where(peers[:, :, None], own, np.nan)])
            rows = np.arange(len(trials))
        free = adapted(own, adapted.neighborhoods(pool)[rows], count, evidence.seconds)
        ratios.llrs[trials] = bounded(free, calibration.bounds)
        ratios.bases[bands] = Basis(calibration, " and ".join(counts), min(count, adapted.most))
    return ratios


def against_population(model: Model, bands: str, tests: Sequence[Voiceprint]) -> Array:
    """(tests, people, 4): the `measures` of each test against the population for these bands."""
    if bands not in model.populations:
        return np.empty((len(tests), 0, 4))
    people = len(model.populations[bands].voiceprints)
    scored = model.population_galleries[bands].score(tests, Pairs.all(len(tests), people).swapped())
    return model.calibrations[bands].measures(scored.evidence).reshape(len(tests), people, -1)

"""Choosing, on left-out speakers, between a model's calibration and new ones from a user's data."""

from collections.abc import Iterator
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace

from voxkin.arrays import Array
from voxkin.backend.pairs import Pairs
from voxkin.backend.ratios import bounded
from voxkin.evaluation.metrics import measure
from voxkin.evaluation.validation import Validation, label_digest
from voxkin.model.gallery import Gallery
from voxkin.model.model import Model
from voxkin.model.voiceprint import Voiceprint
from voxkin.model.weighing import Basis, Population, against_population, weigh
from voxkin.training.calibration import count_distinct, fit_calibration
from voxkin.training.calibration_trials import Excerpts, Job, in_batches, scored_trials

type Method = Literal["kept", "neighbors", "refitted"]
MIN_SPEAKERS = 5
_MOST_PEOPLE = 100  # that a model keeps
_MOST_CHECKED = 60_000  # impostor trials
_MOST_OUTLINED = 5000


class Candidate(NamedTuple):
    """A way to calibrate one pair of bands, and how it fared."""

    method: Method
    model: Model
    lowest_rate: float
    threshold: float | None  # at the model's rate
    llrs: Array  # from fits that left the trials' speakers out
    labels: Array

    @property
    def cllr(self) -> float:
        """The cost of its ratios."""
        return measure(self.llrs, self.labels).cllr

    def accepted(self, *, targets: bool) -> float | None:
        """The share of the targets, or of the impostors, that pass the threshold."""
        chosen = self.llrs[self.labels == targets]
        return None if self.threshold is None else float(np.mean(chosen >= self.threshold))


def recalibrate(
    model: Model, excerpts: Excerpts, bands: str, name: str
) -> tuple[Candidate, Candidate | None]:
    """The best way for this pair of bands, and the model's own if it has one."""
    speakers = excerpts.speakers[np.column_stack(pairs := excerpts.pairs[bands])]
    labels = speakers[:, 0] == speakers[:, 1]
    if bands not in model.calibrations:
        fitted = _refitted(model, excerpts, bands, name, np.ones_like(labels))
        return _validated(fitted, excerpts, bands, name, pairs), None
    impostors = np.random.default_rng(0).random(len(labels)) < _MOST_CHECKED / len(labels)
    if not excerpts.across_sessions:  # halves are needed for targets, but nobody enrols one
        impostors &= np.isin(pairs.enroll, _longest(excerpts, bands))
    checked, chance = labels | impostors, 1 / count_distinct(speakers[~labels])
    best = old = _kept(model, excerpts, bands, checked)
    # By luck, one pair of speakers may be alike enough to pass any threshold.
    allowed, noise = model.false_accept_rate + chance, len(np.unique(speakers[labels])) ** -0.5
    for new in _new(model, excerpts, bands, name, checked):
        if _is_better(new, best, allowed, noise):
            best = new
    return _validated(best, excerpts, bands, name, pairs.where(checked)), old


def _validated(
    best: Candidate, excerpts: Excerpts, bands: str, name: str, pairs: Pairs
) -> Candidate:
    """The model keeps a record of these trials, for its reports."""
    model, earlier = best.model, best.model.validations.get(bands)
    some = pairs.where(np.arange(0, len(pairs.test), 1 + len(pairs.test) // _MOST_OUTLINED))
    evidence = Gallery(model, excerpts.voiceprints).score(excerpts.voiceprints, some).evidence
    validation = replace(
        Validation.of(name, best.llrs, best.labels, excerpts.speakers[pairs.enroll]),
        across_sessions=excerpts.across_sessions,
        speakers=tuple(
            sorted({*map(label_digest, excerpts.names), *(earlier.speakers if earlier else ())})
        ),
        ranges=evidence.ranges,
    )
    return best._replace(model=replace(model, validations=model.validations | {bands: validation}))


def _is_better(new: Candidate, old: Candidate, allowed: float, noise: float) -> bool:
    """Keeping to the `allowed` false accepts comes first, and then losing no customer.

    `noise` is the relative error of a Cllr. A refit may fit its few speakers by luck, so it must
    win by that much. Neighbours fit nothing, so they may lose a little if they accept more.
    """
    new_rate, old_rate = (each.accepted(targets=False) for each in (new, old))
    if new_rate is None or old_rate is None:
        return new_rate is not None
    if max(new_rate, old_rate) > allowed:
        return new_rate < old_rate
    gain = (new.accepted(targets=True) or 0) - (old.accepted(targets=True) or 0)
    slack = -noise if new.method == "refitted" else min(noise, 2 * gain)
    return gain >= 0 and new.cllr < (1 + slack) * old.cllr


def _longest(excerpts: Excerpts, bands: str) -> list[int]:
    """Each person's longest excerpt of the enrolments' kind."""
    voiceprints = excerpts.voiceprints
    kind = voiceprints[excerpts.pairs[bands].enroll[0]].kind
    own = (n for n, each in enumerate(voiceprints) if each.kind is kind)
    longest = {excerpts.speakers[n]: n for n in sorted(own, key=lambda n: voiceprints[n].seconds)}
    return sorted(longest.values())


def _new(
    model: Model, excerpts: Excerpts, bands: str, name: str, checked: Array
) -> Iterator[Candidate]:
    if model.adapts:
        yield _with_neighbors(model, excerpts, bands, name, checked)
    if excerpts.across_sessions:  # targets within a session would teach a refit to doubt real ones
        yield _refitted(model, excerpts, bands, name, checked)


def _kept(model: Model, excerpts: Excerpts, bands: str, checked: Array) -> Candidate:
    pairs = excerpts.pairs[bands].where(checked)
    ratios = partial(_own_ratios, model, Gallery(model, excerpts.voiceprints))
    llrs = np.concatenate(in_batches(ratios, excerpts, pairs))
    return _candidate("kept", model, bands, llrs, excerpts.labels(pairs))


def _own_ratios(model: Model, gallery: Gallery, job: Job) -> Array:
    return weigh(model, gallery.score(job.tests, job.pairs), job.tests, job.pairs).llrs


def _with_neighbors(
    model: Model, excerpts: Excerpts, bands: str, name: str, checked: Array
) -> Candidate:
    """The model keeps each person's longest excerpt. A trial leaves both of its own out."""
    pairs, voiceprints = excerpts.pairs[bands].where(checked), excerpts.voiceprints
    members = _longest(excerpts, bands)[:_MOST_PEOPLE]
    population = Population(name, [_halved(voiceprints[n]) for n in members])
    model = replace(model, populations=model.populations | {bands: population})
    gallery, people = Gallery(model, voiceprints), excerpts.speakers[members]
    ratios = partial(_left_out_ratios, model, gallery, bands, people)
    llrs = np.concatenate(in_batches(ratios, excerpts, pairs))
    return _candidate("neighbors", model, bands, llrs, excerpts.labels(pairs))


def _halved(voiceprint: Voiceprint) -> Voiceprint:
    """At half precision, which loses nothing that matters."""
    statistics = {
        kind: replace(it, summaries={key: v.astype(np.float16) for key, v in it.summaries.items()})
        for kind, it in voiceprint.statistics.items()
    }
    return replace(voiceprint, statistics=statistics)


def _left_out_ratios(model: Model, gallery: Gallery, bands: str, people: Array, job: Job) -> Array:
    calibration, evidence = model.calibrations[bands], gallery.score(job.tests, job.pairs).evidence
    pool = against_population(model, bands, job.tests)[job.pairs.test]
    pool[(job.speakers[:, :, None] == people).any(axis=1)] = np.nan
    adapted, own = calibration.with_neighbors, calibration.measures(evidence)
    free = adapted(own, adapted.neighborhoods(pool), len(people) - 2, evidence.seconds)
    return bounded(free, calibration.bounds)


def _refitted(model: Model, excerpts: Excerpts, bands: str, name: str, checked: Array) -> Candidate:
    mean = {pair: each for pair, each in excerpts.mean_conditions.items() if pair == bands}
    model = replace(model, mean_conditions=model.mean_conditions | mean)
    trials = scored_trials(model, excerpts, bands)
    calibration, llrs = fit_calibration(trials)
    model = replace(
        model,
        calibrations=model.calibrations | {bands: replace(calibration, population=name)},
        populations={pair: each for pair, each in model.populations.items() if pair != bands},
    )
    return _candidate("refitted", model, bands, llrs[checked], trials.labels[checked])


def _candidate(method: Method, model: Model, bands: str, llrs: Array, labels: Array) -> Candidate:
    calibration, population = model.calibrations[bands], model.populations.get(bands)
    lowest = calibration.with_neighbors.lowest_rate if population else float(calibration.rates[0])
    basis = Basis(calibration, "", len(population.voiceprints) if population else 0)
    return Candidate(method, model, lowest, basis.threshold(model.false_accept_rate), llrs, labels)

"""What could make a validation mislead."""

from collections.abc import Iterator

import numpy as np

from voxkin.backend.pairs import Pairs
from voxkin.errors import VoxkinError
from voxkin.evaluation.keyed import Keyed
from voxkin.evaluation.validation import label_digest
from voxkin.frontend.inputs import FEATURES
from voxkin.jobs.locating import locate
from voxkin.model.gallery import Gallery
from voxkin.model.model import Model
from voxkin.model.weighing import weigh

_ERRORS_NEEDED = 30  # Doddington's rule: fewer leave a rate uncertain by over 30%
_RESCORED, _TOLERANCE = 6, 0.05


def list_warnings(keyed: Keyed, eer: float, model: Model | None) -> list[str]:
    """Each in full sentences."""
    return [*_unscored(keyed), *_genders(keyed), *_few_errors(keyed, eer), *_reused(keyed, model)]


def rescored(keyed: Keyed, model: Model) -> tuple[set[str], list[str]]:
    """Score a few trials again: their pairs of bands, and a warning if the scores differ."""
    (scores,), trials = keyed.scores.values(), keyed.trials
    scored_ones = np.flatnonzero(scores)
    bands, differences = set(), []
    try:
        located = locate(trials, features=model.bands[0].kind is FEATURES)
        for n in scored_ones[:: 1 + len(scored_ones) // _RESCORED]:
            known = model.voiceprint(located.enrollments[trials.enroll[n]][0], "enrollment")
            tests = [model.voiceprint(located.tests[trials.test[n]], "test")]
            gallery = Gallery(model, [known], [located.genders[trials.enroll[n]]])
            scored = gallery.score(tests, pairs := Pairs.all(1, 1))
            differences.append(abs(weigh(model, scored, tests, pairs).llrs[0] - scores[n]))
            bands.add(scored.bands(0))
    except VoxkinError:
        return set(), [
            "The recordings are not at hand, so nothing shows that the scores are this model's."
        ]
    if (worst := max(differences, default=0)) > _TOLERANCE:
        return bands, [
            f"These are not this model's scores: one that was made again differs by {worst:.2f}."
        ]
    return bands, []


def _unscored(keyed: Keyed) -> Iterator[str]:
    """Voxkin gives exactly 0 to every trial of a recording that it cannot use."""
    (scores,), trials = keyed.scores.values(), keyed.trials
    if np.mean(zeros := scores == 0) > 0 and len(np.unique(scores)) > 2:
        sides = (trials.enroll_names, trials.enroll), (trials.test_names, trials.test)
        idle = [np.flatnonzero(np.bincount(at, ~zeros) == 0) for _, at in sides]
        found = zip(sides, idle, strict=True)
        names = list(dict.fromkeys(own[n] for (own, _), places in found for n in places))
        if names:
            yield (
                f"Recordings that score 0 in all their trials, as those without speech do: "
                f"{len(names):,}, such as {', '.join(names[:3])}. Their {zeros.sum():,} trials are "
                "counted, and can raise the error rates a lot."
            )


def _genders(keyed: Keyed) -> Iterator[str]:
    trials, facts = keyed.trials, keyed.facts
    names = {*trials.enroll_names, *trials.test_names}
    if not all(map(trials.genders.get, trials.enroll_names)) and (
        missing := sum(not (name in facts and facts[name].gender) for name in names)
    ):
        yield (
            f"No gender is given for {missing:,} of {len(names):,} recordings. If women are "
            "compared with men, the figures are flattered."
        )


def _few_errors(keyed: Keyed, eer: float) -> Iterator[str]:
    targets = int(keyed.labels.sum())
    if not eer:
        yield (
            "There are no errors to count, so the list cannot measure the error rate. With "
            f"{targets:,} target trials, misses could still be {min(3 / targets, 1):.1%} or more."
        )
    elif (errors := eer * min(targets, len(keyed.labels) - targets)) < _ERRORS_NEEDED:
        yield (
            f"The EER rests on very few errors of one kind: about {max(round(errors), 1)}. Under "
            f"{_ERRORS_NEEDED} leave it uncertain by over 30% of its value."
        )


def _reused(keyed: Keyed, model: Model | None) -> Iterator[str]:
    if not model:
        yield "The model is not named, so it was not checked against the calibration's speakers."
        return
    used = {each for validation in model.validations.values() for each in validation.speakers}
    names = {*keyed.trials.enroll_names, *keyed.trials.test_names}
    speakers = {keyed.facts[name].speaker for name in names & keyed.facts.keys()} - {""}
    if again := sorted(each for each in speakers if label_digest(each) in used):
        yield (
            f"Speakers with the label of someone in the calibration: {len(again):,} of "
            f"{len(speakers):,}, such as {', '.join(again[:3])}. If they are the same people, the "
            "figures are too good, so validate on others."
        )
    elif model.calibrations and not model.validations:
        yield "The model has no record of its calibration's speakers, so they may be among these."
    elif used and not speakers:
        yield "No metadata names the speakers, so they may also have been in the calibration."

"""Scoring a list of trials."""

import logging
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

import numpy as np
from msgspec import structs

from voxkin import parallel
from voxkin.arrays import Array
from voxkin.artifact import fingerprint
from voxkin.cache import Cache, file_version
from voxkin.data.locating import Located, locate
from voxkin.data.recording import Recording
from voxkin.data.trials import Trials, read_trials
from voxkin.errors import AudioError, DataError, VoxkinError
from voxkin.files import PathLike
from voxkin.jobs.running import Run
from voxkin.material.problems import Problems
from voxkin.model import Model, as_model
from voxkin.scorers.pairs import Pairs, groups
from voxkin.systems.member import Direction, Role
from voxkin.verification.gallery import Gallery
from voxkin.verification.voiceprint import Voiceprint

_log = logging.getLogger(__name__)
_TESTS_AT_ONCE = 16
_UNREAD = Voiceprint({}, {})
_Fault: TypeAlias = tuple[VoxkinError | None, str]


@dataclass(frozen=True)
class Reader:
    """Voiceprints of listed recordings, through the cache. A fault comes back as its error."""

    model: Model
    name: str  # of the model, in the cache
    cache: Cache
    lines: Mapping[Recording, str]
    channel: int | None
    folder: Path  # that relative paths start from, which a cluster's workers do not share
    known: Mapping[Recording, Voiceprint | VoxkinError] = field(default_factory=dict)

    def __call__(
        self, role: Role, against: Collection[int], recording: Recording
    ) -> Voiceprint | VoxkinError:
        if recording in self.known:
            return self.known[recording]
        line = self.lines.get(recording, "")
        read = partial(self.model.voiceprint, channel=self.channel, against=against, line=line)
        recording = structs.replace(recording, path=str(self.folder / recording.path))
        try:
            source = recording, file_version(recording.path), self.channel, line
            key = self.name, source, role, sorted(against)
            return self.cache.tree(key, Voiceprint, partial(read, recording, role))
        except (AudioError, DataError) as error:
            return error.detached()


def score(
    trials: Trials | PathLike,
    model: Model | PathLike | None = None,
    *,
    root: PathLike | None = None,
    enrollments: PathLike | None = None,
    recordings: PathLike | None = None,
    direction: Direction | None = None,
    channel: int | None = None,
    run: Run = Run(),
) -> Array:
    """A score for each trial, in order: natural-log likelihood ratios, if the model is calibrated.

    A trial with too little speech scores 0, and one that `Run.skip_bad` passed over is NaN.
    """
    model = as_model(model)
    if direction and (turned := model.scoring(direction)) is not model:
        if model.calibrations:
            _log.warning("These are raw scores: the model was calibrated in another direction.")
        model = turned
    listed = trials if isinstance(trials, Trials) else read_trials(trials)
    located = locate(listed, root=root, enrollments=enrollments, recordings=recordings)
    enrolled = list(dict.fromkeys(each for group in located.enrollments for each in group))
    problems = Problems([*enrolled, *located.tests], skip_bad=run.skip_bad)
    with run.started() as cache:
        reader = Reader(model, fingerprint(model.bands), cache, located.lines, channel, Path.cwd())
        found = parallel.each(partial(reader, "enrollment", ()), enrolled, "Enrolling")
        outcomes = dict(zip(enrolled, found, strict=True))
        voiceprints = {
            name: _UNREAD if isinstance(v, VoxkinError) else v for name, v in outcomes.items()
        }
        merged = [
            Voiceprint.merge([voiceprints[each] for each in group]) for group in located.enrollments
        ]
        gallery = model.gallery(merged, located.genders)
        if not any(each.probes_frames for band in model.bands for each in band.members.values()):
            reader = replace(reader, known=outcomes)  # an enrolment serves as a test
        scores, faults, uncalibrated = _score_tests(reader, gallery, listed, located)
    for bands, count in sorted(uncalibrated.items()):
        _log.warning(
            "%d trials score 0, as the model is not calibrated for their bands (%s Hz). "
            "Calibrate it on such recordings.",
            count,
            bands,
        )
    faults |= {name: _fault(outcome) for name, outcome in outcomes.items()}
    problems |= {name: error for name, (error, _) in faults.items() if error}
    problems.settle()
    if unscored := {name: reason for name, (_, reason) in faults.items() if reason}:
        name, reason = next(iter(unscored.items()))
        _log.warning(
            "%d recordings could not be used, and score 0: %s %s.", len(unscored), name, reason
        )
    lost = np.array([any(each in problems for each in group) for group in located.enrollments])
    unread = np.array([each in problems for each in located.tests])
    scores[lost[listed.enroll] | unread[listed.test]] = np.nan
    return scores


def _fault(outcome: Voiceprint | VoxkinError) -> _Fault:
    """The error that reading raised, and the reason why what was read is of no use."""
    return (outcome, "") if isinstance(outcome, VoxkinError) else (None, outcome.reason)


def _score_tests(
    reader: Reader, gallery: Gallery, trials: Trials, located: Located
) -> tuple[Array, dict[Recording, _Fault], Counter[str]]:
    """Tests stream through in batches, so memory grows with the enrolments alone."""
    tests = parallel.batches(located.tests, _TESTS_AT_ONCE)
    places = dict(groups(trials.test // _TESTS_AT_ONCE))
    jobs = [
        (tests[batch], Pairs(trials.enroll[at], trials.test[at] % _TESTS_AT_ONCE))
        for batch, at in places.items()
    ]
    scores = np.empty(len(trials))
    faults: dict[Recording, _Fault] = {}
    uncalibrated: Counter[str] = Counter()
    done = parallel.each(partial(_score_batch, reader, gallery), jobs, "Scoring")
    for (batch, at), (batch_scores, batch_faults, counts) in zip(places.items(), done, strict=True):
        scores[at] = batch_scores
        faults.update(zip(tests[batch], batch_faults, strict=True))
        uncalibrated.update(counts)
    return scores, faults, uncalibrated


def _score_batch(
    reader: Reader, gallery: Gallery, job: tuple[Sequence[Recording], Pairs]
) -> tuple[Array, list[_Fault], dict[str, int]]:
    """The scores, each test's fault, and how many trials each uncalibrated pair of bands has."""
    outcomes = [reader("test", gallery.bands, recording) for recording in job[0]]
    tests = [_UNREAD if isinstance(each, VoxkinError) else each for each in outcomes]
    scored, known = gallery.score(tests, job[1]), reader.model.calibrations
    counts = {b: len(at) for b, at in scored.by_bands().items() if b not in known} if known else {}
    return scored.fused(known), list(map(_fault, outcomes)), counts

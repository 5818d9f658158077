"""Reading the recordings of many trials once each, and scoring them in batches."""

import logging
from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs

from voxkin import parallel
from voxkin.arrays import Array
from voxkin.audio.signal import Given
from voxkin.backend.pairs import Pairs, groups
from voxkin.cache import Cache, file_version
from voxkin.errors import AudioError, DataError, VoxkinError
from voxkin.frontend.inputs import InputKind
from voxkin.jobs.locating import Item, Located
from voxkin.jobs.run import Run
from voxkin.model.band import Role
from voxkin.model.gallery import Gallery
from voxkin.model.model import Model
from voxkin.model.voiceprint import EMPTY, Voiceprint
from voxkin.model.weighing import weigh
from voxkin.training.failures import Failures

_log = logging.getLogger(__name__)
_TESTS_AT_ONCE = 16
type _Fault = tuple[VoxkinError | None, str]
type _Job = tuple[Sequence[Item], Pairs | int]  # tests, and their trials or a count of enrolments


@dataclass(frozen=True)
class Reader:
    """Voiceprints of listed recordings, through the cache. A fault comes back as its error."""

    model: Model
    name: Hashable  # of the model in the cache; its directions decide what a voiceprint keeps
    cache: Cache
    channel_types: Mapping[Item, str]
    channel: int | None
    folder: Path  # that relative paths start from, which a cluster's workers do not share
    known: Mapping[Item, Voiceprint | VoxkinError] = field(default_factory=dict)

    def __call__(
        self, role: Role, against: Collection[InputKind], recording: Item
    ) -> Voiceprint | VoxkinError:
        """The voiceprint, as `Model.voiceprint` makes it."""
        if recording in self.known:
            return self.known[recording]
        channel_type = self.channel_types.get(recording, "")
        read = partial(
            self.model.voiceprint, channel=self.channel, against=against, channel_type=channel_type
        )
        try:
            if isinstance(recording, Given):  # what has no file is never put on disk
                held = recording.source
                return held if isinstance(held, Voiceprint) else read(recording, role)
            recording = structs.replace(recording, path=str(self.folder / recording.path))
            source = recording, file_version(recording.path), self.channel, channel_type
            key = self.name, source, role, sorted(against)
            return self.cache.tree(key, Voiceprint, partial(read, recording, role))
        except (AudioError, DataError) as error:
            return error.detached()


def score_located(
    model: Model, located: Located, pairs: Pairs | None, channel: int | None, run: Run
) -> Array:
    """A score for each pair or, without pairs, a matrix of (enrolments, tests)."""
    enrolled = list(dict.fromkeys(each for group in located.enrollments for each in group))
    failures = Failures([*enrolled, *located.tests], skip_bad=run.skip_bad)
    directions = tuple(it.direction for band in model.bands for it in band.subsystems.values())
    with run.started() as cache:
        reader = Reader(
            model, (model.identity, directions), cache, located.channel_types, channel, Path.cwd()
        )
        found = parallel.each(partial(reader, "enrollment", ()), enrolled, "Enrolling")
        outcomes = dict(zip(enrolled, found, strict=True))
        voiceprints = {
            name: EMPTY if isinstance(v, VoxkinError) else v for name, v in outcomes.items()
        }
        merged = [
            Voiceprint.merge([voiceprints[each] for each in group]) for group in located.enrollments
        ]
        gallery = Gallery(model, merged, located.genders)
        if not any(each.probes_frames for band in model.bands for each in band.subsystems.values()):
            reader = replace(reader, known=outcomes)  # an enrolment serves as a test
        scores, faults, uncalibrated = _score_tests(reader, gallery, pairs, located)
    for bands, count in sorted(uncalibrated.items()):
        _log.warning(
            "%d trials score 0, as the model is not calibrated for their bands (%s Hz). "
            "Calibrate it on such recordings.",
            count,
            bands,
        )
    faults |= {name: _fault(model, outcome) for name, outcome in outcomes.items()}
    failures |= {name: error for name, (error, _) in faults.items() if error}
    failures.settle()
    if unscored := {name: reason for name, (_, reason) in faults.items() if reason}:
        name, reason = next(iter(unscored.items()))
        _log.warning(
            "%d recordings could not be used, and score 0: %s %s.", len(unscored), name, reason
        )
    lost = np.array([any(each in failures for each in group) for group in located.enrollments])
    unread = np.array([each in failures for each in located.tests])
    scores[lost[pairs.enroll] | unread[pairs.test] if pairs else lost[:, None] | unread] = np.nan
    return scores


def _fault(model: Model, outcome: Voiceprint | VoxkinError) -> _Fault:
    """The error that reading raised, and the reason why what was read is of no use."""
    if isinstance(outcome, VoxkinError):
        return outcome, ""
    return None, model.rules.why_unusable(outcome)


def _score_tests(
    reader: Reader, gallery: Gallery, pairs: Pairs | None, located: Located
) -> tuple[Array, dict[Item, _Fault], Counter[str]]:
    """Tests stream through in batches, so memory grows with the enrolments alone."""
    tests, count = parallel.batches(located.tests, _TESTS_AT_ONCE), len(located.enrollments)
    places: list[Any]
    jobs: list[_Job]
    if pairs:
        scores, found = np.empty(len(pairs.test)), dict(groups(pairs.test // _TESTS_AT_ONCE))
        places = list(found.values())
        local = Pairs(pairs.enroll, pairs.test % _TESTS_AT_ONCE)
        jobs = [(tests[batch], local.where(at)) for batch, at in found.items()]
    else:
        scores, jobs = np.empty((count, len(located.tests))), [(each, count) for each in tests]
        starts = range(0, len(located.tests), _TESTS_AT_ONCE)
        places = [np.s_[:, start : start + _TESTS_AT_ONCE] for start in starts]
    faults: dict[Item, _Fault] = {}
    uncalibrated: Counter[str] = Counter()
    done = parallel.each(partial(_score_batch, reader, gallery), jobs, "Scoring")
    for at, (batch, _), (batch_scores, batch_faults, counts) in zip(
        places, jobs, done, strict=True
    ):
        scores[at] = batch_scores.reshape(scores[at].shape)
        faults.update(zip(batch, batch_faults, strict=True))
        uncalibrated.update(counts)
    return scores, faults, uncalibrated


def _score_batch(
    reader: Reader, gallery: Gallery, job: _Job
) -> tuple[Array, list[_Fault], dict[str, int]]:
    """The scores, each test's fault, and how many trials each uncalibrated pair of bands has."""
    outcomes = [reader("test", gallery.kinds, recording) for recording in job[0]]
    tests = [EMPTY if isinstance(each, VoxkinError) else each for each in outcomes]
    pairs = Pairs.all(job[1], len(tests)) if isinstance(job[1], int) else job[1]
    scored, known = gallery.score(tests, pairs), reader.model.calibrations
    counts = {b: len(at) for b, at in scored.by_bands().items() if b not in known} if known else {}
    llrs = weigh(reader.model, scored, tests, pairs).llrs
    return llrs, [_fault(reader.model, each) for each in outcomes], counts

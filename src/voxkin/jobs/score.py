"""Scoring a list of trials."""

import logging
from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
from msgspec import structs

from voxkin import parallel
from voxkin.arrays import Array
from voxkin.backend.pairs import Pairs, groups
from voxkin.cache import Cache, file_version
from voxkin.data.recording import Recording
from voxkin.data.trials import Trials, read_trials
from voxkin.errors import AudioError, DataError, VoxkinError
from voxkin.files import PathLike
from voxkin.frontend.inputs import FEATURES, InputKind
from voxkin.jobs.locating import Located, locate
from voxkin.jobs.run import Run
from voxkin.model.band import Direction, Role
from voxkin.model.gallery import Gallery
from voxkin.model.model import Model, as_model, with_direction
from voxkin.model.voiceprint import EMPTY, Voiceprint
from voxkin.model.weighing import weigh
from voxkin.training.failures import Failures

_log = logging.getLogger(__name__)
_TESTS_AT_ONCE = 16
type _Fault = tuple[VoxkinError | None, str]


@dataclass(frozen=True)
class Reader:
    """Voiceprints of listed recordings, through the cache. A fault comes back as its error."""

    model: Model
    name: Hashable  # of the model in the cache; its directions decide what a voiceprint keeps
    cache: Cache
    channel_types: Mapping[Recording, str]
    channel: int | None
    folder: Path  # that relative paths start from, which a cluster's workers do not share
    known: Mapping[Recording, Voiceprint | VoxkinError] = field(default_factory=dict)

    def __call__(
        self, role: Role, against: Collection[InputKind], recording: Recording
    ) -> Voiceprint | VoxkinError:
        """The voiceprint, as `Model.voiceprint` makes it."""
        if recording in self.known:
            return self.known[recording]
        channel_type = self.channel_types.get(recording, "")
        read = partial(
            self.model.voiceprint, channel=self.channel, against=against, channel_type=channel_type
        )
        recording = structs.replace(recording, path=str(self.folder / recording.path))
        try:
            source = recording, file_version(recording.path), self.channel, channel_type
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
    """Score a list of trials.

    Parameters
    ----------
    trials : Trials or path
        The list, in any layout that `read_trials` takes.
    model : Model or path, optional
        By default, the built-in model.
    root : path, optional
        The folder that listed paths start from. By default it is the list's own.
    enrollments : path, optional
        A list of each enrolled model's recordings, where the trials name models.
    recordings : path, optional
        A corpus that says which recording each id stands for.
    direction : {"forward", "backward", "both"}, optional
        Score in another direction than the model's own, which gives raw scores.
    channel : int, optional
        The channel to take from files that have several, counted from 0.
    run : Run
        Where the work is done.

    Returns
    -------
    array
        A score for each trial, in order: natural-log likelihood ratios, if the model is calibrated.
        A trial with too little speech scores 0, and one that `Run.skip_bad` passed over is NaN.

    Raises
    ------
    VoxkinError
        If the list cannot be read, or with all the recordings that cannot.

    Examples
    --------
    >>> lines = [f"{clips}-john-1.ogg\\t{clips}-{who}-2.ogg\\n" for who in ("john", "cori")]
    >>> _ = Path("trials.txt").write_text("".join(lines))
    >>> voxkin.score("trials.txt") > 0
    array([ True, False])
    """
    model = as_model(model)
    if direction and (turned := with_direction(model, direction)) is not model:
        if model.calibrations:
            _log.warning("These are raw scores: the model was calibrated in another direction.")
        model = turned
    listed = trials if isinstance(trials, Trials) else read_trials(trials)
    features = model.bands[0].kind is FEATURES
    located = locate(
        listed, features=features, root=root, enrollments=enrollments, recordings=recordings
    )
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
        scores, faults, uncalibrated = _score_tests(reader, gallery, listed, located)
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
    scores[lost[listed.enroll] | unread[listed.test]] = np.nan
    return scores


def _fault(model: Model, outcome: Voiceprint | VoxkinError) -> _Fault:
    """The error that reading raised, and the reason why what was read is of no use."""
    if isinstance(outcome, VoxkinError):
        return outcome, ""
    return None, model.rules.why_unusable(outcome)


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
    outcomes = [reader("test", gallery.kinds, recording) for recording in job[0]]
    tests = [EMPTY if isinstance(each, VoxkinError) else each for each in outcomes]
    scored, known = gallery.score(tests, job[1]), reader.model.calibrations
    counts = {b: len(at) for b, at in scored.by_bands().items() if b not in known} if known else {}
    llrs = weigh(reader.model, scored, tests, job[1]).llrs
    return llrs, [_fault(reader.model, each) for each in outcomes], counts

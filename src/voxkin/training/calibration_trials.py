"""Trials for calibration: excerpts of many lengths, paired across sessions and within genders."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from voxkin import parallel
from voxkin.arrays import Array
from voxkin.audio.augmentation import telephone_call
from voxkin.audio.signal import Audio
from voxkin.backend.evidence import Evidence
from voxkin.backend.pairs import Pairs, groups
from voxkin.frontend.inputs import TELEPHONE, WIDEBAND, Piece, read_input
from voxkin.frontend.speech import Speech
from voxkin.frontend.voicing import VadSettings
from voxkin.model.band import CONDITION
from voxkin.model.gallery import KINDS, Gallery, band_pair, group_by_bands
from voxkin.model.model import Model
from voxkin.model.voiceprint import Voiceprint, reduce_piece
from voxkin.training.calibration import CalibrationTrials
from voxkin.training.scan import ScannedUtterance

_SECONDS = (3, 5, 8, 12, 20, 30, 100)  # of audio
_MAX_RECORDINGS = 400  # about 3,000 excerpts, and up to four million pairs
_MAX_IMPOSTORS = 400_000  # trials, in all
_FEMALE_HERTZ = 160
_TESTS_AT_ONCE = 128


class Excerpts(NamedTuple):
    """Parts of a corpus's recordings, and the trials between them."""

    voiceprints: list[Voiceprint]
    speakers: Array  # of each, numbered
    sessions: Array
    across_sessions: bool  # or else a target may be two parts of one recording
    pairs: dict[str, Pairs]  # by their pair of bands, in the order of their tests
    mean_conditions: dict[str, Array]
    names: set[str]  # of the speakers

    def labels(self, pairs: Pairs) -> Array:
        """Whether each trial is a target."""
        same: Array = self.speakers[pairs.enroll] == self.speakers[pairs.test]
        return same


class Job(NamedTuple):
    """The trials of a few tests."""

    tests: list[Voiceprint]
    pairs: Pairs  # into all the excerpts, and into these tests
    speakers: Array  # (trials, 2)


class _Taken(NamedTuple):
    voiceprints: list[Voiceprint]
    spans: list[tuple[float, float]]  # seconds
    pitch: float  # the median, which stands in for a missing gender


def take_excerpts(
    model: Model,
    utterances: Sequence[ScannedUtterance],
    *,
    simulate_calls: bool = False,
    across_sessions: bool = True,
) -> Excerpts:
    """Embed excerpts of the recordings, and pair them."""
    utterances = _limited(utterances)
    take = partial(_take, model, simulate_calls, across_sessions)
    taken = list(parallel.each(take, utterances, "Excerpts"))
    excerpts = [each for recording in taken for each in recording.voiceprints]
    owners = np.repeat(np.arange(len(utterances)), [len(each.voiceprints) for each in taken])
    speakers = _numbered([each.speaker for each in utterances])
    sessions = _numbered([f"{each.speaker}/{each.session_key}" for each in utterances])[owners]
    pitches = np.bincount(speakers, [each.pitch for each in taken]) / np.bincount(speakers)
    guesses = np.where(pitches[speakers] > _FEMALE_HERTZ, "f", "m")
    genders = np.array([it.gender or guess for it, guess in zip(utterances, guesses, strict=True)])
    apart = sessions[:, None] != sessions
    if not across_sessions:
        starts, ends = np.reshape([span for each in taken for span in each.spans], (-1, 2)).T
        apart = (owners[:, None] != owners) | (starts[:, None] >= ends) | (ends[:, None] <= starts)
    pairs = _pairs(speakers[owners], apart, genders[owners])
    kinds = np.array([KINDS.index(each.kind) for each in excerpts], int)[np.column_stack(pairs)]
    by_bands = group_by_bands(kinds, np.arange(len(kinds)))
    return Excerpts(
        excerpts,
        speakers[owners],
        sessions,
        across_sessions,
        {bands: pairs.where(trials) for bands, trials in by_bands.items()},
        _mean_conditions(excerpts),
        {each.speaker for each in utterances},
    )


def scored_trials(model: Model, excerpts: Excerpts, bands: str) -> CalibrationTrials:
    """The trials of one pair of bands."""
    pairs, gallery = excerpts.pairs[bands], Gallery(model, excerpts.voiceprints)
    evidence = Evidence.joined(in_batches(partial(_evidence, gallery), excerpts, pairs))
    sides = np.column_stack(pairs)
    return CalibrationTrials(evidence, excerpts.speakers[sides], excerpts.sessions[sides])


def in_batches[Result](
    function: Callable[[Job], Result], excerpts: Excerpts, pairs: Pairs
) -> list[Result]:
    """Work through trials that are in the order of their tests."""
    jobs = []
    for _, trials in groups(pairs.test // _TESTS_AT_ONCE):
        chosen = pairs.where(trials)
        needed, places = np.unique(chosen.test, return_inverse=True)
        tests = [excerpts.voiceprints[each] for each in needed]
        speakers = excerpts.speakers[np.column_stack(chosen)]
        jobs.append(Job(tests, Pairs(chosen.enroll, places), speakers))
    return list(parallel.each(function, jobs, "Scoring"))


def _evidence(gallery: Gallery, job: Job) -> Evidence:
    return gallery.score(job.tests, job.pairs).evidence


def _numbered(names: Sequence[str]) -> Array:
    return np.unique(names, return_inverse=True)[1]


def _mean_conditions(excerpts: Sequence[Voiceprint]) -> dict[str, Array]:
    """For each pair of bands, the mean condition of the narrower one's own recordings."""
    conditions = defaultdict(list)
    for each in excerpts:
        if (condition := each.statistics[each.kind].summaries.get(CONDITION)) is not None:
            conditions[each.kind].append(condition[1:])
    means = {kind: np.mean(rows, axis=0) for kind, rows in conditions.items()}
    return {band_pair(a, b): means[a.narrower(b)] for a in means for b in means}


def _limited(utterances: Sequence[ScannedUtterance]) -> list[ScannedUtterance]:
    """Speakers matter most, then sessions: take two sessions of each before a third of any."""
    sessions: dict[str, dict[str, list[ScannedUtterance]]] = defaultdict(lambda: defaultdict(list))
    for utterance in utterances:
        sessions[utterance.speaker][utterance.session_key].append(utterance)
    ranked = [
        ((take, turn // 2, len(held) < 2, speaker), utterance)
        for speaker, held in sessions.items()
        for turn, session in enumerate(held.values())
        for take, utterance in enumerate(session)
    ]
    return [utterance for _, utterance in sorted(ranked, key=lambda row: row[0])[:_MAX_RECORDINGS]]


def _take(
    model: Model, simulate_calls: bool, across_sessions: bool, utterance: ScannedUtterance
) -> _Taken:
    piece, random = next(read_input(utterance.recording)), utterance.random(2)
    versions: list[Piece] = [piece]
    pitch = 0.0
    if isinstance(piece, Audio):
        if simulate_calls and utterance.kind == WIDEBAND:
            versions.append(telephone_call(piece, random))
        voicing = Speech(piece, TELEPHONE.rate).voicing
        voiced = voicing.pitch[voicing.voiced(VadSettings())]
        pitch = float(np.median(voiced)) if len(voiced) else 0.0
    taken = _Taken([], [], pitch)
    for version in versions:
        for span in _spans(piece.seconds, random) if across_sessions else _halves(piece.seconds):
            excerpt = version.between(*span)
            found = reduce_piece(
                excerpt, model.bands, "either", channel_type=utterance.channel_type
            )
            if not model.rules.why_unusable(found):
                taken.voiceprints.append(found)
                taken.spans.append(span)
    return taken


def _spans(length: float, random: np.random.Generator) -> Iterator[tuple[float, float]]:
    for seconds in sorted({min(seconds, length) for seconds in _SECONDS}):
        yield (start := random.uniform(0, length - seconds)), start + seconds


def _halves(length: float) -> list[tuple[float, float]]:
    """The whole, both halves and, of a long recording, a short test."""
    end = min(length, _SECONDS[-1])
    return [(0, end), (0, end / 2), (end / 2, end), *[(end - 5, end)] * (end > 15)]


def _pairs(speakers: Array, apart: Array, genders: Array) -> Pairs:
    """In the order of their tests. Two excerpts of one speaker must be `apart`."""
    same = speakers[:, None] == speakers
    impostors = ~same & (genders[:, None] == genders)
    share = _MAX_IMPOSTORS / max(impostors.sum(), 1)
    impostors &= np.random.default_rng(0).random(impostors.shape, np.float32) < share
    return Pairs(*np.nonzero(impostors | same & apart)).swapped()

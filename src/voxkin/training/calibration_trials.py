"""Trials for calibration: excerpts of many lengths, paired across sessions and within genders."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np

from voxkin import parallel
from voxkin.arrays import Array
from voxkin.audio.augmentation import telephone_call
from voxkin.audio.signal import Audio
from voxkin.backend.pairs import Pairs
from voxkin.frontend.inputs import TELEPHONE, WIDEBAND, InputKind, Piece, read_input
from voxkin.frontend.speech import Speech
from voxkin.frontend.voicing import VadSettings
from voxkin.model.band import CONDITION
from voxkin.model.gallery import Gallery, TrialScores
from voxkin.model.model import Model
from voxkin.model.voiceprint import Voiceprint, reduce_piece
from voxkin.training.calibration import CalibrationTrials
from voxkin.training.scan import ScannedUtterance

_SECONDS = (3, 5, 8, 12, 20, 30, 100)  # of audio
_MAX_RECORDINGS = 400  # about 3,000 excerpts, and up to four million pairs
_MAX_IMPOSTORS = 400_000  # trials, in all
_FEMALE_HERTZ = 160


class _Excerpts(NamedTuple):
    voiceprints: list[Voiceprint]
    pitch: float  # the median, which stands in for a missing gender


def calibration_trials(
    model: Model, utterances: Sequence[ScannedUtterance], *, simulate_calls: bool
) -> tuple[dict[str, CalibrationTrials], dict[InputKind, Array]]:
    """Scored trials by their pair of bands, and the mean condition of each band's excerpts."""
    utterances = _limited(utterances)
    taken = list(parallel.each(partial(_excerpts, model, simulate_calls), utterances, "Excerpts"))
    excerpts = [each for recording in taken for each in recording.voiceprints]
    owners = np.repeat(np.arange(len(utterances)), [len(each.voiceprints) for each in taken])
    speakers = np.unique([utterance.speaker for utterance in utterances], return_inverse=True)[1]
    sessions = np.unique([f"{e.speaker}/{e.session_key}" for e in utterances], return_inverse=True)[
        1
    ]
    pitches = np.bincount(speakers, [each.pitch for each in taken]) / np.bincount(speakers)
    guesses = np.where(pitches[speakers] > _FEMALE_HERTZ, "f", "m")
    genders = np.array(
        [utterance.gender or guess for utterance, guess in zip(utterances, guesses, strict=True)]
    )
    pairs = _pairs(speakers[owners], sessions[owners], genders[owners])
    if not len(pairs.test):
        return {}, {}
    batches = np.array_split(np.arange(len(pairs.test)), 1 + len(excerpts) // 128)
    means = _mean_conditions(excerpts)
    centered = msgspec.structs.replace(model, mean_conditions=model.mean_conditions | means)
    score = partial(Gallery(centered, excerpts).score, excerpts)
    parts = parallel.each(score, [pairs.where(batch) for batch in batches], "Scoring")
    scored, sides = TrialScores.joined(list(parts)), owners[np.column_stack(pairs)]
    found = CalibrationTrials(scored.evidence, speakers[sides], sessions[sides])
    return {bands: found.where(trials) for bands, trials in scored.by_bands().items()}, means


def _mean_conditions(excerpts: Sequence[Voiceprint]) -> dict[InputKind, Array]:
    """The mean condition of each band's own recordings."""
    conditions = defaultdict(list)
    for each in excerpts:
        if (condition := each.statistics[each.kind].summaries.get(CONDITION)) is not None:
            conditions[each.kind].append(condition[1:])
    return {kind: np.mean(rows, axis=0) for kind, rows in conditions.items()}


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


def _excerpts(model: Model, simulate_calls: bool, utterance: ScannedUtterance) -> _Excerpts:
    piece, random = next(read_input(utterance.recording)), utterance.random(2)
    versions: list[Piece] = [piece]
    pitch = 0.0
    if isinstance(piece, Audio):
        if simulate_calls and utterance.kind == WIDEBAND:
            versions.append(telephone_call(piece, random))
        voicing = Speech(piece, TELEPHONE.rate).voicing
        voiced = voicing.pitch[voicing.voiced(VadSettings())]
        pitch = float(np.median(voiced)) if len(voiced) else 0.0
    excerpts = []
    for version in versions:
        for seconds in sorted({min(seconds, piece.seconds) for seconds in _SECONDS}):
            start = random.uniform(0, piece.seconds - seconds)
            excerpt = version.between(start, start + seconds)
            excerpts.append(
                reduce_piece(excerpt, model.bands, "either", channel_type=utterance.channel_type)
            )
    return _Excerpts([each for each in excerpts if not model.rules.why_unusable(each)], pitch)


def _pairs(speakers: Array, sessions: Array, genders: Array) -> Pairs:
    """In the order of their tests."""
    same = speakers[:, None] == speakers
    impostors = ~same & (genders[:, None] == genders)
    share = _MAX_IMPOSTORS / max(impostors.sum(), 1)
    impostors &= np.random.default_rng(0).random(impostors.shape, np.float32) < share
    return Pairs(*np.nonzero(impostors | same & (sessions[:, None] != sessions))).swapped()

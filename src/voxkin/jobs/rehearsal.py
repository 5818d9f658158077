"""Trials for calibration: excerpts of many lengths, paired across sessions and within genders."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from voxkin import parallel
from voxkin.arrays import Array
from voxkin.audio.augmentation import telephone_call
from voxkin.audio.signal import Audio
from voxkin.frontend.speech import Speech
from voxkin.frontend.voicing import Detection
from voxkin.material.material import session_of
from voxkin.material.segments import cut, length
from voxkin.material.sources import TELEPHONE, WIDEBAND, pieces
from voxkin.material.survey import Entry
from voxkin.model import Model
from voxkin.scorers.pairs import Pairs
from voxkin.scores.calibration import Evidence
from voxkin.systems.member import CONTEXT
from voxkin.verification.gallery import Gallery, MemberScores
from voxkin.verification.voiceprint import Voiceprint, analyze

_SECONDS = (3, 5, 8, 12, 20, 30, 100)  # of audio
_MAX_RECORDINGS = 400  # about 3,000 excerpts, and up to four million pairs
_MAX_IMPOSTORS = 400_000  # trials, in all
_FEMALE_HERTZ = 160


class _Heard(NamedTuple):
    excerpts: list[Voiceprint]
    pitch: float  # the median, which stands in for a missing gender


def rehearse(
    model: Model, entries: Sequence[Entry], *, simulate_calls: bool
) -> tuple[dict[str, Evidence], dict[int, Array]]:
    """Scored trials by their pair of bands, and the conditions that each band met."""
    entries = _limited(entries)
    heard = list(parallel.each(partial(_listen, model, simulate_calls), entries, "Excerpts"))
    excerpts = [each for recording in heard for each in recording.excerpts]
    owners = np.repeat(np.arange(len(entries)), [len(each.excerpts) for each in heard])
    speakers = np.unique([entry.speaker for entry in entries], return_inverse=True)[1]
    sessions = np.unique([f"{e.speaker}/{session_of(e)}" for e in entries], return_inverse=True)[1]
    pitches = np.bincount(speakers, [each.pitch for each in heard]) / np.bincount(speakers)
    guesses = np.where(pitches[speakers] > _FEMALE_HERTZ, "f", "m")
    genders = np.array(
        [entry.gender or guess for entry, guess in zip(entries, guesses, strict=True)]
    )
    pairs = _pairs(speakers[owners], sessions[owners], genders[owners])
    if not len(pairs.test):
        return {}, {}
    batches = np.array_split(np.arange(len(pairs.test)), 1 + len(excerpts) // 128)
    familiar = _familiar(excerpts)
    score = partial(
        Gallery(model.bands, excerpts, familiar=model.familiar | familiar).score, excerpts
    )
    parts = parallel.each(score, [pairs.where(batch) for batch in batches], "Scoring")
    scored = MemberScores(*map(np.concatenate, zip(*parts, strict=True)))
    sides = owners[np.column_stack(pairs)]
    evidence = Evidence(
        scored.scores, scored.seconds, scored.agreement, speakers[sides], sessions[sides]
    )
    by_bands = {bands: evidence.where(trials) for bands, trials in scored.by_bands().items()}
    return by_bands, familiar


def _familiar(excerpts: Sequence[Voiceprint]) -> dict[int, Array]:
    """The mean context of each band's own recordings."""
    contexts = defaultdict(list)
    for each in excerpts:
        if (context := each.traces[each.band].summaries.get(CONTEXT)) is not None:
            contexts[each.band].append(context[1:])
    return {rate: np.mean(rows, axis=0) for rate, rows in contexts.items()}


def _limited(entries: Sequence[Entry]) -> list[Entry]:
    """Speakers matter most, then sessions: take two sessions of each before a third of any."""
    sessions: dict[str, dict[str, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for entry in entries:
        sessions[entry.speaker][session_of(entry)].append(entry)
    ranked = [
        ((take, turn // 2, len(held) < 2, speaker), entry)
        for speaker, held in sessions.items()
        for turn, session in enumerate(held.values())
        for take, entry in enumerate(session)
    ]
    return [entry for _, entry in sorted(ranked, key=lambda row: row[0])[:_MAX_RECORDINGS]]


def _listen(model: Model, simulate_calls: bool, entry: Entry) -> _Heard:
    piece, random = next(pieces(entry.recording)), entry.random(2)
    versions, pitch = [piece], 0.0
    if isinstance(piece, Audio):
        if simulate_calls and entry.band == WIDEBAND:
            versions.append(telephone_call(piece, random))
        voicing = Speech(piece, TELEPHONE).voicing
        voiced = voicing.pitch[voicing.voiced(Detection())]
        pitch = float(np.median(voiced)) if len(voiced) else 0.0
    excerpts = []
    for version in versions:
        for seconds in sorted({min(seconds, length(piece)) for seconds in _SECONDS}):
            start = random.uniform(0, length(piece) - seconds)
            excerpt = cut(version, start, start + seconds)
            excerpts.append(analyze(excerpt, model.bands, "either", line=entry.line))
    return _Heard([each for each in excerpts if not each.reason], pitch)


def _pairs(speakers: Array, sessions: Array, genders: Array) -> Pairs:
    """In the order of their tests."""
    same = speakers[:, None] == speakers
    impostors = ~same & (genders[:, None] == genders)
    share = _MAX_IMPOSTORS / max(impostors.sum(), 1)
    impostors &= np.random.default_rng(0).random(impostors.shape, np.float32) < share
    return Pairs(*np.nonzero(impostors | same & (sessions[:, None] != sessions))).swapped()

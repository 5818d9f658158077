"""Which of the enrolled speakers is this, if any?"""

from typing import Any, Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from voxkin.audio.signal import Source
from voxkin.backend.ratios import bounded, unbounded
from voxkin.model.decision import decide
from voxkin.model.model import checked_rate
from voxkin.model.voiceprint import Voiceprint
from voxkin.store.contents import Contents
from voxkin.store.matching import Search, Searcher
from voxkin.store.replays import REPLAY, StoredRecording, is_replay, read_recording

_NOT_ENOUGH = (
    "the first in the ranking is alike, but not enough to be named among {:,}; more speech in the "
    "test or the enrolment, or a higher false-accept rate, may settle it"
)


class Candidate(msgspec.Struct, frozen=True):
    """An enrolled speaker in a ranking, with the `llr` and `score` that `verify` would give."""

    name: str
    llr: float | None
    score: float | None


class Identification(msgspec.Struct, frozen=True, kw_only=True):
    """Which of the enrolled speakers is speaking, if any. It is true only if somebody is named.

    Attributes
    ----------
    decision : {"identified", "unknown", "inconclusive"}
        The answer.
    speaker : str or None
        The name, if the decision is "identified".
    ranking : list
        The likeliest speakers first, each with a `name`, an `llr` and a raw `score`.
    threshold : float or None
        The least `llr` at which a speaker is named.
    population : str or None
        The people that the first speaker's `llr` holds for, as in a `Decision`.
    neighbors : int
        How many other voices from that population the recording was compared with, at most 32.
    enrolled : int
        How many speakers were searched.
    test_seconds : float
        The amount of speech in the recording.
    reason : str or None
        Why the answer is inconclusive, and what might settle it.
    """

    decision: Literal["identified", "unknown", "inconclusive"]
    speaker: str | None = None
    ranking: list[Candidate] = []
    threshold: float | None = None
    population: str | None = None
    neighbors: int = 0
    enrolled: int
    test_seconds: float
    reason: str | None = None

    def __bool__(self) -> bool:
        return self.decision == "identified"


def identify(
    contents: Contents,
    searcher: Searcher,
    source: Source | Voiceprint,
    false_accept_rate: float | None,
    top: int,
    **options: Any,
) -> Identification:
    """`Store.identify`. No transaction is open while it reads the audio, with the `options`."""
    with contents.reading() as (database, model, index):
        counts = index.counts(database)
    rate = checked_rate(model, false_accept_rate)
    test = read_recording(model, source, against=counts, **options)
    if not (cause := model.rules.why_unusable(test.voiceprint)):
        with contents.reading(model) as state:
            search = searcher.everyone(state, test.voiceprint, counts, top)
        if search.shortlist.cells:
            return _ranked(search, test, rate, top)
    return Identification(
        decision="inconclusive",
        enrolled=sum(counts.values()),
        test_seconds=round(test.voiceprint.seconds, 2),
        reason=f"the recording {cause}" if counts and cause else "nobody is enrolled",
    )


def _ranked(search: Search, test: StoredRecording, rate: float, top: int) -> Identification:
    """A stranger has a chance with every enrolled speaker, so each gets a share of the rate.

    The impostors' tail is exponential, so a share of 1/N raises the threshold as ln N.
    """
    shortlist, count = search.shortlist, sum(search.enrolled.counts.values())
    scored, ratios = search.weighed()
    crowding = shortlist.model.rules.impostor_tail * np.log(count)
    evidence, needed = np.full(len(shortlist.cells), -np.inf), np.zeros(len(shortlist.cells))
    thresholds: dict[str, float] = {}
    for bands, trials in scored.by_bands().items():
        if basis := ratios.bases.get(bands):
            bounds = basis.calibration.bounds
            evidence[trials] = unbounded(ratios.llrs[trials], bounds) - crowding
            needed[trials] = bounds[1]
            if (least := basis.threshold(rate)) is not None:
                needed[trials] = free = unbounded(np.array(least), bounds)
                thresholds[bands] = float(bounded(free + crowding, bounds))
    # Each pair of bands has its own threshold, so speakers rank by their margins over those.
    order = np.lexsort((-scored.evidence.scores.mean(axis=1), needed - evidence))[: max(top, 1)]
    decisions = [decide(scored, ratios, trial, shortlist.model.rules, rate) for trial in order]
    best, first = decisions[0], order[0]
    ranked = zip(order, decisions, strict=True)
    result = Identification(
        decision="inconclusive",
        ranking=[Candidate(shortlist.names[n], each.llr, each.score) for n, each in ranked],
        threshold=thresholds.get(scored.bands(first)),
        population=best.population,
        neighbors=best.neighbors,
        enrolled=count,
        test_seconds=best.test_seconds,
    )
    if is_replay(shortlist.model, test, shortlist.recordings(first)):
        return replace(result, reason=REPLAY)
    if best.llr is not None and evidence[first] < shortlist.model.rules.reject_below:
        return replace(result, decision="unknown")
    if result.threshold is None:
        return replace(result, reason=best.reason)
    if evidence[first] < needed[first]:
        return replace(result, reason=_NOT_ENOUGH.format(count))
    return replace(result, decision="identified", speaker=shortlist.names[first])

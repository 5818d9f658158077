"""Which of the enrolled speakers is this, if any?"""

import dataclasses
from collections.abc import Sequence
from typing import Literal

import msgspec
import numpy as np
from msgspec.structs import asdict, replace

from voxkin.audio.reading import rereadable
from voxkin.audio.signal import Source
from voxkin.backend.ratios import bounded, unbounded
from voxkin.markup import fields_table, html_table
from voxkin.model.decision import decide
from voxkin.model.diarization import Diarization, Turn
from voxkin.model.model import checked_rate
from voxkin.model.voiceprint import Voiceprint
from voxkin.model.voices import Reading, by_person, find_turns
from voxkin.store.contents import Contents
from voxkin.store.matching import Search, Searcher
from voxkin.store.replays import REPLAY, StoredRecording, as_stored, is_replay, marking, read_voices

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
    turns : list of Turn
        Who speaks when, if there are several people. From `identify_each`, this person's alone.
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
    turns: list[Turn] = []
    reason: str | None = None

    def __bool__(self) -> bool:
        return self.decision == "identified"

    def _repr_html_(self) -> str:
        ranking = [(it.name, "" if it.llr is None else f"{it.llr:.2f}") for it in self.ranking]
        return fields_table(asdict(self)) + html_table(["Speaker", "llr"], ranking)


class Identifier:
    """Identifies one recording. No transaction is open while it reads the audio."""

    def __init__(
        self, contents: Contents, searcher: Searcher, false_accept_rate: float | None, top: int
    ) -> None:
        with contents.reading() as (database, self._model, index):
            self._counts = index.counts(database)
        self._contents, self._searcher, self._top = contents, searcher, top
        self._rate = checked_rate(self._model, false_accept_rate)

    def one(self, source: Source | Voiceprint, reading: Reading) -> Identification:
        """Several people get an answer only if it is the same for each."""
        reading = dataclasses.replace(reading, against=self._counts)
        voices, tests = read_voices(self._model, source, reading)
        first, *others = (self._judge(each, self._rate) for each in tests)
        answers = {(each.decision, each.speaker) for each in (first, *others)}
        if voices.doubt and (len(answers) > 1 or first.decision == "inconclusive"):
            first = self._undecided(sum(it.voiceprint.seconds for it in tests), voices.doubt)
        return replace(first, turns=list(voices.turns))

    def each(self, source: Source, reading: Reading, count: int | None) -> list[Identification]:
        """Everyone in a recording, in the order of their numbers. They share the rate."""
        source, reading = rereadable(source), dataclasses.replace(reading, against=self._counts)
        turns = find_turns(self._model, source, reading, count)
        voices = by_person(self._model, source, marking(reading), turns)
        found = (self._judge(as_stored(each), self._rate / len(voices)) for each in voices)
        return [
            replace(each, turns=[turn for turn in turns if turn.person == number])
            for number, each in enumerate(found, 1)
        ]

    def _judge(self, test: StoredRecording, rate: float) -> Identification:
        if not (cause := self._model.rules.why_unusable(test.voiceprint)):
            with self._contents.reading(self._model) as state:
                search = self._searcher.everyone(state, test.voiceprint, self._counts, self._top)
            if search.shortlist.cells:
                return _ranked(search, test, rate, self._top)
        return self._undecided(test.voiceprint.seconds, cause)

    def _undecided(self, seconds: float, cause: str) -> Identification:
        return Identification(
            decision="inconclusive",
            enrolled=sum(self._counts.values()),
            test_seconds=round(seconds, 2),
            reason=f"the recording {cause}" if self._counts and cause else "nobody is enrolled",
        )


def as_diarization(people: Sequence[Identification]) -> Diarization:
    """The turns and the names in what `Identifier.each` gave."""
    turns = sorted((turn for each in people for turn in each.turns), key=lambda turn: turn.start)
    names = {number: it.speaker for number, it in enumerate(people, 1) if it.speaker}
    return Diarization(turns, len(people), names)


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
    order = np.lexsort((-scored.raw, needed - evidence))[: max(top, 1)]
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

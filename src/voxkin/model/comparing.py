"""One comparison, from its recordings to its decision."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from voxkin.audio.batches import as_batch, as_item, listed
from voxkin.audio.signal import Source
from voxkin.backend.pairs import Pairs
from voxkin.errors import DataError
from voxkin.model.decision import Decision, decide, for_all
from voxkin.model.gallery import Gallery, TrialScores
from voxkin.model.known import as_one_speaker
from voxkin.model.voiceprint import Voiceprint
from voxkin.model.voices import Person, Reading, Voices, hear
from voxkin.model.weighing import weigh

if TYPE_CHECKING:
    from voxkin.model.model import Model


class Compared(NamedTuple):
    """A decision, and what lies behind it."""

    decision: Decision
    scored: TrialScores  # a trial for each pair of people
    heard: list[Voices]  # in each known recording, and then in the questioned one


def compared(
    model: Model,
    enrollment: Any,
    test: Source | Voiceprint,
    reading: Reading,
    people: tuple[Person, Person],
    without: Source | Voiceprint | None,
    rate: float,
) -> Compared:
    """See `Model.compare`."""
    agent = None if without is None else _agent(model, without, reading)

    def heard(source: Source | Voiceprint, person: Person, **purpose: Any) -> Voices:
        left_out = None if person or isinstance(source, Voiceprint) else agent
        chosen = dataclasses.replace(reading, person=person, without=left_out, **purpose)
        return hear(model, source, chosen)

    # Decode, detect speech, tell people apart, and embed each side.
    first, *others = sources = known_sources(enrollment)
    each = [heard(it, people[0], role="either" if others else "enrollment") for it in sources]
    known = each[0]
    if others:
        names = (str(as_item(it, f"enrollment[{n}]")) for n, it in enumerate(sources))
        named = dict(zip(names, each, strict=True))
        known = as_one_speaker(model, named, checked=people[0] != "all")
    gallery = Gallery(model, [it.voiceprint for it in known.each])
    asked = heard(test, people[1], role="test", against=gallery.kinds)
    # Score and normalise; then calibrate and decide.
    tests = [it.voiceprint for it in asked.each]
    scored = gallery.score(tests, pairs := Pairs.all(len(known.each), len(tests)))
    ratios = weigh(model, scored, tests, pairs)
    decisions = [decide(scored, ratios, n, model.rules, rate) for n in range(len(pairs.test))]
    sides = (known.each[0].voiceprint if others else first, known), (test, asked)
    return Compared(concluded(model, decisions, *sides), scored, [*each, asked])


def known_sources(enrollment: Any) -> list[Any]:
    """One known recording or several, as a list."""
    return [enrollment] if (batch := as_batch(enrollment)) is None else listed(batch, "enrollment")


def concluded(
    model: Model, decisions: Sequence[Decision], *sides: tuple[Source | Voiceprint, Voices]
) -> Decision:
    """One answer from those for each person. The sides are the enrolment's, and the test's."""
    named = list(zip(("enrolment", "test"), sides, strict=True))
    doubts = [f"{_name(source, role)} {it.doubt}" for role, (source, it) in named if it.doubt]
    decision = for_all(decisions, ", and ".join(doubts))
    for role, (source, voices) in reversed(named):
        if not voices.doubt and (
            reason := _unusable(model, source, role, voices.each[0].voiceprint)
        ):
            decision = replace(decision, reason=reason)
    known, asked = (list(voices.turns) for _, voices in sides)
    return replace(decision, enrollment_turns=known, test_turns=asked)


def _unusable(model: Model, source: Source | Voiceprint, role: str, voiceprint: Voiceprint) -> str:
    """Why one side of a trial cannot be scored, with its name; empty if it can."""
    return (cause := model.rules.why_unusable(voiceprint)) and f"{_name(source, role)} {cause}"


def _name(source: Source | Voiceprint, role: str) -> str:
    return str(source) if isinstance(source, str | Path) else f"the {role}"


def _agent(model: Model, source: Source | Voiceprint, reading: Reading) -> Voiceprint:
    voiceprint = hear(model, source, dataclasses.replace(reading, person="all")).each[0].voiceprint
    if reason := _unusable(model, source, "voice to leave out", voiceprint):
        raise DataError(reason, code="no_speech")
    return voiceprint

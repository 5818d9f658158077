"""Reading a recording as the voices in it, so that a second person never passes for the first."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from voxkin.arrays import Array
from voxkin.audio.reading import MAX_SECONDS, describe, rereadable, start_of
from voxkin.audio.signal import Audio, Source
from voxkin.errors import DataError, SettingsError
from voxkin.frontend.inputs import FEATURES, InputKind, Piece, kind_of, read_input
from voxkin.frontend.speech import Speech
from voxkin.model.band import Role
from voxkin.model.diarization import Turn, TurnFinder, count_people, who_speaks_when
from voxkin.model.gallery import check_maker
from voxkin.model.voiceprint import Voiceprint, reduce_piece

if TYPE_CHECKING:
    from voxkin.model.model import Model

type Person = int | Literal["all"] | None
MAX_PEOPLE = 50  # that a caller may ask for
_BLURRED_SECONDS = 0.15  # beside a change of speaker, which is never placed exactly


@dataclass(frozen=True, kw_only=True)
class Reading:
    """Which part of a recording is wanted, and what for. See `Model.compare` and `voiceprint`."""

    channel: int | None = None
    max_seconds: float = MAX_SECONDS
    person: Person = None
    without: Voiceprint | None = None
    role: Role = "either"
    against: Collection[InputKind] = ()
    channel_type: str = ""
    mark: Callable[[Audio], Array] | None = None  # something else to take from each piece

    def pieces(self, source: Source, *, features: bool = False) -> Iterator[Piece]:
        """Decode the chosen channel. `features` is as for `read_input`."""
        return read_input(
            source, channel=self.channel, max_seconds=self.max_seconds, features=features
        )


class Voice(NamedTuple):
    """One person's part of a recording."""

    voiceprint: Voiceprint
    marks: list[Array]


class Voices(NamedTuple):
    """The people who are left after a choice, if one was made."""

    each: list[Voice]
    turns: Sequence[Turn] = ()  # of everyone, if there are several or one was chosen
    doubt: str = ""  # why they may not be the one wanted, as the end of a sentence


def hear(model: Model, source: Source | Voiceprint, reading: Reading) -> Voices:
    """A quick check goes along with the voiceprint. Only if it doubts is the audio read again."""
    person, chosen = reading.person, reading.without or reading.person not in (None, "all")
    if person is not None and reading.without:
        raise SettingsError("choose a person, or someone to leave out, but not both")
    if isinstance(source, Voiceprint):
        if chosen:
            raise SettingsError("a person can be chosen from a recording, not from a voiceprint")
        check_maker(model, [source])
        return Voices([Voice(source, [])])
    if not chosen and (person == "all" or model.bands[0].kind is FEATURES):
        return Voices([as_one_voice(model, source, reading)])
    source = rereadable(source)
    if reading.without:
        return _without(model, source, reading, reading.without)
    if chosen:
        number = checked_count(person)
        turns = _listened(model, source, reading).turns(start_of(source), number)
        if turns and count_people(turns) < number:
            raise SettingsError(f"{describe(source)}: holds only {who_speaks_when(turns)}")
        return Voices(by_person(model, source, reading, turns, [number]), turns)
    quick = TurnFinder(model, fine=False)
    whole = reduce(model, reading.pieces(source), describe(source), reading, quick)
    turns = find_turns(model, source, reading) if quick.hears_several() else []
    if count_people(turns) < 2:
        return Voices([whole])
    # Without a calibration nothing is decided, and the raw score stays that of the whole.
    each = by_person(model, source, reading, turns) if model.calibrations else [whole]
    return Voices(each, turns, f"holds {who_speaks_when(turns)}")


def as_one_voice(model: Model, source: Source, reading: Reading) -> Voice:
    """All of a recording, with no check for a second person."""
    pieces = reading.pieces(source, features=model.bands[0].kind is FEATURES)
    return reduce(model, pieces, describe(source), reading)


def reduce(
    model: Model,
    pieces: Iterable[Piece],
    name: str,
    reading: Reading,
    finder: TurnFinder | None = None,
) -> Voice:
    """All of some pieces as one voice. Errors call them `name`."""
    parts, marks = [], []
    for piece in pieces:
        analyzed: list[Speech] = []
        try:
            parts.append(
                reduce_piece(
                    piece,
                    model.bands,
                    reading.role,
                    against=reading.against,
                    channel_type=reading.channel_type,
                    on_speech=analyzed.append,
                )
            )
        except DataError as error:
            raise error.about(name) from error
        if isinstance(piece, Audio) and reading.mark:
            marks.append(reading.mark(piece))
        if isinstance(piece, Audio) and finder:
            finder.add(piece, *analyzed)
    return Voice(Voiceprint.merge(parts).made_by(model.identity), marks)


def find_turns(
    model: Model, source: Source, reading: Reading, count: int | None = None
) -> list[Turn]:
    """Who speaks when, among so many people or as many as are found."""
    least = 1 if count is None else checked_count(count)
    return _listened(model, source, reading).turns(start_of(source), least, count)


def _listened(model: Model, source: Source, reading: Reading) -> TurnFinder:
    """Go through a recording closely."""
    finder = TurnFinder(model, fine=True)
    for piece in reading.pieces(source):
        if not isinstance(piece, Audio):
            problem = "people can be told apart only in audio, and this holds features"
            raise DataError(problem).about(describe(source))
        finder.add(piece, Speech(piece, kind_of(piece).rate))
    return finder


def by_person(
    model: Model,
    source: Source,
    reading: Reading,
    turns: Sequence[Turn],
    people: Sequence[int] = (),
) -> list[Voice]:
    """The voices of these people, or of everyone, from one more pass over the recording."""
    parts: dict[int, list[Voice]] = {n: [] for n in people or range(1, count_people(turns) + 1)}
    spans, start = np.reshape([(it.start, it.end) for it in turns], (-1, 2)), start_of(source)
    owners = np.array([each.person for each in turns], int)
    changes = np.flatnonzero((np.diff(owners) != 0) & (spans[1:, 0] - spans[:-1, 1] < 0.1))
    spans[changes, 1] -= _BLURRED_SECONDS
    spans[changes + 1, 0] += _BLURRED_SECONDS
    for piece in reading.pieces(source):
        assert isinstance(piece, Audio)
        for person, found in parts.items():
            own = np.clip(spans[owners == person] - start, 0, piece.seconds)
            samples = [piece.samples[:0], *(piece.between(*span).samples for span in own)]
            joined = Audio(np.concatenate(samples), piece.rate)
            found.append(reduce(model, [joined], describe(source), reading))
        start += piece.seconds
    return [
        Voice(Voiceprint.merge([it.voiceprint for it in own]), [m for it in own for m in it.marks])
        for own in parts.values()
    ]


def checked_count(count: object) -> int:
    """A number of people, or one person's number."""
    if not isinstance(count, int | np.integer) or not 1 <= count <= MAX_PEOPLE:
        raise SettingsError(f"people are counted from 1 to {MAX_PEOPLE}, so {count!r} will not do")
    return int(count)


def _without(model: Model, source: Source, reading: Reading, agent: Voiceprint) -> Voices:
    """The agent is expected, so two people are sought even where they sound like one."""
    if not model.calibrations:
        raise SettingsError("leaving someone out needs a calibrated model; choose a person instead")
    finder, start = _listened(model, source, reading), start_of(source)
    if forced := count_people(turns := finder.turns(start)) < 2:
        turns = finder.turns(start, 2)
    against = reading.against and {*reading.against, agent.kind}
    voices = by_person(model, source, replace(reading, role="either", against=against), turns)
    results = [model.compare(agent, each.voiceprint) for each in voices]
    llrs = [-np.inf if each.llr is None else each.llr for each in results]
    if max(llrs, default=-np.inf) < model.rules.reject_below:
        return hear(model, source, replace(reading, without=None))
    others = [
        voice
        for voice, result, llr in zip(voices, results, llrs, strict=True)
        if not (result or llr == max(llrs) or (forced and llr >= model.rules.reject_below))
    ]
    if not others:
        return Voices([Voice(_NOBODY, [])], turns)
    doubt = f"holds {who_speaks_when(turns)}, of whom {len(others)} are left"
    return Voices(others, turns, doubt if others[1:] else "")


_NOBODY = Voiceprint({}, {}, "has no voice that can be told from the one to leave out")

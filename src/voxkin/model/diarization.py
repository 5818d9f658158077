"""Who spoke when."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from voxkin.arguments import explained
from voxkin.arrays import Array
from voxkin.audio.signal import Audio
from voxkin.data.text import write_text
from voxkin.files import PathLike
from voxkin.frontend.cepstra import FRAME_RATE
from voxkin.frontend.inputs import TELEPHONE, WIDEBAND
from voxkin.frontend.speech import Speech
from voxkin.markup import Plot, html_table
from voxkin.model.diarizer import Track

if TYPE_CHECKING:
    from voxkin.model.model import Model

_JOINED_SECONDS = 0.6  # a shorter pause does not end a turn
_LISTED_TURNS = 4  # of each person, in a message


class Turn(msgspec.Struct, frozen=True):
    """A stretch in which one person speaks.

    Attributes
    ----------
    start, end : float
        In seconds from the start of the file.
    person : int
        People are numbered from 1, in the order in which they first speak.
    """

    start: float
    end: float
    person: int


@explained
class Diarization(msgspec.Struct, frozen=True):
    """Who spoke when in a recording.

    Attributes
    ----------
    turns : list of Turn
        In order. They never overlap.
    people : int
        How many were found.
    names : dict
        For each person whom a store identified, their name.
    """

    turns: list[Turn]
    people: int
    names: dict[int, str] = {}

    def label(self, person: int) -> str:
        """Say what to call someone.

        Parameters
        ----------
        person : int
            Their number.

        Returns
        -------
        str
            Their name, or else "person 1" and so on.
        """
        return self.names.get(person, f"person {person}")

    def plot(self) -> Plot:
        """Draw a timeline, with a row for each person.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from voxkin.evaluation.plots import timeline_figure

        rows = {
            self.label(person): [(it.start, it.end) for it in self.turns if it.person == person]
            for person in range(1, self.people + 1)
        }
        return timeline_figure(rows)

    def _repr_html_(self) -> str:
        rows = [(f"{it.start:.2f}", f"{it.end:.2f}", self.label(it.person)) for it in self.turns]
        return html_table(["Start", "End", "Who"], rows)

    def save(self, path: PathLike, recording: str = "recording") -> None:
        """Write the turns as RTTM, in which a space within a name becomes an underscore.

        Parameters
        ----------
        path : str or path
            The file to write.
        recording : str
            What to call the recording in it.

        Raises
        ------
        VoxkinError
            With the code `bad_output`, if it cannot be written.
        """
        line = "SPEAKER {} 1 {:.2f} {:.2f} <NA> <NA> {} <NA> <NA>\n".format
        rows = ((it.start, it.end - it.start, _word(self.label(it.person))) for it in self.turns)
        write_text(path, (line(_word(recording), *row) for row in rows))


class TurnFinder:
    """Follows a recording's speech, piece by piece, to find the people in it."""

    def __init__(self, model: Model, *, fine: bool) -> None:
        """Any model but the built-in one borrows that one's diarizer."""
        self._model, self._fine = model, fine
        self.track: Track | None = None
        self._seconds = 0.0

    def add(self, piece: Audio, speech: Speech) -> None:
        """Take the next piece, with its speech detected."""
        if speech.seconds:
            if self.track is None:
                model = self._model if self._model.diarizer else self._model.load()
                kind = WIDEBAND if speech.audio.rate == WIDEBAND.rate else TELEPHONE
                band = next(each for each in model.bands if each.kind is kind)
                assert model.diarizer
                self.track = Track(model.diarizer, band, fine=self._fine)
            self.track.add(speech, self._seconds)
        self._seconds += piece.seconds

    def hears_several(self) -> bool:
        """Whether there is a second person."""
        if not (self.track and (windows := self.track.windows())):
            return False
        return bool(self.track.clustering(windows, most=2).shape[1] > 1)

    def turns(self, start: float, least: int = 1, most: int | None = None) -> list[Turn]:
        """`start` is the time of the first piece. There may be too little speech for `least`."""
        if not self.track:
            return []
        times, labels = start + self.track.times, np.zeros(len(self.track.times), int)
        if windows := self.track.windows():
            frames, middles = np.arange(len(times)), self.track.middles
            posteriors = self.track.clustering(windows, least, most).T
            labels = np.argmax([np.interp(frames, middles, each) for each in posteriors], axis=0)
        return _turns(times, labels)


def count_people(turns: Sequence[Turn]) -> int:
    """How many speak in all of a recording's turns."""
    return max((each.person for each in turns), default=0)


def who_speaks_when(turns: Sequence[Turn]) -> str:
    """As part of a sentence: "2 people (person 1 at 0.3–5.1 s; person 2 at 5.4–9.0 s)"."""
    parts = []
    for person in range(1, count_people(turns) + 1):
        own = [f"{it.start:.1f}–{it.end:.1f}" for it in turns if it.person == person]
        more = " and later" if own[_LISTED_TURNS:] else ""
        parts.append(f"person {person} at {', '.join(own[:_LISTED_TURNS])} s{more}")
    return f"{len(parts)} {'person' if len(parts) == 1 else 'people'} ({'; '.join(parts)})"


def _turns(times: Array, labels: Array) -> list[Turn]:
    firsts = np.flatnonzero(
        (np.diff(labels, prepend=-1) != 0) | (np.diff(times, prepend=0) > _JOINED_SECONDS)
    )
    numbers = {label: n for n, label in enumerate(dict.fromkeys(labels[firsts].tolist()), 1)}
    spans = np.column_stack([times[firsts], times[np.roll(firsts, -1) - 1] + 1 / FRAME_RATE])
    found = zip(spans.round(2).tolist(), labels[firsts].tolist(), strict=True)
    return [Turn(start, end, numbers[label]) for (start, end), label in found]


def _word(name: str) -> str:
    return re.sub(r"\s", "_", name)

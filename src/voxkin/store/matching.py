"""Scoring a test against a store's speakers: search the sketches, then score the nearest."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from voxkin.backend.pairs import Pairs
from voxkin.frontend.inputs import InputKind
from voxkin.model.gallery import Gallery, TrialScores, check_serves
from voxkin.model.voiceprint import Voiceprint
from voxkin.model.weighing import Enrolled, Ratios, weigh
from voxkin.store import rows
from voxkin.store.contents import State
from voxkin.store.replays import StoredRecording
from voxkin.store.sketches import SHORTLIST, sketches

_PER_RESCORED = 5000  # speakers: the more there are, the more sketches are near by chance


class Shortlist:
    """Some speakers, read in a transaction. The slower steps wait until that is over."""

    def __init__(self, state: State, cells: Sequence[int]) -> None:
        self.model, self.cells = state.model, list(cells)
        self.version = state.index.version(state.database)
        cards = [rows.card(state.database, cell) for cell in cells]
        self.names = [each.name for each in cards]
        self._packed = [rows.packed_in(state.database, each.recordings) for each in cards]

    def recordings(self, place: int) -> list[StoredRecording]:
        """Those of one speaker."""
        return rows.unpacked(self._packed[place])

    @cached_property
    def gallery(self) -> Gallery:
        """All of them, ready to be scored."""
        places = range(len(self.cells))
        return Gallery(self.model, [rows.merged(self.recordings(each)) for each in places])


class Search(NamedTuple):
    """The speakers that one test is to be scored against."""

    test: Voiceprint
    shortlist: Shortlist
    enrolled: Enrolled

    def weighed(self) -> tuple[TrialScores, Ratios]:
        """A trial for each speaker on the shortlist, with the others as its neighbours."""
        tests, pairs = [self.test], Pairs.all(len(self.shortlist.cells), 1)
        scored = self.shortlist.gallery.score(tests, pairs)
        return scored, weigh(self.shortlist.model, scored, tests, pairs, self.enrolled)


class Searcher:
    """It keeps its last shortlist, which serves every test while a store is small."""

    def __init__(self) -> None:
        self._last: Shortlist | None = None

    def around(self, state: State, test: Voiceprint, claimed: int) -> Search:
        """One speaker, and the others of their kind who are nearest to the test."""
        kind = rows.card(state.database, claimed).kind
        adapting = state.model.adapts and not state.model.rules.why_unusable(test)
        return self._search(state, test, [kind] if kind and adapting else [], [claimed], SHORTLIST)

    def everyone(
        self, state: State, test: Voiceprint, kinds: Collection[InputKind], top: int
    ) -> Search:
        """The nearest of each kind: enough to rank so many. Without sketches, all are taken."""
        count = sum(state.index.counts(state.database).values())
        most = max(top, SHORTLIST, count // _PER_RESCORED)
        return self._search(state, test, kinds, [], most)

    def forget(self) -> None:
        """Let go of the voiceprints in memory."""
        self._last = None

    def _search(
        self,
        state: State,
        test: Voiceprint,
        kinds: Collection[InputKind],
        wanted: list[int],
        most: int,
    ) -> Search:
        database, model, index = state
        bands = {kind: kind.narrower(test.kind) for kind in kinds}
        check_serves(model, [test], "test", bands.values())
        (sketch,) = sketches(model, [test]) if kinds else [{}]

        queries = ((kind, band, sketch.get(band, b"")) for kind, band in bands.items())
        nearest = [index.nearest(database, *each, most) for each in queries]
        # Neighbours do not depend on how many are ranked, or `identify` and `verify` would differ.
        peers = [cell for each in nearest for cell in each[:SHORTLIST]]
        cells = sorted(set(wanted).union(*nearest))
        found, version = self._last, index.version(database)
        if (
            not found
            or found.model is not model
            or (found.cells, found.version) != (cells, version)
        ):
            found = self._last = Shortlist(state, cells)
        return Search(test, found, Enrolled(np.isin(cells, peers), index.counts(database)))

"""Is this the enrolled speaker?"""

from typing import Any

import numpy as np
from msgspec.structs import replace

from voxkin.audio.signal import Source
from voxkin.model.decision import Decision, decide, voided
from voxkin.model.model import checked_rate, unusable
from voxkin.model.voiceprint import Voiceprint
from voxkin.store import rows
from voxkin.store.contents import Contents
from voxkin.store.matching import Searcher
from voxkin.store.replays import REPLAY, is_replay, read_recording

_LIKEST = 3  # speakers, among whose recordings a replay is sought too


def verify(
    contents: Contents,
    searcher: Searcher,
    name: str,
    source: Source | Voiceprint,
    false_accept_rate: float | None,
    **options: Any,
) -> Decision:
    """`Store.verify`. No transaction is open while it reads the audio, with the `options`."""
    with contents.reading() as (database, model, index):
        held = rows.unpacked(rows.packed(database, index.enrolled(database, name)))
    rate, kinds = checked_rate(model, false_accept_rate), [rows.merged(held).kind]
    role = "test" if all(len(each.fingerprint) for each in held) else "either"
    test = read_recording(model, source, role=role, against=kinds, **options)
    with contents.reading(model) as state:
        claimed = state.index.enrolled(state.database, name)
        search = searcher.around(state, test.voiceprint, claimed)
    shortlist, (scored, ratios) = search.shortlist, search.weighed()
    place = shortlist.cells.index(claimed)
    decision = decide(scored, ratios, place, model.rules, rate)
    if reason := unusable(model, source, "test", test.voiceprint):
        return replace(decision, reason=reason)
    if decision:  # one person may be enrolled under two names
        for other in {*np.argsort(-ratios.llrs)[:_LIKEST].tolist()} - {place}:
            held += shortlist.recordings(other)
        with contents.reading(model) as state:
            held += rows.nearest_in_length(state.database, test.voiceprint.seconds)
    return voided(decision, REPLAY) if is_replay(model, test, held) else decision

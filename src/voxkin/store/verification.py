"""Is this the enrolled speaker?"""

from dataclasses import replace

import numpy as np

from voxkin.audio.signal import Source
from voxkin.model.band import Role
from voxkin.model.comparing import concluded
from voxkin.model.decision import Decision, decide, voided
from voxkin.model.model import Model, checked_rate
from voxkin.model.voiceprint import Voiceprint
from voxkin.model.voices import Reading, Voice, Voices
from voxkin.store import rows
from voxkin.store.contents import Contents
from voxkin.store.matching import Searcher
from voxkin.store.replays import REPLAY, StoredRecording, is_replay, read_voices

_LIKEST = 3  # speakers, among whose recordings a replay is sought too


def verify(
    contents: Contents,
    searcher: Searcher,
    name: str,
    source: Source | Voiceprint,
    reading: Reading,
    false_accept_rate: float | None,
) -> Decision:
    """`Store.verify`. No transaction is open while it reads the audio."""
    with contents.reading() as (database, model, index):
        held = rows.unpacked(rows.packed(database, index.enrolled(database, name)))
    rate, known = checked_rate(model, false_accept_rate), rows.merged(held)
    role: Role = "test" if all(len(each.fingerprint) for each in held) else "either"
    voices, tests = read_voices(model, source, replace(reading, role=role, against=[known.kind]))
    decisions = [_judge(contents, searcher, model, name, each, rate) for each in tests]
    return concluded(model, decisions, (known, Voices([Voice(known, [])])), (source, voices))


def _judge(
    contents: Contents,
    searcher: Searcher,
    model: Model,
    name: str,
    test: StoredRecording,
    rate: float,
) -> Decision:
    with contents.reading(model) as state:
        claimed = state.index.enrolled(state.database, name)
        search = searcher.around(state, test.voiceprint, claimed)
    shortlist, (scored, ratios) = search.shortlist, search.weighed()
    place = shortlist.cells.index(claimed)
    decision, held = decide(scored, ratios, place, model.rules, rate), shortlist.recordings(place)
    if decision:  # one person may be enrolled under two names
        for other in {*np.argsort(-ratios.llrs)[:_LIKEST].tolist()} - {place}:
            held += shortlist.recordings(other)
        with contents.reading(model) as state:
            held += rows.nearest_in_length(state.database, test.voiceprint.seconds)
    replayed = decision.score is not None and is_replay(model, test, held)
    return voided(decision, REPLAY) if replayed else decision

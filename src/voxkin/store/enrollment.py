"""Adding recordings to a store: those of one speaker, or a whole corpus; and taking them out."""

import logging
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import islice

from voxkin import parallel
from voxkin.audio.reading import describe
from voxkin.audio.signal import Source
from voxkin.data.corpus import Utterance
from voxkin.errors import (
    AudioError,
    DataError,
    EnrollmentError,
    SeveralErrors,
    UnknownSpeakerError,
    VoxkinError,
)
from voxkin.model.model import Model
from voxkin.model.voiceprint import Voiceprint
from voxkin.model.voices import Reading
from voxkin.store import rows
from voxkin.store.contents import Contents, State
from voxkin.store.enrollment_checks import check_same_voice, checked_recording
from voxkin.store.matching import Searcher
from voxkin.store.names import checked_name, name_key, new_name
from voxkin.store.packing import pack
from voxkin.store.replays import StoredRecording
from voxkin.store.rows import Speaker

_log = logging.getLogger(__name__)
_SPEAKERS_AT_ONCE = 32  # in a transaction: each commit waits for the disk
# A speaker's new recordings, by their digests, each with what to call it in a refusal.
type Admitted = dict[bytes, tuple[str, StoredRecording]]
type _Admit = Callable[[str, Sequence[Source]], Admitted]


def admit(
    model: Model, reading: Reading, name: str, sources: Sequence[Source | Voiceprint]
) -> Admitted:
    """Check the name, and read and check each recording on its own."""
    new_name(checked_name(name))
    if not sources:
        raise EnrollmentError("enrolling needs at least one recording", code="no_speech")
    admitted = {}
    for source in sources:
        label = "the voiceprint" if isinstance(source, Voiceprint) else describe(source)
        found = checked_recording(model, source, label, reading)
        admitted[rows.digest_of(found)] = label, found
    return admitted


def commit(
    contents: Contents, model: Model, speakers: Mapping[str, Admitted], *, force: bool
) -> tuple[list[Speaker], list[VoxkinError]]:
    """Enrol speakers of unlike names in one transaction: those written, and others' refusals."""
    with contents.writing(model) as state:
        database, whole, stale = state.database, {}, []
        refusals: list[VoxkinError] = []
        for name, new in speakers.items():
            cell = state.index.find(database, name)
            held = {} if cell is None else rows.packed(database, cell)
            try:
                if not force and (added := [new[each] for each in new if each not in held]):
                    labels, recordings = zip(*added, strict=True)
                    judge = None if cell is None else partial(_ratio, state, cell)
                    check_same_voice(
                        state.model, labels, [it.voiceprint for it in recordings], judge
                    )
            except EnrollmentError as error:
                refusals.append(error)
                continue
            name = new_name(checked_name(name)) if cell is None else rows.card(database, cell).name
            coarse = state.model.coarse_voiceprints
            whole[name] = held | {key: pack(*it, coarse=coarse) for key, (_, it) in new.items()}
            stale += [] if cell is None else [cell]
        for cell in stale:
            rows.erase(database, cell)
        return rows.write(database, state.model, whole), refusals


def withdraw(state: State, name: str, recording: str | None) -> None:
    """Erase a speaker. If only one recording is to go, write them again without it."""
    cell, kept = state.index.enrolled(state.database, name), {}
    if recording is not None:
        held, name = rows.packed(state.database, cell), rows.card(state.database, cell).name
        kept = {key: it for key, it in held.items() if rows.recording_id(key) != recording.lower()}
        if len(kept) == len(held):
            raise UnknownSpeakerError(f"{name!r} has no recording {recording[:20]!r}")
    rows.erase(state.database, cell)
    if kept:
        rows.write(state.database, state.model, {name: kept})


def enroll_corpus(
    contents: Contents,
    model: Model,
    utterances: Sequence[Utterance],
    read: _Admit,
    *,
    force: bool,
    skip_bad: bool,
) -> list[Speaker]:
    """Each speaker is enrolled whole or not at all. Refusals are reported together at the end."""
    people = defaultdict(list)
    for each in utterances:
        people[name_key(each.speaker)].append(each)
    jobs = [(own[0].speaker, [it.recording.absolute() for it in own]) for own in people.values()]
    found = parallel.each(partial(_attempt, read), jobs, "Enrolling")
    outcomes, enrolled, errors = zip((name for name, _ in jobs), found, strict=True), [], []
    while batch := dict(islice(outcomes, _SPEAKERS_AT_ONCE)):
        admitted = {name: it for name, it in batch.items() if not isinstance(it, VoxkinError)}
        written, refusals = commit(contents, model, admitted, force=force)
        enrolled += written
        errors += [each for each in batch.values() if isinstance(each, VoxkinError)] + refusals
    if errors:
        problem = f"{len(enrolled):,} speakers were enrolled, and {len(errors):,} were not"
        if not skip_bad:
            raise SeveralErrors(problem, errors, code=errors[0].code)
        _log.warning("%s", SeveralErrors(problem, errors))
    return enrolled


def _attempt(read: _Admit, job: tuple[str, Sequence[Source]]) -> Admitted | VoxkinError:
    try:
        return read(*job)
    except (AudioError, DataError, EnrollmentError) as error:
        return error.about(repr(job[0]))


def _ratio(state: State, cell: int, test: Voiceprint) -> float:
    """The one that `verify` would give."""
    search = Searcher().around(state, test, cell)
    return float(search.weighed()[1].llrs[search.shortlist.cells.index(cell)])

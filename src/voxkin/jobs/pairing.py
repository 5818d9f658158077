"""Drawing labelled trials from a corpus."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from voxkin.arrays import Array
from voxkin.data.corpus import Utterance
from voxkin.data.trials import Trials
from voxkin.errors import DataError
from voxkin.files import PathLike
from voxkin.outputs import is_stream


def cross_session_trials(
    utterances: Sequence[Utterance], root: PathLike | None = None, limit: int = 1_000_000
) -> Trials:
    """Pair utterances once each, in at most `limit` trials, with names relative to `root`.

    Targets cross sessions, and non-targets never pair a known woman with a known man. Above the
    limit a seeded sample is taken, in which targets have the right to half of the places.
    """
    gender_of = {each.speaker: each.gender for each in utterances if each.gender}
    keys = [
        (gender_of.get(each.speaker, ""), each.speaker, each.session or str(each.recording))
        for each in utterances
    ]
    order = sorted(range(len(keys)), key=keys.__getitem__)
    # Once sorted, an utterance's later partners of either kind are one unbroken run.
    gender_end, speaker_end, session_end = (
        _run_ends([keys[i][:depth] for i in order]) for depth in (1, 2, 3)
    )
    gender_end[[not keys[i][0] for i in order]] = len(keys)  # the unknown sort first, and meet all
    others = int((gender_end - speaker_end).sum())
    targets = _draw(session_end, speaker_end, max(limit - others, (limit + 1) // 2))
    if not targets.size:
        raise DataError("no speaker has recordings from two sessions, so there is no target trial")
    pairs = np.hstack([targets, _draw(speaker_end, gender_end, limit - targets.shape[1])])
    names = [listed_name(utterances[i], root) for i in order]
    (enrolled, enroll), (tested, test) = (np.unique(row, return_inverse=True) for row in pairs)
    return Trials(
        [names[i] for i in enrolled],
        [names[i] for i in tested],
        enroll.astype(np.int32),
        test.astype(np.int32),
        np.arange(len(enroll)) < targets.shape[1],
        {names[i]: keys[order[i]][0] for i in enrolled},
    )


def _run_ends(keys: list[tuple[str, ...]]) -> Array:
    ends = {key: position + 1 for position, key in enumerate(keys)}
    return np.array([ends[key] for key in keys], np.int64)


def _draw(starts: Array, ends: Array, limit: int) -> Array:
    """Up to `limit` of the pairs (i, j) with starts[i] ≤ j < ends[i], as (2, pairs)."""
    totals = np.cumsum(ends - starts)
    total = int((ends - starts).sum())
    picks = np.sort(np.random.default_rng(0).choice(total, min(limit, total), replace=False))
    first = np.searchsorted(totals, picks, side="right")
    return np.stack([first, ends[first] - (totals[first] - picks)])


def list_folder(output: PathLike) -> Path:
    """Where a list's paths start from: its own folder or, if it is printed, the current one."""
    return Path() if is_stream(output) else Path(output).parent


def listed_name(utterance: Utterance, root: PathLike | None) -> str:
    """The name of a recording in a list whose paths start from `root`."""
    if root is None:
        return str(utterance.recording)
    path, base = Path(utterance.recording.path).absolute(), Path(root).absolute()
    path = path.relative_to(base) if path.is_relative_to(base) else path
    return str(msgspec.structs.replace(utterance.recording, path=path.as_posix()))

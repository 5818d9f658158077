"""Sorting unlabelled recordings by speaker."""

import logging
import os
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from voxkin import parallel
from voxkin.arguments import explained
from voxkin.arrays import Array
from voxkin.audio.batches import as_item, listed
from voxkin.audio.reading import count_channels, describe
from voxkin.audio.signal import Given, Source
from voxkin.backend.grouping import group_by_scores
from voxkin.backend.normalization import Normalized
from voxkin.data.corpus import Utterance, read_recordings
from voxkin.data.fields import defused, quoted
from voxkin.data.text import write_text
from voxkin.errors import AudioError, DataError, ModelError, VoxkinError
from voxkin.files import PathLike
from voxkin.frontend.inputs import InputKind
from voxkin.jobs.locating import Item
from voxkin.jobs.pairing import list_folder, listed_name
from voxkin.jobs.run import Run
from voxkin.model.band import POOLED, Band
from voxkin.model.gallery import band_pair
from voxkin.model.model import Model, as_model
from voxkin.model.voices import Reading, hear
from voxkin.store.packing import pack, unpack
from voxkin.training.failures import Failures

_log = logging.getLogger(__name__)
MAX_RECORDINGS = 30_000  # every pair is scored, which then takes about 8 GB
_BLOCK = 1000
_TOP = 1.16, 0.51  # the mean and deviation of the top 30% of a normal, which adaptive S-norm takes


@explained
def group(
    recordings: PathLike | Iterable[Source],
    model: Model | PathLike | None = None,
    *,
    speakers: int | None = None,
    channel: int | None = None,
    root: PathLike | None = None,
    run: Run = Run(),
) -> list[Utterance]:
    """Sort recordings by who speaks in them. The labels are the model's, so some will be wrong.

    Parameters
    ----------
    recordings : path or list
        A folder, which is searched to any depth, or a manifest, or the recordings themselves.
    model : Model or path, optional
        By default, the built-in model. It must score by cosines. Raw ones need `speakers`, or a
        calibration.
    speakers : int, optional
        How many there are. By default that is found too.
    channel : int, optional
        The channel to take from files that have several, counted from 0.
    root : path, optional
        The folder that listed paths start from. By default it is the list's own.
    run : Run
        Where the work is done.

    Returns
    -------
    list of Utterance
        In the order given, labelled "speaker-1" and so on. A recording with too little speech, or
        with several people, is left out with a warning.

    Raises
    ------
    VoxkinError
        If a recording cannot be read, or there are more than 30,000.

    Examples
    --------
    >>> found = voxkin.group([f"{clips}-{name}.ogg" for name in ("john-1", "cori-1", "john-2")])
    >>> [each.speaker for each in found]
    ['speaker-1', 'speaker-2', 'speaker-1']
    """
    model = as_model(model)
    scorers = [it.scorers.get(POOLED) for band in model.bands for it in band.principals.values()]
    is_scaled = model.calibrations or all(isinstance(each, Normalized) for each in scorers)
    if not (model.adapts and (is_scaled or speakers)):
        raise ModelError(
            "grouping needs a model of calibrated or normalised cosines, such as the built-in one; "
            "with raw cosines, it needs the number of speakers"
        )
    if isinstance(recordings, str | os.PathLike):
        recordings = read_recordings(recordings, root=root)
    given = enumerate(listed(recordings, "recordings"))
    parsed = (as_item(each, f"recordings[{n}]", root) for n, each in given)
    if len(items := list(dict.fromkeys(parsed))) > MAX_RECORDINGS:
        raise DataError(f"at most {MAX_RECORDINGS:,} recordings can be grouped at once")
    failures = Failures(items, skip_bad=run.skip_bad)
    present = [each for each in items if each not in failures]
    with run.started():
        read, paths = partial(_read, model, channel), [each.absolute() for each in present]
        outcomes = dict(zip(present, parallel.each(read, paths, "Reading"), strict=True))
        failures |= {name: it for name, it in outcomes.items() if isinstance(it, VoxkinError)}
        failures.settle()
        if unused := [
            f"{describe(name)} {it}" for name, it in outcomes.items() if isinstance(it, str)
        ]:
            _log.warning("Left out %d recordings: %s.", len(unused), "; ".join(unused[:3]))
        packed = {name: each for name, each in outcomes.items() if isinstance(each, bytes)}
        if not packed:
            raise DataError("there is no recording of one person's speech to group")
        if speakers is not None and not 1 <= speakers <= len(packed):
            raise DataError(f"{len(packed):,} recordings cannot be of {speakers} speakers")
        labels = group_by_scores(_scores(model, list(packed.values())), speakers)
    width = len(str(labels.max() + 1))
    return [
        Utterance(_as_heard(name, channel), f"speaker-{label + 1:0{width}}")
        for name, label in zip(packed, labels, strict=True)
    ]


def write_manifest(path: PathLike, utterances: Sequence[Utterance]) -> None:
    """Paths are relative to its folder or, if it is printed, to the current one."""
    folder = list_folder(path)
    rows = (f"{quoted(defused(listed_name(it, folder)))},{it.speaker}\n" for it in utterances)
    write_text(path, ["path,speaker\n", *rows])


def _as_heard(item: Item, channel: int | None) -> Any:
    """What was given, with the channel that was taken from it."""
    if isinstance(item, Given):
        return item.source
    is_chosen = channel is not None and item.channel is None and count_channels(item) > 1
    return replace(item, channel=channel) if is_chosen else item


def _read(model: Model, channel: int | None, recording: Item) -> bytes | str | VoxkinError:
    """The voiceprint as a store would keep it, which is small, or why there is none."""
    try:
        voices = hear(model, recording, Reading(channel=channel))
    except (AudioError, DataError) as error:
        return error.detached()
    voiceprint = voices.each[0].voiceprint
    return voices.doubt or model.rules.why_unusable(voiceprint) or pack(voiceprint, coarse=True)


def _scores(model: Model, packed: Sequence[bytes]) -> Array:
    """(recordings, recordings): the mean normalised score, in the narrower of each pair's bands."""
    kinds = np.array([unpack(each).voiceprint.kind for each in packed])
    scores = np.zeros((len(packed), len(packed)), np.float32)
    for band in model.bands:  # the wider comes last, and overwrites the pairs that it can score
        if band.kind in kinds:
            rows = np.flatnonzero([InputKind(it).narrower(band.kind) is band.kind for it in kinds])
            for block in parallel.batches(rows.tolist(), _BLOCK):
                scores[np.ix_(block, rows)] = 0
            for name in band.principals:
                _add_scores(scores, rows, model, band, name, packed)
    return scores


def _add_scores(
    scores: Array, rows: Array, model: Model, band: Band, name: str, packed: Sequence[bytes]
) -> None:
    scorer: Any = band.subsystems[name].scorers[POOLED]
    blocks = parallel.batches(rows.tolist(), _BLOCK)
    statistics = ([unpack(packed[n]).voiceprint.statistics[band.kind] for n in it] for it in blocks)
    summaries = ([each.summaries[f"{name}/{POOLED}"] for each in block] for block in statistics)
    offset, scale = 0.0, 1.0
    if isinstance(scorer, Normalized):
        sides = [scorer.both_sides(each) for each in summaries]
    else:
        sides = [(scorer.enroll(each),) * 2 for each in summaries]
        if calibration := model.calibrations.get(band_pair(band.kind, band.kind)):
            mean, deviation = map(float, calibration.impostors)
            offset, scale = mean + _TOP[0] * deviation, _TOP[1] * deviation
    for first, (models, _) in enumerate(sides):
        for second, (_, probes) in enumerate(sides[: first + 1]):
            found = (scorer.score_all(models, probes) - offset) / (scale * len(band.principals))
            scores[np.ix_(blocks[first], blocks[second])] += found
            if second != first:
                scores[np.ix_(blocks[second], blocks[first])] += found.T
        parallel.report("Scoring", first + 1, len(sides))

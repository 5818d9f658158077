"""A model's features or embeddings, for other programs."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np

from voxkin import parallel
from voxkin.arguments import explained
from voxkin.arrays import Array
from voxkin.audio.batches import as_batch, as_item, listed
from voxkin.audio.reading import describe
from voxkin.audio.signal import Audio, Source
from voxkin.data.corpus import read_named, walk
from voxkin.data.exporting import reserve_matrices, write_matrices
from voxkin.data.recording import Recording
from voxkin.errors import AudioError, DataError, ModelError, VoxkinError
from voxkin.files import STANDARD, PathLike
from voxkin.filetypes import AUDIO_SUFFIXES
from voxkin.frontend.inputs import FEATURES, detect_speech, read_input
from voxkin.jobs.locating import Item
from voxkin.jobs.run import Run
from voxkin.model.band import POOLED, Band
from voxkin.model.model import Model, as_model
from voxkin.outputs import checked_run
from voxkin.training.failures import Failures


@explained
def features(
    source: Source, model: Model | PathLike | None = None, *, rate: int | None = None
) -> Array:
    """Compute the features of a recording, by the front end of a model's first subsystem.

    Parameters
    ----------
    source : path, Recording, bytes, binary file or (samples, rate)
        The recording.
    model : Model or path, optional
        By default, the built-in model.
    rate : {8000, 16000}, optional
        The band to use. By default it is the widest that the model has.

    Returns
    -------
    array
        (frames, dims), with 100 frames for each second of speech. Pauses are left out.

    Raises
    ------
    VoxkinError
        If the recording cannot be read, or the model has no such band.

    Examples
    --------
    >>> voxkin.features(f"{clips}-john-1.ogg").ndim
    2
    """
    band = _band(as_model(model), rate)
    frontend = next(iter(band.subsystems.values())).frontend
    parts = []
    for piece in read_input(source, features=band.kind is FEATURES):
        if isinstance(piece, Audio) == (band.kind is FEATURES):
            raise DataError(f"{describe(source)}: is not the kind of input that the model takes")
        parts.append(frontend(detect_speech(piece, band.kind)))
    return np.concatenate(parts)


@explained
def embed(
    source: Source | Iterable[Source],
    model: Model | PathLike | None = None,
    *,
    rate: int | None = None,
    run: Run = Run(),
) -> Array:
    """Compute a recording's embedding, to be compared with others by cosine.

    Parameters
    ----------
    source : path, Recording, bytes, binary file or (samples, rate)
        The recording, or a list of them.
    model : Model or path, optional
        By default, the built-in model.
    rate : {8000, 16000}, optional
        The band to use. By default it is the widest that the model has.
    run : Run
        Where the work on a list is done.

    Returns
    -------
    array
        The projected vectors of the model's subsystems, end to end and at unit length. A list
        gives a row for each recording, which is NaN if `Run.skip_bad` passed over it.

    Raises
    ------
    VoxkinError
        If the recording has too little speech, or the model scores frames or splits by gender.

    Examples
    --------
    >>> a, b, c = voxkin.embed([f"{clips}-{name}.ogg" for name in ("john-1", "john-2", "cori-1")])
    >>> bool(a @ b > a @ c)
    True
    """
    convert = partial(_embedding, model=as_model(model), rate=rate)
    if (batch := as_batch(source)) is None:
        return convert(cast(Source, source))
    items = [as_item(it, f"source[{n}]").absolute() for n, it in enumerate(listed(batch, "source"))]
    with run.started():
        found = dict(_converted(convert, dict(enumerate(items)), run))
    if not found:
        raise DataError("none of the recordings can be read")
    missing = np.full_like(next(iter(found.values())), np.nan)
    return np.array([found.get(n, missing) for n in range(len(items))])


def _embedding(source: Source, model: Model, rate: int | None) -> Array:
    band = _band(model, rate)
    scorers = {}
    for name, subsystem in band.principals.items():
        if not (scorer := subsystem.vector_scorer):
            raise ModelError(
                f"{model.system} has no embedding: it scores frames, or splits by gender"
            )
        scorers[f"{name}/{POOLED}"] = scorer
    voiceprint = model.voiceprint(source, "test", against=[band.kind])
    if reason := model.rules.why_unusable(voiceprint):
        raise AudioError(f"{describe(source)}: {reason}")
    if band.kind not in voiceprint.statistics:
        raise AudioError(f"{describe(source)}: is telephone-band audio: choose a rate of 8000")
    summaries = voiceprint.statistics[band.kind].summaries
    vectors = [scorer.project([summaries[key]])[0] for key, scorer in scorers.items()]
    return np.concatenate([each / np.linalg.norm(each) / len(vectors) ** 0.5 for each in vectors])


@checked_run()
def export(
    data: PathLike,
    output: PathLike,
    model: Model | PathLike | None = None,
    *,
    embeddings: bool,
    rate: int | None = None,
    root: PathLike | None = None,
    run: Run = Run(),
) -> None:
    """Write the features or the embedding of one recording, or of each in a corpus."""
    reserve_matrices(output)
    model = as_model(model)
    found = _named(data, root, features=model.bands[0].kind is FEATURES)
    named = {name: recording.absolute() for name, recording in found.items()}
    convert = partial(_embedding if embeddings else features, model=model, rate=rate)
    with run.started():
        write_matrices(output, _converted(convert, named, run))


def _converted[Name](
    convert: partial[Array], named: Mapping[Name, Item], run: Run
) -> Iterator[tuple[Name, Array]]:
    """Missing files are reported at once, and unreadable ones together at the end."""
    failures = Failures(named.values(), skip_bad=run.skip_bad)

    def converted() -> Iterator[tuple[Name, Array]]:
        results = parallel.each(partial(_attempt, convert), list(named.values()), "Converting")
        for (name, recording), result in zip(named.items(), results, strict=True):
            if isinstance(result, VoxkinError):
                failures[recording] = result
            else:
                yield name, result
        failures.settle()

    return converted()


def _named(data: PathLike, root: PathLike | None, *, features: bool) -> dict[str, Recording]:
    single = Recording.parse(data)
    if single.path == STANDARD or single.path.lower().endswith(AUDIO_SUFFIXES):
        return {Path(str(single)).name: single}
    folder = Path(data)
    if folder.is_dir() and not (folder / "wav.scp").exists():
        files = [file for file in walk(folder) if file.suffix.lower() in AUDIO_SUFFIXES]
        if files:
            return {file.relative_to(folder).as_posix(): Recording(str(file)) for file in files}
    found = read_named(data, [folder.parent if root is None else root], features=features)
    return {name: utterance.recording for name, utterance in found.items()}


def _attempt(convert: partial[Array], recording: Item) -> Array | VoxkinError:
    try:
        return convert(recording)
    except (AudioError, DataError) as error:
        return error.detached()


def _band(model: Model, rate: int | None) -> Band:
    """The widest, unless another is asked for."""
    for band in reversed(model.bands):
        if rate is None or band.kind == str(rate):
            return band
    kinds = ", ".join(band.kind for band in model.bands)
    raise ModelError(f"the model has no band at {rate} Hz, only for {kinds}")

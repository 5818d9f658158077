"""A model's features or embeddings, for other programs."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from voxkin import parallel
from voxkin.arrays import Array
from voxkin.audio.reading import describe
from voxkin.audio.signal import Audio, Source
from voxkin.data.corpus import read_named, walk
from voxkin.data.exporting import reserve_matrices, write_matrices
from voxkin.data.recording import Recording
from voxkin.errors import AudioError, DataError, ModelError, VoxkinError
from voxkin.files import STANDARD, PathLike
from voxkin.filetypes import AUDIO_SUFFIXES
from voxkin.frontend.speech import Speech
from voxkin.jobs.running import Run
from voxkin.material.problems import Problems
from voxkin.material.sources import GIVEN, TELEPHONE, pieces
from voxkin.model import Model, as_model
from voxkin.outputs import checked_run
from voxkin.systems.member import POOLED, Band


def features(
    source: Source, model: Model | PathLike | None = None, *, rate: int | None = None
) -> Array:
    """(frames of speech, dims), from the front end of the model's first member."""
    band = _band(as_model(model), rate)
    frontend = next(iter(band.members.values())).frontend
    parts = []
    for piece in pieces(source):
        if isinstance(piece, Audio) == (band.rate == GIVEN):
            raise DataError(f"{describe(source)}: is not the kind of input that the model takes")
        parts.append(frontend(Speech(piece, band.rate) if isinstance(piece, Audio) else piece))
    return np.concatenate(parts)


def embed(
    source: Source, model: Model | PathLike | None = None, *, rate: int | None = None
) -> Array:
    """The members' projected vectors, end to end and of unit length: compare them by cosine."""
    model = as_model(model)
    band = _band(model, rate)
    scorers = {}
    for name, member in band.members.items():
        if not (scorer := member.embedding):
            raise ModelError(
                f"{model.system} has no embedding: it scores frames, or splits by gender"
            )
        scorers[f"{name}/{POOLED}"] = scorer
    voiceprint = model.voiceprint(source, "test", against=[band.rate])
    if voiceprint.reason or band.rate not in voiceprint.traces:
        reason = voiceprint.reason or f"is telephone-band audio: choose a rate of {TELEPHONE}"
        raise AudioError(f"{describe(source)}: {reason}")
    summaries = voiceprint.traces[band.rate].summaries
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
    named = {name: recording.absolute() for name, recording in _named(data, root).items()}
    problems = Problems(named.values(), skip_bad=run.skip_bad)
    convert = partial(
        _attempt, partial(embed if embeddings else features, model=as_model(model), rate=rate)
    )

    def converted() -> Iterator[tuple[str, Array]]:
        results = parallel.each(convert, list(named.values()), "Exporting")
        for (name, recording), result in zip(named.items(), results, strict=True):
            if isinstance(result, VoxkinError):
                problems[recording] = result
            else:
                yield name, result
        problems.settle()

    with run.started():
        write_matrices(output, converted())


def _named(data: PathLike, root: PathLike | None) -> dict[str, Recording]:
    single = Recording.parse(data)
    if single.path == STANDARD or single.path.lower().endswith(AUDIO_SUFFIXES):
        return {Path(str(single)).name: single}
    folder = Path(data)
    if folder.is_dir() and not (folder / "wav.scp").exists():
        files = [file for file in walk(folder) if file.suffix.lower() in AUDIO_SUFFIXES]
        if files:
            return {file.relative_to(folder).as_posix(): Recording(str(file)) for file in files}
    listed = read_named(data, [folder.parent if root is None else root])
    return {name: utterance.recording for name, utterance in listed.items()}


def _attempt(convert: partial[Array], recording: Recording) -> Array | VoxkinError:
    try:
        return convert(recording)
    except (AudioError, DataError) as error:
        return error.detached()


def _band(model: Model, rate: int | None) -> Band:
    """The widest, unless another is asked for."""
    bands = {band.rate: band for band in model.bands}
    if rate is not None and rate not in bands:
        raise ModelError(f"the model has no band at {rate} Hz, only at {list(bands)}")
    return bands[max(bands) if rate is None else rate]

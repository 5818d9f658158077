"""Working out, from an ONNX file that was made elsewhere, what to give it and what to take.

The shapes say whether it takes samples or filter banks. The metadata that sherpa-onnx's exporters
add says which filter banks; without it, they are WeSpeaker's.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from voxkin.arrays import Array
from voxkin.embedders.network import Network, open_session
from voxkin.errors import ModelError
from voxkin.frontend.cepstra import FRAME_RATE
from voxkin.frontend.frames import FrontEndSettings, Spectral, Waveform
from voxkin.outputs import note_inputs

MAX_BYTES = 2 * 10**9  # the most that one protocol buffer holds
# The floor hides what resampling leaves above a telephone's band, which misleads a network.
_KALDI = {"features": "fbank", "low_hz": 20, "floor_db": 60}
_SPECTRA: dict[str, dict[str, Any]] = {
    "wespeaker": _KALDI,
    "3d-speaker": _KALDI | {"window": "povey"},
    "nemo": _KALDI | {"low_hz": 0, "scale": "slaney", "window": "hann", "remove_dc": False},
}
_SPECTRUM_KEYS = {"window_type": "window", "window_size_ms": "window_ms"}
_NORMALIZATIONS = {"": "mean", "global-mean": "mean", "per_feature": "mean-variance"}
_PADDING = re.compile("len|mask", re.IGNORECASE)


def read_network(path: Path, output: str = "") -> Network:
    """The network with its own front end. `output` names the embedding, where that is unclear."""
    note_inputs([path])
    try:
        return _configured(_whole_graph(path), output)
    except ModelError as error:
        raise error.about(path) from error


def front_end(metadata: Mapping[str, str], bands: int) -> FrontEndSettings:
    """The settings that a network was trained with, by sherpa-onnx's keys."""
    framework = metadata.get("framework", "wespeaker")
    normalization = metadata.get("feature_normalize_type", "")
    for key, value, known in (
        ("framework", framework, _SPECTRA),
        ("feature_normalize_type", normalization, _NORMALIZATIONS),
        ("window_stride_ms", metadata.get("window_stride_ms", "10"), ["10"]),
        ("sample_rate", rate := metadata.get("sample_rate", "16000"), ["8000", "16000"]),
    ):
        if value not in known:
            choices = ", ".join(filter(None, known))
            raise ModelError(f"its {key} is {value!r}, and Voxkin can follow only {choices}")
    stated = {ours: metadata[key] for key, ours in _SPECTRUM_KEYS.items() if key in metadata}
    settings = {
        "spectrum": _SPECTRA[framework] | stated | {"bands": bands},
        "deltas": 0,
        "normalization": _NORMALIZATIONS[normalization],
        "rate": int(rate),
    }
    try:
        return msgspec.convert(settings, FrontEndSettings, strict=False)
    except msgspec.ValidationError as error:
        raise ModelError(f"Voxkin cannot make its filter banks: {error}") from error


def external_files(path: Path) -> list[str]:
    """The files beside this one that hold its weights."""
    from onnx.external_data_helper import ExternalDataInfo, uses_external_data

    tensors = filter(uses_external_data, _loaded(path, whole=False).graph.initializer)
    return sorted({ExternalDataInfo(each).location for each in tensors})


def _loaded(path: Path, *, whole: bool) -> Any:
    import onnx

    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is over {MAX_BYTES:,} bytes")
        return onnx.load(path, "protobuf", load_external_data=whole)
    except OSError as error:
        missing = isinstance(error, FileNotFoundError)
        raise ModelError("no such file" if missing else error.strerror or str(error)) from error
    except Exception as error:  # of protobuf, or of ONNX's checks on external files
        raise ModelError(f"not a whole ONNX network: {error}") from error


def _whole_graph(path: Path) -> Array:
    """With any external weights inside it."""
    model = _loaded(path, whole=True)
    try:
        return np.frombuffer(model.SerializeToString(), np.uint8)
    except Exception as error:
        raise ModelError(f"with its weights, it is over {MAX_BYTES:,} bytes") from error


def _configured(graph: Array, output: str) -> Network:
    session = open_session(graph)
    metadata = session.get_modelmeta().custom_metadata_map
    first, *others = session.get_inputs() or [None]
    if unknown := [each.name for each in others if not _PADDING.search(each.name)]:
        raise ModelError(f"Voxkin does not know what to give its input {unknown[0]!r}")
    shape = [each if isinstance(each, int) else None for each in getattr(first, "shape", ())]
    frontend: Spectral | Waveform
    match shape:
        case [None] | [_, None] | [_, 1, None]:
            time_last, frontend = False, Waveform(front_end(metadata | {"framework": "nemo"}, 1))
        case [_, None, int(bands)]:
            time_last, frontend = False, Spectral(front_end(metadata, bands))
        case [_, int(bands), None]:
            nemo = {"framework": "nemo", "feature_normalize_type": "per_feature"}
            is_nemo = first.name == "audio_signal"  # as NeMo's own exporter names it
            time_last, frontend = (
                True,
                Spectral(front_end(nemo | metadata if is_nemo else metadata, bands)),
            )
        case _:
            raise ModelError(
                f"its input has the shape {getattr(first, 'shape', [])}. Export it for samples or "
                "for a fixed number of filter banks, and for any length"
            )
    place = _embedding_output(session.get_outputs(), output)
    network = Network(frontend, graph, output=place, time_last=time_last)
    _check_embeds(network, session.get_outputs()[place].name)
    return network


def _embedding_output(outputs: Sequence[Any], chosen: str) -> int:
    """A classifier's logits would pass for an embedding, so no output is taken by guess."""
    names = [each.name for each in outputs]
    likely = [name for name in names if "emb" in name.lower() or len(names) == 1]
    if len(found := [name for name in names if name == chosen] if chosen else likely) != 1:
        raise ModelError(
            f"its outputs are {', '.join(names)}. Name the embedding after a #, as in "
            f"FILE.onnx#{names[-1]}"
        )
    return names.index(found[0])


def _check_embeds(network: Network, name: str) -> None:
    settings = network.frontend.settings
    is_waveform = isinstance(network.frontend, Waveform)
    width = settings.rate // FRAME_RATE if is_waveform else settings.spectrum.bands
    noise = np.random.default_rng(0).normal(0, 0.1, (150, width)).astype(np.float32)
    if len(network(noise)) != len(network(noise[:100])):
        raise ModelError(
            f"its output {name!r} has a vector for each frame, not one for a recording"
        )

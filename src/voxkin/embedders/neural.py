"""Any ONNX network that maps (batch, frames, bands) of log filter banks to an embedding."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from voxkin.arrays import Array
from voxkin.artifact import Part
from voxkin.errors import ModelError, needing_extra
from voxkin.outputs import note_inputs

_MAX_FRAMES = 2000  # networks are trained on seconds of speech, and their memory grows with it
_MIN_FRAMES = 100


class Network(Part, frozen=True, tag="onnx"):
    graph: Array  # the ONNX file's bytes, so that the model stands alone

    @classmethod
    def fetch(cls, name: str) -> "Network":
        """From a file, or from the Hugging Face Hub as `owner/repository[/file.onnx]`."""
        path = Path(name)
        if not path.is_file():
            if name.count("/") < 1 + name.endswith(".onnx") or name.startswith((os.sep, ".")):
                raise ModelError(f"{name}: no such file")
            path = _download(name)
        note_inputs([path])
        network = cls(np.fromfile(path, np.uint8))
        try:
            _ = network._session
        except ModelError as error:
            raise error.about(name) from error
        return network

    def __call__(self, frames: Array) -> Array:
        if len(frames) < _MIN_FRAMES:
            frames = np.resize(frames, (_MIN_FRAMES, frames.shape[1]))
        chunks = np.array_split(frames, -(-len(frames) // _MAX_FRAMES))
        vectors = np.array([self._run(chunk - chunk.mean(axis=0)) for chunk in chunks])
        mean: Array = (vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-30)).mean(0)
        return mean

    def _run(self, frames: Array) -> Array:
        session = self._session
        try:
            outputs = session.run(None, {session.get_inputs()[0].name: frames[None]})
        except Exception as error:  # ONNX Runtime's errors share no base class
            cause = " ".join(str(error).split())
            raise ModelError(f"the network refuses {frames.shape[1]} bands: {cause}") from error
        return np.ravel(outputs[-1])

    @cached_property
    def _session(self) -> Any:
        with needing_extra("neural"):
            import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # recordings already run side by side
        options.log_severity_level = 4
        try:
            return onnxruntime.InferenceSession(
                self.graph.tobytes(), options, ["CPUExecutionProvider"]
            )
        except Exception as error:
            raise ModelError(f"not an ONNX network: {' '.join(str(error).split())}") from error


def _download(name: str) -> Path:
    with needing_extra("neural"):
        import huggingface_hub as hub

    owner, repository, *inside = name.split("/")
    source = f"{owner}/{repository}"
    try:
        if inside:
            return Path(hub.hf_hub_download(source, "/".join(inside)))
        files = sorted(Path(hub.snapshot_download(source, allow_patterns="*.onnx")).rglob("*.onnx"))
    except Exception as error:  # the hub's client raises those of whichever HTTP library it uses
        cause = str(error).partition("\n")[0]
        raise ModelError(f"{name}: neither a file nor a download from the Hub: {cause}") from error
    if len(files) != 1:
        raise ModelError(f"{name}: holds {len(files)} ONNX files; name one as {source}/FILE")
    return files[0]

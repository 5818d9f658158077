"""Any ONNX network that maps log filter banks, or a waveform, to an embedding."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from voxkin.arrays import Array
from voxkin.embedders.base import Embedder
from voxkin.errors import ModelError, needing_extra
from voxkin.frontend.frames import AnyFrontEnd, Waveform
from voxkin.outputs import note_inputs


class Network(Embedder, frozen=True, tag="onnx"):
    """Runs on (batch, frames, bands) of filter banks less their mean, or on (batch, samples)."""

    graph: Array  # the ONNX file's bytes, so that the model stands alone
    min_frames: int = 100  # shorter speech is repeated
    max_frames: int = 2000  # longer speech is embedded in chunks, which bounds the memory

    @classmethod
    def fetch(cls, name: str, frontend: AnyFrontEnd) -> Network:
        """From a file, or from the Hugging Face Hub as `owner/repository[/file.onnx]`.

        A network whose input is a waveform takes only the rate and the detector of `frontend`.
        """
        path = Path(name)
        if not path.is_file():
            if name.count("/") < 1 + name.endswith(".onnx") or name.startswith((os.sep, ".")):
                raise ModelError(f"{name}: no such file")
            path = _download(name)
        note_inputs([path])
        network = cls(frontend, np.fromfile(path, np.uint8))
        try:
            axes = len(network._session.get_inputs()[0].shape)
        except ModelError as error:
            raise error.about(name) from error
        return cls(Waveform(frontend.settings), network.graph) if axes == 2 else network

    def __call__(self, frames: Array) -> Array:
        """The mean of the chunks' embeddings, each at unit length."""
        if len(frames) < self.min_frames:
            frames = np.resize(frames, (self.min_frames, frames.shape[1]))
        chunks = np.array_split(frames, -(-len(frames) // self.max_frames))
        vectors = np.array([self._run(chunk) for chunk in chunks])
        mean: Array = (vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-30)).mean(0)
        return mean

    def _run(self, frames: Array) -> Array:
        session, is_waveform = self._session, isinstance(self.frontend, Waveform)
        given = frames.ravel() if is_waveform else frames - frames.mean(axis=0)
        try:
            outputs = session.run(None, {session.get_inputs()[0].name: given[None]})
        except Exception as error:  # ONNX Runtime's errors share no base class
            cause = " ".join(str(error).split())
            raise ModelError(
                f"the network refuses input of shape {given.shape}: {cause}"
            ) from error
        return np.ravel(outputs[-1])

    @cached_property
    def _session(self) -> Any:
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

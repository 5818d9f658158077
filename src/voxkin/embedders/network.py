"""Any ONNX network that maps log filter banks, or a waveform, to an embedding."""

from functools import cached_property
from typing import Any

import numpy as np

from voxkin.arrays import Array
from voxkin.embedders.base import Embedder
from voxkin.errors import ModelError
from voxkin.frontend.frames import Waveform

_TYPES = {"tensor(int64)": np.int64, "tensor(int32)": np.int32}


class Network(Embedder, frozen=True, tag="onnx"):
    """Runs on filter banks less their mean, or on samples. `onnx_files` finds the fields."""

    graph: Array  # the ONNX file's bytes, so that the model stands alone
    min_frames: int = 100  # shorter speech is repeated
    max_frames: int = 2000  # longer speech is embedded in chunks, which bounds the memory
    output: int = -1  # the place of the embedding among the outputs
    time_last: bool = False  # (batch, bands, frames), as NeMo has it

    def __call__(self, frames: Array) -> Array:
        """The mean of the chunks' embeddings, each at unit length."""
        if len(frames) < self.min_frames:
            frames = np.resize(frames, (self.min_frames, frames.shape[1]))
        chunks = np.array_split(frames, -(-len(frames) // self.max_frames))
        vectors = np.array([self._run(chunk) for chunk in chunks])
        mean: Array = (vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-30)).mean(0)
        return mean

    def _run(self, frames: Array) -> Array:
        first, *others = self._session.get_inputs()
        if isinstance(self.frontend, Waveform):
            length = frames.size
            given = frames.reshape(*[1] * (len(first.shape) - 1), length)
        else:
            length, centered = len(frames), frames - frames.mean(axis=0)
            given = (centered.T if self.time_last else centered)[None]
        inputs = {first.name: given} | {each.name: _unpadded(each, length) for each in others}
        try:
            outputs = self._session.run([self._session.get_outputs()[self.output].name], inputs)
        except Exception as error:  # ONNX Runtime's errors share no base class
            cause = " ".join(str(error).split())
            raise ModelError(
                f"the network refuses input of shape {given.shape}: {cause}"
            ) from error
        return np.ravel(outputs[0]).astype(np.float32, copy=False)

    @cached_property
    def _session(self) -> Any:
        return open_session(self.graph)


def open_session(graph: Array) -> Any:
    """ONNX Runtime's, for the bytes of a file."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # recordings already run side by side
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(graph.tobytes(), options, ["CPUExecutionProvider"])
    except Exception as error:
        raise ModelError(f"not an ONNX network: {' '.join(str(error).split())}") from error


def _unpadded(node: Any, length: int) -> Array:
    """A further input says that nothing is padding: as a mask, a length, or a share of 1."""
    kind = _TYPES.get(node.type, np.float32)
    if len(node.shape) == 2:
        return np.ones((1, length), kind)
    return np.array([length if node.type in _TYPES else 1], kind)

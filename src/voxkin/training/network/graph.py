"""The network as an ONNX graph, and its weights from such a graph."""

import logging
import warnings

import numpy as np
import onnx
import torch

from voxkin.arrays import Array
from voxkin.errors import ModelError
from voxkin.training.network.architecture import SpeakerNetwork


def as_onnx(network: SpeakerNetwork, bands: int) -> Array:
    """The file's bytes. The graph is not optimised, so that each weight keeps its name."""
    frames = torch.export.Dim.DYNAMIC
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists the packages that it lacks
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            network.eval(),
            (torch.zeros(1, 203, bands),),
            input_names=["frames"],
            output_names=["embedding"],
            dynamic_shapes=({1: frames},),
            opset_version=18,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    del graph.value_info[:]
    for node in graph.node:
        if node.op_type == "Conv":  # its bias is computed zeros, which keep the runtime from fusing
            del node.input[2:]
    for part in [graph, *graph.node, *graph.input, *graph.output, *graph.initializer]:
        del part.metadata_props[:]  # stack traces, with the paths of this installation
    return np.frombuffer(model.SerializeToString(), np.uint8)


def load_weights(network: SpeakerNetwork, graph: Array) -> None:
    """Give a network the weights of a graph that `as_onnx` made."""
    stored = onnx.load_from_string(graph.tobytes()).graph.initializer
    weights = {each.name: onnx.numpy_helper.to_array(each) for each in stored}
    for name, tensor in network.state_dict().items():
        if tensor.is_floating_point():
            if name not in weights or weights[name].shape != tensor.shape:
                raise ModelError("the starting network is not one that the xvector system trained")
            tensor.copy_(torch.tensor(weights[name]))

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper


@pytest.fixture(scope="session")
def waveform_network(tmp_path_factory):
    """An ONNX model of (batch, samples) that gives their largest and their smallest."""
    nodes = [
        helper.make_node("ReduceMax", ["samples"], ["high"], axes=[1]),
        helper.make_node("ReduceMin", ["samples"], ["low"], axes=[1]),
        helper.make_node("Concat", ["high", "low"], ["embedding"], axis=1),
    ]
    return saved(tmp_path_factory, nodes, {"samples": ["batch", "n"], "embedding": ["batch", 2]})


@pytest.fixture(scope="session")
def network(tmp_path_factory):
    """A tiny ONNX embedder: the mean over frames of a random layer of rectifiers."""
    weights = np.random.default_rng(0).normal(size=(80, 128)).astype(np.float32)
    nodes = [
        helper.make_node("MatMul", ["feats", "weights"], ["sums"]),
        helper.make_node("Relu", ["sums"], ["active"]),
        helper.make_node("ReduceMean", ["active"], ["embedding"], axes=[1], keepdims=0),
    ]
    shapes = {"feats": ["batch", "frames", 80], "embedding": ["batch", 128]}
    return saved(tmp_path_factory, nodes, shapes, numpy_helper.from_array(weights, "weights"))


def saved(tmp_path_factory, nodes, shapes, *weights):
    ends = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]
        for name, shape in shapes.items()
    ]
    graph = helper.make_graph(nodes, "tiny", *ends, weights)
    path = tmp_path_factory.mktemp("network") / "tiny.onnx"
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path
    )
    return str(path)

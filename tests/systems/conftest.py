import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper


@pytest.fixture(scope="session")
def network(tmp_path_factory):
    """A tiny ONNX embedder: the mean over frames of a random layer of rectifiers."""
    weights = np.random.default_rng(0).normal(size=(80, 128)).astype(np.float32)
    nodes = [
        helper.make_node("MatMul", ["feats", "weights"], ["sums"]),
        helper.make_node("Relu", ["sums"], ["active"]),
        helper.make_node("ReduceMean", ["active"], ["embedding"], axes=[1], keepdims=0),
    ]
    ends = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]
        for name, shape in (("feats", ["batch", "frames", 80]), ("embedding", ["batch", 128]))
    ]
    graph = helper.make_graph(nodes, "tiny", *ends, [numpy_helper.from_array(weights, "weights")])
    path = tmp_path_factory.mktemp("network") / "tiny.onnx"
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path
    )
    return str(path)

"""Tiny ONNX networks, shaped as the usual exporters shape theirs."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

node = helper.make_node


def weights(bands=80, seed=0):
    return np.random.default_rng(seed).normal(size=(bands, 128)).astype(np.float32)


def pooled(source="feats", result="embedding"):
    """The mean over frames of a layer of rectifiers."""
    return [
        node("MatMul", [source, "weights"], ["sums"]),
        node("Relu", ["sums"], ["active"]),
        node("ReduceMean", ["active"], [result], axes=[1], keepdims=0),
    ]


def save(path, nodes=None, inputs=None, outputs=("embedding",), *, matrix=None, **metadata):
    """Inputs are shapes by name. One named "length" holds integers."""
    external = metadata.pop("external", False)
    given = [
        helper.make_tensor_value_info(
            name, TensorProto.INT64 if name == "length" else TensorProto.FLOAT, shape
        )
        for name, shape in (inputs or {"feats": ["batch", "frames", 80]}).items()
    ]
    taken = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
    held = [numpy_helper.from_array(weights() if matrix is None else matrix, "weights")]
    graph = helper.make_graph(nodes or pooled(), "tiny", given, taken, held)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    helper.set_model_props(model, metadata)
    onnx.save(model, path, save_as_external_data=external, location="weights.bin")
    return str(path)

"""An ONNX graph, written an operation at a time, and the session that runs it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

onnxruntime.disable_telemetry_events()

type Node = str
"""The name of an input, or of an operation's result."""

_FUSED = {"Gelu", "MatMulIntegerToFloat", "MultiHeadAttention"}
"""ONNX Runtime's own operations, which the standard lacks or runs more slowly."""

_MOST_INLINE = 1024
"""Larger arrays go to the session directly. A graph itself may not exceed 2 GB."""


class OnnxGraph:
    def __init__(self, inputs: Sequence[Node]) -> None:
        """Each of the `inputs` is a matrix of whole numbers, of any size."""
        self._inputs = inputs
        self._operations: list[Any] = []
        self._arrays: dict[Node, Any] = {}

    def __call__(self, kind: str, *inputs: Any, **attributes: Any) -> Node:
        """Add an operation on nodes and arrays."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result = f"{kind}-{len(self._operations)}"
        domain = "com.microsoft" if kind in _FUSED else ""
        self._operations.append(
            helper.make_node(kind, names, [result], domain=domain, **attributes)
        )
        return result

    def session(self, outputs: Sequence[Node]) -> Any:
        """It computes in the thread that calls it, and several may do so at once."""
        large = {name: each for name, each in self._arrays.items() if each.size > _MOST_INLINE}
        graph = helper.make_graph(
            self._operations,
            "encoder",
            [helper.make_tensor_value_info(n, TensorProto.INT64, [None] * 2) for n in self._inputs],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            [
                _placeholder(each, name) if name in large else numpy_helper.from_array(each, name)
                for name, each in self._arrays.items()
            ],
        )
        versions = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=versions, ir_version=10)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for each shape of batch
        values = list(map(onnxruntime.OrtValue.ortvalue_from_numpy, large.values()))
        options.add_external_initializers(list(large), values)
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )

    def _constant(self, values: Any) -> Node:
        name = f"constant-{len(self._arrays)}"
        self._arrays[name] = np.asarray(values, order="C")
        return name


def _placeholder(array: Any, name: Node) -> Any:
    return TensorProto(
        name=name,
        dims=array.shape,
        data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
        data_location=TensorProto.EXTERNAL,
        external_data=[{"key": "location", "value": name}],
    )

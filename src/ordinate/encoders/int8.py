"""A usual encoder's matrix products in 8-bit whole numbers, which a CPU multiplies faster.

A few channels of each input are far larger than the rest, and would leave those no precision. So
each channel's usual range is measured once, and half of it is moved into the weights. Then each
token gets a scale of its own: no value is ever clipped, and no text affects another.
"""

from collections.abc import Sequence

import numpy as np

from ordinate.arrays import Tensors
from ordinate.encoders.architecture import Architecture
from ordinate.encoders.graph import Graph
from ordinate.encoders.onnx_graph import Node

_LARGEST_WEIGHT = 63
"""Seven bits, because CPUs without VNNI add pairs of products in 16 bits, where eight overflow."""

_STEP = np.float32(1 / 127)
_ZERO = np.uint8(128)
_TINY = np.float32(1e-12)


class Int8Graph(Graph):
    def __init__(self, architecture: Architecture, weights: Tensors, ranges: Tensors) -> None:
        """`ranges` has each channel's largest size, by the first module that reads it."""
        super().__init__(architecture, weights)
        self._ranges = ranges

    def dense(self, x: Node, modules: Sequence[str]) -> list[Node]:
        op = self.op
        weights, biases = zip(*map(self.parameters, modules), strict=True)
        largest = np.max([np.abs(each).max(axis=0) for each in weights], axis=0)
        moved = np.sqrt((self._ranges[modules[0]] + 1e-4) / (largest + 1e-4))
        x = op("Mul", x, 1 / moved)
        size = op("Add", op("ReduceMax", op("Abs", x), [-1]), _TINY)
        x = op("QuantizeLinear", op("Div", x, size), _STEP, _ZERO)
        outputs = []
        for weight, bias in zip(weights, biases, strict=True):
            weight = weight * moved
            steps = np.abs(weight).max(axis=1) / _LARGEST_WEIGHT + _TINY
            weight /= steps[:, None]
            whole = np.rint(weight, out=weight).astype(np.int8)
            product = op("MatMulIntegerToFloat", x, whole.T, _STEP, steps, _ZERO)
            outputs.append(op("Add", op("Mul", product, size), bias))
        return outputs


class WatchedGraph(Graph):
    """It computes in floats, and also gives the ranges."""

    def __init__(self, architecture: Architecture, weights: Tensors) -> None:
        super().__init__(architecture, weights)
        self.ranges: dict[str, Node] = {}

    def dense(self, x: Node, modules: Sequence[str]) -> list[Node]:
        self.ranges[modules[0]] = self.op("ReduceMax", self.op("Abs", x), [0, 1], keepdims=0)
        return super().dense(x, modules)

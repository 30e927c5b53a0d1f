"""A usual encoder's matrix products in 8-bit whole numbers, which a CPU multiplies faster.

A few channels of each input are far larger than the rest, and would leave those no precision. So
each channel's usual range is measured once, and shared evenly between input and weights, as in
SmoothQuant. Then each token gets a scale of its own: no value is ever clipped, and no text affects
another.

A model saves only the ranges, so any change to this arithmetic would shift its estimates.
"""

from collections.abc import Sequence

import numpy as np

from ordinate.arrays import Floats, Tensors
from ordinate.encoders.architecture import Architecture
from ordinate.encoders.graph import Graph
from ordinate.encoders.onnx_graph import Node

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
        weight_ranges = np.max([np.abs(each).max(axis=0) for each in weights], axis=0)
        by_channel = np.sqrt((self._ranges[modules[0]] + 1e-4) / (weight_ranges + 1e-4))
        x = op("Mul", x, 1 / by_channel)
        by_token = op("Add", op("ReduceMax", op("Abs", x), [-1]), _TINY)
        x = op("QuantizeLinear", op("Div", x, by_token), _STEP, _ZERO)
        outputs = []
        for weight, bias in zip(weights, biases, strict=True):
            weight = weight * by_channel  # [outputs, channels]
            by_output = _weight_steps(weight)
            weight /= by_output[:, None]
            rounded = np.rint(weight, out=weight).astype(np.int8)
            product = op("MatMulIntegerToFloat", x, rounded.T, _STEP, by_output, _ZERO)
            outputs.append(op("Add", op("Mul", product, by_token), bias))
        return outputs


def _weight_steps(weight: Floats) -> Floats:
    """For each output, the finest step at which no CPU overflows.

    One without VNNI adds the products of channels 0 and 1, of 2 and 3, and so on, in 16 bits. An
    input is at most 255, so two such weights may sum to 128 once rounded. Halving every weight
    would do too, but gives the vectors a third to a half more error.
    """
    pairs = weight[:, :-1:2] + weight[:, 1::2]
    largest = np.maximum(np.abs(weight).max(axis=1), np.abs(pairs).max(axis=1, initial=0))
    steps: Floats = largest * _STEP + _TINY
    return steps


class WatchedGraph(Graph):
    """It computes in floats, and also gives the ranges."""

    def __init__(self, architecture: Architecture, weights: Tensors) -> None:
        super().__init__(architecture, weights)
        self.ranges: dict[str, Node] = {}

    def dense(self, x: Node, modules: Sequence[str]) -> list[Node]:
        self.ranges[modules[0]] = self.op("ReduceMax", self.op("Abs", x), [0, 1], keepdims=0)
        return super().dense(x, modules)

"""The part of DeBERTa's attention that reads how far apart two tokens are."""

import numpy as np

from ordinate.arrays import Floats, Ints, Tensors
from ordinate.encoders.architecture import DISTANCES, Deberta
from ordinate.encoders.onnx_graph import Node, OnnxGraph

type Projection = tuple[Floats, Floats]
"""Its weight and bias."""


class Distances:
    """Of a sequence of `length` tokens, which has twice as many distances, less one."""

    def __init__(
        self, op: OnnxGraph, architecture: Deberta, weights: Tensors, length: Node
    ) -> None:
        self._op = op
        self._heads = architecture.num_attention_heads
        self._vectors = _normalised(weights, architecture.layer_norm_eps)
        farthest = op("Sub", length, 1)
        count = op("Add", length, farthest)
        first = op("Sub", architecture.max_position_embeddings - 1, farthest)
        occurring = op("Range", first, op("Add", first, count), 1)
        self._buckets = op("Gather", _buckets(architecture), occurring)
        # Every token meets every distance. These find each pair's own among those products.
        places = op("Range", 0, length, 1)
        distance = op("Sub", op("Unsqueeze", op("Add", places, farthest), [1]), places)
        starts = op("Mul", places, count)
        self._by_query = op("Add", distance, op("Unsqueeze", starts, [1]))
        self._by_key = op("Add", distance, starts)

    def scores(
        self, query: Node, key: Node, of_query: Projection, of_key: Projection, scale: float
    ) -> Node:
        """[batch, heads, queries, keys]: a query meets the distances' keys, and vice versa."""
        op = self._op
        by_query = op("Gather", self._products(query, of_key, scale), self._by_query, axis=2)
        by_key = op("Gather", self._products(key, of_query, scale), self._by_key, axis=2)
        return op("Add", by_query, by_key)

    def _products(self, tokens: Node, projection: Projection, scale: float) -> Node:
        """[batch, heads, tokens x distances]"""
        op = self._op
        weight, bias = projection
        projected = scale * (self._vectors @ weight.T + bias)
        projected = projected.reshape(len(projected), self._heads, -1).transpose(1, 0, 2)
        distances = op("Transpose", op("Gather", projected, self._buckets, axis=1), perm=[0, 2, 1])
        by_head = op("Transpose", op("Reshape", tokens, [0, 0, self._heads, -1]), perm=[0, 2, 1, 3])
        return op("Reshape", op("MatMul", by_head, distances), [0, 0, -1])


def _normalised(weights: Tensors, epsilon: float) -> Floats:
    """Each bucket's vector."""
    centred = weights[DISTANCES] - weights[DISTANCES].mean(axis=1, keepdims=True)
    unit = centred / np.sqrt(centred.var(axis=1, keepdims=True) + epsilon)
    return unit * weights["encoder.LayerNorm.weight"] + weights["encoder.LayerNorm.bias"]


def _buckets(architecture: Deberta) -> Ints:
    """For each distance, from the farthest back. Far ones share buckets, on a logarithmic scale."""
    span = architecture.position_buckets
    near = span // 2
    farthest = architecture.max_position_embeddings - 1
    distances = np.arange(-farthest, farthest + 1)
    sizes = np.abs(distances)
    share = np.log(np.maximum(sizes, near) / near) / np.log(farthest / near)
    sizes = np.minimum(sizes, near) + np.ceil(share * (near - 1)).astype(int)
    return (span + np.sign(distances) * sizes).clip(0, 2 * span - 1)

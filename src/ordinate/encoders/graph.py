"""A usual encoder as an ONNX graph, built straight from its weights."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ordinate.arrays import Floats, Ints, Tensors
from ordinate.encoders.architecture import DISTANCES, Architecture, Bert, Deberta, table
from ordinate.encoders.onnx_graph import Node, OnnxGraph
from ordinate.encoders.tokens import Tokens, pad

IDS, TYPES = "ids", "types"


def feed(sequences: Sequence[Tokens]) -> dict[Node, Ints]:
    """A graph's inputs, for sequences of one length."""
    ids, types, _ = pad(sequences, 0)
    return {IDS: ids, TYPES: types}


class Graph:
    """Its inputs are the ids and segment numbers of sequences of one length, with no padding."""

    def __init__(self, architecture: Architecture, weights: Tensors) -> None:
        self.architecture = architecture
        self.weights = weights
        self.op = OnnxGraph([IDS, TYPES])

    def hidden_states(self, layers: int) -> list[Node]:
        """The embeddings, then each of the first layers' outputs: [batch, tokens, width]."""
        states = [self._embeddings()]
        for layer in range(layers):
            states.append(self._layer(states[-1], f"encoder.layer.{layer}"))
        return states

    def dense(self, x: Node, modules: Sequence[str]) -> list[Node]:
        """The outputs of linear modules that share an input."""
        return [
            self.op("Add", self.op("MatMul", x, weight.T), bias)
            for weight, bias in map(self.parameters, modules)
        ]

    def parameters(self, module: str) -> tuple[Floats, Floats]:
        return self.weights[f"{module}.weight"], self.weights[f"{module}.bias"]

    def _embeddings(self) -> Node:
        op, architecture = self.op, self.architecture

        def rows(kind: str, places: Node) -> Node:
            return op("Gather", self.weights[table(kind)], places)

        x = rows("word", IDS)
        if segments := architecture.type_vocab_size:
            x = op("Add", x, rows("token_type", op("Min", TYPES, segments - 1)))
        if isinstance(architecture, Bert):
            x = op("Add", x, rows("position", op("Add", self._places, architecture.first_position)))
        return self._normalised(x, "embeddings.LayerNorm")

    def _layer(self, x: Node, layer: str) -> Node:
        [mixed] = self.dense(self._attention(x, layer), [f"{layer}.attention.output.dense"])
        x = self._normalised(self.op("Add", mixed, x), f"{layer}.attention.output.LayerNorm")
        [wide] = self.dense(x, [f"{layer}.intermediate.dense"])
        [narrow] = self.dense(self.op("Gelu", wide), [f"{layer}.output.dense"])
        return self._normalised(self.op("Add", narrow, x), f"{layer}.output.LayerNorm")

    def _normalised(self, x: Node, module: str) -> Node:
        epsilon = self.architecture.layer_norm_eps
        return self.op("LayerNormalization", x, *self.parameters(module), epsilon=epsilon)

    def _attention(self, x: Node, layer: str) -> Node:
        op, architecture = self.op, self.architecture
        heads = architecture.num_attention_heads
        modules = [f"{layer}.attention.self.{each}" for each in architecture.projections]
        query, key, value = self.dense(x, modules)
        if isinstance(architecture, Bert):
            return op("MultiHeadAttention", query, key, value, num_heads=heads)
        # Each token's query meets the distances' keys, and its key their queries.
        scale = (3 * architecture.hidden_size / heads) ** -0.5
        by_query = self._by_distance(query, modules[1], scale, axis=1)
        by_key = self._by_distance(key, modules[0], scale, axis=0)
        bias = op("Add", by_query, by_key)
        return op(
            "MultiHeadAttention", query, key, value, "", "", bias, num_heads=heads, scale=scale
        )

    def _by_distance(self, tokens: Node, module: str, scale: float, axis: int) -> Node:
        """[batch, heads, queries, keys]: a token's product with the distance between the two.

        The token is the query if `axis` is 1, and the key if it is 0.
        """
        op, heads = self.op, self.architecture.num_attention_heads
        weight, bias = self.parameters(module)
        vectors = scale * (self._distances @ weight.T + bias)
        vectors = vectors.reshape(len(vectors), heads, -1).transpose(1, 0, 2)
        buckets, of_pair, first_of_token = self._pairs
        distances = op("Transpose", op("Gather", vectors, buckets, axis=1), perm=[0, 2, 1])
        by_head = op("Transpose", op("Reshape", tokens, [0, 0, heads, -1]), perm=[0, 2, 1, 3])
        products = op("Reshape", op("MatMul", by_head, distances), [0, 0, -1])
        places = op("Add", op("Unsqueeze", first_of_token, [axis]), of_pair)
        return op("Gather", products, places, axis=2)

    @cached_property
    def _length(self) -> Node:
        return self.op("Gather", self.op("Shape", IDS), 1)

    @cached_property
    def _places(self) -> Node:
        return self.op("Range", 0, self._length, 1)

    @cached_property
    def _distances(self) -> Floats:
        """Each bucket's vector, normalised."""
        vectors = self.weights[DISTANCES]
        centred = vectors - vectors.mean(axis=1, keepdims=True)
        spread = np.sqrt(vectors.var(axis=1, keepdims=True) + self.architecture.layer_norm_eps)
        gain, bias = self.parameters("encoder.LayerNorm")
        return centred / spread * gain + bias

    @cached_property
    def _pairs(self) -> tuple[Node, Node, Node]:
        """The bucket of each distance that occurs, each pair's place among those distances, and
        where each token's products with them start."""
        op, architecture = self.op, self.architecture
        assert isinstance(architecture, Deberta)
        farthest = op("Sub", self._length, 1)
        count = op("Add", self._length, farthest)
        first = op("Sub", architecture.max_position_embeddings - 1, farthest)
        occurring = op("Range", first, op("Add", first, count), 1)
        of_pair = op("Sub", op("Unsqueeze", op("Add", self._places, farthest), [1]), self._places)
        return (
            op("Gather", _buckets(architecture), occurring),
            of_pair,
            op("Mul", self._places, count),
        )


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

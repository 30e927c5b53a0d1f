"""A usual encoder as an ONNX graph, built straight from its weights."""

from collections.abc import Sequence
from functools import cached_property

from ordinate.arrays import Floats, Ints, Tensors
from ordinate.encoders.architecture import Architecture, Bert, Deberta, table
from ordinate.encoders.distances import Distances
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
            places = op("Add", op("Range", 0, self._length, 1), architecture.first_position)
            x = op("Add", x, rows("position", places))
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
        scale = (3 * architecture.hidden_size / heads) ** -0.5  # for a sum of three products
        of_query, of_key, _ = map(self.parameters, modules)
        scores = self._distances.scores(query, key, of_query, of_key, scale)
        unused = "", ""  # a bias for the projections, and a mask of padding
        return op(
            "MultiHeadAttention", query, key, value, *unused, scores, num_heads=heads, scale=scale
        )

    @cached_property
    def _length(self) -> Node:
        return self.op("Gather", self.op("Shape", IDS), 1)

    @cached_property
    def _distances(self) -> Distances:
        assert isinstance(self.architecture, Deberta)
        return Distances(self.op, self.architecture, self.weights, self._length)

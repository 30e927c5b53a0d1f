"""The back end for usual encoders on a CPU: ONNX Runtime, with no torch and nothing to convert."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from safetensors.numpy import load_file

from ordinate.arrays import Floats
from ordinate.encoders.architecture import table
from ordinate.encoders.bands import Bands
from ordinate.encoders.device import wants_int8
from ordinate.encoders.folder import WEIGHTS, Encoder
from ordinate.encoders.graph import Graph, feed
from ordinate.encoders.int8 import Int8Graph
from ordinate.encoders.tokens import Tokens, length_batches
from ordinate.neural.overflow import not_finite
from ordinate.threads import cores, in_threads

_BATCH_TOKENS = 256


class OnnxBackend:
    def __init__(self, encoder: Encoder, bands: Bands) -> None:
        assert encoder.architecture
        weights = load_file(encoder.folder / WEIGHTS)
        if bands.has_markers:
            weights[table("word")] = encoder.with_markers(weights[table("word")])
        if encoder.ranges and wants_int8("cpu"):
            graph: Graph = Int8Graph(encoder.architecture, weights, load_file(encoder.ranges))
        else:
            graph = Graph(encoder.architecture, weights)
        op = graph.op
        states = graph.hidden_states(bands.depth)
        means = (op("Mean", *(states[layer] for layer in band)) for band in bands.layers)
        output = op("Concat", *(op("Unsqueeze", each, [1]) for each in means), axis=1)
        self._session = op.session([output])
        self._has_layers = bands.depth > 0

    def run(self, sequences: Sequence[Tokens]) -> Iterator[tuple[list[int], Floats]]:
        """Only sequences of one length share a batch, and each core runs batches of its own."""

        def encoded(places: list[int]) -> tuple[list[int], Floats]:
            [output] = self._session.run(None, feed([sequences[place] for place in places]))
            if not np.isfinite(output).all():
                raise not_finite()
            return places, output

        batches = length_batches([len(each.ids) for each in sequences], _BATCH_TOKENS, slack=0)
        threads = cores() if self._has_layers else 1  # a mere look-up is not worth handing over
        return in_threads((partial(encoded, each) for each in batches), threads)

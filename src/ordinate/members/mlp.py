"""A head with a hidden layer. Unlike ridge, it shares what it learns between targets."""

from typing import Literal

import numpy as np
import scipy

from ordinate.arrays import Floats, Ints, Tensors, nested, part
from ordinate.features.store import FeatureStore
from ordinate.members.head import LEAST_ROWS
from ordinate.members.linear import Frozen
from ordinate.members.training_set import TrainingSet

_GAIN = 30
"""Rows of a design have length 1, which is too small for the layer's usual initial weights."""


class Mlp(Frozen):
    uses_torch = True
    calls = 2800

    kind: Literal["mlp"]

    def operations(self, store: FeatureStore, rows: float, width: int) -> float:
        return rows * width * 20_000

    def train_head(self, store: FeatureStore, examples: TrainingSet) -> Tensors:
        from ordinate.neural.hidden_layer import train_hidden_layer

        start = scipy.special.logit(examples.means().clip(1e-3, 1 - 1e-3)).astype(np.float32)
        if len(examples.rows) < LEAST_ROWS:
            return {"start": start}
        state, matrix = self.learn_design(store, examples)
        matrix *= _GAIN
        layers = train_hidden_layer(
            matrix, examples.targets, examples.weights, start, examples.controls
        )
        return state | {"start": start} | nested("layers", layers)

    def predict_head(self, store: FeatureStore, rows: Ints, state: Tensors) -> Floats:
        logits = np.tile(state["start"], (len(rows), 1))
        if layers := part("layers", state):
            inputs = _GAIN * self.design(store, rows, state)
            hidden = inputs @ layers["0.weight"].T + layers["0.bias"]
            hidden *= scipy.special.ndtr(hidden)  # GELU
            logits += hidden @ layers["3.weight"].T + layers["3.bias"]
        return scipy.special.expit(logits)

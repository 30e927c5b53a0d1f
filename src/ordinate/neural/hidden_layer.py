"""Training one hidden layer, for soft labels from 0 to 1."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ordinate.arrays import Floats, Ints, Tensors
from ordinate.controls import Controls
from ordinate.neural.loop import optimise
from ordinate.neural.precision import mixed_precision
from ordinate.settings.training import Training

_WIDTH = 512


def train_hidden_layer(
    matrix: Floats, targets: Floats, weights: Floats, start: Floats, controls: Controls
) -> Tensors:
    """The weights of layers 0 and 3, whose output is added to the logits in `start`."""
    inputs = torch.from_numpy(matrix)
    wanted, counts, offsets = (torch.tensor(each).float() for each in (targets, weights, start))
    torch.manual_seed(controls.seed)
    hidden = nn.Linear(matrix.shape[1], _WIDTH), nn.GELU(), nn.Dropout(0.5)
    layers = nn.Sequential(*hidden, nn.Linear(_WIDTH, len(start)))

    def loss(rows: Ints, _: float) -> torch.Tensor:
        with mixed_precision("cpu"):
            outputs = layers(inputs[rows])
        losses = functional.binary_cross_entropy_with_logits(
            outputs + offsets, wanted[rows], counts[rows], reduction="none"
        )
        return losses.mean(dim=1).sum()

    batch = int(np.clip(len(matrix) // 32, 4, 128))  # enough steps, however few the rows
    settings = Training(epochs=6, batch=batch, head_rate=1e-3, weight_decay=0.1)
    return optimise(layers, {}, loss, np.ones(len(matrix), int), settings, "cpu", controls)

"""A hidden layer over a dense design. Unlike ridge, it shares what it learns between targets."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ordinate.arrays import Floats, Ints, Tensors
from ordinate.encoders.torch_backend import mixed_precision
from ordinate.members.dense import DenseDesign
from ordinate.members.featuriser import Featuriser
from ordinate.members.head import LEAST_ROWS
from ordinate.members.lesson import Lesson, nested, part
from ordinate.recipe import Training
from ordinate.training.loop import load_learned, optimise

_WIDTH = 512
_GAIN = 30
"""Rows of a design have length 1, which is too small for the layer's usual initial weights."""


@dataclass(frozen=True)
class Mlp:
    design: DenseDesign

    def prepare(self, featuriser: Featuriser) -> None:
        self.design.prepare(featuriser)

    def train(self, featuriser: Featuriser, lesson: Lesson) -> Tensors:
        start = {"start": torch.tensor(lesson.means()).logit(eps=1e-3).float().numpy()}
        if len(lesson.rows) < LEAST_ROWS:
            return start
        state, matrix = self.design.learn(featuriser, lesson)
        inputs, offsets = torch.from_numpy(matrix), torch.from_numpy(start["start"])
        targets, weights = (torch.tensor(each).float() for each in (lesson.targets, lesson.weights))
        torch.manual_seed(lesson.job.seed)
        layers = _layers(matrix.shape[1], targets.shape[1])

        def loss(rows: Ints, _: float) -> torch.Tensor:
            with mixed_precision("cpu"):
                outputs = layers(_GAIN * inputs[rows])
            losses = functional.binary_cross_entropy_with_logits(
                outputs + offsets, targets[rows], weights[rows], reduction="none"
            )
            return losses.mean(dim=1).sum()

        batch = int(np.clip(len(matrix) // 32, 4, 128))  # enough steps, however few the rows
        settings = Training(epochs=6, batch=batch, head_rate=1e-3, weight_decay=0.1)
        learned = optimise(layers, {}, loss, np.ones(len(matrix), int), settings, "cpu", lesson.job)
        return state | start | nested("layers", learned)

    def predict(self, featuriser: Featuriser, rows: Ints, state: Tensors) -> Floats:
        outputs = torch.tensor(state["start"]).repeat(len(rows), 1)
        if learned := part("layers", state):
            inputs = torch.from_numpy(self.design.matrix(featuriser, rows, state))
            layers = _layers(inputs.shape[1], outputs.shape[1]).eval().requires_grad_(False)
            load_learned(layers, learned)
            outputs += layers(_GAIN * inputs)
        return outputs.sigmoid().numpy()


def _layers(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, _WIDTH), nn.GELU(), nn.Dropout(0.5), nn.Linear(_WIDTH, outputs)
    )

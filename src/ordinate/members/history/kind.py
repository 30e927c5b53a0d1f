"""The history network as a member. torch is loaded only when it trains or predicts."""

import time
from contextlib import suppress
from typing import Literal

import numpy as np

from ordinate import limits
from ordinate.arrays import Floats, Ints, Tensors, evenly
from ordinate.features.store import FeatureStore
from ordinate.inputs.inputs import Cuts
from ordinate.members.cost import Cost, Workload
from ordinate.members.history.packing import Packer
from ordinate.members.history.settings import LEAST_STEPS, TEACHER_FOLDS, HistorySettings
from ordinate.members.training_set import TrainingSet

_REHEARSED_ROWS = 200
_REHEARSED_BATCH = 32
_REHEARSED_STEPS = 4


class History(HistorySettings):
    uses_torch = True
    predicts_with_torch = True
    reads_log = True
    moments_learned = limits.MOMENTS
    """It draws one of them for each item, afresh in every epoch."""

    kind: Literal["history"]

    def description(self) -> list[str]:
        return ["history network"]

    def cost(self, store: FeatureStore, workload: Workload) -> Cost:
        """Train for a few steps on a sample of the rows, and time the usual one."""
        brief = self.changed(epochs=1, noisy_labels=False, batch=_REHEARSED_BATCH)
        sample = np.arange(len(store.inputs))[evenly(len(store.inputs), _REHEARSED_ROWS)]
        rows = np.resize(sample, LEAST_STEPS * _REHEARSED_BATCH)  # fewer would shrink the batch
        ends: list[float] = []

        def after_step() -> None:
            ends.append(time.monotonic())
            if len(ends) == _REHEARSED_STEPS:
                raise StopIteration

        with suppress(StopIteration):
            brief.train_scaled(
                store, TrainingSet.for_rehearsal(rows, len(store.targets), after_step)
            )
        per_row = float(np.median(np.diff(ends))) / _REHEARSED_BATCH
        epochs = self.epochs + (
            self.teacher_epochs * (TEACHER_FOLDS - 1) if self.noisy_labels else 0
        )
        items = workload.learned / store.inputs.schema.repeats
        return Cost({}, per_row * items * epochs)

    def prepare(self, store: FeatureStore) -> Cuts:
        packer = Packer.of(self, store)
        batches = np.array_split(np.arange(len(store.inputs)), len(store.inputs) // 10_000 + 1)
        return [(-1, np.concatenate([packer.select(rows).cut for rows in batches]))]

    def train_scaled(self, store: FeatureStore, examples: TrainingSet) -> Tensors:
        from ordinate.members.history.learner import HistoryLearner

        return HistoryLearner(self, store).train(examples)

    def predict_scaled(self, store: FeatureStore, rows: Ints, state: Tensors) -> Floats:
        from ordinate.members.history.learner import HistoryLearner

        return HistoryLearner(self, store).predict(rows, state)

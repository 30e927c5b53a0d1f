"""Heads: quick models on computed features, for all tasks at once or for each."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from ordinate.arrays import Floats, Ints, Matrix, Tensors, nested, part
from ordinate.features.dense import dense_matrix, learn_dense
from ordinate.features.relevance import emphasis
from ordinate.features.store import FeatureStore
from ordinate.inputs.inputs import Schema
from ordinate.members.cost import Cost, Workload, seconds_of
from ordinate.members.member import Member
from ordinate.members.ridge import fit_ridge
from ordinate.members.rivals import Rivals
from ordinate.members.training_set import INNER_FOLDS, TrainingSet
from ordinate.members.views import VIEWS, View, as_places, view_columns

LEAST_ROWS = 4
"""With fewer training rows, as in a tiny task, a head gives the mean."""

PER_VALUE = 1500
PER_VALUE_AND_TARGET = 250
"""The operations that ridge regression spends on each value of its design."""


class Head(Member):
    """Ridge regression on a design, unless a kind trains another model in its place."""

    calls: ClassVar[int] = 85
    """The overhead of one task's head, as `seconds_of` counts it."""
    solver_steps: ClassVar[int] = 24

    texts: View = Field("all", description=f"{VIEWS} With [], it reads the features alone.")
    per_task: bool = Field(False, description="Train a separate head for each task.")

    def adapted(self, schema: Schema, targets: Sequence[str]) -> Self | None:
        texts = as_places(self.texts, schema)
        is_for_features = self.texts == () or not (schema.texts or schema.log)
        has_input = texts or self.reads_log or (is_for_features and schema.features)
        if schema.pair and texts:  # a context is the same for both sides
            has_input = not set(view_columns(texts, schema)) <= set(schema.contexts)
        if not has_input or super().adapted(schema, targets) is None:
            return None
        has_tasks = bool(schema.task) and len(schema.tasks) > 1
        return self.changed(texts=texts, per_task=self.per_task and has_tasks)

    def text_columns(self, schema: Schema) -> tuple[int, ...]:
        return tuple(dict.fromkeys(view_columns(self.texts, schema)))

    @property
    def seeks_key_words(self) -> bool:
        """Whether a few of its design's columns are likely to tell much more than the rest."""
        return False

    def description(self) -> list[str]:
        return [*super().description(), "per task"] if self.per_task else super().description()

    def cost(self, store: FeatureStore, workload: Workload) -> Cost:
        blocks = self.blocks(store.inputs.schema)
        shared = store.encodings.seconds(self.all_blocks(store).encodings)
        width = sum(block.width(store) for block in blocks)
        calls = self.calls * (len(store.inputs.schema.tasks) if self.per_task else 1)
        return Cost(shared, seconds_of(self.operations(store, workload.learned, width), calls))

    def operations(self, store: FeatureStore, rows: float, width: int) -> float:
        """The work of training on so many rows and columns."""
        return rows * width * (PER_VALUE + PER_VALUE_AND_TARGET * len(store.targets))

    def train_scaled(self, store: FeatureStore, examples: TrainingSet) -> Tensors:
        if not self.per_task:
            return self.train_head(store, examples)
        task = store.inputs.task[examples.rows]
        state: Tensors = {}
        for each in range(len(store.inputs.schema.tasks)):
            state |= nested(str(each), self.train_head(store, examples.only(task == each)))
        return state

    def predict_scaled(self, store: FeatureStore, rows: Ints, state: Tensors) -> Floats:
        if not self.per_task:
            return self.predict_head(store, rows, state)
        task = store.inputs.task[rows]
        tasks = {str(each): rows[task == each] for each in np.unique(task)}
        by_task = [
            self.predict_head(store, some, part(name, state)) for name, some in tasks.items()
        ]
        places = np.argsort(np.argsort(task, kind="stable"))  # of each row, once sorted by task
        return np.concatenate(by_task)[places]

    def train_head(self, store: FeatureStore, examples: TrainingSet) -> Tensors:
        """Each task has its own level, and the design explains what is left."""
        task = store.inputs.task[examples.rows]
        levels = examples.means_by(task, len(store.inputs.schema.tasks)).astype(np.float32)
        if len(examples.rows) < LEAST_ROWS:
            return {"levels": levels}
        residuals = replace(examples, targets=examples.targets - levels[task])
        if examples.in_pairs:
            residuals, levels = Rivals.of(store, residuals), 0 * levels
        state, matrix = self.learn_design(store, residuals)
        coefficients, intercepts = self.solve(matrix, residuals, state)
        return state | {"coefficients": coefficients, "levels": levels + intercepts}

    def predict_head(self, store: FeatureStore, rows: Ints, state: Tensors) -> Floats:
        scores: Floats = state["levels"][store.inputs.task[rows]]
        if "coefficients" in state:
            scores += self.design(store, rows, state) @ state["coefficients"]
        return scores

    def solve(self, matrix: Matrix, examples: TrainingSet, state: Tensors) -> tuple[Floats, Floats]:
        """The coefficients and intercepts. It may change the `matrix`."""
        if not self.seeks_key_words:
            return self._ridge(matrix, examples)
        gains = emphasis(matrix, examples.targets, examples.weights)
        matrix *= gains
        coefficients, intercepts = self._ridge(matrix, examples)
        return gains[:, None] * coefficients, intercepts

    def learn_design(self, store: FeatureStore, examples: TrainingSet) -> tuple[Tensors, Matrix]:
        """What `design` needs to know, and the training rows' design. By default, its blocks."""
        blocks = self.all_blocks(store)
        weighed = blocks.weigh(store, examples.rows, examples.targets, examples.weights)
        state = learn_dense(blocks, store, examples.rows, weighed)
        return state, dense_matrix(blocks, store, examples.rows, state)

    def design(self, store: FeatureStore, rows: Ints, state: Tensors) -> Matrix:
        return dense_matrix(self.all_blocks(store), store, rows, state)

    def _ridge(self, matrix: Matrix, examples: TrainingSet) -> tuple[Floats, Floats]:
        if isinstance(examples, Rivals):
            return examples.ridge(matrix, self.solver_steps)
        folds = examples.inner_folds(INNER_FOLDS)
        return fit_ridge(matrix, examples.targets, examples.weights, folds, self.solver_steps)

"""The fine-tuned network as a member. torch is loaded only when it is put to work."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from ordinate.arrays import Floats, Ints, Tensors
from ordinate.errors import quoted
from ordinate.features.store import FeatureStore
from ordinate.inputs.inputs import BYTES_PER_TOKEN, Cuts, Inputs, Schema, tokens_in
from ordinate.members.cost import Cost, Workload
from ordinate.members.network.settings import NetworkSettings
from ordinate.members.training_set import TrainingSet
from ordinate.members.views import as_places, view_columns
from ordinate.progress import note
from ordinate.tables.names import matching

if TYPE_CHECKING:
    from ordinate.members.network.learner import FineTuner

_REHEARSED_ROWS = {"cpu": 8, "cuda": 64, "mps": 32}
_WITHOUT_GRADIENTS = 1 / 3
"""What a pass costs in a head epoch or a prediction, as a share of one that trains."""


class Network(NetworkSettings):
    uses_torch = True
    predicts_with_torch = True

    kind: Literal["network"]

    def adapted(self, schema: Schema, targets: Sequence[str]) -> Self | None:
        towers = []
        for tower in self.towers:
            view_columns(tower.whole, schema)  # refuses a column that there is not
            for glob in (each for each in tower.targets if not matching(each, targets)):
                note(f"A tower is for the targets {quoted(glob)}, and there are none.")
            if texts := as_places(tower.texts, schema):
                towers.append(tower.changed(texts=texts))
        return self.changed(towers=tuple(towers)) if towers else None

    def text_columns(self, schema: Schema) -> tuple[int, ...]:
        return tuple(dict.fromkeys(c for t in self.towers for c in view_columns(t.texts, schema)))

    def affordable_rows(self, inputs: Inputs) -> float:
        if not self.learned_tokens:
            return super().affordable_rows(inputs)
        tokens = sum(
            min(tokens_in(row), tower.tokens)
            for tower in self.towers
            for row in inputs.rows_of(view_columns(tower.texts, inputs.schema))
        )
        return min(
            super().affordable_rows(inputs), len(inputs) * self.learned_tokens / max(tokens, 1)
        )

    @property
    def finds_code(self) -> bool:
        return self.code

    def description(self) -> list[str]:
        traits = {
            "learned pooling": self.pooling == "learned",
            f"{len(self.towers)} towers": len(self.towers) > 1,
        }
        return [*super().description(), *filter(traits.get, traits)]

    def cost(self, store: FeatureStore, workload: Workload) -> Cost:
        """Train for two real steps on a few rows of the usual length, and time the second."""
        usual = store.inputs.take(self._usual_rows(store, workload))
        few = FeatureStore(usual, store.targets, store.toolkit)
        rows = np.arange(len(few.inputs))
        brief = self.changed(training=self.training.changed(epochs=2, head_epochs=0))
        brief._learner(few).lower_states()  # so that compiling is not part of what is timed
        ends = [time.monotonic()]

        def lap() -> None:
            ends.append(time.monotonic())

        brief.prepare(few)
        lap()
        brief.train_scaled(few, TrainingSet.for_rehearsal(rows, len(store.targets), lap))
        preparing, first_step, second_step = np.diff(ends)
        loading = max(first_step - second_step, 0)
        predictions = workload.scored * max(len(self.average_crops), 1)
        light = workload.learned * self.training.head_epochs + predictions
        passes = workload.learned * self.training.epochs + _WITHOUT_GRADIENTS * light
        name = self.encoder, self.depth, self.training.tuned_layers, self.towers, self.code
        shared = preparing / len(rows) * len(store.inputs)
        per_pass = second_step / len(rows)
        per_row = per_pass * _WITHOUT_GRADIENTS * max(len(self.average_crops), 1)
        return Cost({name: shared}, loading + per_pass * passes, per_row)

    def prepare(self, store: FeatureStore) -> Cuts:
        return self._learner(store).prepare()

    def train_scaled(self, store: FeatureStore, examples: TrainingSet) -> Tensors:
        return self._learner(store).train(examples)

    def predict_scaled(self, store: FeatureStore, rows: Ints, state: Tensors) -> Floats:
        return self._learner(store).predict(rows, state)

    def _learner(self, store: FeatureStore) -> FineTuner:
        from ordinate.members.network.learner import FineTuner

        return FineTuner(self, store)

    def _usual_rows(self, store: FeatureStore, workload: Workload) -> Ints:
        """One step's worth of the rated rows whose length is nearest to the mean."""
        longest = BYTES_PER_TOKEN * max(tower.tokens for tower in self.towers)
        lengths = store.lengths()[: workload.rated, self.text_columns(store.inputs.schema)]
        sizes = lengths.clip(max=longest).sum(axis=1)
        step = self.training.batch * self.training.accumulate
        count = min(step, _REHEARSED_ROWS[store.toolkit.device])
        return np.argsort(np.abs(sizes - sizes.mean()))[:count]

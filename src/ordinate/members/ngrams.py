"""A head on the TF-IDF of word and character n-grams."""

from collections.abc import Sequence
from typing import Literal, Self

from ordinate.arrays import Ints, Matrix, Tensors
from ordinate.features.store import FeatureStore
from ordinate.features.tfidf import learn_tfidf, tfidf_matrix
from ordinate.inputs.inputs import Cuts, Schema
from ordinate.members.head import Head
from ordinate.members.training_set import TrainingSet


class Ngrams(Head):
    calls = 200
    solver_steps = 10  # TF-IDF converges sooner

    kind: Literal["ngrams"]

    def adapted(self, schema: Schema, targets: Sequence[str]) -> Self | None:
        member = super().adapted(schema, targets)
        return member if member and member.texts else None

    @property
    def seeks_key_words(self) -> bool:
        return True

    def operations(self, store: FeatureStore, rows: float, width: int) -> float:
        lengths = store.lengths()[:, self.text_columns(store.inputs.schema)]
        per_character = 12_000 + 2500 * len(store.targets)
        return float(rows * lengths.mean(axis=0).sum() * per_character)

    def prepare(self, store: FeatureStore) -> Cuts:
        return store.too_long_to_scan(self.text_columns(store.inputs.schema))

    def learn_design(self, store: FeatureStore, examples: TrainingSet) -> tuple[Tensors, Matrix]:
        return learn_tfidf(self._counts(store), examples.rows)

    def design(self, store: FeatureStore, rows: Ints, state: Tensors) -> Matrix:
        return tfidf_matrix(self._counts(store), rows, state)

    def _counts(self, store: FeatureStore) -> list[Matrix]:
        columns = self.text_columns(store.inputs.schema)
        return [counts(column) for column in columns for counts in (store.words, store.characters)]

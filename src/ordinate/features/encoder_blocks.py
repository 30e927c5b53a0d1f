"""The blocks that a frozen encoder gives: one for each kind of summary."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ordinate.arrays import Floats, Ints, Tensors
from ordinate.encoders.alignment import FIGURES
from ordinate.encoders.summaries import BANDS, PEAKS, Summary
from ordinate.features.blocks import Block, Part, pairs_of
from ordinate.features.encodings import Encoding
from ordinate.features.relevance import correlations
from ordinate.features.store import FeatureStore


@dataclass(frozen=True)
class Summaries(Block):
    """What a frozen encoder says of some text columns, of which the last is the rated one."""

    encoder: str
    tokens: int
    columns: tuple[int, ...]

    def parts(self, store: FeatureStore, rows: Ints, state: Tensors) -> Iterator[Part]:
        return (Part(store.encoded(each).of(rows), 1.0) for each in self.encodings)

    def _encoding(self, summary: Summary, *columns: int) -> Encoding:
        return Encoding(self.encoder, self.tokens, summary, columns)


class Means(Summaries):
    """Each text's mean token vector, and the differences between them."""

    @property
    def encodings(self) -> list[Encoding]:
        return [self._encoding("means", column) for column in self.columns]

    def of(self, store: FeatureStore, rows: Ints, column: int) -> Floats:
        return store.encoded(self._encoding("means", column)).of(rows)

    def parts(self, store: FeatureStore, rows: Ints, state: Tensors) -> Iterator[Part]:
        vectors = {column: self.of(store, rows, column) for column in self.columns}
        yield from (Part(vector, 1.0) for vector in vectors.values())
        # Without these, a linear head could not compare one text with another.
        yield from (Part(np.abs(vectors[a] - vectors[b]), 0.5) for a, b in pairs_of(self.columns))

    def width(self, store: FeatureStore) -> int:
        parts = len(self.columns) + len(pairs_of(self.columns))
        return parts * BANDS * store.toolkit.encoders[self.encoder].encoder.facts.width


class Peaks(Summaries):
    """Each text's most extreme tokens."""

    @property
    def encodings(self) -> list[Encoding]:
        return [self._encoding("peaks", column) for column in self.columns]

    def width(self, store: FeatureStore) -> int:
        return len(self.columns) * PEAKS


class Alignment(Summaries):
    """How the last text's tokens match those of each text before it."""

    @property
    def encodings(self) -> list[Encoding]:
        return [self._encoding("alignment", *self.columns)]

    def parts(self, store: FeatureStore, rows: Ints, state: Tensors) -> Iterator[Part]:
        values = store.encoded(self.encodings[0]).of(rows)
        yield Part(values, 1.0, has_gaps=True, emphasis=state.get("emphasis", 1.0))

    def weigh(self, store: FeatureStore, rows: Ints, targets: Floats, weights: Floats) -> Tensors:
        """Of a question and a reference, often only one matters, and only in one direction."""
        centred = np.ma.masked_invalid(self.matrix(store, rows, {})).anom(axis=0).filled(0)
        return {"emphasis": correlations(centred, targets, weights)}

    def width(self, store: FeatureStore) -> int:
        return (len(self.columns) - 1) * BANDS * FIGURES


class Entailment(Summaries):
    """Whether the last text implies the one before it, to a model that was taught to judge that."""

    @property
    def encodings(self) -> list[Encoding]:
        return [self._encoding("entailment", self.columns[-1], self.columns[-2])]

    def width(self, store: FeatureStore) -> int:
        return store.toolkit.encoders[self.encoder].encoder.facts.width


SUMMARIES: dict[Summary, type[Summaries]] = {
    "means": Means,
    "peaks": Peaks,
    "alignment": Alignment,
    "entailment": Entailment,
}

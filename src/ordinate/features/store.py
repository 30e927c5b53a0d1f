"""One table's inputs as arrays, each computed once however many members and folds use it.

Nothing here looks at ratings or at other rows, so training and prediction share it.
"""

from collections.abc import Callable, Hashable, Sequence
from threading import RLock
from typing import Any

import numpy as np

from ordinate.arrays import Floats, Ints, distinct
from ordinate.encoders.crop import crop_text
from ordinate.encoders.tokens import MARKERS
from ordinate.features.encodings import Encoded, Encoding, Encodings
from ordinate.features.markup import mark_code, mark_math
from ordinate.features.ngrams import character_counts, word_counts
from ordinate.features.passages import word_order
from ordinate.features.surface import overlap, surface_counts
from ordinate.features.toolkit import Toolkit
from ordinate.inputs.inputs import Cuts, Inputs

SCANNED_CHARACTERS = 100_000
"""N-grams, counts and markers read this much of a text, from its two ends."""

_NO_MARKERS = dict.fromkeys(map(ord, MARKERS))

Key = tuple[Hashable, ...]


class FeatureStore:
    def __init__(self, inputs: Inputs, targets: Sequence[str], toolkit: Toolkit) -> None:
        self.inputs = inputs
        self.targets = targets
        """Their names, and nothing of their ratings."""
        self.toolkit = toolkit
        self.encodings = Encodings(inputs, toolkit)
        self._known: dict[Key, Any] = {}
        self._lock = RLock()

    def once[T](self, key: Key, compute: Callable[[], T]) -> T:
        with self._lock:
            if key not in self._known:
                self._known[key] = compute()
            return self._known[key]

    def distinct(self, column: int) -> tuple[list[str], Ints]:
        """A column's distinct texts, and each row's place among them."""
        return self.once(("distinct", column), lambda: distinct(self.inputs.texts[column]))

    def originals(self) -> Ints:
        """For each row, the first that has the same inputs, where the rows are sides of pairs."""

        def compute() -> Ints:
            inputs = self.inputs
            if not inputs.schema.pair:
                return np.arange(len(inputs))
            texts = [self.distinct(column)[1] for column in range(len(inputs.texts))]
            cells = np.column_stack(
                [*texts, inputs.numbers.view("i8"), inputs.categories, inputs.task]
            )
            _, first, place = np.unique(cells, axis=0, return_index=True, return_inverse=True)
            return first[place]

        return self.once(("originals",), compute)

    def encoded(self, encoding: Encoding) -> Encoded:
        with self._lock:
            return self.encodings[encoding]

    def marked(self, column: int, math: bool, code: bool) -> list[str]:
        """A column's distinct texts, with formulas or code or both replaced by their markers."""

        def compute() -> list[str]:
            texts = [text.translate(_NO_MARKERS) for text in self._bounded(column)]
            if code:
                texts = list(map(mark_code, texts, self.toolkit.find_code(texts), strict=True))
            return [mark_math(text) for text in texts] if math else texts

        if not (math or code):
            return self.distinct(column)[0]
        return self.once(("marked", column, math, code), compute)

    def too_long_to_scan(self, columns: Sequence[int]) -> Cuts:
        lengths = self.lengths()
        return [(column, lengths[:, column] > SCANNED_CHARACTERS) for column in columns]

    def lengths(self) -> Ints:
        return self.once(("lengths",), self.inputs.lengths)

    def items(self) -> dict[int, Ints]:
        return self.once(("items",), self.inputs.items)

    def words(self, column: int) -> Any:
        return self._counted(word_counts, column)

    def characters(self, column: int) -> Any:
        return self._counted(character_counts, column)

    def word_order(self, column: int) -> list[Ints]:
        def compute() -> list[Ints]:
            words = word_order(self._bounded(column))
            return [words[place] for place in self.distinct(column)[1]]

        return self.once(("word order", column), compute)

    def surface(self, column: int) -> Floats:
        return self._counted(surface_counts, column)

    def overlap(self, first: int, second: int) -> Floats:
        words = self.words(first), self.words(second)
        return self.once(("overlap", first, second), lambda: overlap(*words))

    def _counted(self, count: Callable[[list[str]], Any], column: int) -> Any:
        rows = self.distinct(column)[1]
        return self.once((count, column), lambda: count(self._bounded(column))[rows])

    def _bounded(self, column: int) -> list[str]:
        return [crop_text(text, SCANNED_CHARACTERS) for text in self.distinct(column)[0]]

"""One table's inputs as arrays, each computed once however many members and folds use it.

Nothing here looks at ratings or at other rows, so training and prediction share it.
"""

from collections.abc import Callable, Hashable, Mapping
from threading import RLock
from typing import Any, TypeVar

import numpy as np

from ordinate.arrays import Floats, Ints, Mask
from ordinate.encoders.frozen import FrozenEncoder
from ordinate.encoders.vector_cache import VectorCache
from ordinate.features.crop import crop_text
from ordinate.features.markup import MARKERS, mark_code, mark_math
from ordinate.features.ngrams import character_counts, word_counts
from ordinate.features.passages import word_order
from ordinate.features.surface import overlap, surface_counts
from ordinate.members.code_finder import BY_PATTERN, CodeFinder
from ordinate.recipe import Device
from ordinate.tables.inputs import Inputs

SCANNED_CHARACTERS = 100_000
"""N-grams, counts and markers read this much of a text, from its two ends."""

_NO_MARKERS = dict.fromkeys(map(ord, MARKERS))

_T = TypeVar("_T")


class Featuriser:
    def __init__(
        self,
        inputs: Inputs,
        encoders: Mapping[str, FrozenEncoder],
        cache: VectorCache | None = None,
        code_finder: CodeFinder = BY_PATTERN,
        device: Device = "cpu",
    ) -> None:
        self.device = device
        self.inputs = inputs
        self.encoders = encoders
        self.code_finder = code_finder
        self.cut: Mask = np.zeros((len(inputs), len(inputs.texts) + 1), bool)
        """[rows, each text and then the history]: where some member has read only a part."""
        self._cache = cache
        self.known: dict[Hashable, Any] = {}
        self._lock = RLock()

    def once(self, key: Hashable, compute: Callable[[], _T]) -> _T:
        with self._lock:
            if key not in self.known:
                self.known[key] = compute()
            known: _T = self.known[key]
            return known

    def distinct(self, column: int) -> tuple[list[str], Ints]:
        """A column's distinct texts, and each row's place among them."""

        def compute() -> tuple[list[str], Ints]:
            places: dict[str, int] = {}
            rows = [places.setdefault(text, len(places)) for text in self.inputs.texts[column]]
            return list(places), np.array(rows, np.int64)

        return self.once(("distinct", column), compute)

    def vectors(self, encoder: str, tokens: int, column: int) -> Floats:
        def compute() -> Floats:
            texts, rows = self.distinct(column)
            what = f"Encoding {self.inputs.schema.texts[column]}"
            vectors, cut = self.encoders[encoder].vectors(texts, tokens, what, self._cache)
            self.cut[:, column] |= cut[rows]
            return vectors[rows]

        return self.once(("vectors", encoder, tokens, column), compute)

    def encoded(self) -> dict[Hashable, Any]:
        """The entries of `known` that took an encoder to make."""
        return {
            key: each
            for key, each in self.known.items()
            if isinstance(key, tuple) and key[0] == "vectors"
        }

    def marked(self, column: int, math: bool, code: bool) -> list[str]:
        """A column's distinct texts, with formulas or code or both replaced by their markers."""

        def compute() -> list[str]:
            texts = [text.translate(_NO_MARKERS) for text in self._bounded(column)]
            if code:
                texts = list(map(mark_code, texts, self.code_finder.find(texts)))
            return [mark_math(text) for text in texts] if math else texts

        return (
            self.once(("marked", column, math, code), compute)
            if math or code
            else self.distinct(column)[0]
        )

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
        counts: Floats = self._counted(surface_counts, column)
        return counts

    def overlap(self, first: int, second: int) -> Floats:
        return self.once(
            ("overlap", first, second), lambda: overlap(self.words(first), self.words(second))
        )

    def _counted(self, count: Callable[[list[str]], Any], column: int) -> Any:
        return self.once(
            (count, column), lambda: count(self._bounded(column))[self.distinct(column)[1]]
        )

    def _bounded(self, column: int) -> list[str]:
        texts, rows = self.distinct(column)
        self.cut[:, column] |= np.array([len(text) > SCANNED_CHARACTERS for text in texts])[rows]
        return [crop_text(text, SCANNED_CHARACTERS) for text in texts]

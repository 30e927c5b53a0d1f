"""The sparse design of an n-gram member: TF-IDF over the commonest hashed n-grams."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ordinate.arrays import Ints, Tensors
from ordinate.members.featuriser import Featuriser
from ordinate.members.lesson import Lesson

_MOST_NGRAMS = 2**14


@dataclass(frozen=True)
class TfidfDesign:
    columns: tuple[int, ...]

    def prepare(self, featuriser: Featuriser) -> None:
        self._counts(featuriser)

    def learn(self, featuriser: Featuriser, lesson: Lesson) -> tuple[Tensors, Any]:
        state: Tensors = {}
        for place, counts in enumerate(self._counts(featuriser)):
            frequency = np.bincount(counts[lesson.rows].indices)
            repeated = np.flatnonzero(frequency > 1)
            kept = np.sort(repeated[np.argsort(-frequency[repeated], kind="stable")[:_MOST_NGRAMS]])
            state[f"ngrams_{place}"] = kept.astype(np.int32)
            state[f"idf_{place}"] = 1 + np.log(len(lesson.rows) / frequency[kept], dtype=np.float32)
        blocks = self._weighted(featuriser, lesson.rows, state)
        state["lengths"] = np.array([_lengths(block).mean() or 1 for block in blocks], np.float32)
        return state, _normalised(blocks, state)

    def matrix(self, featuriser: Featuriser, rows: Ints, state: Tensors) -> Any:
        return _normalised(self._weighted(featuriser, rows, state), state)

    def _weighted(self, featuriser: Featuriser, rows: Ints, state: Tensors) -> list[Any]:
        blocks = []
        for place, counts in enumerate(self._counts(featuriser)):
            block = counts[rows][:, state[f"ngrams_{place}"]]
            block.data = (1 + np.log(block.data)) * state[f"idf_{place}"][block.indices]
            blocks.append(block)
        return blocks

    def _counts(self, featuriser: Featuriser) -> list[Any]:
        kinds = featuriser.words, featuriser.characters
        return [counts(column) for column in self.columns for counts in kinds]


def _lengths(block: Any) -> Any:
    squares = sparse.csr_array((block.data**2, block.indices, block.indptr), block.shape)
    return np.sqrt(squares.sum(axis=1))


def _normalised(blocks: list[Any], state: Tensors) -> Any:
    """Move each row half way to the usual length: a longer answer may well earn more points."""
    for block, usual in zip(blocks, state["lengths"], strict=True):
        divisors = np.sqrt(_lengths(block) * usual * len(blocks))
        block.data /= np.repeat(divisors, np.diff(block.indptr))
    return sparse.hstack(blocks, format="csr")

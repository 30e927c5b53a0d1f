"""The dense design of a frozen member: text vectors, their differences, counts and features."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ordinate.arrays import Floats, Ints, Tensors
from ordinate.features.tabular import learn_tabular, tabular_block
from ordinate.members.featuriser import Featuriser
from ordinate.members.lesson import Lesson

# Each block's share of a row's squared length, relative to one text's vector.
_PAIRS = 0.5
_COUNTS = 0.3
_FEATURES = 0.3

_FARTHEST = 6
"""Standard deviations at which a value is capped, so that one odd text cannot run away."""

_ROWS_AT_ONCE = 2048
_ROWS_FOR_SCALING = 20_000
_MOST_PAIRS = 6


@dataclass(frozen=True)
class DenseDesign:
    columns: tuple[int, ...]
    encoder: str | None
    tokens: int

    def prepare(self, featuriser: Featuriser) -> None:
        list(self._blocks(featuriser, np.arange(1)))

    def learn(self, featuriser: Featuriser, lesson: Lesson) -> tuple[Tensors, Floats]:
        """The scaling that the lesson's rows call for, and their matrix."""
        inputs = featuriser.inputs
        state = learn_tabular(inputs.numbers[lesson.rows], inputs.categories[lesson.rows])
        sample = lesson.rows[:: -(-len(lesson.rows) // _ROWS_FOR_SCALING)]
        means, spreads, gains = [], [], []
        for block, share in self._blocks(featuriser, sample):
            spread = block.std(axis=0)
            varies = spread > 1e-4 * (1 + np.abs(block).max(axis=0))
            means.append(block.mean(axis=0))
            spreads.append(np.where(varies, spread, np.inf))
            gains.append(varies * np.sqrt(share / max(varies.sum(), 1)))
        features = self._features(featuriser, sample, state)
        variance = features.var(axis=0).sum()
        means.append(features.mean(axis=0))
        spreads.append(np.ones(features.shape[1]))
        gains.append(np.full(features.shape[1], np.sqrt(_FEATURES / variance) if variance else 0))
        length = np.sqrt(sum(gain @ gain for gain in gains[:-1]) + _FEATURES * (variance > 0)) or 1
        state |= {
            "means": np.concatenate(means, dtype=np.float32),
            "spreads": np.concatenate(spreads, dtype=np.float32),
            "gains": (np.concatenate(gains) / length).astype(np.float32),
        }
        return state, self.matrix(featuriser, lesson.rows, state)

    def matrix(self, featuriser: Featuriser, rows: Ints, state: Tensors) -> Floats:
        matrix = np.empty((len(rows), len(state["means"])), np.float32)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some, out = rows[start : start + _ROWS_AT_ONCE], matrix[start : start + _ROWS_AT_ONCE]
            blocks = [block for block, _ in self._blocks(featuriser, some)]
            np.concatenate([*blocks, self._features(featuriser, some, state)], axis=1, out=out)
            out -= state["means"]
            out /= state["spreads"]
            np.clip(out, -_FARTHEST, _FARTHEST, out=out)
            out *= state["gains"]
        return matrix

    def _blocks(self, featuriser: Featuriser, rows: Ints) -> Iterator[tuple[Floats, float]]:
        pairs = list(combinations(self.columns[::-1], 2))[:_MOST_PAIRS]
        if self.encoder:
            vectors = {
                column: featuriser.vectors(self.encoder, self.tokens, column)[rows].astype(
                    np.float32
                )
                for column in self.columns
            }
            yield from ((vector, 1.0) for vector in vectors.values())
            # Without these, a linear head could not compare one text with another.
            yield from ((np.abs(vectors[a] - vectors[b]), _PAIRS) for a, b in pairs)
        if self.columns:
            counts = [featuriser.surface(column)[rows] for column in self.columns]
            yield np.hstack(counts + [featuriser.overlap(a, b)[rows] for a, b in pairs]), _COUNTS

    @staticmethod
    def _features(featuriser: Featuriser, rows: Ints, state: Tensors) -> Floats:
        return tabular_block(
            featuriser.inputs.numbers[rows], featuriser.inputs.categories[rows], state
        )

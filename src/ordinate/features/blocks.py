"""Kinds of feature, each as a block of columns that any member can be given."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np

from ordinate.arrays import Floats, Ints, Tensors, nested, part
from ordinate.encoders.frozen import BANDS
from ordinate.features.aggregates import aggregates, learn_aggregates
from ordinate.features.store import FeatureStore
from ordinate.features.tabular import learn_tabular, tabular_block
from ordinate.inputs.inputs import Cuts, Inputs

_MOST_PAIRS = 6


class Part(NamedTuple):
    """Some of a block's columns."""

    values: Floats
    """[rows, columns]"""
    share: float
    """Of a row's squared length in a dense design, relative to one text's vector."""
    is_scaled: bool = False
    """Whether the columns' sizes already suit each other."""
    has_gaps: bool = False
    """Whether a value can be undefined, as NaN."""


class Block(ABC):
    def prepare(self, store: FeatureStore) -> Cuts:
        """Do the slow work that all folds share, and say where an input was read only in part."""
        return []

    def learn(self, store: FeatureStore, rows: Ints) -> Tensors:
        """What it needs to know of the training rows. It never sees their ratings."""
        return {}

    @abstractmethod
    def parts(self, store: FeatureStore, rows: Ints, state: Tensors) -> Iterator[Part]: ...

    def matrix(self, store: FeatureStore, rows: Ints, state: Tensors) -> Floats:
        return np.hstack([each.values for each in self.parts(store, rows, state)], dtype=np.float32)

    def width(self, store: FeatureStore) -> int:
        """Roughly, for the estimate of time."""
        return 30

    def seconds(self, store: FeatureStore) -> dict[Hashable, float]:
        """How long `prepare` will take, by a name for each piece of work that others may share."""
        return {}


@dataclass(frozen=True)
class Vectors(Block):
    """A frozen encoder's vector of each text, and the differences between them."""

    encoder: str
    tokens: int
    columns: tuple[int, ...]

    def prepare(self, store: FeatureStore) -> Cuts:
        return [(each, store.vectors(self.encoder, self.tokens, each)[1]) for each in self.columns]

    def of(self, store: FeatureStore, rows: Ints, column: int) -> Floats:
        return store.vectors(self.encoder, self.tokens, column)[0][rows].astype(np.float32)

    def parts(self, store: FeatureStore, rows: Ints, state: Tensors) -> Iterator[Part]:
        vectors = {column: self.of(store, rows, column) for column in self.columns}
        yield from (Part(vector, 1.0) for vector in vectors.values())
        # Without these, a linear head could not compare one text with another.
        yield from (Part(np.abs(vectors[a] - vectors[b]), 0.5) for a, b in _pairs(self.columns))

    def width(self, store: FeatureStore) -> int:
        parts = len(self.columns) + len(_pairs(self.columns))
        return parts * BANDS * store.toolkit.encoders[self.encoder].encoder.facts.width

    def seconds(self, store: FeatureStore) -> dict[Hashable, float]:
        running = store.toolkit.encoders[self.encoder]
        seconds = {c: running.seconds(store.distinct(c)[0], self.tokens) for c in self.columns}
        return {(self.encoder, self.tokens, column): each for column, each in seconds.items()}


@dataclass(frozen=True)
class Counts(Block):
    """Each text's length and punctuation and, with `overlaps`, the words that texts share."""

    columns: tuple[int, ...]
    overlaps: bool = True

    def prepare(self, store: FeatureStore) -> Cuts:
        return store.too_long_to_scan(self.columns)

    def parts(self, store: FeatureStore, rows: Ints, state: Tensors) -> Iterator[Part]:
        counts = [store.surface(column)[rows] for column in self.columns]
        if self.overlaps:
            counts += [store.overlap(a, b)[rows] for a, b in _pairs(self.columns)]
        if counts:
            yield Part(np.hstack(counts), 0.3)


@dataclass(frozen=True)
class Cells(Block):
    """The feature columns and, where there are several tasks, the task as one more category.

    Where the state has their `relevance`, they are scaled by it.
    """

    with_features: bool = True
    with_task: bool = True
    prefix: str = ""
    """Of its part of the state."""

    def learn(self, store: FeatureStore, rows: Ints) -> Tensors:
        state = learn_tabular(*self.given(store.inputs, rows))
        return nested(self.prefix, state) if self.prefix else state

    def parts(self, store: FeatureStore, rows: Ints, state: Tensors) -> Iterator[Part]:
        own = part(self.prefix, state) if self.prefix else state
        block = tabular_block(*self.given(store.inputs, rows), own)
        chances = state.get("relevance", np.ones(1, np.float32))
        yield Part(block * chances, 0.3 * chances.max(initial=0) ** 2, is_scaled=True)

    def given(self, inputs: Inputs, rows: Ints) -> tuple[Floats, Ints]:
        """The rows' numbers and categories."""
        columns = slice(None if self.with_features else 0)
        task = [inputs.task[rows]] if self.with_task and len(inputs.schema.tasks) > 1 else []
        categories = np.column_stack([inputs.categories[rows, columns], *task])
        return inputs.numbers[rows, columns], categories


class Aggregates(Block):
    """A history's counts, rates, recencies and trends."""

    def learn(self, store: FeatureStore, rows: Ints) -> Tensors:
        return nested("log", learn_aggregates(store.inputs.histories_of(rows)))

    def parts(self, store: FeatureStore, rows: Ints, state: Tensors) -> Iterator[Part]:
        items = {column: codes[rows] for column, codes in store.items().items()}
        values = aggregates(store.inputs.histories_of(rows), items, part("log", state))
        yield Part(values, 1.0, has_gaps=True)


@dataclass(frozen=True)
class Joined(Block):
    """Several blocks, side by side."""

    blocks: tuple[Block, ...]

    def prepare(self, store: FeatureStore) -> Cuts:
        return [cut for block in self.blocks for cut in block.prepare(store)]

    def learn(self, store: FeatureStore, rows: Ints) -> Tensors:
        return {k: v for block in self.blocks for k, v in block.learn(store, rows).items()}

    def parts(self, store: FeatureStore, rows: Ints, state: Tensors) -> Iterator[Part]:
        return chain.from_iterable(block.parts(store, rows, state) for block in self.blocks)


def _pairs(columns: tuple[int, ...]) -> list[tuple[int, int]]:
    """Those with the rated text come first."""
    return list(combinations(columns[::-1], 2))[:_MOST_PAIRS]

"""Kinds of feature, each as a block of columns that any member can be given."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np

from ordinate.arrays import Floats, Ints, Tensors, nested, part
from ordinate.events.times import DAY
from ordinate.features.aggregates import aggregates, learn_aggregates
from ordinate.features.encodings import Encoding
from ordinate.features.norms import against_norms, learn_norms
from ordinate.features.store import FeatureStore
from ordinate.features.tabular import learn_relevance, learn_tabular, tabular_block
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
    emphasis: Floats | float = 1.0
    """Each column's size beside the others', once they are standardised."""


class Block(ABC):
    @property
    def encodings(self) -> list[Encoding]:
        """What it needs of frozen encoders."""
        return []

    def prepare(self, store: FeatureStore) -> Cuts:
        """Do the slow work that all folds share, and say where an input was read only in part."""
        return [cut for each in self.encodings for cut in store.encoded(each).cuts]

    def learn(self, store: FeatureStore, rows: Ints) -> Tensors:
        """What it needs to know of the training rows. It never sees their ratings."""
        return {}

    def weigh(self, store: FeatureStore, rows: Ints, targets: Floats, weights: Floats) -> Tensors:
        """How much each column matters to these ratings, for a model that cannot find that out."""
        return {}

    @abstractmethod
    def parts(self, store: FeatureStore, rows: Ints, state: Tensors) -> Iterator[Part]: ...

    def matrix(self, store: FeatureStore, rows: Ints, state: Tensors) -> Floats:
        return np.hstack([each.values for each in self.parts(store, rows, state)], dtype=np.float32)

    def width(self, store: FeatureStore) -> int:
        """Roughly, for the estimate of time."""
        return 30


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
            counts += [store.overlap(a, b)[rows] for a, b in pairs_of(self.columns)]
        if counts:
            yield Part(np.hstack(counts), 0.3)


@dataclass(frozen=True)
class Cells(Block):
    """The feature columns and, with `with_task`, any task and the days since any start.

    Where the state has their `relevance`, they are scaled by it.
    """

    with_features: bool = True
    with_task: bool = True
    prefix: str = ""
    """Of its part of the state."""

    def learn(self, store: FeatureStore, rows: Ints) -> Tensors:
        state = learn_tabular(*self.given(store.inputs, rows))
        return nested(self.prefix, state) if self.prefix else state

    def weigh(self, store: FeatureStore, rows: Ints, targets: Floats, weights: Floats) -> Tensors:
        if not store.inputs.schema.features:
            return {}
        # Several heads learn from the same rows and ratings.
        key = hashlib.sha256(b"".join(each.tobytes() for each in (rows, targets, weights))).digest()
        cells = self.given(store.inputs, rows)
        chances = store.once((self, key), lambda: learn_relevance(*cells, targets, weights))
        return {"relevance": chances.astype(np.float32)}

    def parts(self, store: FeatureStore, rows: Ints, state: Tensors) -> Iterator[Part]:
        own = part(self.prefix, state) if self.prefix else state
        block = tabular_block(*self.given(store.inputs, rows), own)
        chances = state.get("relevance", np.ones(1, np.float32))
        yield Part(block * chances, 0.3 * chances.max(initial=0) ** 2, is_scaled=True)

    def given(self, inputs: Inputs, rows: Ints) -> tuple[Floats, Ints]:
        """The rows' numbers and categories."""
        columns = slice(None if self.with_features else 0)
        schema = inputs.schema
        days, task = [], []
        if self.with_task and schema.log and schema.log.has_start:
            days = [inputs.histories_of(rows).elapsed / DAY]
        if self.with_task and schema.task and len(schema.tasks) > 1:
            task = [inputs.task[rows]]
        numbers = np.column_stack([inputs.numbers[rows, columns], *days])
        return numbers, np.column_stack([inputs.categories[rows, columns], *task])


class Aggregates(Block):
    """A history's counts, rates, recencies and trends; with `--every`, against their norms."""

    def learn(self, store: FeatureStore, rows: Ints) -> Tensors:
        state = nested("log", learn_aggregates(store.inputs.histories_of(rows)))
        if store.inputs.schema.moments:
            figures = self.matrix(store, rows, state)
            state |= nested("norms", learn_norms(figures, store.inputs, rows))
        return state

    def parts(self, store: FeatureStore, rows: Ints, state: Tensors) -> Iterator[Part]:
        items = {column: codes[rows] for column, codes in store.items().items()}
        values = aggregates(store.inputs.histories_of(rows), items, part("log", state))
        if norms := part("norms", state):
            values = against_norms(values, store.inputs, rows, norms)
        yield Part(values, 1.0, has_gaps=True)


@dataclass(frozen=True)
class Joined(Block):
    """Several blocks, side by side."""

    blocks: tuple[Block, ...]

    @property
    def encodings(self) -> list[Encoding]:
        return [each for block in self.blocks for each in block.encodings]

    def prepare(self, store: FeatureStore) -> Cuts:
        return [cut for block in self.blocks for cut in block.prepare(store)]

    def learn(self, store: FeatureStore, rows: Ints) -> Tensors:
        return {k: v for block in self.blocks for k, v in block.learn(store, rows).items()}

    def weigh(self, store: FeatureStore, rows: Ints, targets: Floats, weights: Floats) -> Tensors:
        weighed = (block.weigh(store, rows, targets, weights) for block in self.blocks)
        return {name: each for state in weighed for name, each in state.items()}

    def parts(self, store: FeatureStore, rows: Ints, state: Tensors) -> Iterator[Part]:
        return chain.from_iterable(block.parts(store, rows, state) for block in self.blocks)


def pairs_of(columns: tuple[int, ...]) -> list[tuple[int, int]]:
    """Those with the rated text come first."""
    return list(combinations(columns[::-1], 2))[:_MOST_PAIRS]

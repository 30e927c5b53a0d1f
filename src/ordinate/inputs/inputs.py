"""The columns that a model reads, and their values."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ordinate.arrays import Floats, Ints, Mask
from ordinate.events.histories import Events, Histories, LogSchema, event_code
from ordinate.events.times import SECOND
from ordinate.ratings.verdicts import Verdicts
from ordinate.tables.categories import category_code
from ordinate.tables.names import plain
from ordinate.tables.spelling import Spelling, Spellings
from ordinate.tables.transcripts import WITH_THE_WHOLE

Cuts = list[tuple[int, Mask]]
"""Where only a part was read: an input's place, as in `Inputs.lengths`, and those rows."""

BYTES_PER_TOKEN = 4


@dataclass(frozen=True)
class Pairing:
    """How a row holds two rival texts. A `Schema` names the columns of the first."""

    verdicts: Verdicts
    twins: tuple[tuple[str, str], ...] = ()
    """The features that have a column for each side."""
    judges: tuple[str, ...] = ()
    """The features that are verdicts. A side's number is its share of the win."""
    is_alone: bool = False
    """Whether these rows have only the first text, to be scored by itself."""


@dataclass(frozen=True)
class Schema:
    """The columns by their kind, and how each is spelt."""

    texts: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    task: str | None = None
    tasks: tuple[str, ...] = ("",)
    log: LogSchema | None = None
    spellings: Spellings = ()
    transcripts: tuple[str, ...] | None = None
    """The `texts` that are chats. None in format 1, which reads any list as its JSON."""
    chat_parts: int = 1
    """How many of the last `texts` come from one column. See `transcripts.in_parts`."""
    pair: Pairing | None = None
    moments: tuple[int, ...] = ()
    """With `--every`, the seconds from a row's start to each moment that was learned. Those are
    then the `tasks`, so each has its own blend, decoder, intervals and figures."""

    @property
    def repeats(self) -> int:
        """The rows that each item of a fit has."""
        return len(self.moments) or 1

    @property
    def rivals(self) -> tuple[str, ...]:
        """For pairs, the column of each side that the rows have."""
        return self.pair.verdicts.pair[: 1 if self.pair.is_alone else 2] if self.pair else ()

    @property
    def sides(self) -> int:
        return len(self.rivals) or 1

    @property
    def alone(self) -> Schema:
        """For rows that have only a pair's first text."""
        return replace(self, pair=self.pair and replace(self.pair, is_alone=True))

    @property
    def text_columns(self) -> tuple[str, ...]:
        return *self.texts[: -self.chat_parts], *(self.rivals or self.texts[-1:])

    @property
    def whole_chat(self) -> int | None:
        """The place of a text that holds the two after it, and so is no context of theirs."""
        return len(self.texts) - WITH_THE_WHOLE if self.chat_parts == WITH_THE_WHOLE else None

    @property
    def contexts(self) -> tuple[int, ...]:
        """The places of the texts that the rated one is compared with."""
        return tuple(place for place in range(len(self.texts) - 1) if place != self.whole_chat)

    @property
    def features(self) -> tuple[str, ...]:
        return *self.numbers, *self.categories

    @property
    def columns(self) -> list[str]:
        features = list(self.features)
        if self.pair and self.pair.is_alone:
            features = [name for name in features if name not in self.pair.judges]
        elif self.pair:
            features += [second for _, second in self.pair.twins]
        return [*self.text_columns, *features, *filter(None, [self.task])]


@dataclass(frozen=True)
class Inputs:
    """A table's row is one row here, but for a pair, whose two sides are neighbouring rows."""

    schema: Schema
    texts: list[list[str]]
    """[columns][rows]"""
    numbers: Floats
    """[rows, columns], NaN where empty."""
    categories: Ints
    """[rows, columns] of `category_code`s."""
    task: Ints
    histories: Histories | None = None

    @classmethod
    def placeholder(cls, schema: Schema) -> Inputs:
        """One row with nothing in it."""
        zero = np.zeros(1, np.int64)
        histories = None
        if schema.log:
            kinds = np.empty((0, len(schema.log.categories)), np.int32)
            amounts = np.empty((0, len(schema.log.numbers)), np.float32)
            events = Events(zero[:0], zero[:0], zero[:0], kinds, amounts)
            histories = Histories(events, zero, zero, zero, zero if schema.log.has_start else None)
        numbers = np.zeros((1, len(schema.numbers)))
        categories = np.zeros((1, len(schema.categories)), np.int64)
        return cls(schema.alone, [[""] for _ in schema.texts], numbers, categories, zero, histories)

    def __len__(self) -> int:
        return len(self.task)

    @property
    def table_rows(self) -> int:
        return len(self) // self.schema.sides

    def sides_of(self, rows: Ints) -> Ints:
        """The places here of some of the table's rows."""
        sides = self.schema.sides
        return (sides * rows[:, None] + np.arange(sides)).ravel()

    def by_side[T: np.generic](self, values: NDArray[T]) -> NDArray[T]:
        """[the table's rows, sides, ...], from values for the first so many places here."""
        sides = self.schema.sides
        return values.reshape(len(values) // sides, sides, *values.shape[1:])

    def either(self, found: Mask) -> Mask:
        """For each of the table's rows, whether it holds for any side."""
        return np.logical_or.reduce(self.by_side(found), axis=1)

    def of_rows[T: np.generic](self, values: NDArray[T]) -> NDArray[T]:
        """For each of the table's rows, a value that its sides share, such as the task."""
        return values[:: self.schema.sides]

    def take(self, rows: Ints) -> Inputs:
        texts = [[column[row] for row in rows] for column in self.texts]
        columns = self.numbers[rows], self.categories[rows], self.task[rows]
        return Inputs(self.schema, texts, *columns, self.histories and self.histories.take(rows))

    def lengths(self) -> Ints:
        """[rows, inputs]: the characters of each text, then the events of any history."""
        columns = [[len(text) for text in texts] for texts in self.texts]
        if self.histories:
            columns.append(self.histories.lengths.tolist())
        return np.array(columns, np.int64).reshape(len(columns), len(self)).T

    def rows_of(self, columns: Iterable[int]) -> Iterator[tuple[str, ...]]:
        """Each row's texts in some columns."""
        return zip(*(self.texts[column] for column in columns), strict=True)

    @cached_property
    def tokens(self) -> int:
        """Roughly, in the distinct texts."""
        return sum(tokens_in(set(column)) for column in self.texts)

    def cut(self, cuts: Cuts) -> Mask:
        """[rows, inputs], as `lengths` is."""
        cut = np.zeros((len(self), len(self.texts) + bool(self.histories)), bool)
        for place, rows in cuts:
            cut[:, place] |= rows
        return cut

    def empty(self) -> Mask:
        """The rows in which the rated text, or the history, has nothing."""
        lengths = self.lengths()
        return (lengths[:, max(len(self.texts) - 1, 0) :] == 0).any(axis=1)

    def blank(self) -> Mask:
        """The rows whose rated text has nothing."""
        if not self.texts:
            return np.zeros(len(self), bool)
        return np.array([not text for text in self.texts[-1]], bool)

    def with_histories(self, histories: Histories) -> Inputs:
        """Where moments were learned, each row counts as the nearest of them."""
        if not (moments := self.schema.moments):
            return replace(self, histories=histories)
        between = np.convolve(moments, [0.5, 0.5])[1:-1]
        task = np.searchsorted(between, histories.elapsed / SECOND)
        return replace(self, histories=histories, task=task)

    def histories_of(self, rows: Ints) -> Histories:
        assert self.histories, "there is a log"
        return self.histories.take(rows)

    def items(self) -> dict[int, Ints]:
        """What each row is about, by the column of the log that has the same name as a feature."""
        own = dict(zip(map(plain, self.schema.categories), self.categories.T, strict=True))
        if self.schema.task and self.schema.log:
            spellings = {plain(name): each for name, each in self.schema.log.spellings}
            spelling = spellings.get(plain(self.schema.task), Spelling())
            names = spelling.categories(pl.Series(self.schema.tasks))
            own[plain(self.schema.task)] = np.array(list(map(category_code, names)))[self.task]
        logged = map(plain, self.schema.log.categories if self.schema.log else ())
        return {column: event_code(own[name]) for column, name in enumerate(logged) if name in own}

    def followed_by(self, more: Inputs) -> Inputs:
        texts = [first + second for first, second in zip(self.texts, more.texts, strict=True)]
        numbers = np.vstack([self.numbers, more.numbers])
        categories = np.vstack([self.categories, more.categories])
        task = np.append(self.task, more.task)
        histories = self.histories and more.histories and self.histories.followed_by(more.histories)
        return Inputs(self.schema, texts, numbers, categories, task, histories)


def tokens_in(texts: Iterable[str]) -> int:
    """Roughly, and with no tokenizer, so that a plan is made before anything is downloaded."""
    return sum(len(text.encode()) for text in texts) // BYTES_PER_TOKEN

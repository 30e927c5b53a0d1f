"""The columns that a model reads, as arrays: the same way for training and for prediction."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ordinate.arrays import Floats, Ints, Mask
from ordinate.errors import listed
from ordinate.progress import note
from ordinate.tables.histories import Events, Histories, LogSchema, event_code
from ordinate.tables.spelling import Spelling, Spellings
from ordinate.tables.table import Table, plain, plain_label

_NAMES_A_CODE = re.compile(r"(?i:(\b|_)(id|code|type|key))$|[a-z](Id|ID|Code)$")
_FORMATTED_NUMBER = r"^[+-]?\p{Sc}?\d[\d.,]*\s?[%\p{Sc}]?$"
_ERROR = r"^#[A-Z/0]+[!?]$"
_PATH = re.compile(
    r"(?i)(\S{1,200} ){0,3}\S{1,200}\.(txt|md|docx?|odt|rtf|pdf)|(?!\w+://)\S{0,200}[/\\][\w-]+\.[a-z]{1,5}"
)
_PATHS_LOOKED_AT = 1000
_MOSTLY = 0.8


@dataclass(frozen=True)
class Schema:
    texts: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    task: str | None = None
    tasks: tuple[str, ...] = ("",)
    log: LogSchema | None = None
    spellings: Spellings = ()

    @property
    def columns(self) -> list[str]:
        return [*self.texts, *self.numbers, *self.categories, *filter(None, [self.task])]


@dataclass(frozen=True)
class Inputs:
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
    def placeholder(cls, schema: Schema) -> "Inputs":
        """One row with nothing in it."""
        zero, histories = np.zeros(1, np.int64), None
        if schema.log:
            cells = (
                np.empty((0, len(schema.log.categories)), np.int32),
                np.empty((0, len(schema.log.numbers)), np.float32),
            )
            histories = Histories(Events(zero[:0], zero[:0], zero[:0], *cells), zero, zero, zero)
        features = (
            np.zeros((1, len(schema.numbers))),
            np.zeros((1, len(schema.categories)), np.int64),
        )
        return cls(schema, [[""] for _ in schema.texts], *features, zero, histories)

    def __len__(self) -> int:
        return len(self.task)

    def take(self, rows: Ints) -> "Inputs":
        texts = [[column[row] for row in rows] for column in self.texts]
        columns = self.numbers[rows], self.categories[rows], self.task[rows]
        return Inputs(self.schema, texts, *columns, self.histories and self.histories.take(rows))

    def lengths(self) -> Ints:
        """[rows, inputs]: the characters of each text, then the events of any history."""
        columns = [[len(text) for text in texts] for texts in self.texts]
        events = [self.histories.lengths] if self.histories else []
        return (
            np.array([*columns, *events], np.int64).reshape(len(columns) + len(events), len(self)).T
        )

    def empty(self) -> Mask:
        """The rows in which the rated text, or the history, has nothing."""
        lengths = self.lengths()
        empty: Mask = (lengths[:, max(len(self.texts) - 1, 0) :] == 0).any(axis=1)
        return empty

    def blank(self) -> Mask:
        """The rows whose rated text has nothing."""
        if not self.texts:
            return np.zeros(len(self), bool)
        return np.array([not text for text in self.texts[-1]], bool)

    def context(self, rows: Ints) -> tuple[Floats, Ints]:
        """The rows' numbers and categories. With several tasks, the task is one more category."""
        task = [self.task[rows]] if len(self.schema.tasks) > 1 else []
        return self.numbers[rows], np.column_stack([self.categories[rows], *task])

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

    def followed_by(self, more: "Inputs") -> "Inputs":
        return Inputs(
            self.schema,
            [first + second for first, second in zip(self.texts, more.texts, strict=True)],
            np.vstack([self.numbers, more.numbers]),
            np.vstack([self.categories, more.categories]),
            np.append(self.task, more.task),
            self.histories and more.histories and self.histories.followed_by(more.histories),
        )


def split_features(table: Table, names: Sequence[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Sort feature columns into numbers and categories."""
    numeric = [name for name in names if holds_numbers(table, name)]
    if names:
        kinds = (f"{name} ({'numbers' if name in numeric else 'categories'})" for name in names)
        note(f"Features: {listed(kinds, most=40)}.")
    return tuple(numeric), tuple(name for name in names if name not in numeric)


def holds_numbers(table: Table, name: str, copies: Ints | Mask | int = 1) -> bool:
    """Whether a column is of amounts and not codes. Each row counts as its number of `copies`.

    A few words among numbers are a slip, and amounts such as 45% are numbers, so that reading
    them asks for plain ones.
    """
    if _NAMES_A_CODE.search(name):
        return False
    numbers, other = table.numeric_cells(name)
    formatted = table.cells(name).str.contains(_FORMATTED_NUMBER).fill_null(False).to_numpy()
    # A formula's error, such as #DIV/0!, stands where a number should.
    formatted = formatted | table.cells(name).str.contains(_ERROR).fill_null(False).to_numpy()
    words, plain_numbers, amounts = (
        (rows * copies).sum() for rows in (other, np.isfinite(numbers), formatted)
    )
    return bool(words < 0.1 * plain_numbers or amounts > 0.9 * (words + plain_numbers))


def read_inputs(table: Table, schema: Schema, histories: Histories | None = None) -> Inputs:
    table = replace(table, spellings=schema.spellings)
    numbers = np.empty((len(table), len(schema.numbers)))
    for column, name in zip(numbers.T, schema.numbers, strict=True):
        column[:] = table.numbers(name)
    categories = np.empty((len(table), len(schema.categories)), np.int64)
    for codes, name in zip(categories.T, schema.categories, strict=True):
        codes[:] = category_codes(table, name)
    texts = [read_texts(table, name) for name in schema.texts]
    return Inputs(schema, texts, numbers, categories, _task(table, schema), histories)


def read_texts(table: Table, name: str) -> list[str]:
    """A `--text` column, which must hold the texts and not the names of their files."""
    texts = table.texts(name)
    given = [text for text in texts[:_PATHS_LOOKED_AT] if text]
    paths = [text for text in given if _PATH.fullmatch(text)]
    # One answer may well end in a file's name. A column of them is no answers.
    if len(paths) > _MOSTLY * len(given) and (len(paths) > 2 or re.match(r"\S*[/\\]", paths[0])):
        remedy = "Ordinate reads no text from files: put the texts themselves in the column."
        raise table.mistake(texts.index(paths[0]), name, "is the path of a file", remedy)
    return texts


@dataclass(frozen=True)
class Gaps:
    """How many rows had nothing in an input, or more than was read. They add up over batches."""

    schema: Schema
    rows: int = 0
    empty: Ints | int = 0
    cut: Ints | int = 0
    baseless: int = 0
    """The rows whose rated text is blank, where the fit had no rating of such a text."""

    @classmethod
    def of(cls, inputs: Inputs, cut: Mask, baseless: int = 0) -> "Gaps":
        empty = inputs.lengths() == 0
        cuts = cut[:, : empty.shape[1]].sum(axis=0)
        return cls(inputs.schema, len(inputs), empty.sum(axis=0), cuts, baseless)

    def __add__(self, other: "Gaps") -> "Gaps":
        return Gaps(
            self.schema,
            self.rows + other.rows,
            self.empty + other.empty,
            self.cut + other.cut,
            self.baseless + other.baseless,
        )

    def note(self) -> None:
        kinds = [(f"{name}: ", "texts") for name in self.schema.texts]
        kinds += [("", "histories")] * bool(self.schema.log)
        for (name, kind), empty, cut in zip(
            kinds, np.ravel(self.empty), np.ravel(self.cut), strict=False
        ):
            if empty:
                note(f"{name}{empty:,} of {self.rows:,} {kind} are empty.")
            if cut:
                note(
                    f"{name}{cut:,} of {self.rows:,} {kind} were too long, and only part of each "
                    "was read."
                )


def category_codes(table: Table, name: str) -> Ints:
    keys = table.keys(name).fill_null("")
    if table.spellings:
        keys = table.spelling(name).categories(keys)
    known = {key: category_code(key) for key in keys.unique()}
    return keys.replace_strict(known, default=0, return_dtype=pl.Int64).to_numpy()


def category_code(value: str) -> int:
    """A stable number for a category, so that a model can know it without storing it."""
    return int.from_bytes(hashlib.blake2b(plain_label(value).encode(), digest_size=7).digest())


def _task(table: Table, schema: Schema) -> Ints:
    if schema.task is None:
        return np.zeros(len(table), np.int64)
    places = {plain(name): place for place, name in enumerate(schema.tasks)}
    keys = table.required_keys(schema.task, "task")
    known = {key: places.get(plain(key), -1) for key in keys.unique()}
    task = keys.replace_strict(known, default=-1, return_dtype=pl.Int64).to_numpy()
    if (task < 0).any():
        problem = f"is not one of the tasks that were learned ({listed(schema.tasks)})"
        remedy = "Correct the cell, or fit a model on rated rows of this task."
        raise table.mistake(task < 0, schema.task, problem, remedy)
    return task

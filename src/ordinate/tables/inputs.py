"""The columns that a model reads, as arrays: the same way for training and for prediction."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from ordinate.arrays import Floats, Ints
from ordinate.errors import listed
from ordinate.progress import note
from ordinate.tables.table import Table, plain

_FORMATTED_NUMBER = r"^[+-]?\p{Sc}?\d[\d.,]*\s?[%\p{Sc}]?$"


@dataclass(frozen=True)
class Schema:
    texts: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    task: str | None = None
    tasks: tuple[str, ...] = ("",)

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

    def __len__(self) -> int:
        return len(self.task)

    def take(self, rows: Ints) -> "Inputs":
        texts = [[column[row] for row in rows] for column in self.texts]
        return Inputs(
            self.schema, texts, self.numbers[rows], self.categories[rows], self.task[rows]
        )

    def followed_by(self, more: "Inputs") -> "Inputs":
        return Inputs(
            self.schema,
            [first + second for first, second in zip(self.texts, more.texts, strict=True)],
            np.vstack([self.numbers, more.numbers]),
            np.vstack([self.categories, more.categories]),
            np.append(self.task, more.task),
        )


def split_features(table: Table, names: Sequence[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Sort feature columns into numbers and categories. A few words among numbers are a slip.

    Amounts such as 45% count as numbers too, so that reading them asks for plain ones.
    """
    numeric = []
    for name in names:
        numbers, other = table.numeric_cells(name)
        formatted = table.cells(name).str.contains(_FORMATTED_NUMBER).sum()
        if other.sum() < 0.1 * np.isfinite(numbers).sum() or formatted > 0.9 * len(table):
            numeric.append(name)
    if names:
        kinds = (f"{name} ({'numbers' if name in numeric else 'categories'})" for name in names)
        note(f"Features: {listed(kinds, most=40)}.")
    return tuple(numeric), tuple(name for name in names if name not in numeric)


def read_inputs(table: Table, schema: Schema) -> Inputs:
    numbers = np.empty((len(table), len(schema.numbers)))
    for column, name in zip(numbers.T, schema.numbers, strict=True):
        column[:] = table.numbers(name)
    categories = np.empty((len(table), len(schema.categories)), np.int64)
    for codes, name in zip(categories.T, schema.categories, strict=True):
        codes[:] = category_codes(table, name)
    texts = [table.texts(name) for name in schema.texts]
    return Inputs(schema, texts, numbers, categories, _task(table, schema))


def note_texts(column: str, rows: int, empty: int, cut: int) -> None:
    if empty:
        note(f"{column}: {empty:,} of {rows:,} texts are empty.")
    if cut:
        note(f"{column}: {cut:,} of {rows:,} texts were too long, and only part of each was read.")


def category_codes(table: Table, name: str) -> Ints:
    keys = table.keys(name).fill_null("")
    known = {key: category_code(key) for key in keys.unique()}
    return keys.replace_strict(known, default=0, return_dtype=pl.Int64).to_numpy()


def category_code(value: str) -> int:
    """A stable number for a category, so that a model can know it without storing it."""
    return int.from_bytes(hashlib.blake2b(plain(value).encode(), digest_size=7).digest())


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

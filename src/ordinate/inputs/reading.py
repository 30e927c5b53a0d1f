"""From a table to inputs: the same way for training and for prediction."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from ordinate.arrays import Ints
from ordinate.errors import listed, quoted
from ordinate.events.histories import Histories
from ordinate.inputs.inputs import Inputs, Schema
from ordinate.progress import note
from ordinate.tables.categories import category_codes, holds_numbers
from ordinate.tables.table import Table, plain

_PATH = re.compile(
    r"(?i)(\S{1,200} ){0,3}\S{1,200}\.(txt|md|docx?|odt|rtf|pdf)|(?!\w+://)\S{0,200}[/\\][\w-]+\.[a-z]{1,5}"
)
_PATHS_LOOKED_AT = 1000
_MOSTLY = 0.8


def split_features(table: Table, names: Sequence[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Sort feature columns into numbers and categories."""
    numeric = [name for name in names if holds_numbers(table, name)]
    if names:
        kinds = (f"{name} ({'numbers' if name in numeric else 'categories'})" for name in names)
        note(f"Features: {listed(kinds, most=40)}.")
    if constant := [quoted(name) for name in names if table.cells(name).n_unique() == 1]:
        note(f"Nothing can be learned from {listed(constant)}: every row has the same value.")
    return tuple(numeric), tuple(name for name in names if name not in numeric)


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

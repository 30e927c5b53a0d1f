"""From a table to inputs: the same way for training and for prediction."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
import polars as pl

from ordinate.arrays import Floats, Ints
from ordinate.errors import listed, quoted
from ordinate.events.histories import Histories
from ordinate.inputs.inputs import Inputs, Schema
from ordinate.inputs.pairs import of_each_side
from ordinate.inputs.texts import columns_of_files, read_texts
from ordinate.progress import note
from ordinate.tables.categories import category_codes, holds_numbers
from ordinate.tables.names import plain
from ordinate.tables.table import Table


def split_features(table: Table, names: Sequence[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Sort feature columns into numbers and categories."""
    numeric = [name for name in names if holds_numbers(table, name)]
    if names:
        kinds = (f"{name} ({'numbers' if name in numeric else 'categories'})" for name in names)
        note(f"Features: {listed(kinds, most=40)}.")
    if constant := [quoted(name) for name in names if table.cells(name).n_unique() == 1]:
        note(f"Nothing can be learned from {listed(constant)}: every row has the same value.")
    return tuple(numeric), tuple(name for name in names if name not in numeric)


def read_inputs(
    table: Table,
    schema: Schema,
    histories: Histories | None = None,
    of_files: Sequence[str] | None = None,
) -> Inputs:
    """`of_files` are the text columns that name files, where an earlier batch has settled that."""
    table = replace(table, spellings=schema.spellings)
    of_files = columns_of_files(table, schema) if of_files is None else of_files
    if not (pair := schema.pair):
        inputs = _read(table, schema, of_files, {})
        return inputs.with_histories(histories) if histories else inputs
    wins = dict.fromkeys(pair.judges, np.full(len(table), np.nan))
    if not pair.is_alone:
        wins = {name: pair.verdicts.read(table, name) for name in wins}
    shares = wins, {name: 1 - each for name, each in wins.items()}
    sides = (_read(table, s, of_files, shares[at]) for at, s in enumerate(of_each_side(schema)))
    inputs = replace(reduce(Inputs.followed_by, sides), schema=schema)
    return inputs.take(np.arange(len(inputs)).reshape(schema.sides, len(table)).T.ravel())


def _read(
    table: Table, schema: Schema, of_files: Sequence[str], known: Mapping[str, Floats]
) -> Inputs:
    numbers = np.empty((len(table), len(schema.numbers)))
    for column, name in zip(numbers.T, schema.numbers, strict=True):
        column[:] = known[name] if name in known else table.numbers(name)
    categories = np.empty((len(table), len(schema.categories)), np.int64)
    for codes, name in zip(categories.T, schema.categories, strict=True):
        codes[:] = category_codes(table, name)
    texts = read_texts(table, schema, of_files)
    return Inputs(schema, texts, numbers, categories, _task(table, schema))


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

"""The column that names a table's rows."""

import numpy as np
import polars as pl

from ordinate.tables.table import Table

ROW = "row"
"""Counts the rows from 1, where a table has no id."""


def id_column(table: Table, name: str | None, first: int = 1) -> pl.Series:
    """The ids exactly as they were given, under the name that the model knows."""
    if header := table.find(name or "id"):
        return table.frame[header].alias(name or header)
    return pl.Series(ROW, np.arange(first, first + len(table)))


def unique_ids(table: Table, column: str) -> pl.Series:
    ids = table.required_keys(column, "id")
    if not ids.is_unique().all():
        remedy = "Give each row its own id. If such rows are ratings of one item, add --rater."
        repeats = ~ids.is_first_distinct().to_numpy()
        raise table.mistake(repeats, column, "is the id of an earlier row too", remedy)
    return ids

"""The column that names a table's rows, or several that do so together, given as `A,B`."""

import numpy as np
import polars as pl

from ordinate.errors import quoted
from ordinate.tables.table import Table

ROW = "row"
"""Counts the rows from 1, where a table has no id."""
MOMENT = "moment"
"""With `--every`, the column that tells an item's rows apart."""


def id_names(table: Table, name: str) -> list[str]:
    return [name] if table.find(name) else [part.strip() for part in name.split(",")]


def id_columns(table: Table, name: str | None, first: int = 1) -> list[pl.Series]:
    """The ids exactly as they were given, under the names that the model knows."""
    names = id_names(table, name or "id")
    if all(map(table.find, names)):
        return [table.frame[table.column(n)].alias(n if name else table.column(n)) for n in names]
    if table.id:
        return [table.frame[table.id]]
    return [pl.Series(ROW, np.arange(first, first + len(table)))]


def joined(keys: list[pl.Series], separator: str = "\x1f") -> pl.Series:
    """One key for each row, from those of several columns."""
    return pl.select(pl.concat_str(keys, separator=separator)).to_series()


def required_ids(table: Table, name: str) -> pl.Series:
    return joined([table.required_keys(each, "id") for each in id_names(table, name)])


def unique_ids(table: Table, name: str) -> pl.Series:
    ids = required_ids(table, name)
    if not ids.is_unique().all():
        remedy = (
            "Give each row its own id, or name two columns, as in --id=A,B. "
            "If such rows are ratings of one item, add --rater or --criterion."
        )
        if table.find(MOMENT):
            remedy = (
                f"Keep the rows of one {quoted(MOMENT)}. A run's report has each one's figures."
            )
        repeats = ~ids.is_first_distinct().to_numpy()
        column = id_names(table, name)[0]
        raise table.mistake(repeats, column, "is the id of an earlier row too", remedy)
    return ids

"""Tables that a Python program holds, in and out. Inside Ordinate every frame is a polars one."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from ordinate.errors import OrdinateError, listed
from ordinate.tables.json_types import with_types
from ordinate.tables.mixed import json_column, python_values
from ordinate.tables.transcripts import is_transcript


def as_polars(table: Any) -> pl.DataFrame | pl.LazyFrame:
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return table
    if _is_pandas(table):
        return _from_pandas(table)
    if isinstance(table, Mapping):
        return _from_dict(table)
    if hasattr(table, "to_polars"):  # a Hugging Face `Dataset`
        return table.to_polars()
    if hasattr(table, "__arrow_c_stream__"):
        return pl.DataFrame(table)
    raise OrdinateError(
        "A table is a path, a data frame, a dict of lists or a list of dicts, "
        f"not a {type(table).__name__}."
    )


def is_list(value: object) -> bool:
    """Or an array or a series. A string is none."""
    is_sequence = isinstance(value, Sequence | pl.Series) and not isinstance(value, str | bytes)
    return is_sequence or getattr(value, "ndim", 0) == 1


def in_kind_of(source: Any, frame: pl.DataFrame) -> Any:
    """A pandas frame for one, on its index; a dict like a given one; otherwise a polars frame."""
    if isinstance(source, Mapping):
        is_one = as_columns(source) is None
        return {c.name: python_values(c)[0] if is_one else python_values(c) for c in frame}
    if not _is_pandas(source):
        return with_types(frame)
    columns = {c.name: python_values(c) if c.dtype.is_nested() else c.to_numpy() for c in frame}
    return sys.modules["pandas"].DataFrame(columns, index=source.index)


def as_columns(table: Mapping[Any, Any]) -> dict[str, Any] | None:
    """Each column's values, from lists or from what pandas keys by row. None for a single row."""
    columns = {str(name): table[name] for name in table}
    if all(is_list(each) and not is_transcript(each) for each in columns.values()):
        return columns
    rows = {tuple(each) if isinstance(each, dict) else () for each in columns.values()}
    if len(rows) == 1 and (keys := rows.pop()) and all(str(key).isdecimal() for key in keys):
        return {name: list(each.values()) for name, each in columns.items()}
    return None


def _from_dict(table: Mapping[Any, Any]) -> pl.DataFrame:
    values = as_columns(table) or {str(name): [table[name]] for name in table}
    columns = [_column(name, each) for name, each in values.items()]
    if len(set(map(len, columns))) > 1:
        lengths = listed(f"{each.name} {len(each):,}" for each in columns)
        raise OrdinateError(f"The columns differ in length: {lengths}.\nGive each every row.")
    return pl.DataFrame(columns)


def _from_pandas(frame: Any) -> pl.DataFrame:
    if frame.columns.has_duplicates:
        repeated = listed(frame.columns[frame.columns.duplicated()])
        raise OrdinateError(f"The table repeats the column {repeated}.\nRename all but one.")
    if frame.index.name is not None and frame.index.name not in frame.columns:
        frame = frame.reset_index()  # a named index is a column, and often the id
    # Column by column, because a whole frame converts only with pyarrow and with no mixed column.
    return pl.DataFrame([_column(str(name), column) for name, column in frame.items()])


def _column(name: str, column: Any) -> pl.Series:
    if isinstance(column, pl.Series):
        return column.alias(name)
    if isinstance(getattr(column, "dtype", None), np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(name, np.asarray(column))
    if hasattr(column, "notna"):
        column = column.astype(object).where(column.notna(), None)
    values = column.tolist() if hasattr(column, "tolist") else list(column)
    values = [None if isinstance(each, float) and each != each else each for each in values]
    # polars would drop the keys that its first objects lack.
    if any(isinstance(each, dict) or is_list(each) for each in values):
        return json_column(name, values)
    return pl.Series(name, values, strict=False)


def _is_pandas(table: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(table, pandas.DataFrame)

"""Data frames in and out. Inside Ordinate every frame is a polars one."""

import sys
from typing import Any

import numpy as np
import polars as pl

from ordinate.errors import OrdinateError, listed


def as_polars(frame: Any) -> pl.DataFrame | pl.LazyFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame
    if not _is_pandas(frame):
        raise OrdinateError(
            f"A table is a path, or a polars or pandas DataFrame, not a {type(frame).__name__}."
        )
    if frame.columns.has_duplicates:
        repeated = listed(frame.columns[frame.columns.duplicated()])
        raise OrdinateError(f"The table repeats the column {repeated}.\nRename all but one.")
    if frame.index.name is not None and frame.index.name not in frame.columns:
        frame = frame.reset_index()  # a named index is a column, and often the id
    # Column by column, because a whole frame converts only with pyarrow and with no mixed column.
    return pl.DataFrame([_from_pandas(str(name), column) for name, column in frame.items()])


def _from_pandas(name: str, column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(name, column.to_numpy())
    return pl.Series(name, column.astype(object).where(column.notna(), None).tolist(), strict=False)


def in_kind_of(source: Any, frame: pl.DataFrame) -> Any:
    """Give a pandas user a pandas frame, on the index of the one that they gave."""
    if not _is_pandas(source):
        return frame
    columns = {column.name: column.to_numpy() for column in frame}
    return sys.modules["pandas"].DataFrame(columns, index=source.index)


def _is_pandas(table: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(table, pandas.DataFrame)

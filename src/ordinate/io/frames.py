"""Data frames in and out. Inside Ordinate every frame is a polars one."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from ordinate.errors import OrdinateError, listed
from ordinate.io.formats.format import Wanted
from ordinate.tables.table import Table

_SLICE_ROWS = 16_384


def frame_batches(name: str, frame: pl.LazyFrame, wanted: Wanted) -> Iterator[Table]:
    rows = frame.select(pl.len()).collect().item()
    wanted.refuse_rows(name, rows)
    # Reading a slice decodes its whole row group, so slices are much longer than small batches.
    step = wanted.batch_rows * max(1, _SLICE_ROWS // wanted.batch_rows)
    for start in range(0, max(rows, 1), step):
        piece = frame.slice(start, step).collect()
        for first in range(0, max(len(piece), 1), wanted.batch_rows):
            batch = piece.slice(first, wanted.batch_rows)
            yield Table(name, batch, start + first + 1 + np.arange(len(batch)))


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

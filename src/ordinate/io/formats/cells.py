"""Values that a cell cannot hold as they are, such as lists and bytes."""

import polars as pl
from pydantic_core import to_json

from ordinate.tables.mixed import MIXED


def is_plain(dtype: pl.DataType) -> bool:
    """Whether every format has a way to write this type in one cell."""
    return not dtype.is_nested() and dtype not in (pl.Duration, pl.Binary, pl.Object)


def json_bytes(value: object) -> bytes:
    """Bytes are written in hexadecimal, and times and durations as ISO 8601 has them."""
    return to_json(value, bytes_mode="hex", inf_nan_mode="null", serialize_unknown=True)


def flattened(frame: pl.DataFrame) -> pl.DataFrame:
    """Spell out as text whatever a cell cannot hold, such as lists and bytes."""

    def spelt(column: pl.Series) -> pl.Series:
        if column.dtype in (pl.Categorical, pl.Enum):
            return column.cast(pl.String)
        if column.dtype == MIXED or is_plain(column.dtype):
            return column
        values = column.to_list()
        texts = [None if each is None else json_bytes(each).decode().strip('"') for each in values]
        return pl.Series(column.name, texts, pl.String)

    return pl.DataFrame(list(map(spelt, frame)))

"""Columns in which each cell has its own type, as in JSON and in spreadsheets.

Such a column holds each cell's text, and whether that text is JSON and not a string. The number
1.125 is therefore never read as a thousand, and a kept `[1, 2]` is written as the list that it was.
"""

import json
from collections.abc import Sequence
from typing import Any

import polars as pl

_TEXT = "cell text"
_IS_JSON = "cell is JSON"
MIXED = pl.Struct({_TEXT: pl.String, _IS_JSON: pl.Boolean})
_PLAIN_TYPES: dict[type, pl.DataType] = {int: pl.Int64(), float: pl.Float64(), bool: pl.Boolean()}


def mixed_column(name: str, texts: Sequence[str | None], is_json: Sequence[bool]) -> pl.Series:
    return _tagged(pl.Series(name, texts, pl.String), pl.Series(is_json, dtype=pl.Boolean))


def json_column(name: str, values: Sequence[Any]) -> pl.Series:
    """Of one plain type where the values allow it, and otherwise mixed."""
    kinds = {type(value) for value in values if value is not None}
    if len(kinds) == 1 and (dtype := _PLAIN_TYPES.get(next(iter(kinds)))):
        column = pl.Series(name, values, dtype, strict=False)
        if column.null_count() == values.count(None):  # else an integer was too long
            return column
    texts = [v if isinstance(v, str | None) else _as_json(v) for v in values]
    # Half an emoji, as a cut-off export leaves, is legal in JSON and not in UTF-8.
    texts = [text and text.encode(errors="replace").decode() for text in texts]
    if kinds <= {str}:
        return pl.Series(name, texts, pl.String)
    return mixed_column(name, texts, [not isinstance(value, str | None) for value in values])


def with_absent(column: pl.Series, is_absent: Sequence[bool]) -> pl.Series:
    """Remember the rows that had no such key, which is not the same as its being null."""
    mixed = _as_mixed(column)
    return _tagged(as_text(mixed), is_typed(mixed) | pl.Series(is_absent))


def absent_rows(column: pl.Series) -> pl.Series:
    if column.dtype != MIXED:
        return pl.repeat(False, len(column), eager=True)
    return column.struct.field(_IS_JSON).fill_null(False) & as_text(column).is_null()


def as_text(column: pl.Series) -> pl.Series:
    """A mixed column's texts. Any other column stays as it is."""
    return column.struct.field(_TEXT).alias(column.name) if column.dtype == MIXED else column


def with_texts(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(as_text(column) for column in frame if column.dtype == MIXED)


def is_typed(column: pl.Series) -> pl.Series:
    """The cells that their file gave as numbers or other values, and not as text."""
    if column.dtype == MIXED:
        return column.struct.field(_IS_JSON).fill_null(False) & as_text(column).is_not_null()
    return column.is_not_null() & (column.dtype.is_numeric() or column.dtype.is_temporal())


def nested_rows(column: pl.Series) -> pl.Series:
    """The cells that their file gave as lists or objects."""
    if column.dtype != MIXED:
        return column.is_not_null() & column.dtype.is_nested()
    return is_typed(column) & as_text(column).str.contains(r"^[\[{]").fill_null(False)


def python_values(column: pl.Series) -> list[Any]:
    if column.dtype != MIXED:
        return column.to_list()
    cells = zip(as_text(column), is_typed(column), strict=True)
    return [json.loads(text) if is_json else text for text, is_json in cells]


def concatenated(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """One frame of all their rows and columns. A column of several types becomes mixed."""
    types: dict[str, set[pl.DataType]] = {}
    for column in (column for frame in frames for column in frame if column.dtype != pl.Null):
        types.setdefault(column.name, set()).add(column.dtype)
    several = {name for name, found in types.items() if len(found) > 1}
    alike = [f.with_columns(_as_mixed(c) for c in f if c.name in several) for f in frames]
    return pl.concat(alike, how="diagonal_relaxed", rechunk=True)


def _for_json(value: Any) -> Any:
    """What a frame's cell may hold besides, such as an array or a date."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


_as_json = json.JSONEncoder(ensure_ascii=False, default=_for_json).encode


def _as_mixed(column: pl.Series) -> pl.Series:
    if column.dtype == MIXED:
        return column
    if column.dtype.is_nested():
        return _as_mixed(json_column(column.name, column.to_list()))
    is_json = column.dtype.is_numeric() or column.dtype == pl.Boolean
    return _tagged(column.cast(pl.String), column.is_not_null() & is_json)


def _tagged(texts: pl.Series, is_json: pl.Series) -> pl.Series:
    return pl.DataFrame({_TEXT: texts, _IS_JSON: is_json}).to_struct(texts.name)

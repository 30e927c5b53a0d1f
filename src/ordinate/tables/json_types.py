"""Mixed columns as polars' own lists and structs, where a column's values are all of one kind."""

from contextlib import suppress
from functools import reduce
from typing import Any

import polars as pl

from ordinate.tables.mixed import MIXED, python_values, with_texts

_MOST_FIELDS = 200
"""More keys than this are data, such as words with their counts, and no fields."""
_PLAIN = {str: pl.String, int: pl.Int64, float: pl.Float64, bool: pl.Boolean, type(None): pl.Null}
_EXACT_IN_A_FLOAT = 2**53


class JsonTypes:
    """Learns each column's type from its batches. A column that has no one type stays text."""

    def __init__(self) -> None:
        self._examples: dict[str, Any] = {}
        """For each column, a value that has every field of all its values."""
        self._mixed: set[str] = set()
        self._without_type: set[str] = set()

    def noted(self, batch: pl.DataFrame) -> pl.DataFrame:
        """Take note of a batch, and give it with texts in place of its mixed columns."""
        for column in (each for each in batch if each.name not in self._without_type):
            if column.dtype == MIXED:
                self._mixed.add(column.name)
            values = python_values(column if column.dtype == MIXED else column.drop_nulls()[:1])
            try:
                example = reduce(_merged, values, self._examples.get(column.name))
                self._examples[column.name] = example
            except TypeError, RecursionError:
                self._without_type.add(column.name)
        return with_texts(batch)

    def decoders(self) -> list[pl.Expr]:
        """They turn the texts that `noted` gave into values."""
        decoders = []
        for name in self._mixed - self._without_type:
            with suppress(TypeError):
                if (dtype := _type_of(self._examples[name])) not in (pl.String, pl.Null):
                    texts = pl.selectors.by_name(name).cast(pl.String)
                    decoders.append(texts.str.json_decode(dtype))
        return decoders


def with_types(frame: pl.DataFrame) -> pl.DataFrame:
    types = JsonTypes()
    return types.noted(frame).with_columns(types.decoders())


def _merged(example: Any, value: Any) -> Any:
    """Raises `TypeError` where no one type holds both."""
    match example, value:
        case _, None:
            return example
        case dict() | None, dict():
            known = example or {}
            fields = known | {key: _merged(known.get(key), each) for key, each in value.items()}
            if len(fields) <= _MOST_FIELDS:
                return fields
        case list() | None, list():
            return [reduce(_merged, value, example and example[0])]
        case _, int() if abs(value) > _EXACT_IN_A_FLOAT:
            raise TypeError
        case None, _:
            return value
        case _ if type(example) is type(value):
            return example
        case _ if {type(example), type(value)} == {int, float}:
            return 0.0
    raise TypeError


def _type_of(example: Any) -> Any:
    if isinstance(example, list):
        return pl.List(_type_of(example[0]))
    if isinstance(example, dict) and example:
        return pl.Struct({key: _type_of(each) for key, each in example.items()})
    if type(example) not in _PLAIN:  # such as an object with no keys, which Parquet lacks
        raise TypeError
    return _PLAIN[type(example)]

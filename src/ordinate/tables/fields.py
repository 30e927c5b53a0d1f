"""Values inside a cell's lists and objects, which a name such as `review.ratings` reaches."""

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

import polars as pl

from ordinate.tables.literals import structure_in
from ordinate.tables.mixed import MIXED, as_text, json_column, python_values
from ordinate.tables.names import is_glob, plain

_NOWHERE: Any = object()
_DEEPEST = 8
_ITEMS_LISTED = 3


def structures(column: pl.Series) -> list[Any]:
    """A column's values, with its lists and objects whole in whichever way they were saved."""
    return list(map(structure_in, python_values(column)))


def may_nest(column: pl.Series) -> bool:
    """A quick look, to spare most columns from `structures`."""
    cells = as_text(column)
    if cells.dtype == pl.String:
        return cells.str.contains(r"^\s*[\[{]").any()
    return cells.dtype.is_nested()


def holder_of(frame: pl.DataFrame, name: str) -> tuple[str, str] | None:
    """The column that a name reaches into, and the rest of the name."""
    step = _step(tuple(frame.columns), plain(name)) if "." in name and ".." not in name else None
    return step if step and step[1] else None


def field_names(frame: pl.DataFrame, name: str) -> list[str]:
    """The fields that a name or a glob reaches in some row."""
    if not (holder := holder_of(frame, name)):
        return []
    header, path = holder
    if is_glob(path):
        return [each for each in paths_in(frame[header]) if fnmatchcase(plain(each), plain(name))]
    values = structures(frame[header]) if may_nest(frame[header]) else []
    return [name] if any(_reach(each, path) is not _NOWHERE for each in values) else []


def fields(frame: pl.DataFrame, names: Sequence[str]) -> Iterator[pl.Series]:
    """A column for each name, which is empty in the rows that have no such field."""
    parsed: dict[tuple[str, str], list[Any]] = {}
    for name in names:
        if not (holder := _step(tuple(frame.columns), plain(name))):
            yield pl.repeat(None, len(frame), dtype=pl.String, eager=True).alias(name)
            continue
        column, path = _through_structs(frame[holder[0]], holder[1])
        if path:
            key = holder[0], holder[1].removesuffix(path)
            if key not in parsed:
                parsed[key] = structures(column)
            found = (_reach(each, path) for each in parsed[key])
            column = json_column(name, [None if each is _NOWHERE else each for each in found])
        yield column.alias(name)


def paths_in(column: pl.Series) -> list[str]:
    """The names of the innermost fields in a column. Those in a list are named with no place."""
    values = structures(column) if may_nest(column) else []
    return list(dict.fromkeys(path for each in values for path in _paths(each, column.name, 0)))


def _paths(value: Any, name: str, depth: int) -> Iterable[str]:
    if isinstance(value, dict) and depth < _DEEPEST:
        return (p for key, each in value.items() for p in _paths(each, f"{name}.{key}", depth + 1))
    if isinstance(value, list) and value and depth < _DEEPEST:
        return (path for each in value[:_ITEMS_LISTED] for path in _paths(each, name, depth + 1))
    return [name] if "." in name and depth else []


def _through_structs(column: pl.Series, path: str) -> tuple[pl.Series, str]:
    """As far as polars can follow a path by itself, which is quick and keeps the field's type."""
    while path and column.dtype == pl.Struct and column.dtype != MIXED:
        if not (step := _step(tuple(column.struct.fields), path)):
            break
        column, path = column.struct.field(step[0]), step[1]
    return column, path


def _reach(value: Any, path: str) -> Any:
    """A step into a list is a place from 0, a key of its items, or a value that picks some.

    >>> _reach({"Notes": [{"mark": 4}, {"mark": 5}]}, "notes.mark"), _reach([[4], [5]], "1.0")
    ([4, 5], 5)
    """
    if not path:
        return value
    value = structure_in(value)
    if isinstance(value, dict):
        step = _step(tuple(value), path)
        return _reach(value[step[0]], step[1]) if step else _NOWHERE
    if not isinstance(value, list):
        return _NOWHERE
    place, _, rest = path.partition(".")
    if place.removeprefix("-").isdecimal():
        is_there = -len(value) <= int(place) < len(value)
        return _reach(value[int(place)], rest) if is_there else _NOWHERE
    found = [each for item in value if (each := _reach(item, path)) is not _NOWHERE]
    if not found and rest:
        picked = (item for item in value if isinstance(item, dict) and _has_value(item, place))
        found = [each for item in picked if (each := _reach(item, rest)) is not _NOWHERE]
    # A null stands for an absent key in Parquet, whose objects all have the same ones.
    given = [x for each in found for x in (each if isinstance(each, list) else [each])]
    given = [each for each in given if each is not None]
    return given if len(given) > 1 else next(iter(given), None if found else _NOWHERE)


def _has_value(item: dict[Any, Any], word: str) -> bool:
    return any(isinstance(each, str) and plain(each) == word for each in item.values())


@lru_cache(maxsize=1024)
def _step(keys: tuple[Any, ...], path: str) -> tuple[Any, str] | None:
    """The key that a plain path starts with, and the rest. A key may have dots of its own."""
    starts = [key for key in keys if f"{path}.".startswith(f"{plain(str(key))}.")]
    if not starts:
        return None
    key = max(starts, key=lambda each: len(str(each)))
    return key, path[len(plain(str(key))) + 1 :]

"""JSON objects as a table, alike from JSON Lines and over HTTP."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import polars as pl

from ordinate import limits
from ordinate.errors import OrdinateError, quoted
from ordinate.tables.mixed import json_column, with_absent
from ordinate.tables.names import asks_for, is_glob, plain
from ordinate.tables.table import Table

_MOST_UNUSED = 2000
_ALIKE = 0.8
"""The similarity from which one key is taken for a slip of another."""

_Layouts = dict[tuple[str, ...], int]
"""Each order of keys that some object has, and the number of its row."""


@dataclass(frozen=True)
class Records:
    """An absent key is an empty cell. One of `columns` that no object has is an empty column."""

    name: str
    objects: Sequence[dict[str, Any]]
    columns: Sequence[str] = ()

    def table(self, numbers: Sequence[int], expected: Sequence[str]) -> Table:
        """`expected` holds the names and globs of the columns that will be read."""
        layouts = {tuple(each): number for number, each in zip(numbers, self.objects, strict=True)}
        spellings: dict[str, list[str]] = {}
        for key in dict.fromkeys(key for keys in layouts for key in keys):
            spellings.setdefault(plain(key), []).append(key)
        for name in self.columns:
            spellings.setdefault(plain(name), [name])
        wanted = {plain(name) for name in expected}
        self._refuse_slips(layouts, wanted - {"*"}, spellings)
        globs = set(filter(is_glob, wanted))
        globbed = {key for key in spellings.keys() - wanted if _is_among(key, globs)}
        refuse_many_columns(self.name, len(globbed))
        columns = []
        for place, (name, alike) in enumerate(spellings.items()):
            # Keys that are data, and differ on every line, would make a column each.
            if place > _MOST_UNUSED and not _is_among(name, wanted):
                continue
            # Hours and hours are one column, unless some object has both.
            apart = len(alike) > 1 and any(len(set(keys) & set(alike)) > 1 for keys in layouts)
            for key in alike if apart else alike[:1]:
                column = self._column(key, alike)
                # A glob asks for whatever keys an object has, so it gains none when it is written.
                if name in globbed and any(set(keys).isdisjoint(alike) for keys in layouts):
                    column = with_absent(column, [o.keys().isdisjoint(alike) for o in self.objects])
                columns.append(column)
        return Table(self.name, pl.DataFrame(columns), np.array(numbers, np.int64))

    def _column(self, key: str, alike: Sequence[str]) -> pl.Series:
        values = [each.get(key) for each in self.objects]
        for other in (each for each in alike if each != key):
            for row, each in enumerate(self.objects):
                if key not in each and other in each:
                    values[row] = each[other]
        return json_column(key.encode(errors="replace").decode(), values)

    def _refuse_slips(
        self, layouts: _Layouts, expected: set[str], spellings: dict[str, list[str]]
    ) -> None:
        """A misspelt key would leave its cell empty, and so change a rating unseen."""
        rows = {frozenset(map(plain, keys)): number for keys, number in layouts.items()}
        unused = {key for key in spellings if not _is_among(key, expected)}
        for name in expected & spellings.keys():
            beside = set[str]().union(*(keys for keys in rows if name in keys))
            for slip in get_close_matches(name, unused - beside, 1, _ALIKE):
                number = next(number for keys, number in rows.items() if slip in keys)
                raise OrdinateError(
                    f"{self.name}, row {number} has no column {quoted(spellings[name][0])}, and "
                    f"has {quoted(spellings[slip][0])}.\n"
                    "Correct the key, or add the missing one as null."
                )


def refuse_many_columns(name: str, count: int) -> None:
    what = f"Keys of {name} that a glob matches"
    limits.refuse_over(limits.COLUMNS, count, what, "Name the keys that you need.")


def _is_among(key: str, names: set[str]) -> bool:
    return any(asks_for(each, key) for each in names)

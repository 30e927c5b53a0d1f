"""`--where`: tests that a rated row must pass to be written."""

import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from ordinate.arrays import Mask
from ordinate.errors import OrdinateError, listed, quoted, suggestion
from ordinate.outputs.chance_columns import CHANCE
from ordinate.ratings.levels import read_names
from ordinate.scale import Scale
from ordinate.tables.names import plain, plain_label
from ordinate.tables.spelling import to_numbers
from ordinate.tables.table import Table

_SIGNS: dict[str, Any] = {
    ">=": operator.ge,
    "<=": operator.le,
    "!=": operator.ne,
    "==": operator.eq,
    "=": operator.eq,
    ">": operator.gt,
    "<": operator.lt,
}
_TEST = re.compile(rf"\s*([^<>=]+?)\s*({'|'.join(_SIGNS)})\s*(['\"]?)([^<>=]*?)\3\s*")
_ZEROS_AFTER_THE_POINT = r"^(-?\d+\.\d*[1-9])0+$|^(-?\d+)\.0+$"


@dataclass(frozen=True)
class Condition:
    column: str
    """Of the output or, where that has none of this name, of the table."""
    sign: str
    value: float | str
    scale: Scale | None = None
    """Where the column holds the names of levels."""

    @classmethod
    def of(cls, spec: str, ratings: Mapping[str, Scale | None]) -> Self:
        """`ratings` has the output's columns of them, each with any names of its levels."""
        if not (match := _TEST.fullmatch(spec)):
            raise OrdinateError(
                f"--where {quoted(spec)} is not one comparison.\nWrite it like 'mark_raw>=3.5', "
                f"in quotes, with one of {listed(_SIGNS, separator=' ')}. Repeat it for each test."
            )
        name, sign, _, value = match.groups()
        column = next((each for each in ratings if plain(each) == plain(name)), name)
        if scale := ratings.get(column):
            levels = dict(zip(map(plain_label, scale.names), scale.levels, strict=True))
            if plain_label(value) not in levels:
                raise OrdinateError(
                    f"--where {quoted(spec)}: {quoted(value)} is no level.\n"
                    f"{suggestion(value, scale.names)}"
                )
            return cls(column, sign, levels[plain_label(value)], scale)
        if column not in ratings and sign in ("=", "==", "!="):
            return cls(column, sign, value)
        if (number := to_numbers(pl.Series([value]))[0]) is None:
            raise OrdinateError(f"--where {quoted(spec)}: {quoted(value)} is not a number.")
        is_chance = column in ratings and any(column.startswith(each + CHANCE) for each in ratings)
        if is_chance and not 0 <= number <= 1:
            raise OrdinateError(
                f"--where {quoted(spec)}: a chance runs from 0 to 1, so 50% is 0.5."
            )
        return cls(column, sign, number)

    def passes(self, table: Table) -> Mask:
        """An empty cell passes no test of a number."""
        if isinstance(self.value, str):
            cells = _comparable(table.keys(self.column).fill_null(""))
            wanted = _comparable(pl.Series([self.value]))[0]
            is_same = cells == wanted
            if plain(self.column) == "flags":  # a row may have several
                is_same |= cells.str.split(" ").list.contains(wanted)
            return _SIGNS[self.sign](is_same.to_numpy(), True)
        if self.scale:
            numbers = read_names(table, self.column, self.scale)
        else:
            numbers = table.numbers(self.column)
        return _SIGNS[self.sign](numbers, self.value) & ~np.isnan(numbers)


def _comparable(cells: pl.Series) -> pl.Series:
    """2.50 is 2.5, but the id 007 is not 7."""
    return cells.str.to_lowercase().str.replace(_ZEROS_AFTER_THE_POINT, "${1}${2}")

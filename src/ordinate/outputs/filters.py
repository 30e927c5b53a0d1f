"""`--where`: tests that a rated row must pass to be written."""

import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from ordinate.arrays import Mask
from ordinate.errors import OrdinateError, listed, quoted, suggestion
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


@dataclass(frozen=True)
class Condition:
    column: str
    sign: str
    value: float | str
    scale: Scale | None = None
    """Where the column holds the names of levels."""

    @classmethod
    def of(cls, spec: str, numbers: Mapping[str, Scale | None], others: Sequence[str]) -> Self:
        """`numbers` has the output's ratings, each with any names of its levels."""
        if not (match := _TEST.fullmatch(spec)):
            raise OrdinateError(
                f"--where {quoted(spec)} is not one comparison.\nWrite it like 'mark_raw>=3.5', "
                f"in quotes, with one of {listed(_SIGNS, separator=' ')}. Repeat it for each test."
            )
        name, sign, _, value = match.groups()
        known = {plain(each): each for each in (*numbers, *others)}
        if not (column := known.get(plain(name))):
            raise OrdinateError(
                f"--where {quoted(spec)}: the output has no column {quoted(name)}.\n"
                f"{suggestion(name, known.values())} --keep adds one of the table's."
            )
        if scale := numbers.get(column):
            levels = dict(zip(map(plain_label, scale.names), scale.levels, strict=True))
            if plain_label(value) not in levels:
                raise OrdinateError(
                    f"--where {quoted(spec)}: {quoted(value)} is no level.\n"
                    f"{suggestion(value, scale.names)}"
                )
            return cls(column, sign, levels[plain_label(value)], scale)
        number = to_numbers(pl.Series([value]))[0]
        needs_number = column in numbers or "=" not in sign or sign in (">=", "<=")
        if needs_number and number is None:
            raise OrdinateError(f"--where {quoted(spec)}: {quoted(value)} is not a number.")
        return cls(column, sign, number if needs_number else value)

    def passes(self, table: Table) -> Mask:
        """An empty cell passes no test of a number."""
        if isinstance(self.value, str):
            cells = table.keys(self.column).fill_null("").str.to_lowercase()
            return _SIGNS[self.sign](cells, self.value.lower()).to_numpy()
        if self.scale:
            numbers = read_names(table, self.column, self.scale)
        else:
            numbers = table.numbers(self.column)
        return _SIGNS[self.sign](numbers, self.value) & ~np.isnan(numbers)

"""Whose history a row of a table stands for, and the moment at which that history ends."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from ordinate.arrays import Ints
from ordinate.errors import OrdinateError, quoted, suggestion
from ordinate.recipe import Columns
from ordinate.tables.table import Table
from ordinate.tables.times import Clock

END = "end"
NEVER = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Moments:
    columns: Columns
    clock: Clock

    def entities(self, table: Table) -> pl.Series:
        return table.required_keys(self.columns.entities[0], "entity").alias("entity")

    def settle_order(self, tables: Iterable[Table]) -> None:
        for table in tables:
            if times := self._written(table):
                self.clock.settle_order([times], self.columns.as_of or "")

    def given(self, table: Table) -> Ints:
        """Each row's moment; `NEVER` where only the log can tell."""
        if times := self._written(table):
            return np.broadcast_to(self.clock.read(times, self.columns.as_of or ""), len(table))
        if self.columns.as_of is None and not self.sessions_in(table):
            raise OrdinateError(
                f"Nothing says when each row of {table.name} is predicted, so later events could "
                "give its outcome away.\nAdd --as-of with a column of times or a date, or with "
                f"`{END}` if all of the log came before the outcomes."
            )
        return np.full(len(table), NEVER)

    def sessions_in(self, table: Table) -> str | None:
        """The table's column of sessions, if their starts are the moments."""
        by_session = self.columns.as_of is None and self.columns.session
        return table.find(self.columns.sessions[0]) if by_session else None

    def _written(self, table: Table) -> Table | None:
        """A table with the moments in its column `as_of`: the given one, or one of one date."""
        as_of = self.columns.as_of
        if as_of is None or table.find(as_of):
            return table if as_of and len(table) else None
        if as_of.casefold() == END:
            return None
        if not is_date(as_of):
            raise OrdinateError(
                f"--as-of {quoted(as_of)} is neither a column of {table.name}, a date nor "
                f"`{END}`.\n"
                f"{suggestion(as_of, table.frame.columns)}"
            )
        return Table("--as-of", pl.DataFrame({as_of: [as_of]}), np.array([1]))


def is_date(as_of: str) -> bool:
    """Whether `--as-of` could be a date or a number, where the table has no such column."""
    digits = sum(map(str.isdigit, as_of))
    return digits >= 4 or (digits > 0 and not any(map(str.isalpha, as_of)))

"""Whose history a row of a table stands for, and the moment at which that history ends."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ordinate.arrays import Ints
from ordinate.errors import OrdinateError, quoted, suggestion
from ordinate.events.times import Clock, example
from ordinate.settings.sections import Columns
from ordinate.tables.table import Table

END = "end"
NEVER = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Moments:
    columns: Columns
    clock: Clock
    _log_has: dict[str, str] = field(default_factory=dict)
    """An example of a date with no hour, and of one with, if the log has any."""

    def entities(self, table: Table) -> pl.Series:
        return table.required_keys(self.columns.entities[0], "entity").alias("entity")

    def settle_order(self, log: Iterable[Table], tables: Iterable[Table]) -> None:
        """Only a fit does this. A prediction reads dates as the fit did, or as it is told to."""
        self.clock.settle_order(log, self.columns.time or "")
        for table in tables:
            if times := self._written(table):
                self.clock.settle_order([times], self.columns.as_of or "")

    def of_events(self, batch: Table) -> Ints:
        column = self.columns.time or ""
        times = self.clock.read(batch, column)
        for kind, rows in (("date", times.is_date), ("hour", times.since_midnight > 0)):
            if kind not in self._log_has and rows.any():
                self._log_has[kind] = example(batch, column, rows)
        return times.utc

    def given(self, table: Table) -> Ints:
        """Each row's moment; `NEVER` where only the log can tell."""
        if written := self._written(table):
            times = self.clock.read(written, self.columns.as_of or "")
            if times.since_midnight.any():
                self._refuse_some_hours()
            # An event with only a date may have come at any hour, so the moment's own day is out.
            by_day = self._log_has.keys() == {"date"}
            return np.broadcast_to(times.utc - times.since_midnight * by_day, len(table))
        if self.sessions_in(table):
            self._refuse_some_hours()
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

    def _refuse_some_hours(self) -> None:
        if len(self._log_has) == 2:
            raise OrdinateError(
                f"{self._log_has['date']} has no hour, as {self._log_has['hour']} has, so it "
                "could lie after a moment on its day.\n"
                "Give every event its hour, or give --as-of only dates."
            )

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

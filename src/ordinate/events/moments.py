"""Whose history a row of a table stands for, and the moment at which that history ends."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ordinate.arrays import Ints
from ordinate.errors import OrdinateError, quoted, suggestion
from ordinate.events.times import DAY, SECOND, Clock, example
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
            for flag, spec in (("--as-of", self.columns.as_of), ("--start", self.columns.start)):
                if times := _written(table, flag, spec):
                    self.clock.settle_order([times], spec or "")

    def of_events(self, batch: Table) -> Ints:
        column = self.columns.time or ""
        times = self.clock.read(batch, column)
        for kind, rows in (("date", times.is_date), ("hour", times.since_midnight > 0)):
            if kind not in self._log_has and rows.any():
                self._log_has[kind] = example(batch, column, rows)
        return times.utc

    def given(self, table: Table) -> Ints:
        """Each row's moment, or its last one; `NEVER` where only the log can tell."""
        if schedule := self.columns.schedule:
            return self.scheduled(self._starts(table), schedule[-1:])[:, 0]
        if (times := self._read(table, "--as-of", self.columns.as_of)) is not None:
            return times
        if self.sessions_in(table):
            self._refuse_some_hours()
        if self.columns.as_of is None and not self.sessions_in(table):
            raise OrdinateError(
                f"Nothing says when each row of {table.name} is predicted, so later events could "
                "give its outcome away.\nAdd --as-of with a column of times or a date, or with "
                f"`{END}` if all of the log came before the outcomes."
            )
        return np.full(len(table), NEVER)

    def starts(self, table: Table, moment: Ints) -> Ints | None:
        """When each row's course began, if that is given."""
        if not (start := self.columns.start):
            return None
        began = self._starts(table)
        if (early := moment < began).any():
            problem, remedy = "is later than the row's moment", "Check --start and --as-of."
            if table.find(start):
                raise table.mistake(early, start, problem, remedy)
            raise OrdinateError(f"--start {quoted(start)} {problem}.\n{remedy}")
        return began

    def scheduled(self, began: Ints, schedule: range) -> Ints:
        """[rows, moments]"""
        if "date" in self._log_has and schedule.step * SECOND % DAY:
            raise OrdinateError(
                f"{self._log_has['date']} has no hour, so it could lie after a moment on its day.\n"
                "Give --every whole days."
            )
        return np.column_stack([self.clock.later(began, each * SECOND) for each in schedule])

    def sessions_in(self, table: Table) -> str | None:
        """The table's column of sessions, if their starts are the moments."""
        by_session = self.columns.session and not (self.columns.as_of or self.columns.every)
        return table.find(self.columns.sessions[0]) if by_session else None

    def _starts(self, table: Table) -> Ints:
        began = self._read(table, "--start", self.columns.start)
        return np.zeros(0, np.int64) if began is None else began

    def _read(self, table: Table, flag: str, spec: str | None) -> Ints | None:
        if not (written := _written(table, flag, spec)):
            return None
        times = self.clock.read(written, spec or "")
        if times.since_midnight.any():
            self._refuse_some_hours()
        # An event with only a date may have come at any hour, so the moment's own day is out.
        by_day = self._log_has.keys() == {"date"}
        return np.broadcast_to(times.utc - times.since_midnight * by_day, len(table))

    def _refuse_some_hours(self) -> None:
        if len(self._log_has) == 2:
            raise OrdinateError(
                f"{self._log_has['date']} has no hour, as {self._log_has['hour']} has, so it "
                "could lie after a moment on its day.\n"
                "Give every event its hour, or give --as-of and --start only dates."
            )


def _written(table: Table, flag: str, spec: str | None) -> Table | None:
    """A table with the times in its column `spec`: the given one, or one of one date."""
    if spec is None or table.find(spec):
        return table if spec and len(table) else None
    may_be_end = flag == "--as-of"
    if may_be_end and spec.casefold() == END:
        return None
    if not is_date(spec):
        kinds = f", a date nor `{END}`" if may_be_end else " nor a date"
        raise OrdinateError(
            f"{flag} {quoted(spec)} is neither a column of {table.name}{kinds}.\n"
            f"{suggestion(spec, table.frame.columns)}"
        )
    return Table(flag, pl.DataFrame({spec: [spec]}), np.array([1]))


def is_date(spec: str) -> bool:
    """Whether a flag's value could be a date or a number, where the table has no such column."""
    digits = sum(map(str.isdigit, spec))
    return digits >= 4 or (digits > 0 and not any(map(str.isalpha, spec)))

"""A table that remembers where its rows came from, so that a message can point at a cell."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from ordinate import limits
from ordinate.arrays import Floats, Ints, Mask
from ordinate.errors import OrdinateError, listed, quoted, suggestion
from ordinate.settings.sections import Reading
from ordinate.tables.fields import holder_of, paths_in
from ordinate.tables.mixed import as_text, concatenated, is_typed, json_column, nested_rows
from ordinate.tables.names import plain
from ordinate.tables.spelling import TWO_READINGS, Spelling, Spellings, to_numbers

EMPTY_WORDS = ("na", "n/a", "#n/a", "nan", "null")
"""What R, Excel and databases write for a missing number."""

_INVISIBLE = r"^[\s\p{Cc}\p{Default_Ignorable_Code_Point}\u2800]+$"
_AS_IT_IS = Reading()
_ROWS_TO_SUGGEST_FROM = 100


@dataclass(frozen=True)
class Table:
    name: str
    frame: pl.DataFrame
    row_numbers: Ints
    """Each row's number as a spreadsheet would show it."""
    reading: Reading = _AS_IT_IS
    repeated: frozenset[str] = frozenset()
    """Headers that stand more than once. They are an error only when someone asks for one."""
    spellings: Spellings | None = None
    """As a fit settled them. With none, each column is read by its own cells."""
    fields: tuple[str, ...] = ()
    """The columns that were taken out of others' lists and objects."""
    files: pl.Series | None = None
    """The path of each row's file, where it has one."""
    id: str | None = None
    """A column that names the rows, whatever a model calls its id."""

    def __len__(self) -> int:
        return len(self.row_numbers)

    def take(self, rows: Ints) -> Self:
        files = None if self.files is None else self.files[rows]
        return replace(
            self, frame=self.frame[rows], row_numbers=self.row_numbers[rows], files=files
        )

    def file_of(self, row: int) -> str | None:
        return None if self.files is None else self.files[row]

    def only(self, names: Sequence[str]) -> Self:
        columns = [self._strings(name).alias(name) for name in dict.fromkeys(names)]
        return replace(self, frame=pl.DataFrame(columns))

    def find(self, name: str) -> str | None:
        """The header that a user means by `name`, if there is one."""
        headers = self.frame.columns
        matches = [name] if name in headers else [h for h in headers if plain(h) == plain(name)]
        if len(matches) > 1 or self.repeated.intersection(matches):
            raise OrdinateError(
                f"{self.name} has more than one column named {quoted(name)}.\nRename all but one."
            )
        return matches[0] if matches else None

    def column(self, name: str) -> str:
        header = self.find(name)
        if header is None:
            known = self.frame.columns
            if holder := holder_of(self.frame, name):
                known = paths_in(self.frame[holder[0]].head(_ROWS_TO_SUGGEST_FROM)) or known
            raise OrdinateError(
                f"{self.name} has no column {quoted(name)}.\n{suggestion(name, known)}"
            )
        return header

    def mistake(self, where: Mask | int, name: str, problem: str, remedy: str) -> OrdinateError:
        """An error about the first cell of `where`. `problem` continues from the cell's value."""
        rows = np.flatnonzero(where) if isinstance(where, np.ndarray) else np.array([where])
        first = int(rows[0])
        value = self.take(rows[:1])._strings(name, nested=True)[0]
        others = f" {len(rows) - 1:,} more rows have the same problem." if len(rows) > 1 else ""
        row = f"{self.file_of(first) or self.name}, row {self.row_numbers[first]}"
        cell = f"{row}, column {quoted(self.column(name))}"
        shown = quoted(value) if value else "an empty cell"
        return OrdinateError(f"{cell}: {shown} {problem}.{others}\n{remedy}")

    def texts(self, name: str) -> list[str]:
        """Free text. Words such as "NA" stay as they are, and an empty cell is an empty text."""
        return self.as_texts(name, self._strings(name))

    def as_texts(self, name: str, texts: pl.Series) -> list[str]:
        """As `texts`, for those that a column's cells stand for."""
        texts = texts.fill_null("").str.strip_chars()
        too_long = (texts.str.len_chars() > limits.TEXT_CHARACTERS).to_numpy()
        if too_long.any():
            problem = f"is over the limit of {limits.TEXT_CHARACTERS:,} characters"
            raise self.mistake(too_long, name, problem, "Shorten or split the text.")
        texts = texts.str.replace_many(["\r\n", "\r", "\xa0"], ["\n", "\n", " "], leftmost=True)
        return texts.str.replace(_INVISIBLE, "").str.normalize("NFC").to_list()

    def cells(self, name: str) -> pl.Series:
        """Short values as trimmed strings: null where empty or declared missing."""
        cells = self._strings(name)
        absent = cells == ""
        if self.reading.missing:
            codes = pl.Series(self.reading.missing)
            absent |= cells.str.to_lowercase().is_in(codes.str.to_lowercase().implode())
            absent |= self._parsed(name).is_in(to_numbers(codes).implode()).fill_null(False)
        return cells.set(absent, None)

    def keys(self, name: str, nested: bool = False) -> pl.Series:
        """Values to join or group by, spelt the same in every format: 12.0 is 12."""
        keys = self._strings(name, nested).str.normalize("NFC").str.replace(r"^'([=+\-@])", "$1")
        keys = keys.str.replace(r"^(-?\d+)\.0$", "$1")
        return keys.set(keys == "", None)

    def refuse_nested(self, name: str, what: str) -> None:
        column = self.frame[self.column(name)]
        if (is_nested := nested_rows(column).to_numpy()).any():
            inside = listed(paths_in(column.filter(is_nested).head(_ROWS_TO_SUGGEST_FROM)))
            remedy = f"Name one of its fields: {inside}." if inside else "Give each row only one."
            raise self.mistake(is_nested, name, f"is a list or an object, and no {what}", remedy)

    def required_keys(self, name: str, role: str) -> pl.Series:
        self.refuse_nested(name, role)
        keys = self.keys(name)
        if keys.has_nulls():
            remedy = f"Give every row its {role}, or delete the row if it is not data."
            raise self.mistake(keys.is_null().to_numpy(), name, f"names no {role}", remedy)
        return keys

    def numeric_cells(self, name: str) -> tuple[Floats, Mask]:
        """A column's numbers, NaN where there is none, and the cells that hold something else."""
        cells = self.cells(name)
        numbers = self._parsed(name).set(cells.is_null(), None)
        empty = cells.is_null() | cells.str.to_lowercase().is_in(EMPTY_WORDS).fill_null(True)
        return numbers.to_numpy(), (numbers.is_null() & ~empty).to_numpy()

    def numbers(self, name: str) -> Floats:
        numbers, other = self.numeric_cells(name)
        if other.any():
            raise self.not_a_number(other, name)
        return numbers

    def not_a_number(self, where: Mask, name: str) -> OrdinateError:
        if self.cells(name).filter(where).head(1).str.contains(TWO_READINGS).any():
            problem = "has a mark that could stand for thousands or decimals"
            remedy = "Write it as one of 4800, 4.8 or 4.8000: in any way that has one reading."
            return self.mistake(where, name, problem, remedy)
        remedy = (
            "Correct the cell, delete the row if it is not data (units, question wording, totals), "
            "or name the value with --missing."
        )
        return self.mistake(where, name, "is not a number", remedy)

    def spelling(self, name: str) -> Spelling:
        if self.spellings is not None:
            return dict(self.spellings).get(name, Spelling())
        cells = self._strings(name)
        # A typed 1.125 says nothing of how people write, but its size does, and a 5 may be a code.
        typed = is_typed(self.frame[self.column(name)])
        return Spelling.of(cells.str.replace(r"\..*", "").zip_with(typed, cells))

    def _parsed(self, name: str) -> pl.Series:
        cells = self._strings(name)
        typed = is_typed(self.frame[self.column(name)])
        numbers = Spelling(point="decimal").numbers(cells.set(~typed, None))
        if typed.sum() == cells.count():
            return numbers
        return numbers.zip_with(typed, self.spelling(name).numbers(cells.set(typed, None)))

    def _strings(self, name: str, nested: bool = False) -> pl.Series:
        """With `nested`, lists and objects are spelt as JSON, as they are in JSON Lines."""
        series = as_text(self.frame[self.column(name)])
        if nested and series.dtype.is_nested():
            series = as_text(json_column(name, series.to_list()))
        if series.dtype.is_nested() or series.dtype in (pl.Object, pl.Binary):
            raise OrdinateError(
                f"{self.name}, column {quoted(name)} holds lists, objects or bytes.\n"
                f"Name the one text or number that you need, like {quoted(name + '.FIELD')}."
            )
        if series.dtype == pl.Duration:
            series = series.dt.total_seconds(fractional=True)
        if series.dtype.is_float():
            series = series.fill_nan(None)
        return series.cast(pl.String).str.strip_chars()


def stacked(tables: Sequence[Table]) -> Table:
    """Batches of one table, as one."""
    numbers = np.concatenate([each.row_numbers for each in tables])
    frame = concatenated([each.frame for each in tables])
    files = [one_file(None, len(each)) if each.files is None else each.files for each in tables]
    fields = tuple(dict.fromkeys(name for each in tables for name in each.fields))
    repeated = frozenset[str]().union(*(each.repeated for each in tables))
    whole = replace(tables[0], frame=frame, row_numbers=numbers, files=pl.concat(files))
    return replace(whole, fields=fields, repeated=repeated)


def one_file(path: str | None, rows: int) -> pl.Series:
    """As `Table.files`."""
    return pl.Series([path], dtype=pl.Categorical).new_from_index(0, rows)

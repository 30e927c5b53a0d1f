"""The one reader of tables: delimited text, JSON Lines, Parquet, xlsx and data frames.

Text formats are read as text, and cast only once a column's role is known, because type inference
changes ids such as 007 and drops a late decimal comma.
"""

import csv
import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import polars as pl

from ordinate import limits
from ordinate.errors import OrdinateError, listed, quoted
from ordinate.recipe import Reading
from ordinate.tables.frames import Source, as_polars
from ordinate.tables.grid import HEADER_SEARCH_ROWS, Row, find_header, tables_from_grid
from ordinate.tables.table import Table, plain, stacked

_DELIMITED, _JSON_LINES = (".csv", ".tsv", ".txt", ".tab"), (".jsonl", ".ndjson")
_BATCH_ROWS = 100_000
_SLICE_ROWS = 16_384


@dataclass(frozen=True)
class Records:
    """JSON objects as a table. One of `optional` that no object has is an empty column."""

    name: str
    objects: Sequence[dict[str, Any]]
    optional: Sequence[str] = ()

    def table(self, numbers: Sequence[int]) -> Table:
        names = dict.fromkeys(name for each in self.objects for name in each)
        names |= dict.fromkeys(
            name for name in self.optional if plain(name) not in map(plain, names)
        )
        frame = pl.DataFrame([_json_column(name, self.objects) for name in names])
        return Table(self.name, frame, np.array(numbers, np.int64))


def read_table(source: Source, reading: Reading, expected: Sequence[str] = ()) -> Table:
    """Read a whole table. The `expected` column names or globs help to find its header."""
    table = stacked(list(read_batches(source, reading, expected, most_rows=limits.RATED_ROWS)))
    if not len(table):
        raise OrdinateError(f"{table.name} has no rows of data.\nSave or export it again.")
    return table


def read_batches(
    source: Source,
    reading: Reading,
    expected: Sequence[str] = (),
    batch_rows: int = _BATCH_ROWS,
    most_rows: int = sys.maxsize,
    frame_name: str = "the table",
) -> Iterator[Table]:
    """Read a table a batch at a time. There is always a first batch, even of no rows."""
    if isinstance(source, Records):
        batches = iter([source.table(range(1, len(source.objects) + 1))])
    elif not isinstance(source, str | os.PathLike):
        batches = _lazy(frame_name, as_polars(source).lazy(), batch_rows, most_rows)
    else:
        batches = _file(Path(source), reading, expected, batch_rows, most_rows)
    rows = 0
    for batch in batches:
        _refuse_rows(batch.name, rows := rows + len(batch), most_rows)
        yield replace(batch, missing=reading.missing)


def _file(
    path: Path, reading: Reading, expected: Sequence[str], batch_rows: int, most_rows: int
) -> Iterator[Table]:
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise OrdinateError(f"{path} {problem}.\nGive the path of a table.")
    suffix = path.suffix.lower()
    if path.stat().st_size > 2 * most_rows and suffix in (*_DELIMITED, *_JSON_LINES):
        _refuse_many_lines(path, most_rows)
    if suffix in _DELIMITED:
        yield from tables_from_grid(
            str(path), _delimited(path, reading, expected), expected, batch_rows
        )
    elif suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        yield from tables_from_grid(
            str(path), _sheet(path, reading, expected), expected, batch_rows
        )
    elif suffix in _JSON_LINES:
        yield from _json_lines(path, reading, batch_rows)
    elif suffix in (".parquet", ".pq"):
        try:
            yield from _lazy(str(path), pl.scan_parquet(path, glob=False), batch_rows, most_rows)
        except pl.exceptions.PolarsError as error:
            raise _unreadable(path, "Parquet", error) from error
    else:
        raise OrdinateError(
            f"{path}: {quoted(suffix)} is not a table format that Ordinate reads.\n"
            "Save it as .csv, .tsv, .jsonl, .parquet or .xlsx."
        )


def _lazy(name: str, frame: pl.LazyFrame, batch_rows: int, most_rows: int) -> Iterator[Table]:
    rows = frame.select(pl.len()).collect().item()
    _refuse_rows(name, rows, most_rows)
    # Reading a slice decodes its whole row group, so slices are much longer than small batches.
    step = batch_rows * max(1, _SLICE_ROWS // batch_rows)
    for start in range(0, max(rows, 1), step):
        part = frame.slice(start, step).collect()
        for first in range(0, max(len(part), 1), batch_rows):
            batch = part.slice(first, batch_rows)
            yield Table(name, batch, start + first + 1 + np.arange(len(batch)))


def _refuse_many_lines(path: Path, most: int) -> None:
    """Counting is far quicker than reading. A file that defeats it is counted as it is read."""
    quote = None if path.suffix.lower() in _JSON_LINES else '"'
    with suppress(pl.exceptions.PolarsError):
        lines = (
            pl.scan_csv(path, quote_char=quote, infer_schema=False, glob=False)
            .select(pl.len())
            .collect()
            .item()
        )
        if lines > most + HEADER_SEARCH_ROWS:
            _refuse_rows(str(path), lines, most)


def _refuse_rows(name: str, rows: int, most: int) -> None:
    limits.refuse_over(most, rows, f"Rows in {name}", "Use a sample of them.")


@contextmanager
def _open_text(path: Path, reading: Reading) -> Iterator[TextIO]:
    with path.open("rb") as raw:
        encoding = reading.encoding or json.detect_encoding(raw.read(4))
    try:
        with path.open(encoding=encoding, newline="") as file:
            yield file
    except UnicodeError as error:
        raise OrdinateError(
            f"{path} is not {encoding} text ({error}).\nSave it as UTF-8, or name its encoding: "
            "Excel for Windows in Western languages writes --encoding cp1252."
        ) from error


def _delimited(path: Path, reading: Reading, expected: Sequence[str]) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_CHARACTERS))
    with _open_text(path, reading) as file:

        def rows(separator: str, strict: bool) -> Iterator[Row]:
            file.seek(0)
            return csv.reader(file, delimiter=separator, skipinitialspace=True, strict=strict)

        def evidence(separator: str) -> tuple[int, int]:
            head: list[Row] = []
            with suppress(csv.Error):
                head.extend(islice(rows(separator, strict=False), HEADER_SEARCH_ROWS))
            place, (found, filled) = find_header(head, expected)
            return found, sum(len(row) == len(head[place]) for row in head) * (filled > 1)

        separator = max("\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|", key=evidence)
        number = 0
        try:
            for row in rows(separator, strict=True):
                if separator == "\t" and _swallows_rows(row):
                    raise csv.Error("a quote that opens here takes in the rows below")
                number += 1
                yield row
        except csv.Error as error:
            raise OrdinateError(
                f"{path}, row {number + 1} cannot be read: {error}.\nA cell that starts with a "
                'quote must end with one, with each quote inside it doubled (""), and may hold '
                f"at most {limits.TEXT_CHARACTERS:,} characters."
            ) from error


def _swallows_rows(row: Row) -> bool:
    """Many tools write TSV with no quoting, so a text's own quote can seem to open a cell."""
    return any(0 < cell.count("\t") == cell.count("\n") * (len(row) - 1) for cell in row)


def _sheet(path: Path, reading: Reading, expected: Sequence[str]) -> Iterator[Row]:
    import fastexcel

    def load(name: str, most: int | None = None) -> fastexcel.ExcelSheet:
        return book.load_sheet(name, header_row=None, skip_rows=0, n_rows=most, dtypes="string")

    def rows(sheet: fastexcel.ExcelSheet) -> Iterator[Row]:
        return sheet.to_polars().fill_null("").iter_rows()

    try:
        book = fastexcel.read_excel(path)
        sheets = book.sheet_names
        if reading.sheet is not None:
            sheets = [name for name in sheets if plain(name) == plain(reading.sheet)]
        elif len(sheets) > 1:
            fit = {}
            for name in sheets:
                if (head := load(name, HEADER_SEARCH_ROWS)).visible == "visible":
                    _, (found, filled) = find_header(list(rows(head)), expected)
                    fit[name] = found, filled > 0
            sheets = [name for name, each in fit.items() if each == max(fit.values())]
        if len(sheets) != 1:
            problem = "more than one sheet that could be the table" if sheets else "no such sheet"
            raise OrdinateError(
                f"{path} has {problem}.\nName one with --sheet: {listed(book.sheet_names)}. "
                "For a log, save its sheet as a file of its own."
            )
        return rows(load(sheets[0]))
    except fastexcel.FastExcelError as error:
        raise _unreadable(path, "a spreadsheet", error) from error


def _json_lines(path: Path, reading: Reading, batch_rows: int) -> Iterator[Table]:
    with _open_text(path, reading) as file:
        lines = ((number, line) for number, line in enumerate(file, start=1) if line.strip())
        batch = list(islice(lines, batch_rows))
        names: list[str] = []
        while True:
            records = Records(
                str(path), [_record(path, number, line) for number, line in batch], names
            )
            table = records.table([number for number, _ in batch])
            names = table.frame.columns
            yield table
            if not (batch := list(islice(lines, batch_rows))):
                return


def _record(path: Path, number: int, line: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise OrdinateError(
            f"{path}, row {number}: {quoted(line.strip())} is not a JSON object.\n"
            "JSON Lines holds one whole object on each line."
        )
    return record


def _json_column(name: str, records: Sequence[dict[str, Any]]) -> pl.Series:
    values = [record.get(name) for record in records]
    name = name.encode(errors="replace").decode()
    if values and all(type(value) is int and abs(value) < 2**63 for value in values):
        return pl.Series(name, values, pl.Int64)
    texts = (value if isinstance(value, str | None) else json.dumps(value) for value in values)
    # Half an emoji, as a cut-off export leaves, is legal in JSON and not in UTF-8.
    return pl.Series(
        name, [text and text.encode(errors="replace").decode() for text in texts], pl.String
    )


def _unreadable(path: Path, kind: str, error: Exception) -> OrdinateError:
    cause = str(error).splitlines()[0]
    return OrdinateError(f"{path} cannot be read as {kind}: {cause}\nSave or export it again.")

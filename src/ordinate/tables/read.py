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
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import polars as pl

from ordinate import limits
from ordinate.errors import OrdinateError, quoted
from ordinate.recipe import Reading
from ordinate.tables.frames import Source, as_polars
from ordinate.tables.grid import HEADER_SEARCH_ROWS, Row, find_header, tables_from_grid
from ordinate.tables.records import Records
from ordinate.tables.table import Table, plain, stacked

_DELIMITED = ".csv", ".tsv", ".txt", ".tab"
_JSON_LINES = ".jsonl", ".ndjson"
_SHEETS = ".xlsx", ".xlsm", ".xls", ".ods"
_PARQUET = ".parquet", ".pq"
READABLE = (*_DELIMITED, *_JSON_LINES, *_SHEETS, *_PARQUET)
_BATCH_ROWS = 100_000
_SLICE_ROWS = 16_384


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
        batches = iter([source.table(range(1, len(source.objects) + 1), expected)])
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
    elif suffix in _SHEETS:
        yield from tables_from_grid(
            str(path), _sheet(path, reading, expected), expected, batch_rows, can_shift=False
        )
    elif suffix in _JSON_LINES:
        yield from _json_lines(path, reading, expected, batch_rows)
    elif suffix in _PARQUET:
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
    from python_calamine import CalamineError

    from ordinate.tables.sheets import sheet_rows

    try:
        return sheet_rows(path, reading.sheet, expected)
    except CalamineError as error:
        raise _unreadable(path, "a spreadsheet", error) from error


def _json_lines(
    path: Path, reading: Reading, expected: Sequence[str], batch_rows: int
) -> Iterator[Table]:
    lines = _objects(path, reading)
    batch = list(islice(lines, batch_rows))
    names = list(expected) if not batch else []  # a file of no lines has any column
    if len(batch) == batch_rows:
        names = _later_keys(path, reading, expected, batch)
    while True:
        records = Records(str(path), [each for _, each in batch], names)
        table = records.table([number for number, _ in batch], expected)
        names = table.frame.columns
        yield table
        if not (batch := list(islice(lines, batch_rows))):
            return


def _later_keys(
    path: Path, reading: Reading, expected: Sequence[str], first: list[tuple[int, dict[str, Any]]]
) -> list[str]:
    """The expected keys that only lines past the `first` have: they are columns of those too."""
    lacking = set(map(plain, expected))
    lacking -= set(map(plain, {key for _, each in first for key in each}))
    found, seen = [], set[str]()
    for _, each in islice(_objects(path, reading), len(first), None) if lacking else ():
        found += [key for key in each.keys() - seen if plain(key) in lacking]
        seen.update(each)
        if len(found) >= len(lacking):
            break
    return found


def _objects(path: Path, reading: Reading) -> Iterator[tuple[int, dict[str, Any]]]:
    with _open_text(path, reading) as file:
        for number, line in enumerate(file, start=1):
            if line.strip():
                yield number, _record(path, number, line)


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


def _unreadable(path: Path, kind: str, error: Exception) -> OrdinateError:
    cause = str(error).splitlines()[0]
    return OrdinateError(f"{path} cannot be read as {kind}: {cause}\nSave or export it again.")

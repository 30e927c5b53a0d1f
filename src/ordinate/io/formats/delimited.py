"""CSV and TSV, with whichever usual separator a file turns out to have.

Cells are read as text, and cast only once a column's role is known, because type inference
changes ids such as 007 and drops a late decimal comma.
"""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO, TextIO

import polars as pl

from ordinate import limits
from ordinate.errors import OrdinateError
from ordinate.io.formats.cells import flattened
from ordinate.io.formats.format import Format, Wanted, check_lines
from ordinate.io.grid import HEADER_SEARCH_ROWS, Row, find_header, tables_from_grid
from ordinate.io.input_file import InputFile
from ordinate.settings.sections import Reading
from ordinate.tables.mixed import with_texts
from ordinate.tables.table import Table

_SEPARATORS = ",;\t|"


def _read(file: InputFile, wanted: Wanted) -> Iterator[Table]:
    check_lines(file, wanted, quote=b'"')
    rows = _rows(file, wanted.reading, wanted.expected)
    return tables_from_grid(file.name, rows, wanted.expected, wanted.batch_rows)


def is_a_table(path: Path, encoding: str | None, expected: Sequence[str]) -> bool:
    """Whether a .txt file has columns, where it could also be one text."""
    with InputFile.at(path).text(encoding) as text:
        layouts = {separator: _layout(text, separator, expected) for separator in _SEPARATORS}
        text.seek(0)
        lines = [line for line in islice(text, HEADER_SEARCH_ROWS) if line.strip()]
    has_header = any(found and even > 1 for found, even in layouts.values())
    # A lone column's name could be an essay's title, but programs write it as it was given.
    is_one_column = len(lines) > 1 and lines[0].strip() in expected
    return has_header or is_one_column or layouts["\t"][1] >= max(len(lines), 3)


def _reader(text: TextIO, separator: str, strict: bool) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_CHARACTERS))
    text.seek(0)
    return csv.reader(text, delimiter=separator, skipinitialspace=True, strict=strict)


def _layout(text: TextIO, separator: str, expected: Sequence[str]) -> tuple[int, int]:
    """The expected names in the header, and the first rows that are as wide as it is."""
    head: list[Row] = []
    with suppress(csv.Error):
        head.extend(islice(_reader(text, separator, strict=False), HEADER_SEARCH_ROWS))
    place, (found, filled) = find_header(head, expected)
    return found, sum(len(row) == len(head[place]) for row in head) * (filled > 1)


def _rows(file: InputFile, reading: Reading, expected: Sequence[str]) -> Iterator[Row]:
    with file.text(reading.encoding) as text:
        likely = "\t" * (file.suffix == ".tsv") + _SEPARATORS
        separator = max(dict.fromkeys(likely), key=lambda each: _layout(text, each, expected))
        number = 0
        try:
            for row in _reader(text, separator, strict=True):
                if separator == "\t" and _swallows_rows(row):
                    raise csv.Error("a quote that opens here takes in the rows below")
                number += 1
                yield row
        except csv.Error as error:
            raise OrdinateError(
                f"{file.name}, row {number + 1} cannot be read: {error}.\nA cell that starts with "
                'a quote must end with one, with each quote inside it doubled (""), and may hold '
                f"at most {limits.TEXT_CHARACTERS:,} characters."
            ) from error


def _swallows_rows(row: Row) -> bool:
    """Many tools write TSV with no quoting, so a text's own quote can seem to open a cell."""
    return any(0 < cell.count("\t") == cell.count("\n") * (len(row) - 1) for cell in row)


def _write(batches: Iterable[pl.DataFrame], file: BinaryIO, separator: str) -> None:
    for place, batch in enumerate(batches):
        names = _not_formulas(pl.Series(batch.columns))
        cells = [
            _not_formulas(c) if c.dtype == pl.String else c for c in with_texts(flattened(batch))
        ]
        guarded = pl.DataFrame(list(map(pl.Series.alias, cells, names, strict=True)))
        file.write(guarded.write_csv(separator=separator, include_header=place == 0).encode())
    file.flush()


def _not_formulas(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run. Numbers and ids stay whole."""
    runs = cells.str.contains(r"^\s*[=+\-@]") & ~cells.str.contains(r"^[+\-@]([\w.,\-]*|\++)$")
    return ("'" + cells).zip_with(runs.fill_null(False), cells)


CSV = Format((".csv",), _read, partial(_write, separator=","), also_reads=(".txt", ".tab"))
TSV = Format((".tsv",), _read, partial(_write, separator="\t"))

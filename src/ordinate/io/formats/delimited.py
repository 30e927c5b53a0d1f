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
from typing import BinaryIO

import polars as pl

from ordinate import limits
from ordinate.errors import OrdinateError
from ordinate.io.formats.cells import flattened
from ordinate.io.formats.format import Format, Wanted, open_text, refuse_many_lines
from ordinate.io.grid import HEADER_SEARCH_ROWS, Row, find_header, tables_from_grid
from ordinate.settings.sections import Reading
from ordinate.tables.mixed import with_texts
from ordinate.tables.table import Table


def _read(path: Path, wanted: Wanted) -> Iterator[Table]:
    refuse_many_lines(path, wanted, quote='"')
    rows = _rows(path, wanted.reading, wanted.expected)
    return tables_from_grid(str(path), rows, wanted.expected, wanted.batch_rows)


def _rows(path: Path, reading: Reading, expected: Sequence[str]) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_CHARACTERS))
    with open_text(path, reading) as file:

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


CSV = Format((".csv", ".txt", ".tab"), _read, partial(_write, separator=","))
TSV = Format((".tsv",), _read, partial(_write, separator="\t"))

"""The one reader of tables, from files of any format, data frames and JSON objects."""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ordinate import limits
from ordinate.errors import OrdinateError, listed, quoted
from ordinate.io.formats.format import Format, Wanted, frame_batches
from ordinate.io.formats.registry import READABLE, WRITABLE
from ordinate.io.frames import as_polars
from ordinate.io.records import Records
from ordinate.settings.sections import Reading
from ordinate.sources import Source
from ordinate.tables.table import Table, stacked

_BATCH_ROWS = 100_000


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
    wanted = Wanted(reading, expected, batch_rows, most_rows)
    if isinstance(source, Records):
        batches = iter([source.table(range(1, len(source.objects) + 1), expected)])
    elif isinstance(source, str | os.PathLike):
        batches = _format_of(Path(source)).read(Path(source), wanted)
    else:
        batches = frame_batches(frame_name, as_polars(source).lazy(), wanted)
    rows = 0
    for batch in batches:
        rows += len(batch)
        wanted.refuse_rows(batch.name, rows)
        yield replace(batch, missing=reading.missing)


def _format_of(path: Path) -> Format:
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise OrdinateError(f"{path} {problem}.\nGive the path of a table.")
    if (suffix := path.suffix.lower()) not in READABLE:
        *others, last = WRITABLE
        raise OrdinateError(
            f"{path}: {quoted(suffix)} is not a table format that Ordinate reads.\n"
            f"Save it as {listed(others)} or {last}."
        )
    return READABLE[suffix]

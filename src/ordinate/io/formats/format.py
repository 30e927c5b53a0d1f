"""What a file format offers, and the steps that several share."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple, TextIO

import numpy as np
import polars as pl

from ordinate import limits
from ordinate.errors import OrdinateError
from ordinate.io.grid import HEADER_SEARCH_ROWS
from ordinate.settings.sections import Reading
from ordinate.tables.table import Table

_SLICE_ROWS = 16_384


class Wanted(NamedTuple):
    """What a caller wants of a table."""

    reading: Reading
    expected: Sequence[str]
    """Names and globs of columns, which help to find the header."""
    batch_rows: int
    most_rows: int

    def refuse_rows(self, name: str, rows: int) -> None:
        limits.refuse_over(self.most_rows, rows, f"Rows in {name}", "Use a sample of them.")


class Format(NamedTuple):
    suffixes: tuple[str, ...]
    """All are read, and the first is written."""
    read: Callable[[Path, Wanted], Iterator[Table]]
    """Yields batches: always a first one, even of no rows."""
    write: Callable[[Iterable[pl.DataFrame], BinaryIO], None]
    has_other_tables: Callable[[Path], bool] = lambda _: False


def refuse_many_lines(path: Path, wanted: Wanted, quote: str | None) -> None:
    """Counting is far quicker than reading. A file that defeats it is counted as it is read."""
    if path.stat().st_size > 2 * wanted.most_rows:
        with suppress(pl.exceptions.PolarsError):
            rows = pl.scan_csv(path, quote_char=quote, infer_schema=False, glob=False)
            lines = rows.select(pl.len()).collect().item()
            if lines > wanted.most_rows + HEADER_SEARCH_ROWS:
                wanted.refuse_rows(str(path), lines)


@contextmanager
def open_text(path: Path, reading: Reading) -> Iterator[TextIO]:
    with path.open("rb") as raw:
        encoding = reading.encoding or json.detect_encoding(raw.read(4))
    try:
        with path.open(encoding=encoding, newline="") as file:
            yield file
    except UnicodeError as error:
        raise OrdinateError(
            f"{path} is not {encoding} text ({error}).\nSave it as UTF-8, or name its encoding: "
            "Excel for Windows in Western languages writes --encoding=cp1252."
        ) from error


def unreadable(path: Path, kind: str, error: Exception) -> OrdinateError:
    cause = str(error).splitlines()[0]
    return OrdinateError(f"{path} cannot be read as {kind}: {cause}\nSave or export it again.")


def frame_batches(name: str, frame: pl.LazyFrame, wanted: Wanted) -> Iterator[Table]:
    rows = frame.select(pl.len()).collect().item()
    wanted.refuse_rows(name, rows)
    # Reading a slice decodes its whole row group, so slices are much longer than small batches.
    step = wanted.batch_rows * max(1, _SLICE_ROWS // wanted.batch_rows)
    for start in range(0, max(rows, 1), step):
        piece = frame.slice(start, step).collect()
        for first in range(0, max(len(piece), 1), wanted.batch_rows):
            batch = piece.slice(first, wanted.batch_rows)
            yield Table(name, batch, start + first + 1 + np.arange(len(batch)))

"""What a file format offers, and the steps that several share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import BinaryIO, NamedTuple

import numpy as np
import polars as pl

from ordinate import limits
from ordinate.io.grid import HEADER_SEARCH_ROWS
from ordinate.io.input_file import InputFile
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
    read: Callable[[InputFile, Wanted], Iterator[Table]]
    """Yields batches: always a first one, even of no rows."""
    write: Callable[[Iterable[pl.DataFrame], BinaryIO], None]
    also_reads: tuple[str, ...] = ()
    is_text: bool = True
    """Only then can a file be compressed as a whole."""
    has_other_tables: Callable[[InputFile], bool] = lambda _: False


def check_lines(file: InputFile, wanted: Wanted, quote: bytes | None = None) -> None:
    """Refuse a file of too many rows, and a compressed one that is damaged or swells too far.

    Counting is far quicker than reading. A line break between two of `quote` ends no row.
    """
    if not file.compression and file.path.stat().st_size <= 2 * wanted.most_rows:
        return
    lines = 0
    is_quoted = False
    for block in file.blocks():
        parts = block.split(quote) if quote else [block]
        lines += b"".join(parts[is_quoted::2]).count(b"\n")
        is_quoted ^= len(parts) % 2 == 0
        if lines > wanted.most_rows + HEADER_SEARCH_ROWS:
            wanted.refuse_rows(file.name, lines)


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

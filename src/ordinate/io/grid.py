"""From rows of cells as people lay them out to tables: titles, empty rows and totals."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
import polars as pl

from ordinate.errors import OrdinateError, listed, quoted
from ordinate.progress import note
from ordinate.tables.mixed import mixed_column, with_texts
from ordinate.tables.names import asks_for, is_glob, plain
from ordinate.tables.spelling import to_numbers
from ordinate.tables.table import Table, stacked

Row = Sequence[str]

HEADER_SEARCH_ROWS = 40
_CHUNK_ROWS = 4096
_BATCH_BYTES = 30_000_000
_TOTAL = re.compile(
    r"((grand|overall|class|group|course) )?(totals?|sum|average|avg|mean|median):?"
    r"|points possible|max(imum)? (points|marks)",
    re.IGNORECASE,
)
_SUMMARY_ROWS = 5
"""Gradebooks put their summaries within so many rows of the header or the end."""


class Number(str):
    """The text of a cell that a spreadsheet holds as a number."""


def header_evidence(row: Row, expected: Sequence[str]) -> tuple[int, int]:
    """How like the header a row is: the expected names or globs it holds, then its filled cells."""
    cells = [plain(cell[:500]) for cell in row if cell.strip()]
    names = {plain(name) for name in expected}
    found = sum(any(asks_for(name, cell) for cell in cells) for name in names)
    return found, len(cells)


def find_header(head: Sequence[Row], expected: Sequence[str]) -> tuple[int, tuple[int, int]]:
    """The header's place among a file's first rows, and the evidence for it."""
    evidence = [header_evidence(row, expected) for row in head] or [(0, 0)]
    most_found = max(found for found, _ in evidence)
    widest = max(filled for found, filled in evidence if found == most_found)
    # Not the widest itself: a header may leave an index column unnamed.
    is_like = [found == most_found and filled >= widest * 0.6 for found, filled in evidence]
    place = is_like.index(True)
    return place, evidence[place]


def tables_from_grid(
    name: str, rows: Iterable[Row], expected: Sequence[str], batch_rows: int, can_shift: bool = True
) -> Iterator[Table]:
    """Yield the rows under the header in batches: always one batch, even if it is empty.

    Cells `can_shift` where a stray separator splits one. Past a sheet's header they are only notes.
    """
    rows = iter(rows)
    head = list(islice(rows, HEADER_SEARCH_ROWS))
    place, (_, filled) = find_header(head, expected)
    if not filled:
        raise OrdinateError(f"{name} is empty.\nSave or export it again.")
    if any("".join(row).strip() for row in head[:place]):
        note(f"{name}: the header is row {place + 1}; the rows above it are skipped.")
    header = [cell.strip() for cell in head[place]]
    while not header[-1]:
        header.pop()
    if can_shift:
        header = _without_unfilled(name, header, head[place + 1 :], expected)
    width = len(header)
    rest = chain(head[place + 1 :], rows)
    number = place + 2
    chunks: list[Table] = []
    filled_rows = 0
    # Few rows at a time, because Python's collector walks all live lists again and again.
    while chunk := list(islice(rest, min(_CHUNK_ROWS, batch_rows - sum(map(len, chunks))) or 1)):
        if set(map(len, chunk)) != {width}:
            numbered = enumerate(chunk, number)
            chunk = [_trimmed(name, n, r if can_shift else r[:width], width) for n, r in numbered]
        table = _table(name, header, chunk, number)
        number += len(chunk)
        if len(table):
            if not filled_rows:
                _refuse_totals(table, range(min(len(table), _SUMMARY_ROWS)))
            filled_rows += len(table)
            size = sum(each.frame.estimated_size() for each in chunks)
            if sum(map(len, chunks)) == batch_rows or size > _BATCH_BYTES:
                yield stacked(chunks)
                chunks = []
            chunks.append(table)
    last = stacked(chunks or [_table(name, header, [], number)])
    if len(last):
        _refuse_totals(last, range(len(last))[-_SUMMARY_ROWS:])
        if empty := last.row_numbers[-1] - place - 1 - filled_rows:
            note(f"{name}: {empty:,} empty rows among the others are skipped, and not counted.")
    yield last


def _without_unfilled(
    name: str, header: list[str], rows: Sequence[Row], expected: Sequence[str]
) -> list[str]:
    """Mechanical Turk ends its header with columns that no row has, for a reviewer to fill in."""
    widths = Counter(len(row) for row in rows if "".join(row).strip())
    if len(widths) != 1 or widths.total() < 2 or (width := next(iter(widths))) >= len(header):
        return header
    unfilled = header[width:]
    named = [plain(each) for each in expected if not is_glob(each)]
    if width < 2 or header_evidence(unfilled, named)[0]:
        return header
    note(f"{name}: no row reaches the last columns, {listed(unfilled)}, so they are skipped.")
    return header[:width]


def _trimmed(name: str, number: int, row: Row, width: int) -> Row:
    if not "".join(row).strip():
        return [""] * width
    if len(row) < width or "".join(row[width:]).strip():
        raise OrdinateError(
            f"{name}, row {number} has {len(row)} cells where the header has {width}: "
            f"it starts {quoted(row[0])}.\nPut quotes around a cell that holds the separator or a "
            "line break, name every column that has cells, delete the row if it is not data, and "
            "check that the file is whole."
        )
    return row[:width]


def _refuse_totals(table: Table, places: range) -> None:
    """A word such as "Average" that many rows start with is an answer, and no summary."""
    frame = with_texts(table.frame)
    for place in places:
        word, *others = [cell.strip() for cell in frame.row(place) if cell.strip()] or [""]
        if not (others and _TOTAL.fullmatch(word)) or to_numbers(pl.Series(others)).has_nulls():
            continue
        near = frame.slice(max(place - 100, 0), 200)
        if sum(word in map(str.strip, row) for row in near.iter_rows()) == 1:
            raise OrdinateError(
                f"{table.name}, row {table.row_numbers[place]} starts with {quoted(word)}: it "
                "looks like a row of totals.\nDelete it or, if it is data, give the rows an id."
            )


def _table(name: str, header: Row, rows: list[Row], first: int) -> Table:
    """The rows that are not empty. `first` is the number of the first row."""
    filled = np.array([bool(row[0].strip() or "".join(row).strip()) for row in rows], bool)
    columns = zip(*rows, strict=True) if rows else [()] * len(header)
    named = {title: cells for title, cells in zip(header, columns, strict=True) if title}
    frame = pl.DataFrame([_column(title, cells) for title, cells in named.items()])
    repeated = frozenset(title for title, count in Counter(header).items() if count > 1)
    table = Table(name, frame, first + np.arange(len(rows)), repeated=repeated)
    return table if filled.all() else table.take(np.flatnonzero(filled))


def _column(title: str, cells: Row) -> pl.Series:
    if Number not in map(type, cells):
        return pl.Series(title, cells, pl.String)
    return mixed_column(title, cells, [isinstance(cell, Number) for cell in cells])

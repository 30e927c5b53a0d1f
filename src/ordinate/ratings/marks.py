"""Ratings as gradebooks and judges write them: 8.00 / 10, 40 %, or a list in one cell."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ordinate.arrays import Floats, Ints, Mask
from ordinate.errors import OrdinateError, quoted
from ordinate.progress import note
from ordinate.tables.fields import may_nest, structures
from ordinate.tables.missing_codes import refuse_cells
from ordinate.tables.mixed import json_column
from ordinate.tables.spelling import to_numbers
from ordinate.tables.table import Table

DASHES = "-", "\N{EN DASH}", "\N{EM DASH}"
"""What gradebooks show for work with no mark."""

_NUMBER = r"[+-]?\d[\d.,]*"
_MARK = (
    rf"(?i)^(?<mark>{_NUMBER})\s*(?:(?:/|out of|of)\s*(?<most>{_NUMBER})|(?<percent>%))?"
    r"\s*(?:\([^()]*\d[^()]*\))?$"
)
"""Moodle can repeat a mark in another form, in brackets."""
_COMMON_FRACTIONS = r"^(1/[24]|3/4)$"


def read_marks(table: Table, column: str) -> tuple[Floats, Mask]:
    """As `Table.numeric_cells`, where 8 / 10 is 8 and 40 % is 40."""
    numbers, other = table.numeric_cells(column)
    if not other.any():
        return numbers, other
    cells = table.cells(column)
    marks = to_numbers(cells.str.extract_groups(_MARK).struct["mark"]).to_numpy()
    numbers = np.where(other, marks, numbers)
    return numbers, other & np.isnan(numbers) & ~cells.is_in(DASHES).fill_null(False).to_numpy()


def check_units(table: Table, columns: Sequence[str], marks: Floats, task: Ints) -> None:
    """Within a task, `marks` of [rows, columns] must all be out of the same number."""
    if not any(table.numeric_cells(name)[1].any() for name in columns):
        return
    cells = [table.cells(name) for name in columns]
    parts = [each.str.extract_groups(_MARK).struct.unnest() for each in cells]
    is_percent = np.column_stack([each["percent"].is_not_null() for each in parts])
    most = np.where(is_percent, 100, np.column_stack([to_numbers(each["most"]) for each in parts]))
    is_common = np.column_stack(
        [each.str.contains(_COMMON_FRACTIONS).fill_null(False) for each in cells]
    )
    for each in np.flatnonzero(np.bincount(task) > 1):
        own = (task == each)[:, None] & ~np.isnan(marks)
        stated, bare = own & ~np.isnan(most), own & np.isnan(most)
        if not stated.any():
            continue
        values, counts = np.unique(most[stated], return_counts=True)
        usual = values[counts.argmax()]
        remedy = (
            "Put all marks on one scale or, if each assignment has its own, name it with --task."
        )
        problem = f"is not out of {usual:g}, as other marks are"
        # A spreadsheet turns 35% into 0.35.
        is_share = is_percent[stated].any() & (marks > 0) & (marks <= 1)
        wrong = (stated & (most != usual)) | (bare & ((marks > usual) | is_share))
        refuse_cells(table, columns, wrong, problem, remedy)
        if bare.any() and is_common[stated].all():
            problem = "could be a part of a point, or a mark out of some points"
            refuse_cells(table, columns, stated, problem, "Write it as a plain number, like 0.5.")


def refuse_unreadable(table: Table, column: str, where: Mask, error: OrdinateError) -> None:
    """Raise the `error` about some cells, unless the user has said that they are unrated."""
    if not table.reading.skip_unreadable:
        switch = "To count all such cells as unrated, add --skip-unreadable."
        raise OrdinateError(f"{error.args[0]} {switch}")
    example = quoted(table.cells(column).filter(where)[0])
    note(f"{column}: {where.sum():,} cells such as {example} cannot be read, and count as unrated.")


def without_lists(table: Table, columns: Sequence[str]) -> tuple[Table, Ints] | None:
    """Where cells list several ratings: a table with each in a row, and the row that it came from.

    It has only the first of `columns`, which holds the ratings of all.
    """
    if not any(may_nest(table.frame[name]) for name in columns):
        return None
    cells = zip(*(structures(table.frame[name]) for name in columns), strict=True)
    lists = [
        [x for cell in row for x in (cell if isinstance(cell, list) else [cell])] for row in cells
    ]
    rows = np.repeat(np.arange(len(table)), [len(each) for each in lists])
    ratings = json_column(columns[0], [rating for each in lists for rating in each])
    return replace(table.take(rows), frame=ratings.to_frame()), rows

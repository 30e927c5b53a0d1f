"""Workbooks. A sheet's cells are read as the text that a CSV export would give them."""

import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from typing import BinaryIO
from zipfile import BadZipFile

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from ordinate import limits
from ordinate.errors import OrdinateError, listed, quoted
from ordinate.io.formats.cells import flattened
from ordinate.io.formats.format import Format, Wanted
from ordinate.io.grid import HEADER_SEARCH_ROWS, Number, Row, find_header, tables_from_grid
from ordinate.io.input_file import InputFile
from ordinate.tables.mixed import as_text, concatenated, python_values, with_texts
from ordinate.tables.names import plain
from ordinate.tables.table import Table

_WHOLE_UP_TO = 1e16
_SHEET_ROWS = 1_048_575
_CELL_CHARACTERS = 32_767


def _read(file: InputFile, wanted: Wanted) -> Iterator[Table]:
    try:
        file.refuse_swelling_archive()
        rows = _sheet_rows(file.path, wanted.reading.sheet, wanted.expected)
    except (CalamineError, BadZipFile) as error:
        raise file.unreadable("a spreadsheet", error) from error
    return tables_from_grid(file.name, rows, wanted.expected, wanted.batch_rows, can_shift=False)


def _sheet_rows(path: Path, wanted: str | None, expected: Sequence[str]) -> Iterator[Row]:
    """The `wanted` sheet or, with none, the visible one that has the `expected` columns."""
    with CalamineWorkbook.from_path(path) as book:
        names = book.sheet_names
        if wanted is not None:
            names = [name for name in names if plain(name) == plain(wanted)]
        elif len(names) > 1:
            names = _likeliest(book, expected)
        if len(names) != 1:
            problem = "more than one sheet that could be the table" if names else "no such sheet"
            raise OrdinateError(
                f"{path} has {problem}.\nName one with --sheet: {listed(book.sheet_names)}. "
                "For a log, save its sheet as a file of its own."
            )
        return _rows(book, names[0])


def _likeliest(book: CalamineWorkbook, expected: Sequence[str]) -> list[str]:
    evidence = {}
    for sheet in book.sheets_metadata:
        if sheet.visible == SheetVisibleEnum.Visible:
            head = list(_rows(book, sheet.name, HEADER_SEARCH_ROWS))
            _, (found, filled) = find_header(head, expected)
            evidence[sheet.name] = found, filled > 0
    return [name for name, each in evidence.items() if each == max(evidence.values())]


def _rows(book: CalamineWorkbook, name: str, most: int | None = None) -> Iterator[Row]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    rows = sheet.to_python(skip_empty_area=False, nrows=most, preserve_errors=True)
    left = sheet.start[1] if sheet.start else 0
    return ([_spelt(cell) for cell in row[left:]] for row in rows)


def _spelt(cell: object) -> str:
    match cell:
        case str():
            return cell
        case bool():
            return str(cell).lower()
        case int() | float():
            is_whole = cell % 1 == 0 and abs(cell) < _WHOLE_UP_TO
            # A spreadsheet shows 15 digits. Those past them are the rounding of its sums.
            return Number(int(cell) if is_whole else f"{cell:.15g}")
        case timedelta():
            return _spelt(cell.total_seconds())
        case CellError():
            return cell.value
    return str(cell)


def _write(batches: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    from xlsxwriter import Workbook

    frame = concatenated(list(map(flattened, batches)))
    remedy = "Write .csv or .parquet instead."
    limits.refuse_over(_SHEET_ROWS, len(frame), "Rows in an Excel sheet", remedy)
    for column in with_texts(frame).select(pl.col(pl.String)):
        # Excel counts an emoji, like any character past the first 65,536, as two.
        sizes = column.str.len_chars() + column.str.count_matches(r"[^\x00-\uFFFF]")
        what = f"Characters in an Excel cell, column {quoted(column.name)}"
        longest = sizes.fill_null(0).to_numpy().max(initial=0)
        limits.refuse_over(_CELL_CHARACTERS, longest, what, remedy)
    with Workbook(whole := io.BytesIO(), {"nan_inf_to_errors": True, "in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for place, column in enumerate(frame):
            sheet.write_string(0, place, column.name)
            sheet.set_column(place, place, max(10, len(column.name) + 2))
            cells = zip(python_values(column), as_text(column), strict=True)
            for row, (value, text) in enumerate(cells, start=1):
                if type(value) in (int, float, Decimal) and abs(value) < 1e15:
                    sheet.write_number(row, place, value)
                elif value is not None:  # Excel would round a longer number, such as an id
                    sheet.write_string(row, place, str(text))
    file.write(whole.getvalue())


def _has_several_sheets(file: InputFile) -> bool:
    with CalamineWorkbook.from_path(file.path) as book:
        return len(book.sheet_names) > 1


FORMAT = Format(
    (".xlsx",),
    _read,
    _write,
    also_reads=(".xlsm", ".xls", ".ods"),
    is_text=False,
    has_other_tables=_has_several_sheets,
)

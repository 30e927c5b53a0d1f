"""A workbook's sheet as rows of cells, with the text that a CSV export would give them."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from pathlib import Path

from python_calamine import CalamineWorkbook, CellError, SheetVisibleEnum

from ordinate.errors import OrdinateError, listed
from ordinate.tables.grid import HEADER_SEARCH_ROWS, Number, Row, find_header
from ordinate.tables.table import plain

_WHOLE_UP_TO = 1e16


def sheet_rows(path: Path, wanted: str | None, expected: Sequence[str]) -> Iterator[Row]:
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

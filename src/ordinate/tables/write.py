"""Writing tables in the format that a file's extension names, with text kept as text."""

import io
import sys
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path
from typing import BinaryIO

import polars as pl
from pydantic_core import to_json

from ordinate import limits
from ordinate.errors import quoted
from ordinate.files import atomic, remove, remove_partials
from ordinate.tables.mixed import MIXED, as_text, concatenated, python_values, with_texts

FORMATS = (".csv", ".tsv", ".jsonl", ".parquet", ".xlsx")
_PART_BYTES = 20_000_000
_SHEET_ROWS = 1_048_575
_CELL_CHARACTERS = 32_767


def write_table(batches: Iterable[pl.DataFrame], path: Path | None) -> None:
    """Write to `path`, which appears only once it is whole, or as CSV to standard output."""
    if path is None:
        _write_delimited(batches, sys.stdout.buffer, ",")
        return
    suffix = path.suffix.lower()
    remove_partials(path)
    with atomic(path) as partial, partial.open("wb") as file:
        if suffix == ".xlsx":
            _write_sheet(concatenated(list(map(_flat, batches))), file)
        elif suffix == ".parquet":
            scratch = partial.with_name(f"{partial.name}-parts")
            _write_parquet(map(with_texts, batches), file, scratch)
        elif suffix == ".jsonl":
            for batch in batches:
                _write_json_lines(batch, file)
        else:
            _write_delimited(batches, file, "\t" if suffix == ".tsv" else ",")


def _write_parquet(batches: Iterable[pl.DataFrame], file: BinaryIO, scratch: Path) -> None:
    """Batches wait on disk and not in memory. A column's type is known only after the last."""
    scratch.mkdir()
    try:
        parts, waiting = list[pl.LazyFrame](), list[pl.DataFrame]()
        for batch in batches:
            waiting.append(batch)
            if sum(each.estimated_size() for each in waiting) > _PART_BYTES:
                pl.concat(waiting, how="vertical_relaxed").write_parquet(scratch / str(len(parts)))
                parts, waiting = (
                    [*parts, pl.scan_parquet(scratch / str(len(parts)), glob=False)],
                    [],
                )
        pl.concat(
            [*parts, *(each.lazy() for each in waiting)], how="vertical_relaxed"
        ).sink_parquet(file)
    except pl.exceptions.ComputeError as error:  # how polars reports a full disk
        raise OSError(f"a Parquet file cannot be written: {error}") from error
    finally:
        remove(scratch)


def _write_delimited(batches: Iterable[pl.DataFrame], file: BinaryIO, separator: str) -> None:
    for place, batch in enumerate(batches):
        names = _not_formulas(pl.Series(batch.columns))
        guarded = pl.DataFrame(
            [
                (_not_formulas(column) if column.dtype == pl.String else column).alias(name)
                for name, column in zip(names, with_texts(_flat(batch)), strict=True)
            ]
        )
        file.write(guarded.write_csv(separator=separator, include_header=place == 0).encode())
    file.flush()


def _write_json_lines(batch: pl.DataFrame, file: BinaryIO) -> None:
    if all(_is_plain(dtype) for dtype in batch.dtypes):
        batch.write_ndjson(file)
        return
    for row in zip(*map(python_values, batch), strict=True):
        file.write(_as_json(dict(zip(batch.columns, row, strict=True))) + b"\n")


def _is_plain(dtype: pl.DataType) -> bool:
    """Whether every format has a way to write this type in one cell."""
    return not dtype.is_nested() and dtype not in (pl.Duration, pl.Binary, pl.Object)


def _as_json(value: object) -> bytes:
    """Bytes are written in hexadecimal, and times and durations as ISO 8601 has them."""
    return to_json(value, bytes_mode="hex", inf_nan_mode="null", serialize_unknown=True)


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    """Spell out as text whatever a cell cannot hold, such as lists and bytes."""

    def spelt(column: pl.Series) -> pl.Series:
        if column.dtype in (pl.Categorical, pl.Enum):
            return column.cast(pl.String)
        if column.dtype == MIXED or _is_plain(column.dtype):
            return column
        values = column.to_list()
        texts = [None if each is None else _as_json(each).decode().strip('"') for each in values]
        return pl.Series(column.name, texts, pl.String)

    return pl.DataFrame(list(map(spelt, frame)))


def _not_formulas(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run. Numbers and ids stay whole."""
    runs = cells.str.contains(r"^\s*[=+\-@]") & ~cells.str.contains(r"^[+\-@]([\w.,\-]*|\++)$")
    return ("'" + cells).zip_with(runs.fill_null(False), cells)


def _write_sheet(frame: pl.DataFrame, file: BinaryIO) -> None:
    from xlsxwriter import Workbook

    remedy = "Write .csv or .parquet instead."
    limits.refuse_over(_SHEET_ROWS, len(frame), "Rows in an Excel sheet", remedy)
    for column in with_texts(frame).select(pl.col(pl.String)):
        # Excel counts an emoji, like any character past the first 65,536, as two.
        sizes = column.str.len_chars() + column.str.count_matches(r"[^\x00-\uFFFF]")
        what = f"Characters in an Excel cell, column {quoted(column.name)}"
        limits.refuse_over(
            _CELL_CHARACTERS, sizes.fill_null(0).to_numpy().max(initial=0), what, remedy
        )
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

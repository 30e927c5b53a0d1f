"""Writing tables in the format that a file's extension names, with text kept as text."""

import io
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import BinaryIO

import polars as pl

from ordinate import limits
from ordinate.errors import OrdinateError, listed, quoted
from ordinate.files import atomic, remove

FORMATS = (".csv", ".tsv", ".jsonl", ".parquet", ".xlsx")
_PART_BYTES = 20_000_000
_SHEET_ROWS = 1_048_575
_CELL_CHARACTERS = 32_767


def check_destination(
    path: Path | None,
    inputs: Iterable[object],
    formats: Sequence[str] = FORMATS,
    flag: str = "--out",
) -> None:
    """Refuse, before any slow work, a place that cannot take the output or that holds an input."""
    if path is None:
        return
    if path.suffix.lower() not in formats or path.is_dir():
        raise OrdinateError(
            f"{flag} {path} must be a file that ends in {listed(formats, separator=' or ')}."
        )
    sources = [Path(source) for source in inputs if isinstance(source, str | os.PathLike)]
    if path.exists() and any(source.exists() and path.samefile(source) for source in sources):
        raise OrdinateError(f"{flag} {path} is also an input.\nWrite to another file.")


def write_table(batches: Iterable[pl.DataFrame], path: Path | None) -> None:
    """Write to `path`, which appears only once it is whole, or as CSV to standard output."""
    if path is None:
        _write_delimited(batches, sys.stdout.buffer, ",")
        return
    suffix = path.suffix.lower()
    with atomic(path) as partial, partial.open("wb") as file:
        if suffix == ".xlsx":
            _write_sheet(pl.concat(batches, how="vertical_relaxed"), file)
        elif suffix == ".parquet":
            _write_parquet(batches, file, partial.with_name(f"{partial.name}-parts"))
        elif suffix == ".jsonl":
            for batch in batches:
                batch.write_ndjson(file)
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
                for name, column in zip(names, _flat(batch), strict=True)
            ]
        )
        file.write(guarded.write_csv(separator=separator, include_header=place == 0).encode())
    file.flush()


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    """Spell out categories, lists and structs as text, which is all that a cell can hold."""
    return frame.with_columns(
        pl.struct(column).struct.json_encode().alias(column.name)
        if column.dtype.is_nested()
        else column.cast(pl.String)
        for column in frame
        if column.dtype.is_nested() or column.dtype in (pl.Categorical, pl.Enum)
    )


def _not_formulas(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run. Numbers and ids stay whole."""
    runs = cells.str.contains(r"^\s*[=+\-@]") & ~cells.str.contains(r"^[+\-@]([\w.,\-]*|\++)$")
    return ("'" + cells).zip_with(runs.fill_null(False), cells)


def _write_sheet(frame: pl.DataFrame, file: BinaryIO) -> None:
    from xlsxwriter import Workbook

    remedy = "Write .csv or .parquet instead."
    frame = _flat(frame)
    limits.refuse_over(_SHEET_ROWS, len(frame), "Rows in an Excel sheet", remedy)
    for column in frame.select(pl.col(pl.String).str.len_chars().max().fill_null(0)):
        what = f"Characters in an Excel cell, column {quoted(column.name)}"
        limits.refuse_over(_CELL_CHARACTERS, column.item(), what, remedy)
    with Workbook(whole := io.BytesIO(), {"nan_inf_to_errors": True, "in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for place, column in enumerate(frame):
            sheet.write_string(0, place, column.name)
            sheet.set_column(place, place, max(10, len(column.name) + 2))
            for row, value in enumerate(column, start=1):
                if value is not None and column.dtype.is_numeric() and abs(value) < 1e15:
                    sheet.write_number(row, place, value)
                elif value is not None:  # Excel would round a longer number, such as an id
                    sheet.write_string(row, place, str(value))
    file.write(whole.getvalue())

"""Parquet."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import polars as pl

from ordinate.io.formats.format import Format, Wanted, frame_batches
from ordinate.io.input_file import InputFile
from ordinate.storage.files import remove
from ordinate.tables.json_types import JsonTypes
from ordinate.tables.table import Table

_PART_BYTES = 20_000_000


def _read(file: InputFile, wanted: Wanted) -> Iterator[Table]:
    try:
        yield from frame_batches(file.name, pl.scan_parquet(file.path, glob=False), wanted)
    except pl.exceptions.PolarsError as error:
        raise file.unreadable("Parquet", error) from error


def _write(batches: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    """Batches wait on disk and not in memory. A column's type is known only after the last."""
    scratch = Path(f"{file.name}-parts")
    scratch.mkdir()
    parts: list[pl.LazyFrame] = []
    waiting: list[pl.DataFrame] = []
    types = JsonTypes()
    try:
        for batch in batches:
            waiting.append(types.noted(batch))
            if sum(each.estimated_size() for each in waiting) > _PART_BYTES:
                place = scratch / str(len(parts))
                pl.concat(waiting, how="vertical_relaxed").write_parquet(place)
                parts.append(pl.scan_parquet(place, glob=False))
                waiting.clear()
        parts += [each.lazy() for each in waiting]
        pl.concat(parts, how="vertical_relaxed").with_columns(types.decoders()).sink_parquet(file)
    except pl.exceptions.ComputeError as error:  # how polars reports a full disk
        raise OSError(f"a Parquet file cannot be written: {error}") from error
    finally:
        remove(scratch)


FORMAT = Format((".parquet", ".pq"), _read, _write, is_text=False)

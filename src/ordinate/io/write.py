"""Writing a table in the format that its file's extension names."""

import sys
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from ordinate.io.formats.registry import WRITABLE
from ordinate.storage.files import atomic, remove_partials


def write_table(batches: Iterable[pl.DataFrame], path: Path | None) -> None:
    """Write to `path`, which appears only once it is whole, or as CSV to standard output."""
    if path is None:
        WRITABLE[".csv"].write(batches, sys.stdout.buffer)
        return
    remove_partials(path)
    with atomic(path) as partial, partial.open("wb") as file:
        WRITABLE[path.suffix.lower()].write(batches, file)

"""Writing a table in the format that its file's extension names."""

import sys
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

import polars as pl

from ordinate.io.compression import packing, suffixes_of
from ordinate.io.formats.registry import WRITABLE
from ordinate.storage.files import atomic, remove_partials


def write_table(batches: Iterable[pl.DataFrame], path: Path) -> None:
    """The file appears only once it is whole."""
    suffix, compression = suffixes_of(path)
    remove_partials(path)
    with (
        atomic(path) as partial,
        partial.open("wb") as file,
        packing(file, compression) if compression else nullcontext(file) as stream,
    ):
        WRITABLE[suffix].write(batches, stream)


def print_table(batches: Iterable[pl.DataFrame], suffix: str) -> None:
    WRITABLE[suffix].write(batches, sys.stdout.buffer)
    sys.stdout.buffer.flush()

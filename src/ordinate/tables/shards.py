"""A folder or a glob as the files of a corpus."""

import glob
import os
from dataclasses import dataclass
from pathlib import Path

from ordinate.errors import OrdinateError, listed
from ordinate.tables.frames import Source

_TABLES = {".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".pq", ".xlsx", ".xls", ".ods"}


@dataclass(frozen=True)
class Shard:
    source: Source
    name: Path = Path()
    """Its path below the folder, or below the part of the glob that is no pattern."""


def find_shards(table: Source, but: Path | None = None) -> list[Shard]:
    """The files in order of name, without those in `but`. A file or a frame is one shard."""
    if not isinstance(table, str | os.PathLike):
        return [Shard(table)]
    path = root = Path(table)
    if path.is_file() or not (path.is_dir() or glob.has_magic(str(path))):
        return [Shard(path, Path(path.name))]
    if path.is_dir():
        files = [file for file in path.rglob("*") if file.suffix.lower() in _TABLES]
    else:
        root = next(each for each in path.parents if each.is_dir())
        files = list(root.glob(str(path.relative_to(root))))
    shards = [
        Shard(file, file.relative_to(root))
        for file in sorted(files)
        if file.is_file()
        # Hidden files, Spark's markers and Excel's locks are no data.
        and not any(part.startswith((".", "_", "~$")) for part in file.relative_to(root).parts)
        and not (but and file.resolve().is_relative_to(but.resolve()))
    ]
    if not shards:
        raise OrdinateError(
            f"{table} holds no table to rate.\nOrdinate reads {listed(sorted(_TABLES))}."
        )
    return shards

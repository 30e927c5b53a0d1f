"""JSON Lines: an object on each line."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from ordinate.errors import OrdinateError, quoted
from ordinate.io.formats.cells import is_plain, json_bytes
from ordinate.io.formats.format import Format, Wanted, open_text, refuse_many_lines
from ordinate.io.records import Records
from ordinate.settings.sections import Reading
from ordinate.tables.mixed import python_values
from ordinate.tables.table import Table, plain


def _read(path: Path, wanted: Wanted) -> Iterator[Table]:
    refuse_many_lines(path, wanted, quote=None)
    reading, expected, batch_rows, _ = wanted
    lines = _objects(path, reading)
    batch = list(islice(lines, batch_rows))
    names = list(expected) if not batch else []  # a file of no lines has any column
    if len(batch) == batch_rows:
        names = _later_keys(path, reading, expected, batch)
    while True:
        records = Records(str(path), [each for _, each in batch], names)
        table = records.table([number for number, _ in batch], expected)
        names = table.frame.columns
        yield table
        if not (batch := list(islice(lines, batch_rows))):
            return


def _later_keys(
    path: Path, reading: Reading, expected: Sequence[str], first: list[tuple[int, dict[str, Any]]]
) -> list[str]:
    """The expected keys that only lines past the `first` have: they are columns of those too."""
    lacking = set(map(plain, expected))
    lacking -= set(map(plain, {key for _, each in first for key in each}))
    found = []
    seen = set[str]()
    for _, each in islice(_objects(path, reading), len(first), None) if lacking else ():
        found += [key for key in each.keys() - seen if plain(key) in lacking]
        seen.update(each)
        if len(found) >= len(lacking):
            break
    return found


def _objects(path: Path, reading: Reading) -> Iterator[tuple[int, dict[str, Any]]]:
    with open_text(path, reading) as file:
        for number, line in enumerate(file, start=1):
            if line.strip():
                yield number, _record(path, number, line)


def _record(path: Path, number: int, line: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except ValueError, RecursionError:
        record = None
    if not isinstance(record, dict):
        raise OrdinateError(
            f"{path}, row {number}: {quoted(line.strip())} is not a JSON object.\n"
            "JSON Lines holds one whole object on each line."
        )
    return record


def _write(batches: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    for batch in batches:
        if all(map(is_plain, batch.dtypes)):
            batch.write_ndjson(file)
        else:
            for row in zip(*map(python_values, batch), strict=True):
                file.write(json_bytes(dict(zip(batch.columns, row, strict=True))) + b"\n")


FORMAT = Format((".jsonl", ".ndjson"), _read, _write)

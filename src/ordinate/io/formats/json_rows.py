"""JSON: an object on each line, or an array of objects. Tools give either one either extension."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import compress, islice
from typing import Any, BinaryIO

import polars as pl

from ordinate.errors import OrdinateError, quoted
from ordinate.io.formats.cells import is_plain, json_bytes
from ordinate.io.formats.format import Format, Wanted, check_lines
from ordinate.io.frames import as_columns
from ordinate.io.input_file import InputFile
from ordinate.io.records import Records, refuse_many_columns
from ordinate.tables.mixed import absent_rows, python_values
from ordinate.tables.names import asks_for, is_glob, plain
from ordinate.tables.table import Table

_Numbered = Iterator[tuple[int, dict[str, Any]]]
"""Objects, each with the number of its row."""


def _read(file: InputFile, wanted: Wanted) -> Iterator[Table]:
    # An indented array has many lines to a row.
    check_lines(file, wanted._replace(most_rows=sys.maxsize) if file.suffix == ".json" else wanted)
    if _has_an_object_on_each_line(file, wanted):
        return object_batches(file.name, partial(_lines, file, wanted), wanted)
    rows = _rows_of_a_document(file, wanted)
    return object_batches(file.name, partial(numbered_objects, file.name, rows), wanted)


def object_batches(name: str, objects: Callable[[], _Numbered], wanted: Wanted) -> Iterator[Table]:
    """`objects` starts from the first each time."""
    rows = objects()
    batch = list(islice(rows, wanted.batch_rows))
    names = []
    if not batch:  # a file of no rows has any column
        names = [each for each in wanted.expected if not is_glob(each)]
    elif len(batch) == wanted.batch_rows:
        keys = list(dict.fromkeys(key for _, each in batch for key in each))
        names = keys + _later_keys(name, islice(objects(), len(batch), None), keys, wanted.expected)
    while True:
        records = Records(name, [each for _, each in batch], names)
        table = records.table([number for number, _ in batch], wanted.expected)
        names = table.frame.columns
        yield table
        if not (batch := list(islice(rows, wanted.batch_rows))):
            return


def numbered_objects(name: str, rows: Sequence[Any]) -> _Numbered:
    for number, row in enumerate(rows, start=1):
        if not isinstance(row, dict):
            raise OrdinateError(
                f"{name}, row {number}: {quoted(row)} is not an object.\n"
                'Give each row its columns by name, like {"text": "..."}.'
            )
        yield number, row


def _later_keys(
    name: str, later: _Numbered, first: list[str], expected: Sequence[str]
) -> list[str]:
    """The expected keys that only `later` rows have: they are columns of the `first` rows too."""
    lacking = set(map(plain, expected))
    found: list[str] = []
    seen = set(first)
    new = first
    while lacking := {n for n in lacking if is_glob(n) or not _has(n, new)}:
        row = next((each for _, each in later if not seen.issuperset(each)), None)
        if row is None:
            break
        new = [key for key in row if key not in seen]
        seen.update(new)
        found += [key for key in new if any(_has(each, [key]) for each in lacking)]
        refuse_many_columns(name, len(found))
    return found


def _has(name: str, keys: Sequence[str]) -> bool:
    return any(asks_for(name, plain(key)) for key in keys)


def _has_an_object_on_each_line(file: InputFile, wanted: Wanted) -> bool:
    if file.start().startswith("["):
        return False
    if file.suffix != ".json":
        return True
    with file.text(wanted.reading.encoding) as text:
        lines = list(islice(filter(str.strip, text), 2))
    return not lines or (len(lines) > 1 and _object(lines[0]) is not None)


def _lines(file: InputFile, wanted: Wanted) -> _Numbered:
    with file.text(wanted.reading.encoding) as text:
        for number, line in enumerate(text, start=1):
            if not line.strip():
                continue
            if (row := _object(line)) is None:
                raise OrdinateError(
                    f"{file.name}, row {number}: {quoted(line.strip())} is not a JSON object.\n"
                    "JSON Lines holds one whole object on each line."
                )
            yield number, row


def _object(line: str) -> dict[str, Any] | None:
    try:
        value = json.loads(line)
    except ValueError, RecursionError:
        return None
    return value if isinstance(value, dict) else None


def _rows_of_a_document(file: InputFile, wanted: Wanted) -> list[Any]:
    """An array. An object is one row, unless it holds columns or wraps rows, as `{"data": []}`."""
    with file.text(wanted.reading.encoding) as text:
        try:
            document = json.load(text)
        except (json.JSONDecodeError, RecursionError) as error:
            raise file.unreadable("JSON", error) from error
    if isinstance(document, dict):
        named = [plain(each) for each in wanted.expected if not is_glob(each)]
        arrays = [each for each in document.values() if each and isinstance(each, list)]
        if len(arrays) == 1 and not any(_has(each, list(document)) for each in named):
            document = arrays[0]
        elif (columns := as_columns(document)) and len(set(map(len, columns.values()))) == 1:
            document = [
                dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
            ]
    rows = document if isinstance(document, list) else [document]
    wanted.refuse_rows(file.name, len(rows))
    return rows


def _as_lines(batch: pl.DataFrame) -> bytes:
    if all(map(is_plain, batch.dtypes)):
        return batch.write_ndjson().encode()
    rows = zip(*map(python_values, batch), strict=True)
    present = zip(*(~absent_rows(column) for column in batch), strict=True)
    cells = (zip(batch.columns, row, strict=True) for row in rows)
    objects = (dict(compress(*each)) for each in zip(cells, present, strict=True))
    return b"".join(json_bytes(each) + b"\n" for each in objects)


def _write_lines(batches: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    for batch in batches:
        file.write(_as_lines(batch))


def _write_array(batches: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    file.write(b"[")
    for place, batch in enumerate(filter(len, batches)):
        file.write(b"," * bool(place) + b"\n" + _as_lines(batch).rstrip().replace(b"\n", b",\n"))
    file.write(b"\n]\n")


LINES = Format((".jsonl", ".ndjson"), _read, _write_lines)
ARRAY = Format((".json",), _read, _write_array)

"""The one reader of tables: from files of any format, data frames and objects, one or several."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any

from ordinate import limits
from ordinate.errors import OrdinateError, listed, quoted
from ordinate.io.documents import Documents
from ordinate.io.formats.format import Wanted, frame_batches
from ordinate.io.formats.json_rows import numbered_objects, object_batches
from ordinate.io.formats.registry import READABLE, USUAL, format_of
from ordinate.io.frames import as_polars
from ordinate.io.input_file import InputFile, standard_input
from ordinate.io.records import Records
from ordinate.io.shards import find_shards
from ordinate.progress import note, quiet
from ordinate.settings.sections import Reading
from ordinate.sources import Source
from ordinate.tables.fields import field_names, fields, holder_of
from ordinate.tables.names import is_glob, plain
from ordinate.tables.table import Table, one_file, stacked

_BATCH_ROWS = 100_000


def read_table(source: Source, reading: Reading, expected: Sequence[str] = ()) -> Table:
    """Read a whole table. The `expected` column names or globs help to find its header.

    Any of them that reach into lists and objects become columns.
    """
    wanted = Wanted(reading, expected, _BATCH_ROWS, limits.RATED_ROWS)
    parts = [stacked(list(each)) for each in _by_shard(source, wanted, "the table")]
    filled = list(filter(len, parts))
    if not filled:
        raise OrdinateError(f"{parts[0].name} has no rows of data.\nSave or export it again.")
    return _as_one(filled, expected) if len(filled) > 1 else filled[0]


def read_batches(
    source: Source,
    reading: Reading,
    expected: Sequence[str] = (),
    batch_rows: int = _BATCH_ROWS,
    most_rows: int = sys.maxsize,
    frame_name: str = "the table",
) -> Iterator[Table]:
    """Read a table a batch at a time. There is always a first batch, even of no rows.

    `Documents` are the texts in the first of the `expected` columns.
    """
    wanted = Wanted(reading, expected, batch_rows, most_rows)
    return chain.from_iterable(_by_shard(source, wanted, frame_name))


def _by_shard(source: Source, wanted: Wanted, frame_name: str) -> Iterator[Iterator[Table]]:
    rows = 0

    def counted(batches: Iterator[Table]) -> Iterator[Table]:
        nonlocal rows
        for batch in batches:
            rows += len(batch)
            wanted.refuse_rows(batch.name, rows)
            yield replace(batch, reading=wanted.reading)

    for shard in find_shards(source):
        batches = partial(_batches, shard.source, wanted, frame_name)
        yield counted(_with_fields(batches, wanted.expected))


def _batches(source: Any, wanted: Wanted, name: str) -> Iterator[Table]:
    match source:
        case Path():
            batches = _read_file(source, wanted)
            return (replace(each, files=one_file(str(source), len(each))) for each in batches)
        case str():
            file = standard_input()
            return READABLE[file.suffix].read(file, wanted)
        case Records():
            return iter([source.table(range(1, len(source.objects) + 1), wanted.expected)])
        case Documents():
            rows = range(len(source.names))
            starts = rows[:: wanted.batch_rows]
            return (source.table(wanted.expected[0], rows[s:][: wanted.batch_rows]) for s in starts)
        case list() | tuple():
            return object_batches(name, partial(numbered_objects, name, source), wanted)
    return frame_batches(name, as_polars(source).lazy(), wanted)


def _read_file(path: Path, wanted: Wanted) -> Iterator[Table]:
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise OrdinateError(f"{path} {problem}.\nGive the path of a table.")
    file = InputFile.at(path)
    if not (format := format_of(path, READABLE)):
        *others, last = USUAL
        raise OrdinateError(
            f"{path}: {quoted(file.suffix + file.compression)} is not a table format that "
            f"Ordinate reads.\nSave it as {listed(others)} or {last}."
        )
    return format.read(file, wanted)


def _with_fields(read: Callable[[], Iterator[Table]], expected: Sequence[str]) -> Iterator[Table]:
    """Every batch gets a column for each expected field that any row of the table has."""
    batches = read()
    head = [next(batches)]
    inside = [name for name in dict.fromkeys(expected) if holder_of(head[0].frame, name)]
    found = {name: field_names(head[0].frame, name) for name in inside}

    def still_open() -> list[str]:
        return [name for name in inside if is_glob(name) or not found[name]]

    if still_open() and len(head := head + list(islice(batches, 1))) > 1:
        with quiet():
            for batch in takewhile(lambda _: still_open(), islice(read(), 1, None)):
                for name in still_open():
                    found[name] = list(dict.fromkeys(found[name] + field_names(batch.frame, name)))
    names = tuple({plain(each): each for each in chain(*found.values())}.values())
    batches = chain(head, batches)
    del head  # a log's batches are large
    for batch in batches:
        frame = batch.frame.with_columns(fields(batch.frame, names))
        yield replace(batch, frame=frame, fields=names)


def _as_one(tables: Sequence[Table], expected: Sequence[str]) -> Table:
    """A column that one of them lacks would be empty there, and so change the result unseen."""
    for name in expected:
        if any(each.find(name) for each in tables):
            for each in tables:
                each.column(name)
    spellings: dict[str, str] = {}
    alike = []
    for table in tables:
        headers = table.frame.columns
        names = [spellings.setdefault(plain(header), header) for header in headers]
        if len(set(names)) == len(names):
            table = replace(table, frame=table.frame.rename(dict(zip(headers, names, strict=True))))
        alike.append(table)
    whole = stacked(alike)
    note(f"{len(whole):,} rows were read from {len(tables):,} tables.")
    return replace(whole, name=f"{tables[0].name} with {len(tables) - 1:,} more")

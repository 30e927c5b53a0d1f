"""Reading new rows as a model's fit read the rated ones."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import polars as pl

from ordinate.errors import OrdinateError, listed, quoted
from ordinate.events.log import Log, read_log
from ordinate.events.moments import END, is_date
from ordinate.inputs.inputs import Inputs, Schema
from ordinate.inputs.reading import read_inputs
from ordinate.inputs.texts import columns_of_files
from ordinate.io.documents import Documents
from ordinate.io.formats.delimited import is_a_table
from ordinate.io.read import read_batches
from ordinate.io.shards import Shard, find_shards
from ordinate.model.folder import ModelSpec
from ordinate.outputs.columns import refuse_clashes
from ordinate.progress import note
from ordinate.ratings.ids import ROW, id_columns, id_names
from ordinate.ratings.targets import names_in
from ordinate.settings.requests import RateRequest, RowsRequest
from ordinate.settings.sections import Reading
from ordinate.sources import Source
from ordinate.tables.fields import holder_of
from ordinate.tables.names import is_glob, matching, plain
from ordinate.tables.table import Table

_BATCH_ROWS = 1024


class NewRows(NamedTuple):
    table: Table
    inputs: Inputs
    log: Log | None


def shards_to_rate(spec: ModelSpec, table: Source, request: RowsRequest) -> list[Shard]:
    """For a model of texts, files may each be one of them."""
    if not spec.inputs.texts:
        return find_shards(table)
    encoding = request.reading.encoding
    shards = find_shards(table, lambda path: not is_a_table(path, encoding, spec.least_columns))
    for texts in (each.source for each in shards if isinstance(each.source, Documents)):
        if len(spec.least_columns) > 1 or spec.inputs.transcripts:
            raise OrdinateError(
                f"{texts.folder / texts.names[0]} is only a text, and the model reads "
                f"{listed(spec.columns)}.\nGive a table of those columns. Its cells can name files."
            )
        note(f"Each of the {len(texts.names):,} files in {texts.folder} is rated as one text.")
    return shards


def read_new_rows(
    spec: ModelSpec, source: Source, request: RowsRequest, keep: Sequence[str] = ()
) -> Iterator[NewRows]:
    """Each batch of a table, checked."""
    reading = spec.reading(request.reading)
    fitted = spec.recipe.columns.overridden_by(request.columns)
    # These need not be there, and a reader may search a whole file for what is expected.
    nested = [
        name for name in (*names_in([fitted.id or ""]), *fitted.of_a_history()) if "." in name
    ]
    expected = [*spec.columns, *names_in([request.columns.id or ""]), *nested, *keep]
    batches = partial(read_batches, source, reading, expected, _BATCH_ROWS)
    log = _log(spec, request, reading, batches)
    schema = of_files = None
    for batch in batches():
        schema = schema or _schema_of(batch, spec.inputs)
        for name in spec.columns_for(schema):
            batch.column(name)
        if of_files is None:
            of_files = [*schema.texts] if batch.id else columns_of_files(batch, schema)
        histories = log.histories(batch) if log else None
        yield NewRows(batch, read_inputs(batch, schema, histories, of_files), log)


def _schema_of(table: Table, schema: Schema) -> Schema:
    if not schema.pair:
        return schema
    first, second = schema.rivals
    if not table.find(first):
        raise OrdinateError(
            f"{table.name} has no column {quoted(first)}.\nName a pair's texts {quoted(first)} and "
            f"{quoted(second)}, or single texts {quoted(first)}."
        )
    return schema if table.find(second) else schema.alone


def row_ids(spec: ModelSpec, batch: Table, request: RowsRequest, first: int) -> list[pl.Series]:
    if named := request.columns.id:
        return [batch.frame[batch.column(each)] for each in id_names(batch, named)]
    return id_columns(batch, spec.recipe.columns.id, first)


def row_is_a_count(spec: ModelSpec, request: RowsRequest) -> bool:
    """Whether an id column named `row` is Ordinate's own, and not the table's."""
    return plain(request.columns.id or spec.recipe.columns.id or "") != ROW


def given_columns(
    spec: ModelSpec, batch: Table, request: RateRequest, first: int = 1
) -> list[pl.Series]:
    """The id and the kept columns. A clash of names is found here, before any slow work."""
    ids = row_ids(spec, batch, request, first)
    ours = spec.output_names(request.output)
    is_counted = row_is_a_count(spec, request) and ids[0].name == ROW
    taken = set(map(plain, ours + [ROW] * is_counted))
    kept = {}
    for name in request.keep:
        is_named = batch.find(name) or not is_glob(name)
        for header in [batch.column(name)] if is_named else _matches(batch, name):
            gives_way = plain(header) in taken and (plain(header) == ROW or not is_named)
            kept[header] = f"{header} (given)" if gives_way else header
    shown = set() if is_counted else {batch.find(each.name) for each in ids}
    given = [*ids, *(batch.frame[h].alias(name) for h, name in kept.items() if h not in shown)]
    refuse_clashes([each.name for each in given] + ours)
    return given


def _matches(batch: Table, glob: str) -> list[str]:
    """A field is part of its column, so only a glob that reaches inside that matches it."""
    inside = holder_of(batch.frame, glob)
    headers = [each for each in batch.frame.columns if inside or each not in batch.fields]
    found = list(map(batch.column, matching(glob, headers)))
    return found if found or not len(batch) else [batch.column(glob)]


def _log(
    spec: ModelSpec, request: RowsRequest, reading: Reading, batches: Callable[[], Iterator[Table]]
) -> Log | None:
    as_of, start = request.columns.as_of, request.columns.start
    if spec.inputs.log is None:
        if request.events is not None or as_of or start:
            raise OrdinateError(
                "This model was fitted without a log.\nLeave out --events, --as-of and --start."
            )
        return None
    if request.events is None:
        raise OrdinateError(
            "This model rates rows by their histories.\nGive the log with --events."
        )
    columns = spec.recipe.columns
    if start and not columns.start:
        raise OrdinateError("This model was fitted without --start.\nLeave it out.")
    if columns.every and not as_of:
        raise OrdinateError(
            "The model rates rows at any moment of their course.\n"
            "Say which with --as-of, as a date like 2025-11-03."
        )
    fitted = columns.as_of or columns.start or END
    # Under `end` nobody has been absent, which is much of what a dated model goes by.
    if as_of and as_of.casefold() == END and fitted.casefold() != END:
        raise OrdinateError(
            f"The model was fitted to dates, and `{END}` would hide from it how long "
            "each entity has been absent.\nGive --as-of a date, or a column of them."
        )
    if not as_of and is_date(own := columns.as_of or "") and not next(batches()).find(own):
        raise OrdinateError(
            f"The model was fitted as of {own}, which may not suit these rows.\n"
            "Give their moment with --as-of."
        )
    if columns.start and not start and not next(batches()).find(columns.start):
        raise OrdinateError(
            "The model needs to know when these rows' course began.\n"
            "Give --start a date, or a column of them."
        )
    times = {"as_of": as_of or columns.as_of, "start": start or columns.start, "every": None}
    return read_log(request.events, batches, columns.changed(**times), reading, spec.inputs.log)

"""Reading new rows as a model's fit read the rated ones."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import polars as pl

from ordinate.errors import OrdinateError
from ordinate.events.log import Log, read_log
from ordinate.events.moments import END, is_date
from ordinate.inputs.inputs import Inputs
from ordinate.inputs.reading import read_inputs
from ordinate.io.read import read_batches
from ordinate.model.folder import ModelSpec
from ordinate.outputs.columns import output_names, refuse_clashes
from ordinate.ratings.ids import id_column
from ordinate.settings.requests import RateRequest, RowsRequest
from ordinate.settings.sections import Reading
from ordinate.sources import Source
from ordinate.tables.table import Table

_BATCH_ROWS = 1024


class NewRows(NamedTuple):
    table: Table
    inputs: Inputs
    log: Log | None


def read_new_rows(
    spec: ModelSpec, source: Source, request: RowsRequest, keep: Sequence[str] = ()
) -> Iterator[NewRows]:
    """Each batch of a table, checked."""
    reading = spec.reading(request.reading)
    expected = [*spec.columns, *filter(None, [request.columns.id]), *keep]
    batches = partial(read_batches, source, reading, expected, _BATCH_ROWS)
    log = _log(spec, request, reading, batches)
    for batch in batches():
        for name in spec.columns:
            batch.column(name)
        histories = log.histories(batch) if log else None
        yield NewRows(batch, read_inputs(batch, spec.inputs, histories), log)


def row_ids(spec: ModelSpec, batch: Table, request: RowsRequest, first: int) -> pl.Series:
    named = request.columns.id
    return id_column(batch, batch.column(named) if named else spec.recipe.columns.id, first)


def given_columns(
    spec: ModelSpec, batch: Table, request: RateRequest, first: int = 1
) -> list[pl.Series]:
    """The id and the kept columns. A clash of names is found here, before any slow work."""
    ids = row_ids(spec, batch, request, first)
    headers = dict.fromkeys(map(batch.column, request.keep))
    given = [ids, *(batch.frame[each] for each in headers if each != batch.find(ids.name))]
    refuse_clashes([each.name for each in given] + output_names(spec.targets, request.output))
    return given


def _log(
    spec: ModelSpec, request: RowsRequest, reading: Reading, batches: Callable[[], Iterator[Table]]
) -> Log | None:
    as_of = request.columns.as_of
    if spec.inputs.log is None:
        if request.events is not None or as_of:
            raise OrdinateError(
                "This model was fitted without a log.\nLeave out --events and --as-of."
            )
        return None
    if request.events is None:
        raise OrdinateError(
            "This model rates rows by their histories.\nGive the log with --events."
        )
    columns = spec.recipe.columns
    fitted = columns.as_of or END
    # Under `end` nobody has been absent, which is much of what a dated model goes by.
    if as_of and as_of.casefold() == END and fitted.casefold() != END:
        raise OrdinateError(
            f"The model was fitted as of {fitted}, and `{END}` would hide from it how long "
            "each entity has been absent.\nGive --as-of a date, or a column of them."
        )
    if not as_of and is_date(fitted) and not next(batches()).find(fitted):
        raise OrdinateError(
            f"The model was fitted as of {fitted}, which may not suit these rows.\n"
            "Give their moment with --as-of."
        )
    columns = columns if as_of is None else columns.changed(as_of=as_of)
    return read_log(request.events, batches, columns, reading, spec.inputs.log)

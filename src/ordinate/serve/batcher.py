"""One thread that rates whatever requests are waiting, together."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import reduce
from typing import Any

import polars as pl

from ordinate.inputs.inputs import Inputs
from ordinate.io.records import Records
from ordinate.model.new_rows import given_columns, read_new_rows
from ordinate.model.runtime import Runtime
from ordinate.settings.requests import RateRequest
from ordinate.settings.sections import Output
from ordinate.tables.mixed import python_values
from ordinate.tables.table import Table, stacked

Rows = list[dict[str, Any]]
_BATCH_ROWS = 256


@dataclass(frozen=True)
class _Request:
    rows: Rows
    options: RateRequest
    answer: asyncio.Future[Rows]


@dataclass(frozen=True)
class _Checked:
    place: int
    output: Output
    table: Table
    inputs: Inputs
    given: list[pl.Series]


class Batcher:
    """Nothing waits for a batch to fill: the next batch is what arrived during the last one."""

    def __init__(self, runtime: Runtime, most_waiting: int) -> None:
        self._runtime = runtime
        self._waiting: asyncio.Queue[_Request] = asyncio.Queue(most_waiting)

    def submit(self, rows: Rows, options: RateRequest) -> asyncio.Future[Rows]:
        """Raises `asyncio.QueueFull` where too many requests are waiting."""
        request = _Request(rows, options, asyncio.get_running_loop().create_future())
        self._waiting.put_nowait(request)
        return request.answer

    async def run(self) -> None:
        with ThreadPoolExecutor(1, "ordinate") as thread:
            while True:
                batch = [await self._waiting.get()]
                while not self._waiting.empty() and sum(len(r.rows) for r in batch) < _BATCH_ROWS:
                    batch.append(self._waiting.get_nowait())
                results = await asyncio.wrap_future(thread.submit(self._rate, batch))
                for request, result in zip(batch, results, strict=True):
                    if request.answer.done():
                        continue
                    if isinstance(result, Exception):
                        request.answer.set_exception(result)
                    else:
                        request.answer.set_result(result)

    def _rate(self, requests: Sequence[_Request]) -> list[Rows | Exception]:
        """Each request is checked by itself, so that one's mistake never fails another."""
        spec = self._runtime.spec
        results: dict[int, Rows | Exception] = {}
        alike: dict[tuple[Output, int], list[_Checked]] = {}
        for place, request in enumerate(requests):
            options = request.options
            try:
                (rows,) = read_new_rows(spec, Records("rows", request.rows), options, options.keep)
                given = given_columns(spec, rows.table, options)
                checked = _Checked(place, options.output, rows.table, rows.inputs, given)
                alike.setdefault((options.output, rows.inputs.schema.sides), []).append(checked)
            except Exception as error:
                results[place] = error
        for together in alike.values():
            results |= self._rate_or_split(together)
        return [results[place] for place in range(len(requests))]

    def _rate_or_split(self, requests: Sequence[_Checked]) -> dict[int, Rows | Exception]:
        try:
            return dict(self._rate_together(requests))
        except Exception as error:
            if len(requests) == 1:
                return {requests[0].place: error}
        return {each.place: self._rate_or_split([each])[each.place] for each in requests}

    def _rate_together(self, requests: Sequence[_Checked]) -> dict[int, Rows]:
        inputs = reduce(Inputs.followed_by, (each.inputs for each in requests))
        table = stacked([each.table.only(self._runtime.spec.rule_columns) for each in requests])
        columns = self._runtime.rate(table, inputs, requests[0].output).columns
        rated = iter(pl.DataFrame(columns).to_dicts())
        return {each.place: [row | next(rated) for row in _rows(each.given)] for each in requests}


def _rows(columns: Sequence[pl.Series]) -> Rows:
    names = [column.name for column in columns]
    cells = zip(*map(python_values, columns), strict=True)
    return [dict(zip(names, row, strict=True)) for row in cells]

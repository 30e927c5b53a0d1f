"""Rating shards a batch at a time, so that memory does not grow with them."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise

import polars as pl

from ordinate.calibration.spread import COVERAGES
from ordinate.errors import OrdinateError, listed
from ordinate.inputs.gaps import Gaps
from ordinate.inputs.inputs import Inputs, Schema
from ordinate.io.shards import Shard
from ordinate.model.folder import ModelSpec
from ordinate.model.new_rows import NewRows, given_columns, read_new_rows
from ordinate.model.runtime import RatedBatch, Runtime
from ordinate.model.shift import Shift
from ordinate.progress import note, progress
from ordinate.settings.requests import RateRequest
from ordinate.settings.sections import Output
from ordinate.tables.mixed import as_text
from ordinate.tables.table import Table

RateAll = Callable[[Runtime, Iterable[tuple[Table, Inputs]], Output], Iterator[RatedBatch]]
"""Does `Runtime.rate` for each batch, here or on other machines, and keeps their order."""


def rate_here(
    runtime: Runtime, batches: Iterable[tuple[Table, Inputs]], output: Output
) -> Iterator[RatedBatch]:
    return (runtime.rate(table, inputs, output) for table, inputs in batches)


def rated_frames(
    runtime: Runtime,
    tables: Iterable[Sequence[Shard]],
    request: RateRequest,
    rate_all: RateAll = rate_here,
) -> Iterator[tuple[pl.DataFrame, bool]]:
    """Each batch, and whether it ends its shard. Each of `tables` counts its rows from 1."""
    spec = runtime.spec
    _note_wide_intervals(spec, request.output.interval)
    waiting: deque[tuple[pl.DataFrame, str, bool]] = deque()

    def to_rate() -> Iterator[tuple[Table, Inputs]]:
        for shards in tables:
            for rows, given, ends in _as_one_table(spec, shards, request):
                waiting.append((given, rows.table.name, ends))
                yield rows.table.only(spec.rule_columns), rows.inputs

    gaps = Gaps(spec.inputs)
    shifts: dict[str, Shift] = defaultdict(Shift)
    with progress("Rating") as advance:
        for batch in rate_all(runtime, to_rate(), request.output):
            given, shard, ends = waiting.popleft()
            yield given.hstack(batch.columns), ends
            gaps += batch.gaps
            shifts[shard] += batch.shift
            advance(batch.gaps.rows)
    gaps.note()
    _note_shift(spec.inputs, shifts)
    if gaps.baseless:
        fate = "get no rating"
        if request.output.ratings_only:
            fate = "are rated with no basis, since --ratings-only leaves no cell empty"
        note(f"The fit had no rating of a blank text, so {gaps.baseless:,} rows {fate}.")


def _as_one_table(
    spec: ModelSpec, shards: Sequence[Shard], request: RateRequest
) -> Iterator[tuple[NewRows, pl.DataFrame, bool]]:
    done = 0
    layouts: set[tuple[tuple[str, bool], ...]] = set()
    for shard in shards:
        batches = read_new_rows(spec, shard.source, request, request.keep)
        for rows, following in pairwise(chain(batches, [None])):
            assert rows
            given = pl.DataFrame(given_columns(spec, rows.table, request, first=done + 1))
            if done and not len(given):
                continue  # an empty shard adds nothing, whatever its columns
            layouts.add(tuple((each.name, as_text(each).dtype.is_nested()) for each in given))
            if len(layouts) > 1:
                raise OrdinateError(
                    f"{rows.table.name} differs from the rows before it in its id or its kept "
                    "columns.\nGive them all the same ones, or give --out a folder."
                )
            done += len(given)
            yield rows, given, following is None


def _note_shift(schema: Schema, by_shard: Mapping[str, Shift]) -> None:
    """Name the odd shards, which many good ones would hide. Then judge the rest together."""
    odd = {name: warning for name, each in by_shard.items() if (warning := each.warning(schema))}
    if len(odd) == len(by_shard):
        odd = {}
    if odd:
        first, *others = odd
        note(f"{first}: {odd[first]}" + f" Other odd files: {listed(others, 5)}" * bool(others))
    rest = sum((each for name, each in by_shard.items() if name not in odd), Shift())
    if warning := rest.warning(schema):
        note(warning)


def _note_wide_intervals(spec: ModelSpec, coverage: float | None) -> None:
    if coverage and not all(each.reaches(coverage) for task in spec.spreads for each in task):
        stored = min((each for each in COVERAGES if each >= coverage - 1e-9), default=coverage)
        note(
            f"An interval of {coverage:g} needs {math.ceil(stored / (1 - stored) - 1e-6)} "
            "rated rows of a target. Where the fit had fewer, it is the whole scale."
        )

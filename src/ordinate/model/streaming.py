"""Rating shards a batch at a time, so that memory does not grow with them."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np
import polars as pl

from ordinate.calibration.spread import COVERAGES
from ordinate.errors import OrdinateError, listed, quoted, suggestion
from ordinate.inputs.gaps import Gaps
from ordinate.inputs.inputs import Inputs, Schema
from ordinate.io.shards import Shard
from ordinate.model.folder import ModelSpec
from ordinate.model.new_rows import NewRows, given_columns, read_new_rows
from ordinate.model.runtime import RatedBatch, Runtime
from ordinate.model.shift import Shift
from ordinate.outputs.chance_columns import CHANCE
from ordinate.outputs.columns import RAW, SUFFIXES, is_beside, score_names
from ordinate.outputs.filters import Condition
from ordinate.progress import note, progress
from ordinate.scale import Scale
from ordinate.settings.requests import RateRequest
from ordinate.settings.sections import Output, Reading
from ordinate.tables.fields import holder_of
from ordinate.tables.mixed import as_text
from ordinate.tables.names import matching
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
    where: Sequence[str] = (),
) -> Iterator[tuple[pl.DataFrame, bool]]:
    """Each batch, and whether it ends its shard. Each of `tables` counts its rows from 1."""
    spec = runtime.spec
    _note_wide_intervals(spec, request.output.interval)
    ours = spec.output_names(request.output)
    if request.output.probabilities and not all(spec.chances):
        lacking = (name for name, each in zip(spec.targets, spec.chances, strict=True) if not each)
        remedy = "A fit with --cut gives that of falling below a pass mark."
        note(f"The scale of {listed(lacking)} is too fine to give each level a chance. {remedy}")
    conditions = [Condition.of(each, _ratings_among(ours, spec)) for each in where]
    tested = [each.column for each in conditions if not matching(each.column, ours)]
    waiting: deque[tuple[pl.DataFrame, Table, bool]] = deque()

    def to_rate() -> Iterator[tuple[Table, Inputs]]:
        for shards in tables:
            for rows, given, ends in _as_one_table(spec, shards, request, tested):
                waiting.append((given, _to_test(rows.table, tested, ours), ends))
                yield rows.table.only(spec.rule_columns), rows.inputs

    gaps = Gaps(spec.inputs)
    written = 0
    shifts: dict[str, Shift] = defaultdict(Shift)
    with progress("Rating") as advance:
        for batch in rate_all(runtime, to_rate(), request.output):
            given, table, ends = waiting.popleft()
            frame = given.hstack(batch.columns)
            if conditions and len(frame):
                rated = replace(table, frame=pl.DataFrame([*table.frame, *batch.columns]))
                frame = frame.filter(np.all([each.passes(rated) for each in conditions], axis=0))
            yield frame, ends
            written += len(frame)
            gaps += batch.gaps
            shifts[table.name] += batch.shift
            advance(batch.gaps.rows)
    if where and gaps.rows:
        note(f"{written:,} of {gaps.rows:,} rows have {listed(where, separator=' and ')}.")
    gaps.note()
    _note_shift(spec.inputs, shifts)
    if gaps.baseless:
        fate = "get no rating"
        if request.output.ratings_only:
            fate = "are rated with no basis, since --ratings-only leaves no cell empty"
        note(f"The fit had no rating of a blank text, so {gaps.baseless:,} rows {fate}.")


def _ratings_among(names: Sequence[str], spec: ModelSpec) -> dict[str, Scale | None]:
    """Each with its scale, where it holds the names of levels."""
    scales: dict[str, Scale | None] = dict.fromkeys(score_names(spec.targets, spec.inputs.rivals))
    for target, each in zip(spec.targets, spec.calibrations[0], strict=True):
        scale = each.decoder.scale if each.decoder.scale.names else None
        scales |= {name: None for name in names if is_beside(name, target)}
        scales |= {target + end: None if end == RAW else scale for end in ("", *SUFFIXES)}
    return {name: scale for name, scale in scales.items() if name in names}


def _to_test(table: Table, names: Sequence[str], ours: Sequence[str]) -> Table:
    """Only the columns that `--where` names. A slip in one is found before any slow work."""
    for name in (each for each in names if not table.find(each)):
        if not holder_of(table.frame, name):
            known = suggestion(name, [*ours, *table.frame.columns])
            if CHANCE in name and not any(CHANCE in each for each in ours):
                known = f"For a chance, add --probabilities. {known}"
            raise OrdinateError(f"--where: there is no column {quoted(name)}.\n{known}")
    headers = dict.fromkeys(map(table.column, names))
    return replace(table, frame=pl.DataFrame([table.frame[h] for h in headers]), reading=Reading())


def _as_one_table(
    spec: ModelSpec, shards: Sequence[Shard], request: RateRequest, tested: Sequence[str]
) -> Iterator[tuple[NewRows, pl.DataFrame, bool]]:
    done = 0
    layout: list[tuple[str, bool]] = []
    sides = 0
    for shard in shards:
        batches = read_new_rows(spec, shard.source, request, [*request.keep, *tested])
        for rows, following in pairwise(chain(batches, [None])):
            assert rows
            given = pl.DataFrame(given_columns(spec, rows.table, request, first=done + 1))
            if done and not len(given):
                continue  # an empty shard adds nothing, whatever its columns
            layout = layout if done else [(c.name, as_text(c).dtype.is_nested()) for c in given]
            if set(layout) != {(each.name, as_text(each).dtype.is_nested()) for each in given}:
                raise OrdinateError(
                    f"{rows.table.name} differs from the rows before it in its id or its kept "
                    "columns.\nGive them all the same ones, or give --out a folder."
                )
            sides = sides if done else rows.inputs.schema.sides
            if not done and sides < spec.inputs.sides:
                first, second = map(quoted, spec.inputs.rivals)
                note(f"There is no column {second}, so each {first} gets only its own score.")
            if rows.inputs.schema.sides != sides:
                raise OrdinateError(
                    f"Only some of the tables have a column {quoted(spec.inputs.rivals[1])}, and "
                    f"{rows.table.name} is the first to differ.\nRate pairs and single texts apart."
                )
            done += len(given)
            yield rows, given[[name for name, _ in layout]], following is None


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

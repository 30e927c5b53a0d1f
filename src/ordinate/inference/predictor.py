"""From new tables to frames of predictions: what a `Model`, the server and a cluster share."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import polars as pl

from ordinate.decoders.spread import COVERAGES
from ordinate.errors import OrdinateError
from ordinate.inference.blanks import without_basis
from ordinate.inference.columns import prediction_columns
from ordinate.inference.engine import Engine
from ordinate.inference.flags import flags_column
from ordinate.inference.rules import apply_rules
from ordinate.progress import note, progress
from ordinate.recipe import Output, Recipe
from ordinate.tables.frames import Source
from ordinate.tables.inputs import Gaps, Inputs, read_inputs
from ordinate.tables.log import Log, read_log
from ordinate.tables.mixed import as_text
from ordinate.tables.moments import END, is_date
from ordinate.tables.predictions import id_column, output_names, refuse_clashes
from ordinate.tables.read import read_batches
from ordinate.tables.shards import Shard
from ordinate.tables.table import Table

_BATCH_ROWS = 1024
Rated = tuple[list[pl.Series], Gaps]
RateAll = Callable[["Predictor", Iterable[tuple[Table, Inputs]], Output], Iterator[Rated]]
"""Does `Predictor.rate` for each batch, here or on other machines, and keeps their order."""


def rate_here(
    predictor: "Predictor", batches: Iterable[tuple[Table, Inputs]], output: Output
) -> Iterator[Rated]:
    return (predictor.rate(table, inputs, output) for table, inputs in batches)


@dataclass(frozen=True)
class Predictor:
    engine: Engine

    @property
    def recipe(self) -> Recipe:
        return self.engine.blueprint.recipe

    @property
    def columns(self) -> list[str]:
        others = [*self.ruled, *self.recipe.columns.entities[:1]]
        return list(dict.fromkeys([*self.engine.blueprint.inputs.columns, *others]))

    @property
    def ruled(self) -> list[str]:
        """The columns that rules read."""
        return [rule.column for rule in self.recipe.rules]

    def frames(
        self,
        shards: Iterable[Shard],
        output: Output,
        rate_all: RateAll = rate_here,
        apart: bool = False,
    ) -> Iterator[tuple[pl.DataFrame, bool]]:
        """Each batch, and whether it ends its shard. Shards kept `apart` count their own rows."""
        waiting: deque[tuple[pl.DataFrame, bool]] = deque()

        def to_rate() -> Iterator[tuple[Table, Inputs]]:
            for run in ([shard] for shard in shards) if apart else [shards]:
                for batch, inputs, given, ends in self._as_one_table(run, output):
                    waiting.append((given, ends))
                    yield batch.only(self.ruled), inputs

        gaps = Gaps(self.engine.blueprint.inputs)
        with progress("Rating") as advance:
            for columns, more in rate_all(self, to_rate(), output):
                given, ends = waiting.popleft()
                yield given.hstack(columns), ends
                gaps += more
                advance(more.rows)
        gaps.note()
        if gaps.baseless:
            fate = "get no rating"
            if output.ratings_only:
                fate = "are rated with no basis, since --ratings-only leaves no cell empty"
            note(f"The fit had no rating of a blank text, so {gaps.baseless:,} rows {fate}.")

    def _as_one_table(
        self, shards: Iterable[Shard], output: Output
    ) -> Iterator[tuple[Table, Inputs, pl.DataFrame, bool]]:
        rows, layouts = 0, set[tuple[tuple[str, bool], ...]]()
        for shard in shards:
            for current, following in pairwise(chain(self.read(shard.source, output), [None])):
                assert current
                batch, inputs, _ = current
                given = pl.DataFrame(self.given_columns(batch, output, first=rows + 1))
                if rows and not len(batch):
                    continue  # an empty shard adds nothing, whatever its columns
                layouts.add(tuple((c.name, as_text(c).dtype.is_nested()) for c in given))
                if len(layouts) > 1:
                    raise OrdinateError(
                        f"{batch.name} differs from the rows before it in its id or its kept "
                        "columns.\n"
                        "Give them all the same ones, or give --out a folder."
                    )
                rows += len(batch)
                yield batch, inputs, given, following is None

    def output(self, options: Mapping[str, Any]) -> Output:
        """Checked options, with what the fit settled as their defaults."""
        saved = self.recipe.reading.model_dump(include={"missing", "time_format", "time_zone"})
        output = Output.checked(saved | {name: v for name, v in options.items() if v is not None})
        coverage = output.interval
        if coverage and not all(
            s.reaches(coverage) for task in self.engine.blueprint.spreads for s in task
        ):
            stored = min((each for each in COVERAGES if each >= coverage - 1e-9), default=coverage)
            note(
                f"An interval of {coverage:g} needs {math.ceil(stored / (1 - stored) - 1e-6)} "
                "rated rows of a target. Where the fit had fewer, it is the whole scale."
            )
        return output

    def read(self, table: Source, new: Output) -> Iterator[tuple[Table, Inputs, Log | None]]:
        """Each batch of a table, checked, with its inputs and the log that they came from."""
        schema = self.engine.blueprint.inputs

        def batches() -> Iterator[Table]:
            expected = [*self.columns, *filter(None, [new.id]), *new.keep]
            return read_batches(table, new, expected, _BATCH_ROWS)

        log = None
        if schema.log is None and (new.events is not None or new.as_of):
            raise OrdinateError(
                "This model was fitted without a log.\nLeave out --events and --as-of."
            )
        if schema.log:
            if new.events is None:
                raise OrdinateError(
                    "This model rates rows by their histories.\nGive the log with --events."
                )
            columns = self.recipe.override({"as_of": new.as_of}).columns
            self._refuse_end(new.as_of)
            fitted = columns.as_of or ""
            if not new.as_of and is_date(fitted) and not next(batches()).find(fitted):
                raise OrdinateError(
                    f"The model was fitted as of {fitted}, which may not suit these rows.\n"
                    "Give their moment with --as-of."
                )
            log = read_log(new.events, batches, columns, new, schema.log)
        for batch in batches():
            for name in self.columns:
                batch.column(name)
            yield batch, read_inputs(batch, schema, log.histories(batch) if log else None), log

    def _refuse_end(self, as_of: str | None) -> None:
        """Under `end` nobody has been absent, which is much of what a dated model goes by."""
        fitted = self.recipe.columns.as_of or END
        if (as_of or "").casefold() == END and fitted.casefold() != END:
            raise OrdinateError(
                f"The model was fitted as of {fitted}, and `{END}` would hide from it how long "
                "each entity has been absent.\nGive --as-of a date, or a column of them."
            )

    def given_columns(self, batch: Table, output: Output, first: int = 1) -> list[pl.Series]:
        """The id and the kept columns. A clash of names is found here, before any slow work."""
        ids = id_column(
            batch, batch.column(output.id) if output.id else self.recipe.columns.id, first
        )
        headers = dict.fromkeys(map(batch.column, output.keep))
        given = [ids, *(batch.frame[each] for each in headers if each != batch.find(ids.name))]
        refuse_clashes(
            [
                *(column.name for column in given),
                *output_names(self.engine.blueprint.targets, output),
            ]
        )
        return given

    def rate(self, batch: Table, inputs: Inputs, output: Output) -> Rated:
        """The columns of predictions for one batch, of which only the rules' columns are read."""
        calibrations, task = self.engine.blueprint.calibrations, inputs.task
        featuriser = self.engine.featurise(inputs)
        predictions = self.engine.predict(featuriser)
        predictions = apply_rules(
            self.recipe.rules, self.engine.blueprint.targets, calibrations, batch, task, predictions
        )
        baseless = without_basis(calibrations, inputs)
        if not output.ratings_only:  # a submission must be full
            predictions = predictions.without(baseless)
        bounds = (
            self.engine.uncertainty.intervals(predictions, task, output.interval)
            if output.interval
            else None
        )
        columns = prediction_columns(
            self.engine.blueprint.targets, calibrations, predictions, output.ratings_only, bounds
        )
        if output.flags:
            columns.append(flags_column(self.engine.flags(featuriser, predictions)))
        return columns, Gaps.of(inputs, featuriser.cut, int(baseless.any(axis=1).sum()))

"""A saved model, ready to rate new rows."""

import math
import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol, Unpack

import numpy as np
import polars as pl

from ordinate import limits
from ordinate.decoders.spread import COVERAGES
from ordinate.encoders.device import choose_device
from ordinate.errors import OrdinateError, listed
from ordinate.inference.columns import prediction_columns
from ordinate.inference.engine import Engine
from ordinate.inference.explain import explain_row
from ordinate.inference.flags import flags_column
from ordinate.inference.rules import apply_rules
from ordinate.options import NewRowOptions, PredictOptions
from ordinate.progress import note, progress
from ordinate.recipe import NewRows, Output, Recipe
from ordinate.scale import Scale
from ordinate.store.model_folder import load_model
from ordinate.tables.frames import Source, in_kind_of
from ordinate.tables.inputs import Gaps, Inputs, Schema, read_inputs
from ordinate.tables.log import Log, read_log
from ordinate.tables.moments import is_date
from ordinate.tables.predictions import RAW, id_column, output_names, refuse_clashes
from ordinate.tables.read import read_batches
from ordinate.tables.shards import Shard, find_shards
from ordinate.tables.table import Table

_BATCH_ROWS = 1024
Rated = tuple[list[pl.Series], Gaps]


class Raters(Protocol):
    """Other machines, which do `Model.rate` for each batch and keep the batches' order."""

    def rate(
        self, model: "Model", batches: Iterable[tuple[Table, Inputs]], output: Output
    ) -> Iterator[Rated]: ...


class Model:
    """Rates rows. A row's prediction depends on that row alone. Get one from `ordinate.load`."""

    def __init__(self, path: str | os.PathLike[str], device: str = "auto") -> None:
        saved = load_model(Path(path))
        self.folder, self.fingerprint = saved.folder, saved.fingerprint
        self.engine = Engine(saved, choose_device(device))
        self._blueprint = saved.blueprint

    @property
    def recipe(self) -> Recipe:
        """Every setting that the model was fitted with."""
        return self._blueprint.recipe

    @property
    def schema(self) -> Schema:
        """The columns that it reads, by their kind."""
        return self._blueprint.inputs

    @property
    def targets(self) -> tuple[str, ...]:
        """The names of the ratings that the model gives."""
        return self._blueprint.targets

    @property
    def scales(self) -> dict[str, Scale]:
        """Each target's scale: with tasks, that of the first."""
        return {
            name: each.decoder.scale
            for name, each in zip(self.targets, self._blueprint.calibrations[0], strict=True)
        }

    @property
    def columns(self) -> list[str]:
        """The columns that a table must have to be rated."""
        others = [*(rule.column for rule in self.recipe.rules), *self.recipe.columns.entities[:1]]
        return list(dict.fromkeys([*self._blueprint.inputs.columns, *others]))

    def __repr__(self) -> str:
        inputs = listed(
            [*self._blueprint.inputs.columns, *["events"] * bool(self._blueprint.inputs.log)], 4
        )
        return f"<Model: rates {listed(self.targets, 4)} from {inputs}>"

    def predict(self, table: Source, **options: Unpack[PredictOptions]) -> Any:
        """Rate a table's rows, in order. A pandas frame gives a pandas frame; the rest, polars.

        The result has the id, the `keep` columns, and for each target `T` the rating `T` and the
        estimate of the mean human rating `T_raw`, which `ratings_only` leaves out. `interval=0.9`
        adds `T_low` and `T_high`, and `flags=True` the reasons for a person to look at a row.
        """
        return in_kind_of(
            table, pl.concat(self.predict_batches(table, **options), how="vertical_relaxed")
        )

    def predict_batches(
        self, table: Source, **options: Unpack[PredictOptions]
    ) -> Iterator[pl.DataFrame]:
        """As `predict`, but a polars frame at a time, so memory does not grow with the table."""
        return (frame for _, frame in self.rate_shards(find_shards(table), self.output(options)))

    def rate_shards(
        self,
        shards: Sequence[Shard],
        output: Output,
        raters: Raters | None = None,
        count_each: bool = False,
    ) -> Iterator[tuple[int, pl.DataFrame]]:
        """Each batch, with its shard's place. Rows with no id are counted in all, or in each."""
        given: deque[tuple[int, list[pl.Series]]] = deque()
        ruled = [rule.column for rule in self.recipe.rules]

        def batches() -> Iterator[tuple[Table, Inputs]]:
            rows, names = 0, None
            for place, shard in enumerate(shards):
                rows, names = (0, None) if count_each else (rows, names)
                for batch, inputs, _ in self.read(shard.source, output):
                    given.append((place, self.given_columns(batch, output, first=rows + 1)))
                    found = [column.name for column in given[-1][1]]
                    if found != (names := names or found):
                        raise OrdinateError(
                            f"{batch.name} gives the columns {listed(found)}, and the rows before "
                            f"it {listed(names)}.\n"
                            "Give every row the same id and kept columns."
                        )
                    rows += len(batch)
                    yield batch.only(ruled), inputs

        gaps = Gaps(self.schema)
        rated = (
            raters.rate(self, batches(), output)
            if raters
            else (self.rate(*each, output) for each in batches())
        )
        with progress("Rating") as advance:
            for columns, more in rated:
                place, first_columns = given.popleft()
                yield place, pl.DataFrame([*first_columns, *columns])
                gaps += more
                advance(more.rows)
        gaps.note()

    def explain(self, table: Source, **options: Unpack[NewRowOptions]) -> dict[str, Any]:
        """For each row, its ratings and how each sentence, feature and kind of event moved them."""
        output, rows = self.output(options), list[dict[str, Any]]()
        schema, engine = self._blueprint.inputs, self.engine
        for batch, inputs, log in self.read(table, output):
            remedy = "Explain a sample: each row is rated again for each of its sentences."
            limits.refuse_over(
                limits.EXPLAINED_ROWS, len(rows) + len(batch), "Rows to explain", remedy
            )
            ids, *_ = self.given_columns(batch, output, first=len(rows) + 1)
            rated = pl.DataFrame(self.rate(batch, inputs, output)[0])
            features = {
                name: batch.keys(name).fill_null("")
                for name in (*schema.numbers, *schema.categories)
            }
            with progress("Explaining", len(batch)) as advance:
                for place, (name, row) in enumerate(
                    zip(ids.cast(pl.String), rated.iter_rows(named=True), strict=True)
                ):
                    parts = explain_row(
                        inputs.take(np.array([place])),
                        {column: cells[place] for column, cells in features.items()},
                        log.labels if log else (),
                        lambda variants: engine.predict(engine.featurise(variants)).raw,
                        self.targets,
                    )
                    ratings = {t: {"rating": row[t], "raw": row[t + RAW]} for t in self.targets}
                    rows.append({"id": name, "ratings": ratings, "parts": parts})
                    advance(1)
        return {"targets": list(self.targets), "rows": rows}

    def output(self, options: NewRowOptions) -> Output:
        """Checked options, with what the fit settled as their defaults."""
        saved = self.recipe.reading.model_dump(include={"missing", "time_format", "time_zone"})
        output = Output.checked(saved | {name: v for name, v in options.items() if v is not None})
        coverage = output.interval
        if coverage and not all(
            s.reaches(coverage) for task in self._blueprint.spreads for s in task
        ):
            stored = min((each for each in COVERAGES if each >= coverage - 1e-9), default=coverage)
            note(
                f"An interval of {coverage:g} needs {math.ceil(stored / (1 - stored) - 1e-6)} "
                "rated "
                "rows of a target. Where the fit had fewer, it is the whole scale."
            )
        return output

    def read(self, table: Source, new: NewRows) -> Iterator[tuple[Table, Inputs, Log | None]]:
        """Each batch of a table, checked, with its inputs and the log that they came from."""
        schema, columns = self._blueprint.inputs, self.recipe.override({"as_of": new.as_of}).columns

        def batches() -> Iterator[Table]:
            return read_batches(table, new, [*self.columns, *filter(None, [new.id])], _BATCH_ROWS)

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

    def given_columns(self, batch: Table, output: Output, first: int = 1) -> list[pl.Series]:
        """The id and the kept columns. A clash of names is found here, before any slow work."""
        ids = id_column(
            batch, batch.column(output.id) if output.id else self.recipe.columns.id, first
        )
        headers = dict.fromkeys(map(batch.column, output.keep))
        given = [ids, *(batch.frame[each] for each in headers if each != batch.find(ids.name))]
        refuse_clashes([*(column.name for column in given), *output_names(self.targets, output)])
        return given

    def rate(self, batch: Table, inputs: Inputs, output: Output) -> Rated:
        """The columns of predictions for one batch, of which only the rules' columns are read."""
        calibrations, task = self._blueprint.calibrations, inputs.task
        featuriser = self.engine.featurise(inputs)
        predictions = self.engine.predict(featuriser)
        predictions = apply_rules(
            self.recipe.rules, self.targets, calibrations, batch, task, predictions
        )
        bounds = (
            self.engine.uncertainty.intervals(predictions, task, output.interval)
            if output.interval
            else None
        )
        columns = prediction_columns(
            self.targets, calibrations, predictions, output.ratings_only, bounds
        )
        if output.flags:
            columns.append(flags_column(self.engine.flags(featuriser, predictions)))
        return columns, Gaps.of(inputs, featuriser.cut)

"""A saved model, ready to rate new rows."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import polars as pl

from ordinate.arrays import Floats
from ordinate.decoders.calibration import Predictions, calibrate
from ordinate.encoders.device import choose_device
from ordinate.encoders.frozen import FrozenEncoder
from ordinate.errors import OrdinateError, listed
from ordinate.inference.columns import prediction_columns
from ordinate.inference.rules import apply_rules
from ordinate.members.code_finder import code_finder
from ordinate.members.featuriser import Featuriser
from ordinate.members.member import Member
from ordinate.options import AsOf, ReadingOptions
from ordinate.progress import progress
from ordinate.recipe import Reading, Recipe
from ordinate.store.model_folder import load_model
from ordinate.tables.frames import Source, in_kind_of
from ordinate.tables.inputs import Gaps, read_inputs
from ordinate.tables.log import Log, read_log
from ordinate.tables.moments import is_date
from ordinate.tables.predictions import id_column, refuse_clashes
from ordinate.tables.read import read_batches
from ordinate.tables.table import Table

_BATCH_ROWS = 4096


class Model:
    """Rates rows. A row's prediction depends on that row alone. Get one from `ordinate.load`."""

    def __init__(self, path: str | os.PathLike[str], device: str = "auto") -> None:
        saved = load_model(Path(path))
        self._blueprint = saved.blueprint
        self._states = saved.states
        self._members = [
            Member(each, saved.blueprint.inputs, self.targets) for each in self.recipe.members
        ]
        self._device = choose_device(device)
        self._encoders = {
            name: FrozenEncoder(each, self._device) for name, each in saved.encoders.items()
        }

        self._code_finder = code_finder(self.recipe.tagger, saved.tagger, self._encoders)

    @property
    def recipe(self) -> Recipe:
        """Every setting that the model was fitted with."""
        return self._blueprint.recipe

    @property
    def targets(self) -> tuple[str, ...]:
        """The names of the ratings that the model gives."""
        return self._blueprint.targets

    @property
    def columns(self) -> list[str]:
        """The columns that a table must have to be rated."""
        of_rules = (rule.column for rule in self.recipe.rules)
        return list(
            dict.fromkeys(
                [*self._blueprint.inputs.columns, *of_rules, *self.recipe.columns.entities[:1]]
            )
        )

    def __repr__(self) -> str:
        return f"<Model: rates {listed(self.targets, 4)} from {listed(self.columns, 4)}>"

    def predict(
        self,
        table: Source,
        *,
        events: Source | None = None,
        as_of: AsOf | None = None,
        id: str | None = None,
        keep: str | Sequence[str] = (),
        ratings_only: bool = False,
        **reading: Unpack[ReadingOptions],
    ) -> Any:
        """Rate a table's rows, in order. A pandas frame gives a pandas frame; the rest, polars.

        The result has the id, the `keep` columns, and for each target `T` the rating `T` and the
        estimate of the mean human rating `T_raw`, which `ratings_only` leaves out.
        """
        batches = self.predict_batches(
            table,
            events=events,
            as_of=as_of,
            id=id,
            keep=keep,
            ratings_only=ratings_only,
            **reading,
        )
        return in_kind_of(table, pl.concat(batches, how="vertical_relaxed"))

    def predict_batches(
        self,
        table: Source,
        *,
        events: Source | None = None,
        as_of: AsOf | None = None,
        id: str | None = None,
        keep: str | Sequence[str] = (),
        ratings_only: bool = False,
        **reading: Unpack[ReadingOptions],
    ) -> Iterator[pl.DataFrame]:
        """As `predict`, but a polars frame at a time, so memory does not grow with the table."""
        keep = [keep] if isinstance(keep, str) else keep
        saved = self.recipe.reading.model_dump(include={"missing", "time_format", "time_zone"})
        options = Reading.checked(saved | dict(reading))
        schema, id_name = self._blueprint.inputs, self.recipe.columns.id

        def batches() -> Iterator[Table]:
            return read_batches(table, options, [*self.columns, *keep], _BATCH_ROWS)

        log, gaps = self._read_log(events, batches, as_of, options), Gaps(schema)
        with progress("Rating") as advance:
            for batch in batches():
                ids = id_column(batch, batch.column(id) if id else id_name, first=gaps.rows + 1)
                headers = dict.fromkeys(map(batch.column, keep))
                given = [ids, *(batch.frame[h] for h in headers if h != batch.find(ids.name))]
                # Laying out no rows first finds a clash of names before any slow work.
                nothing = Predictions(*np.empty((2, 0, len(self.targets))))
                refuse_clashes([c.name for c in (*given, *self._columns(nothing, ratings_only))])
                inputs = read_inputs(batch, schema, log.histories(batch) if log else None)
                featuriser = Featuriser(
                    inputs, self._encoders, None, self._code_finder, self._device
                )
                predictions = self._predict(batch, featuriser) if len(batch) else nothing
                yield pl.DataFrame([*given, *self._columns(predictions, ratings_only)])
                gaps += Gaps.of(inputs, featuriser.cut)
                advance(len(batch))
        gaps.note()

    def _read_log(
        self,
        events: Source | None,
        tables: Callable[[], Iterator[Table]],
        as_of: AsOf | None,
        reading: Reading,
    ) -> Log | None:
        schema, columns = self._blueprint.inputs.log, self.recipe.override({"as_of": as_of}).columns
        if schema is None:
            if events is not None or as_of is not None:
                raise OrdinateError(
                    "This model was fitted without a log.\nLeave out --events and --as-of."
                )
            return None
        if events is None:
            raise OrdinateError(
                "This model rates rows by their histories.\nGive the log with --events."
            )
        if (
            as_of is None
            and is_date(columns.as_of or "")
            and not next(tables()).find(columns.as_of or "")
        ):
            raise OrdinateError(
                f"The model was fitted as of {columns.as_of}, which may not suit these rows.\n"
                "Give their moment with --as-of."
            )
        return read_log(events, tables, columns, reading, schema)

    def _predict(self, table: Table, featuriser: Featuriser) -> Predictions:
        for rule in self.recipe.rules:
            table.column(rule.column)
        task, calibrations = featuriser.inputs.task, self._blueprint.calibrations
        rows = np.arange(len(task))
        scores: list[Floats] = []
        for member, states in zip(self._members, self._states, strict=True):
            member.learner.prepare(featuriser)
            scores.append(
                np.mean([member.predict(featuriser, rows, each) for each in states], axis=0)
            )
        predictions = calibrate(calibrations, np.stack(scores, axis=2), task)
        return apply_rules(self.recipe.rules, self.targets, calibrations, table, task, predictions)

    def _columns(self, predictions: Predictions, ratings_only: bool) -> list[pl.Series]:
        return prediction_columns(
            self.targets, self._blueprint.calibrations, predictions, ratings_only
        )

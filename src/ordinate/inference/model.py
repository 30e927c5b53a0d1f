"""A saved model, ready to rate new rows."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from ordinate.encoders.device import choose_device
from ordinate.errors import listed
from ordinate.inference.engine import Engine
from ordinate.inference.explain import explain_rows
from ordinate.inference.predictor import Predictor
from ordinate.options import NewRowOptions, PredictOptions, only
from ordinate.recipe import Recipe
from ordinate.scale import Scale
from ordinate.store.model_folder import load_model
from ordinate.tables.frames import Source, in_kind_of
from ordinate.tables.inputs import Schema
from ordinate.tables.mixed import with_texts
from ordinate.tables.shards import find_shards


class Model:
    """Rates rows. A row's prediction depends on that row alone. Get one from `ordinate.load`."""

    def __init__(self, path: str | os.PathLike[str], device: str = "auto") -> None:
        self.engine = Engine(load_model(Path(path)), choose_device(device))
        self.predictor = Predictor(self.engine)
        self._blueprint = self.engine.blueprint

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
        return self.predictor.columns

    def __repr__(self) -> str:
        inputs = listed(
            [*self._blueprint.inputs.columns, *["events"] * bool(self._blueprint.inputs.log)], 4
        )
        return f"<Model: rates {listed(self.targets, 4)} from {inputs}>"

    def predict(self, table: Source, **options: Unpack[PredictOptions]) -> Any:
        """Rate a table's rows, in order. A pandas frame gives a pandas frame; the rest, polars.

        The result has the id, the `keep` columns, and for each target `T` the rating `T` and the
        estimate of the mean human rating `T_raw`; then `flags`, the reasons for a person to look
        at a row. `ratings_only` leaves out the last two, and `flags=False` the last.
        `interval=0.9` adds `T_low` and `T_high`. A blank text has no rating, unless such texts
        were rated in the fit.
        """
        return in_kind_of(
            table, pl.concat(self.predict_batches(table, **options), how="vertical_relaxed")
        )

    def predict_batches(
        self, table: Source, **options: Unpack[PredictOptions]
    ) -> Iterator[pl.DataFrame]:
        """As `predict`, but a polars frame at a time, so memory does not grow with the table."""
        output = self.predictor.output(only(PredictOptions, options))
        frames = self.predictor.frames(find_shards(table), output)
        return (with_texts(frame) for frame, _ in frames)

    def explain(self, table: Source, **options: Unpack[NewRowOptions]) -> dict[str, Any]:
        """For each row, its ratings and how each sentence, feature and kind of event moved them."""
        output = self.predictor.output({**only(NewRowOptions, options), "flags": False})
        return {"targets": list(self.targets), "rows": explain_rows(self.predictor, table, output)}

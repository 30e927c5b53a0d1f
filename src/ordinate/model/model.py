"""A saved model, ready to rate new rows."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import polars as pl

from ordinate.errors import listed
from ordinate.inputs.inputs import Schema
from ordinate.io.frames import in_kind_of
from ordinate.io.shards import find_shards
from ordinate.model.explain import explain_rows
from ordinate.model.runtime import Runtime
from ordinate.model.streaming import rated_frames
from ordinate.recipe import Recipe
from ordinate.scale import Scale
from ordinate.settings.options import takes
from ordinate.settings.requests import RateRequest, RowsRequest
from ordinate.sources import Source, StrPath
from ordinate.tables.mixed import with_texts


class Model:
    """Rates rows. A row's prediction depends on that row alone. Get one from `ordinate.load`."""

    def __init__(self, path: StrPath, device: str = "auto") -> None:
        self._runtime = Runtime.load(path, device)
        self._spec = self._runtime.spec

    @property
    def recipe(self) -> Recipe:
        """Every setting that the model was fitted with."""
        return self._spec.recipe

    @property
    def schema(self) -> Schema:
        """The columns that it reads, by their kind."""
        return self._spec.inputs

    @property
    def targets(self) -> tuple[str, ...]:
        """The names of the ratings that the model gives."""
        return self._spec.targets

    @property
    def scales(self) -> dict[str, Scale]:
        """Each target's scale: with tasks, that of the first."""
        scales = (each.decoder.scale for each in self._spec.calibrations[0])
        return dict(zip(self.targets, scales, strict=True))

    @property
    def columns(self) -> list[str]:
        """The columns that a table must have to be rated."""
        return self._spec.columns

    def __repr__(self) -> str:
        inputs = listed(self.schema.columns + ["events"] * bool(self.schema.log), 4)
        return f"<Model: rates {listed(self.targets, 4)} from {inputs}>"

    @takes(RateRequest.options())
    def predict(self, table: Source, **options: Any) -> Any:
        """Rate a table's rows, in order. A pandas frame gives a pandas frame; the rest, polars.

        The result has the id, the `keep` columns, and for each target `T` the rating `T` and the
        estimate of the mean human rating `T_raw`; then `flags`, the reasons for a person to look
        at a row. `ratings_only` leaves out the last two, and `flags=False` the last.
        `interval=0.9` adds `T_low` and `T_high`. A blank text has no rating, unless such texts
        were rated in the fit.
        """
        frames = self.predict_batches(table, **options)
        return in_kind_of(table, pl.concat(frames, how="vertical_relaxed"))

    @takes(RateRequest.options())
    def predict_batches(self, table: Source, **options: Any) -> Iterator[pl.DataFrame]:
        """As `predict`, but a polars frame at a time, so memory does not grow with the table."""
        frames = rated_frames(self._runtime, [find_shards(table)], RateRequest.of(**options))
        return (with_texts(frame) for frame, _ in frames)

    @takes(RowsRequest.options())
    def explain(self, table: Source, **options: Any) -> dict[str, Any]:
        """For each row, its ratings and how each sentence, feature and kind of event moved them."""
        return asdict(explain_rows(self._runtime, table, RowsRequest.of(**options)))

"""A saved model, ready to rate new rows."""

import os
import threading
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import polars as pl

from ordinate.errors import OrdinateError, listed
from ordinate.inputs.inputs import Schema
from ordinate.io.frames import in_kind_of
from ordinate.model.bare_texts import as_table
from ordinate.model.explain import explain_rows
from ordinate.model.forks import outside_forks
from ordinate.model.new_rows import row_is_a_count, shards_to_rate
from ordinate.model.runtime import Runtime
from ordinate.model.streaming import rated_frames
from ordinate.ratings.ids import ROW
from ordinate.recipe import Recipe
from ordinate.scale import Scale
from ordinate.settings.options import takes
from ordinate.settings.requests import RateRequest, RowsRequest
from ordinate.sources import Source, StrPath
from ordinate.tables.json_types import with_types
from ordinate.tables.mixed import concatenated


class Model:
    """Rates rows. A row's prediction depends on that row alone. Get one from `ordinate.load`."""

    def __init__(self, path: StrPath, device: str = "auto") -> None:
        self._runtime = Runtime.load(path, device)
        self._spec = self._runtime.spec
        self._folder = self._runtime.saved.folder.resolve()
        self._device = device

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
        """The columns that a table must have to be rated. A pair's second text may be left out."""
        return self._spec.columns

    def __repr__(self) -> str:
        inputs = listed(self.schema.columns + ["events"] * bool(self.schema.log), 4)
        return f"<Model: rates {listed(self.targets, 4)} from {inputs}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle names the model's folder, and does not hold it."""
        return _opened, (self._folder, self._device, self._runtime.saved.fingerprint)

    @takes(RateRequest.options())
    @outside_forks
    def predict(self, table: Source, **options: Any) -> Any:
        """Rate a table's rows, in order; or a list of texts or chats, or one of them.

        A pandas frame gives a pandas frame, a dict gives a dict, and the rest give a polars frame.
        The result has the id, the `keep` columns, and for each target `T` the rating `T` and the
        estimate of the mean human rating `T_raw`; then `flags`, the reasons for a person to look
        at a row. `ratings_only` leaves out the last two, and `flags=False` the last.
        `interval=0.9` adds `T_low` and `T_high`, and `probabilities=True` a `T_p_LEVEL` for each
        level. A blank text has no rating, unless such texts were rated in the fit. A model of pairs
        also gives each text's score.
        """
        request = RateRequest.of(**options)
        frames = list(self._frames(table, request))
        frame = concatenated(frames) if len(frames) > 1 else frames[0]
        if isinstance(table, Mapping) and row_is_a_count(self._spec, request):
            frame = frame.drop(ROW, strict=False)  # it would count each batch from 1
        return in_kind_of(table, frame)

    @takes(RateRequest.options())
    def predict_batches(self, table: Source, **options: Any) -> Iterator[pl.DataFrame]:
        """As `predict`, but a polars frame at a time, so memory does not grow with the table."""
        return map(with_types, self._frames(table, RateRequest.of(**options)))

    @takes(RowsRequest.options())
    @outside_forks
    def explain(self, table: Source, **options: Any) -> dict[str, Any]:
        """For each row, its ratings and how each sentence, feature and kind of event moved them."""
        table = as_table(table, self._spec.least_columns)
        return asdict(explain_rows(self._runtime, table, RowsRequest.of(**options)))

    def _frames(self, table: Source, request: RateRequest) -> Iterator[pl.DataFrame]:
        shards = shards_to_rate(self._spec, as_table(table, self._spec.least_columns), request)
        return (frame for frame, _ in rated_frames(self._runtime, [shards], request))


_in_this_thread = threading.local()


def _opened(folder: Path, device: str, fingerprint: str) -> Model:
    """A pool unpickles its function for each task, so a worker keeps the last model it opened."""
    key = folder, device, fingerprint, os.getpid()
    if getattr(_in_this_thread, "key", None) != key:
        model = Model(folder, device)
        if model._runtime.saved.fingerprint != fingerprint:
            raise OrdinateError(f"{folder} no longer holds the model that was pickled.")
        _in_this_thread.model, _in_this_thread.key = model, key
    return _in_this_thread.model

"""Fitting decoders to another model's out-of-fold scores, and applying them to new scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ordinate.arrays import Floats
from ordinate.decoders.any_scores import REVERSED
from ordinate.decoders.calibration import Calibrations, calibrate
from ordinate.errors import OrdinateError, quoted
from ordinate.folds.groups import Ties
from ordinate.folds.split import choose_split
from ordinate.inference.columns import prediction_columns
from ordinate.progress import collecting_notes, note
from ordinate.recipe import Recipe
from ordinate.report.figures import Figures
from ordinate.report.summary import headline, summary_table
from ordinate.tables.frames import Source, in_kind_of
from ordinate.tables.inputs import Schema, read_inputs
from ordinate.tables.mixed import as_text
from ordinate.tables.predictions import id_column
from ordinate.tables.ratings import Ratings, collect_ratings
from ordinate.tables.table import Table
from ordinate.trust.diagnosis import diagnose, read_subgroups
from ordinate.trust.scorer import Scorer
from ordinate.workflow.calibrate import cross_fit, fit_calibrations
from ordinate.workflow.matching import at_rows, finest_column, match_rows, read_scores
from ordinate.workflow.study import choose_metric, read_rated_table

_MANY_ROWS = 10
_SURELY_REVERSED = -0.3


@dataclass(frozen=True, repr=False)
class Decoded:
    """Decoders for another model's scores. Get one from `ordinate.decode`."""

    metrics: Figures
    """In the shape of metrics.json, with each row rated by decoders that never saw its group."""
    _recipe: Recipe
    _ratings: Ratings
    _calibrations: Calibrations
    _ranges: Floats

    def __repr__(self) -> str:
        return f"<Decoded: {headline(self.metrics)}>"

    def apply(self, scores: Source) -> Any:
        """The id and the ratings for a table of new scores: with several models, of their mean."""
        columns, ratings = self._recipe.columns, self._ratings
        table = read_rated_table(scores, self._recipe)
        task = read_inputs(table, Schema(task=columns.task, tasks=ratings.tasks)).task
        given = _scores(table, ratings)
        for target, column, (low, high) in zip(
            ratings.targets, given.T, self._ranges.T, strict=True
        ):
            # A few rows may all lie a little outside. Many do so only in other units.
            margin = (high - low) * (len(column) < _MANY_ROWS)
            if ((column < low - margin) | (column > high + margin)).mean() > 0.5:
                raise OrdinateError(
                    f"{target.name}: most of the new scores lie outside {low:.4g} to {high:.4g}, "
                    "where those that the decoder was fitted on lay.\nGive them in the same units."
                )
        predictions = calibrate(self._calibrations, given[..., None], task)
        targets = [target.name for target in ratings.targets]
        rated = prediction_columns(targets, self._calibrations, predictions, ratings_only=True)
        return in_kind_of(scores, pl.DataFrame([as_text(id_column(table, columns.id)), *rated]))


def decode_tables(sources: Sequence[Source], truth: Source, recipe: Recipe) -> Decoded:
    decoding = recipe.decoding.model_copy(update={"blend": "mean"})
    with collecting_notes() as notes:
        ratings = collect_ratings(read_rated_table(truth, recipe), recipe.columns)
        metric = choose_metric(ratings, recipe)
        tables = (read_rated_table(source, recipe) for source in sources)
        each = [
            at_rows(_scores(t, ratings), match_rows(ratings, t, recipe.columns.id)) for t in tables
        ]
        scores = np.mean(each, axis=0)[..., None]
        for target, usable in zip(
            ratings.targets, np.isfinite(scores[..., 0] + ratings.mean).T, strict=True
        ):
            if not usable.any():
                raise OrdinateError(
                    f"No row has both a rating and a score for {quoted(target.name)}."
                )
        schema = Schema(task=recipe.columns.task, tasks=ratings.tasks)
        ties = Ties.of(ratings.items, read_inputs(ratings.items, schema), recipe.columns)
        split = choose_split(ratings, ties, recipe)
        predictions = cross_fit(scores, ratings, split, metric, decoding)
        subgroups = read_subgroups(ratings.items, recipe.columns.subgroup)
        metrics = diagnose(Scorer(ratings, split.group, metric), predictions, subgroups, None)
        for name, entry in metrics["targets"].items():
            highest = (entry["intervals"]["pearson"] or [0, 0])[1]
            if highest < _SURELY_REVERSED:
                raise OrdinateError(f"{name}: {REVERSED}")
            if highest < 0:
                note(f"{name}: {REVERSED}")
    calibrations = fit_calibrations(scores, ratings, metric, decoding)
    ranges = np.array([np.nanmin(scores[..., 0], axis=0), np.nanmax(scores[..., 0], axis=0)])
    return Decoded(
        Figures(metrics | {"notes": notes}, summary_table), recipe, ratings, calibrations, ranges
    )


def _scores(table: Table, ratings: Ratings) -> Floats:
    """Each target's scores: its estimate where the table has one, else its own column."""
    return np.column_stack(
        [read_scores(table, finest_column(table, t.name), t) for t in ratings.targets]
    )

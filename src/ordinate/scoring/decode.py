"""Fitting decoders to another model's out-of-fold scores, and applying them to new scores."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ordinate.arrays import Floats
from ordinate.calibration.any_scores import REVERSED
from ordinate.calibration.calibration import Calibrations, calibrate
from ordinate.calibration.cross_fitting import Calibrator
from ordinate.dataset.subgroups import read_subgroups
from ordinate.errors import OrdinateError, quoted
from ordinate.folds.groups import Ties
from ordinate.folds.split import choose_split
from ordinate.inputs.inputs import Schema
from ordinate.inputs.reading import read_inputs
from ordinate.io.read import read_table
from ordinate.outputs.columns import Rated, output_columns
from ordinate.progress import collecting_notes, note
from ordinate.ratings.cuts import pass_marks
from ordinate.ratings.ids import id_columns
from ordinate.ratings.ratings import Ratings, choose_metric, collect_ratings
from ordinate.ratings.targets import expected_columns
from ordinate.scoring.diagnosis import diagnose
from ordinate.scoring.matching import at_rows, read_scores
from ordinate.scoring.predictions import Part, matcher, parts_of
from ordinate.scoring.results import Metrics
from ordinate.scoring.scorer import Scorer
from ordinate.settings.requests import DecodeRequest
from ordinate.settings.sections import Output
from ordinate.sources import Source
from ordinate.tables.table import Table

_MANY_ROWS = 10
_SURELY_REVERSED = -0.3


@dataclass(frozen=True)
class Decoders:
    """For another model's scores."""

    request: DecodeRequest
    ratings: Ratings
    calibrations: Calibrations
    ranges: Floats
    """[2, targets]: the lowest and the highest score that they were fitted on."""

    def apply(self, scores: Source) -> pl.DataFrame:
        columns = self.request.columns
        ratings = self.ratings
        table = _read(scores, self.request)
        if columns.criterion and table.find(columns.criterion):
            raise OrdinateError(
                f"{table.name} has a row for each criterion.\n"
                "Give new scores a row for each item, and a column for each target."
            )
        inputs = read_inputs(table, Schema(task=columns.task, tasks=ratings.tasks))
        # One column for all targets was that of a table with a row for each.
        specs = [each for each in self.request.prediction if "=" in each or not columns.criterion]
        given = np.column_stack(list(map(_scores, parts_of(table, ratings, columns, specs))))
        for target, column, low, high in zip(ratings.targets, given.T, *self.ranges, strict=True):
            # A few rows may all lie a little outside. Many do so only in other units.
            margin = (high - low) * (len(column) < _MANY_ROWS)
            if ((column < low - margin) | (column > high + margin)).mean() > 0.5:
                raise OrdinateError(
                    f"{target.name}: most of the new scores lie outside {low:.4g} to {high:.4g}, "
                    "where those that the decoder was fitted on lay.\nGive them in the same units."
                )
        predictions = calibrate(self.calibrations, given[..., None], inputs.task)
        rated = Rated(inputs, ratings.names, self.calibrations, predictions)
        ids = id_columns(table, columns.id)
        return pl.DataFrame([*ids, *output_columns(rated, Output(ratings_only=True))])


def decode_tables(request: DecodeRequest) -> tuple[Decoders, Metrics]:
    """In the metrics, each row is rated by decoders that never saw its group."""
    columns = request.columns
    decoding = request.decoding.changed(blend="mean")
    with collecting_notes() as notes:
        ratings = collect_ratings(_read(request.truth, request), columns)
        cuts = pass_marks(ratings, columns.cut)
        metric = choose_metric(ratings, decoding)
        tables = (_read(source, request) for source in request.scores)
        scores = np.mean([_of_items(table, ratings, request) for table in tables], axis=0)
        for name, usable in zip(ratings.names, np.isfinite(scores + ratings.mean).T, strict=True):
            if not usable.any():
                raise OrdinateError(f"No row has both a rating and a score for {quoted(name)}.")
        inputs = read_inputs(ratings.items, Schema(task=columns.task, tasks=ratings.tasks))
        split = choose_split(ratings, Ties.of(ratings.items, inputs, columns), request)
        calibrator = Calibrator(ratings, metric, decoding)
        predictions = calibrator.cross_fit(scores[..., None], split)
        subgroups = read_subgroups(ratings.items, columns.subgroup)
        scorer = Scorer(ratings, split.group, metric)
        metrics = diagnose(scorer, predictions, subgroups, None, cuts)
        for name, entry in metrics.targets.items():
            highest = (entry.intervals["pearson"] or [0, 0])[1]
            if highest < _SURELY_REVERSED:
                raise OrdinateError(f"{name}: {REVERSED}")
            if highest < 0:
                note(f"{name}: {REVERSED}")
    calibrations = calibrator.fit(scores[..., None])
    ranges = np.array([np.nanmin(scores, axis=0), np.nanmax(scores, axis=0)])
    return Decoders(request, ratings, calibrations, ranges), metrics.plus(notes=notes)


def _read(source: Source, request: DecodeRequest) -> Table:
    expected = expected_columns(request.columns, request.prediction)
    return read_table(source, request.reading, expected)


def _of_items(table: Table, ratings: Ratings, request: DecodeRequest) -> Floats:
    rows_in = matcher(ratings, request.columns)
    parts = parts_of(table, ratings, request.columns, request.prediction)
    return np.column_stack([at_rows(_scores(part), rows_in(part)) for part in parts])


def _scores(part: Part) -> Floats:
    return read_scores(part.table, part.finest, part.target)

"""Scoring any scorer's predictions against human ratings."""

import numpy as np

from ordinate.arrays import Floats, Ints
from ordinate.calibration.calibration import Predictions
from ordinate.dataset.subgroups import read_subgroups
from ordinate.errors import OrdinateError, quoted
from ordinate.folds.groups import Ties
from ordinate.inputs.inputs import Schema
from ordinate.inputs.reading import read_inputs
from ordinate.io.read import read_table
from ordinate.outputs.columns import RAW
from ordinate.progress import collecting_notes, note
from ordinate.ratings.ratings import Target, choose_metric, collect_ratings
from ordinate.ratings.targets import expected_columns, names_in
from ordinate.scoring.diagnosis import diagnose
from ordinate.scoring.matching import (
    at_rows,
    match_rows,
    predicted_columns,
    read_predictions,
    read_scores,
)
from ordinate.scoring.results import Metrics
from ordinate.scoring.scorer import Scorer
from ordinate.settings.requests import EvaluateRequest
from ordinate.tables.table import Table


def evaluate_tables(request: EvaluateRequest) -> Metrics:
    """With no `truth`, one table holds both the ratings and the predictions."""
    columns = request.columns
    truth = request.truth
    with collecting_notes() as notes:
        expected = [*expected_columns(columns), *names_in(request.prediction)]
        rated_table = request.predictions if truth is None else truth
        table = read_table(rated_table, request.reading, expected)
        ratings = collect_ratings(table, columns)
        rows = ratings.item_of_row
        if truth is not None:
            table = read_table(request.predictions, request.reading, expected)
            rows = match_rows(ratings, table, columns.id)
        named = predicted_columns(request.prediction, ratings.names)

        def of_items(column: str, values: Floats) -> Floats:
            if truth is None:
                return _one_for_each_item(table, column, values, rows)
            return at_rows(values, rows)

        rated, raw = [], []
        for target in ratings.targets:
            column = _column(table, target, named.get(target.name), beside_ratings=truth is None)
            estimate = table.find(column + RAW)
            rated.append(of_items(column, read_predictions(table, column, target)))
            scores = of_items(estimate, read_scores(table, estimate, target)) if estimate else None
            raw.append(rated[-1] if scores is None else scores)
        predictions = Predictions(np.column_stack(raw), np.column_stack(rated))
        if np.isnan(predictions.rated + ratings.mean).all():
            raise OrdinateError(
                f"{table.name} has no prediction for any rated row.\nCheck --prediction and --id."
            )
        unscored = np.isnan(predictions.rated) & ~np.isnan(ratings.mean)
        unscored &= truth is None or (rows >= 0)[:, None]
        for target, count in zip(ratings.targets, unscored.sum(axis=0), strict=True):
            if count:
                note(f"{target.name}: {count:,} rated rows have no prediction, and are left out.")
        items = ratings.items
        inputs = read_inputs(items, Schema(columns.text, task=columns.task, tasks=ratings.tasks))
        lengths = inputs.lengths()[:, -1] if columns.text else None
        group = Ties.of(items, inputs, columns).usual_groups(folds=2)
        scorer = Scorer(ratings, group, choose_metric(ratings, request.decoding))
        metrics = diagnose(scorer, predictions, read_subgroups(items, columns.subgroup), lengths)
    return metrics.plus(length_unit="characters", notes=notes)


def _one_for_each_item(table: Table, column: str, scores: Floats, item: Ints) -> Floats:
    """With --rater an item has several rows, any of which may hold its prediction."""
    of_item = np.full(item.max() + 1, np.nan)
    given = ~np.isnan(scores)
    of_item[item[given]] = scores[given]
    if (differs := given & (scores != of_item[item])).any():
        problem = "differs from another prediction for the same item"
        raise table.mistake(differs, column, problem, "Give each item one prediction.")
    return of_item


def _column(table: Table, target: Target, named: str | None, beside_ratings: bool) -> str:
    column = table.find(target.name) if named is None else table.column(named)
    if column is None or (beside_ratings and column in target.columns):
        remedy = ", or give the ratings' file with --truth" * beside_ratings
        raise OrdinateError(
            f"{table.name} has no column of predictions for {quoted(target.name)}.\n"
            f"Name it with --prediction={quoted(target.name + '=COLUMN', 500)}{remedy}."
        )
    return column

"""Scoring any scorer's predictions against human ratings."""

from collections.abc import Sequence

import numpy as np

from ordinate.arrays import Ints
from ordinate.decoders.calibration import Predictions
from ordinate.errors import OrdinateError, quoted
from ordinate.progress import collecting_notes, note
from ordinate.recipe import Recipe
from ordinate.tables.folds import find_groups
from ordinate.tables.predictions import RAW
from ordinate.tables.ratings import Target, collect_ratings
from ordinate.tables.read import Source, read_table
from ordinate.tables.table import Table
from ordinate.tables.targets import names_in
from ordinate.workflow.matching import match_rows, of_items, predicted_columns, read_scores
from ordinate.workflow.scoring import Json, Scorer
from ordinate.workflow.study import choose_metric, expected_columns


def evaluate_tables(
    source: Source, truth: Source | None, specs: Sequence[str], recipe: Recipe
) -> Json:
    """With no `truth`, one table holds both the ratings and the predictions."""
    columns = recipe.columns
    with collecting_notes() as notes:
        expected = [*expected_columns(columns), *names_in(specs)]
        table = read_table(source if truth is None else truth, recipe.reading, expected)
        ratings = collect_ratings(table, columns)
        rows: Ints = np.arange(len(ratings.items))
        if truth is None:
            table = ratings.items
        else:
            table = read_table(source, recipe.reading, expected)
            rows = match_rows(ratings, table, columns.id)
        named = predicted_columns(specs, [target.name for target in ratings.targets])
        rated, raw = [], []
        for target in ratings.targets:
            column = _column(table, target, named.get(target.name), beside_ratings=truth is None)
            rated.append(read_scores(table, column, target))
            estimate = table.find(column + RAW)
            raw.append(table.numbers(estimate) if estimate else rated[-1])
        predictions = Predictions(*(of_items(np.column_stack(each), rows) for each in (raw, rated)))
        unscored = (rows >= 0)[:, None] & np.isnan(predictions.rated) & ~np.isnan(ratings.mean)
        for target, count in zip(ratings.targets, unscored.sum(axis=0), strict=True):
            if count:
                note(f"{target.name}: {count:,} rated rows have no prediction, and are left out.")
        group = find_groups(ratings.items, columns.group, {})
        metrics = Scorer(ratings, group, choose_metric(ratings, recipe)).metrics(predictions)
    return metrics | {"notes": notes}


def _column(table: Table, target: Target, named: str | None, beside_ratings: bool) -> str:
    column = table.find(target.name) if named is None else table.column(named)
    if column is None or (beside_ratings and column in target.columns):
        remedy = ", or give the ratings' file with --truth" * beside_ratings
        raise OrdinateError(
            f"{table.name} has no column of predictions for {quoted(target.name)}.\n"
            f"Name it with --prediction {target.name}=COLUMN{remedy}."
        )
    return column

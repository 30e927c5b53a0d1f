"""A rated table, checked and split: all that can be settled before any slow work."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ordinate.arrays import Ints
from ordinate.errors import OrdinateError, quoted
from ordinate.progress import note
from ordinate.recipe import Columns, Metric, Recipe
from ordinate.tables.folds import deal_folds, find_groups, given_folds, split_groups
from ordinate.tables.frames import Source
from ordinate.tables.inputs import Inputs, Schema, read_inputs, split_features
from ordinate.tables.predictions import RAW, id_column, refuse_clashes
from ordinate.tables.ratings import Ratings, collect_ratings
from ordinate.tables.read import read_table
from ordinate.tables.table import Table
from ordinate.tables.targets import names_in
from ordinate.workflow.giveaways import check_inputs

LEAST_ROWS = 10


@dataclass(frozen=True)
class Study:
    ratings: Ratings
    inputs: Inputs
    metric: Metric
    ids: pl.Series
    group: Ints
    fold: Ints
    """Each item's fold, from 0."""
    fold_names: pl.Series

    @property
    def targets(self) -> tuple[str, ...]:
        return tuple(target.name for target in self.ratings.targets)


def prepare_study(source: Source, recipe: Recipe) -> Study:
    columns = recipe.columns
    if not (columns.text or columns.feature):
        raise OrdinateError("There is nothing to learn from.\nName a column of text with --text.")
    table = read_rated_table(source, recipe)
    texts, features = (
        tuple(dict.fromkeys(map(table.column, n))) for n in (columns.text, columns.feature)
    )
    ratings = collect_ratings(table, columns)
    items = ratings.items
    task = columns.task and items.column(columns.task)
    inputs = read_inputs(
        items, Schema(texts, *split_features(items, features), task, ratings.tasks)
    )
    check_inputs(ratings, inputs)
    for target, means in zip(ratings.targets, ratings.mean.T, strict=True):
        rated = means[~np.isnan(means)]
        if len(rated) < LEAST_ROWS:
            raise OrdinateError(
                f"{items.name}: the target {quoted(target.name)} has {len(rated)} rated rows, and "
                f"learning needs at least {LEAST_ROWS}.\nRate more rows; 100 is a useful start."
            )
    if (np.nanmin(ratings.mean, axis=0) == np.nanmax(ratings.mean, axis=0)).all():
        raise OrdinateError(
            f"{items.name}: every row has the same rating, so there is nothing to learn."
        )
    ids = id_column(items, columns.id)
    if not ids.is_unique().all():
        note(
            f"Rows share an {quoted(ids.name)}. If they are ratings of one item, add --id and "
            "--rater."
        )
    targets = [target.name for target in ratings.targets]
    refuse_clashes([ids.name, "fold", *targets, *(name + RAW for name in targets)])
    metric = choose_metric(ratings, recipe)
    group = find_groups(ratings, columns.group, dict(zip(texts, inputs.texts, strict=True)))
    return Study(ratings, inputs, metric, ids, group, *choose_folds(ratings, group, recipe))


def read_rated_table(source: Source, recipe: Recipe) -> Table:
    return read_table(source, recipe.reading, expected_columns(recipe.columns))


def expected_columns(columns: Columns) -> list[str]:
    return [*names_in(columns.targets), *columns.of_an_item(), *filter(None, [columns.id])]


def choose_metric(ratings: Ratings, recipe: Recipe) -> Metric:
    scales = [(target.name, scale) for target in ratings.targets for scale in target.scales]
    metric = recipe.decoding.metric or ("qwk" if all(s.is_short for _, s in scales) else "spearman")
    for name, scale in scales:
        if not scale.levels and (metric == "qwk" or recipe.decoding.decoder == "round"):
            raise OrdinateError(
                f"{'QWK' if metric == 'qwk' else 'Rounding'} needs levels, and {quoted(name)} "
                "looks "
                "continuous.\nDeclare its scale with --levels, or use --metric spearman."
            )
    return metric


def choose_folds(ratings: Ratings, group: Ints, recipe: Recipe) -> tuple[Ints, pl.Series]:
    """Each item's fold, and the folds' names."""
    if recipe.columns.fold is None:
        fold, names = (
            deal_folds(ratings, group, recipe.folds, recipe.seed),
            pl.Series("fold", range(recipe.folds)),
        )
    else:
        fold, names = _given_folds(ratings, group, recipe.columns.fold, bool(recipe.columns.group))
    alone = ~np.isin(np.arange(len(fold)), split_groups(ratings.task, fold))
    if recipe.columns.task and alone.any():
        problem = (
            "is a task whose rows all lie in one fold, so it cannot be both learned and scored"
        )
        remedy = "Rate more rows of it, choose finer groups with --group, or leave out --task."
        raise ratings.items.mistake(alone, recipe.columns.task, problem, remedy)
    return fold, names


def _given_folds(
    ratings: Ratings, group: Ints, column: str, groups_named: bool
) -> tuple[Ints, pl.Series]:
    fold, names = given_folds(ratings.items, column)
    split = split_groups(group, fold)
    if len(split) and groups_named:
        remedy = "Give each group one fold, or leave out --fold to have folds made."
        raise ratings.items.mistake(int(split[0]), column, "splits a group between folds", remedy)
    if len(split):
        note(
            f"{quoted(column)} puts {len(split):,} rows in another fold than a row with the "
            "same "
            "text, which may flatter the score. Leave out --fold to keep such rows together."
        )
    numbered = pl.Series("fold", names).cast(pl.Int64, strict=False)
    return fold, pl.Series("fold", names) if numbered.has_nulls() else numbered

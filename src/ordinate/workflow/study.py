"""A rated table, checked and split: all that can be settled before any slow work."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ordinate.arrays import Ints
from ordinate.errors import OrdinateError, listed, quoted
from ordinate.progress import note
from ordinate.recipe import Columns, Metric, Reading, Recipe
from ordinate.scale import default_metric
from ordinate.tables.folds import deal_folds, given_folds, link_rows, split_groups
from ordinate.tables.frames import Source
from ordinate.tables.histories import Histories
from ordinate.tables.inputs import Inputs, Schema, read_inputs, split_features
from ordinate.tables.log import Log, read_log
from ordinate.tables.moments import NEVER
from ordinate.tables.predictions import RAW, id_column, refuse_clashes
from ordinate.tables.ratings import Ratings, collect_ratings
from ordinate.tables.read import read_table
from ordinate.tables.table import Table
from ordinate.tables.targets import names_in
from ordinate.trust.diagnosis import Subgroups, read_subgroups
from ordinate.workflow.giveaways import check_inputs

LEAST_ROWS = 10


@dataclass(frozen=True)
class Study:
    ratings: Ratings
    inputs: Inputs
    metric: Metric
    ids: pl.Series
    group: Ints
    links: list[pl.Series]
    """The keys by which rows were grouped."""
    fold: Ints
    """Each item's fold, from 0."""
    fold_names: pl.Series
    subgroups: Subgroups
    reading: Reading
    """With the order of days and months, if the files showed it."""

    def digests(self) -> pl.DataFrame:
        """Hashes of each row's texts and links, by which a run knows what it learned from."""
        texts = pl.Series(
            ["\0".join(row) for row in zip(*self.inputs.texts, strict=True)]
            or [""] * len(self.fold)
        )
        links = {f"link:{place}": _hashed(each) for place, each in enumerate(self.links)}
        return pl.DataFrame({"inputs": _hashed(texts), **links})

    @property
    def targets(self) -> tuple[str, ...]:
        return tuple(target.name for target in self.ratings.targets)


def _hashed(keys: pl.Series) -> pl.Series:
    """Case and spacing are left out, since exporting a table again may change them."""
    bare = keys.str.to_lowercase().str.replace_all(r"\s", "")
    hashes = [
        None if key is None else hashlib.blake2b(key.encode(), digest_size=8).digest()
        for key in bare
    ]
    return pl.Series(hashes, dtype=pl.Binary)


def prepare_study(source: Source, events: Source | None, recipe: Recipe) -> Study:
    columns, reading = recipe.columns, recipe.reading
    _check_flags(columns, events is not None)
    table = read_rated_table(source, recipe)
    texts, features = (
        tuple(dict.fromkeys(map(table.column, n))) for n in (columns.text, columns.feature)
    )
    ratings = collect_ratings(table, columns)
    items = ratings.items
    task = columns.task and items.column(columns.task)
    schema, histories = Schema(texts, *split_features(items, features), task, ratings.tasks), None
    if events is not None:
        log = read_log(events, lambda: [items], columns, reading, targets=ratings.targets)
        schema, histories = replace(schema, log=log.schema), log.histories(items)
        reading = reading.model_copy(update={"time_format": log.moments.clock.format})
        _check_histories(items, log, histories, columns)
    inputs = read_inputs(items, schema, histories)
    check_inputs(ratings, inputs)
    for name in set(map(items.column, columns.subgroup)).intersection([*texts, *features]):
        raise OrdinateError(
            f"{quoted(name)} is a --subgroup, which the model must not see.\n"
            "Take it out of --feature and --text."
        )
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
    by_name = dict(zip(texts, inputs.texts, strict=True))
    group, links = link_rows(ratings, columns.group, by_name, columns.entities[:1])
    subgroups = read_subgroups(items, columns.subgroup)
    return Study(
        ratings,
        inputs,
        metric,
        ids,
        group,
        links,
        *choose_folds(ratings, group, recipe),
        subgroups,
        reading,
    )


def _check_flags(columns: Columns, has_log: bool) -> None:
    needed = {
        "--events": has_log,
        "--entity": columns.entity,
        "--time": columns.time,
        "--event": columns.event,
    }
    lacking = [flag for flag, given in needed.items() if not given]
    if lacking and (len(lacking) < len(needed) or columns.session or columns.as_of):
        raise OrdinateError(
            f"Learning from a log needs {listed(needed)}.\nAdd {' and '.join(lacking)}."
        )
    if not (columns.text or columns.feature or has_log):
        raise OrdinateError(
            "There is nothing to learn from.\n"
            "Name a column of text with --text, or a log with --events."
        )


def _check_histories(items: Table, log: Log, histories: Histories, columns: Columns) -> None:
    if not histories.lengths.any():
        raise OrdinateError(
            f"No row of {items.name} has an event in {log.name} before its moment.\n"
            "Check that --entity is spelt alike in both files, and --as-of."
        )
    at_the_end = columns.as_of and (log.moments.given(items) == NEVER).any()
    in_turns = log.schema.outcomes or (columns.session and items.find(columns.sessions[0]))
    if at_the_end and in_turns and not log.moments.entities(items).is_unique().all():
        raise OrdinateError(
            "With --as-of end, an entity's earlier rows would see its later sessions.\n"
            "Give each row its moment: a column for --as-of, or only the --session column."
        )


def read_rated_table(source: Source, recipe: Recipe) -> Table:
    return read_table(source, recipe.reading, expected_columns(recipe.columns))


def expected_columns(columns: Columns) -> list[str]:
    return [*names_in(columns.targets), *columns.of_an_item(), *filter(None, [columns.id])]


def choose_metric(ratings: Ratings, recipe: Recipe) -> Metric:
    scales = [(target.name, scale) for target in ratings.targets for scale in target.scales]
    metric = recipe.decoding.metric or default_metric(scale for _, scale in scales)
    for name, scale in scales:
        if not scale.levels and (metric == "qwk" or recipe.decoding.decoder == "round"):
            raise OrdinateError(
                f"{'QWK' if metric == 'qwk' else 'Rounding'} needs levels, and {quoted(name)} "
                "looks continuous.\nDeclare its scale with --levels, or use --metric spearman."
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
        named = bool(recipe.columns.group or recipe.columns.entity)
        fold, names = _given_folds(ratings, group, recipe.columns.fold, named)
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
        remedy = "Give each group and entity one fold, or leave out --fold to have folds made."
        raise ratings.items.mistake(int(split[0]), column, "splits a group between folds", remedy)
    if len(split):
        note(
            f"{quoted(column)} puts {len(split):,} rows in another fold than a row with the same "
            "text, which may flatter the score. Leave out --fold to keep such rows together."
        )
    numbered = pl.Series("fold", names).cast(pl.Int64, strict=False)
    return fold, pl.Series("fold", names) if numbered.has_nulls() else numbered

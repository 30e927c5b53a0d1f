"""A rated table, checked and split: all that can be settled before any slow work."""

import hashlib
import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from ordinate.arrays import Ints
from ordinate.errors import OrdinateError, listed, quoted
from ordinate.files import file_digest
from ordinate.folds.groups import Ties
from ordinate.folds.split import Split, choose_split, other_split
from ordinate.progress import note
from ordinate.recipe import Columns, Metric, Reading, Recipe
from ordinate.scale import default_metric
from ordinate.tables.frames import Source
from ordinate.tables.histories import Histories
from ordinate.tables.inputs import Inputs, Schema, read_inputs, split_features
from ordinate.tables.log import Log, read_log
from ordinate.tables.missing_codes import refuse_feature_codes
from ordinate.tables.mixed import as_text
from ordinate.tables.moments import NEVER
from ordinate.tables.predictions import RAW, id_column, refuse_clashes
from ordinate.tables.ratings import Ratings, collect_ratings
from ordinate.tables.read import read_table
from ordinate.tables.table import Table
from ordinate.tables.targets import names_in
from ordinate.trust.diagnosis import Subgroups, read_subgroups
from ordinate.workflow.giveaways import check_inputs

LEAST_ROWS = 10
_REFERENCE_ROWS = 500


@dataclass(frozen=True)
class Study:
    ratings: Ratings
    inputs: Inputs
    metric: Metric
    ids: pl.Series
    ties: Ties
    split: Split
    other_split: Split | None
    """Tests known prompts where `split` tests new ones, or the reverse."""
    subgroups: Subgroups
    reading: Reading
    """With the order of days and months, if the files showed it."""
    file_digest: str | None

    def digests(self) -> pl.DataFrame:
        """Hashes of each row's texts and links, by which a run knows what it learned from."""
        texts = pl.Series(
            ["\0".join(row) for row in zip(*self.inputs.texts, strict=True)]
            or [""] * len(self.fold)
        )
        links = {f"link:{place}": _hashed(each) for place, each in enumerate(self.ties.keys)}
        return pl.DataFrame({"inputs": _hashed(texts), **links})

    @property
    def fold(self) -> Ints:
        return self.split.fold

    @property
    def group(self) -> Ints:
        return self.split.group

    @cached_property
    def reference(self) -> Ints:
        """Rows that every fold's models score, to level them by. Under RMSE there are none."""
        most = 0 if self.metric == "rmse" else _REFERENCE_ROWS
        random = np.random.default_rng(0)
        samples = [random.permutation(rows)[:most] for rows in self.ratings.rows_by_task]
        return np.sort(np.concatenate(samples))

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
    spellings = tuple((name, items.spelling(name)) for name in features)
    schema = Schema(texts, *split_features(items, features), task, ratings.tasks, None, spellings)
    for name in schema.numbers:
        refuse_feature_codes(items, name)
    histories = None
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
    ids = as_text(id_column(items, columns.id))
    if not ids.is_unique().all():
        note(
            f"Rows share an {quoted(ids.name)}. If they are ratings of one item, add --id and "
            "--rater."
        )
    targets = [target.name for target in ratings.targets]
    refuse_clashes([ids.name, "fold", *targets, *(name + RAW for name in targets)])
    metric = choose_metric(ratings, recipe)
    subgroups = read_subgroups(items, columns.subgroup)
    ties = Ties.of(items, inputs, columns)
    split = choose_split(ratings, ties, recipe)
    digest = file_digest(Path(source)) if isinstance(source, str | os.PathLike) else None
    other = other_split(ratings, ties, split, recipe)
    return Study(ratings, inputs, metric, ids, ties, split, other, subgroups, reading, digest)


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

"""Each system's mean rating, and the differences between systems."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ordinate import limits
from ordinate.arrays import Floats, Ints
from ordinate.errors import OrdinateError, listed, quoted
from ordinate.metrics.system_means import SystemMeans
from ordinate.progress import collecting_notes, note
from ordinate.recipe import Recipe
from ordinate.tables.folds import connect, group_keys
from ordinate.tables.frames import Source
from ordinate.tables.levels import read_ratings
from ordinate.tables.predictions import RAW, SUFFIXES
from ordinate.tables.ratings import collect_ratings
from ordinate.tables.read import read_table
from ordinate.tables.table import Table, plain
from ordinate.tables.targets import declared_scales, expand_targets, names_in
from ordinate.trust.scorer import Json, number
from ordinate.trust.verdict import NO_DIFFERENCE, TOO_FEW
from ordinate.workflow.matching import finest_column, match_rows, predicted_columns, read_scores
from ordinate.workflow.study import expected_columns

Scores = dict[str, tuple[Floats, Floats | None]]
"""By target, each row's prediction and any human rating."""


def summarise_tables(
    source: Source, by: str, truth: Source | None, specs: Sequence[str], recipe: Recipe
) -> Json:
    """`specs` name the columns of predictions, where they differ from the targets'."""
    with collecting_notes() as notes:
        expected = [by, *expected_columns(recipe.columns), *names_in(specs)]
        table = read_table(source, recipe.reading, expected)
        scores = (
            _predicted(table, specs, recipe)
            if truth is None
            else _with_truth(table, truth, specs, recipe)
        )
        for column in (by, *recipe.columns.groups):
            if not table.find(column):
                raise OrdinateError(
                    f"{table.name} has no column {quoted(column)}; it has "
                    f"{listed(table.frame.columns)}.\n"
                    f"`ordinate predict --keep {column}` copies it into the predictions."
                )
        keys = table.required_keys(by, "system")
        spellings = {plain(key): key for key in keys.unique(maintain_order=True).reverse()}
        limits.refuse_over(
            limits.SUBGROUPS,
            len(spellings),
            f"Values of --by {quoted(by)}",
            "Name the column of systems.",
        )
        names = sorted(spellings.values())
        system = keys.replace_strict(
            {key: names.index(spellings[plain(key)]) for key in keys.unique()}
        ).to_numpy()
        group = connect(group_keys(table, recipe.columns.groups), len(table))
        targets = {
            name: _summary(name, names, system, group, *each) for name, each in scores.items()
        }
    return {
        "by": table.column(by),
        "corrected": truth is not None,
        "targets": targets,
        "notes": notes,
    }


def _predicted(table: Table, specs: Sequence[str], recipe: Recipe) -> Scores:
    note("With no --truth, these are means of the predictions, and carry any bias of theirs.")
    names = [
        each if table.find(each) else each.partition("=")[0] for each in recipe.columns.targets
    ]
    named = predicted_columns(specs, names)
    target_of = {table.column(column): name for name, column in named.items()}
    columns = list(expand_targets([named.get(name, name) for name in names], table))
    beside = {column + suffix for column in columns for suffix in SUFFIXES}
    by_target = {target_of.get(each, each): each for each in columns if each not in beside}
    scales = declared_scales(recipe.columns.levels, list(by_target))
    return {
        name: (
            table.numbers(raw)
            if (raw := table.find(column + RAW))
            else read_ratings(table, [column], scales.get(name))[0][:, 0],
            None,
        )
        for name, column in by_target.items()
    }


def _with_truth(table: Table, truth: Source, specs: Sequence[str], recipe: Recipe) -> Scores:
    columns = recipe.columns.model_copy(update={"group": ()})
    ratings = collect_ratings(read_table(truth, recipe.reading, expected_columns(columns)), columns)
    rows, scores = match_rows(ratings, table, columns.id, sampled=True), Scores()
    named = predicted_columns(specs, [target.name for target in ratings.targets])
    for target, means in zip(ratings.targets, ratings.mean.T, strict=True):
        human = np.full(len(table), np.nan)
        human[rows[rows >= 0]] = means[rows >= 0]
        column = finest_column(table, named.get(target.name, target.name))
        scores[target.name] = read_scores(table, column, target), human
    return scores


def _summary(
    target: str,
    names: list[str],
    system: Ints,
    group: Ints,
    predicted: Floats,
    human: Floats | None,
) -> Json:
    scored = ~np.isnan(predicted)
    if not scored.all():
        note(f"{target}: {(~scored).sum():,} rows have no prediction, and are left out.")
    given = system[scored], group[scored], predicted[scored]
    means = plain_means = SystemMeans.of_predictions(*given, len(names))
    rated = np.zeros(len(names), int)
    if human is not None:
        means = SystemMeans.corrected(*given, human[scored], len(names))
        rated = np.bincount(system[scored & ~np.isnan(human)], minlength=len(names))
    order = np.argsort(-np.nan_to_num(means.means, nan=-np.inf), kind="stable").tolist()
    systems = {}
    for place in order:
        mean, interval = means.estimate(place)
        systems[names[place]] = {
            "mean": number(mean),
            "interval": interval,
            "predicted_mean": number(plain_means.means[place]),
            "n": int((given[0] == place).sum()),
            "n_rated": int(rated[place]),
            **({} if interval else {"reason": "too few of its rows or groups have a figure"}),
        }
    differences = []
    for first, second in combinations(order, 2):
        difference, interval = means.estimate(first, second)
        verdict = TOO_FEW if interval is None else "higher" if interval[0] > 0 else NO_DIFFERENCE
        pair = {"first": names[first], "second": names[second]}
        differences.append(
            pair | {"difference": number(difference), "interval": interval, "verdict": verdict}
        )
    return {"systems": systems, "differences": differences}

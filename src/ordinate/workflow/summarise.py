"""Each system's mean rating, and the differences between systems."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ordinate import limits
from ordinate.arrays import Floats, Ints
from ordinate.errors import OrdinateError, listed, quoted
from ordinate.folds.groups import group_keys
from ordinate.folds.links import connect
from ordinate.metrics.system_means import SystemMeans
from ordinate.progress import collecting_notes, note
from ordinate.recipe import Recipe
from ordinate.scale import Scale
from ordinate.tables.frames import Source
from ordinate.tables.levels import read_ratings, refuse_closing_average, refuse_non_ratings
from ordinate.tables.missing_codes import refuse_cells
from ordinate.tables.predictions import RAW, SUFFIXES
from ordinate.tables.ratings import codes, collect_ratings
from ordinate.tables.read import read_table
from ordinate.tables.table import Table, plain
from ordinate.tables.targets import declared_scales, expand_targets, names_in
from ordinate.trust.scorer import Json, number
from ordinate.trust.verdict import NO_DIFFERENCE, TOO_FEW
from ordinate.workflow.matching import (
    finest_column,
    match_rows,
    predicted_columns,
    read_predictions,
)
from ordinate.workflow.study import expected_columns


@dataclass(frozen=True)
class _Scores:
    """One target's figures for each row."""

    predicted: Floats
    human: Floats | None
    scale: Scale | None
    """None where nothing says what the ends are."""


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
        group = connect(list(map(codes, group_keys(table, recipe.columns.groups))), len(table))
        targets = {
            name: _summary(name, names, system, group, each) for name, each in scores.items()
        }
    return {
        "by": table.column(by),
        "corrected": truth is not None,
        "targets": targets,
        "notes": notes,
    }


def _predicted(table: Table, specs: Sequence[str], recipe: Recipe) -> dict[str, _Scores]:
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
    return {name: _alone(table, column, scales.get(name)) for name, column in by_target.items()}


def _alone(table: Table, column: str, declared: Scale | None) -> _Scores:
    """Predictions with no ratings beside them pass the checks that ratings do."""
    if raw := table.find(column + RAW):
        column, values, scale = raw, table.numbers(raw)[:, None], declared
    else:
        values, scale = read_ratings(table, [column], declared)
    if declared is None:
        refuse_closing_average(table, [column], values)
        refuse_non_ratings(table, [column], values)
    elif raw:
        outside = (values < declared.low) | (values > declared.high)
        remedy = "Correct the cell, change --levels, or name the value with --missing."
        refuse_cells(table, [column], outside, f"is off the scale, {declared}", remedy)
    inferred = Scale.infer(values.ravel())
    return _Scores(values[:, 0], None, scale or (inferred if inferred.is_short else None))


def _with_truth(
    table: Table, truth: Source, specs: Sequence[str], recipe: Recipe
) -> dict[str, _Scores]:
    columns = recipe.columns.model_copy(update={"group": ()})
    ratings = collect_ratings(read_table(truth, recipe.reading, expected_columns(columns)), columns)
    rows, scores = match_rows(ratings, table, columns.id, sampled=True), {}
    named = predicted_columns(specs, [target.name for target in ratings.targets])
    for target, means in zip(ratings.targets, ratings.mean.T, strict=True):
        human = np.full(len(table), np.nan)
        human[rows[rows >= 0]] = means[rows >= 0]
        column = finest_column(table, named.get(target.name, target.name))
        scale = target.scales[0] if target.scales[0].levels else None
        scores[target.name] = _Scores(read_predictions(table, column, target), human, scale)
    return scores


def _summary(target: str, names: list[str], system: Ints, group: Ints, scores: _Scores) -> Json:
    predicted, human = scores.predicted, scores.human
    scored = ~np.isnan(predicted)
    if not scored.all():
        left_out = (
            "widen the intervals, as they could have any"
            if human is None
            else "count only through the people's ratings"
        )
        note(f"{target}: {(~scored).sum():,} rows have no prediction, and {left_out}.")
    given = system[scored], group[scored], predicted[scored]
    means = plain_means = SystemMeans.of_predictions(*given, len(names))
    rated = np.zeros(len(names), int)
    if human is not None:
        # Leaving these rows out would flatter a system that often gives no answer.
        filled = np.where(scored, predicted, np.nan_to_num(plain_means.means)[system])
        means = SystemMeans.corrected(system, group, filled, human, len(names))
        rated = np.bincount(system[~np.isnan(human)], minlength=len(names))
    elif scored.any():
        unknown = np.bincount(system, ~scored) / np.bincount(system)
        ends = [scores.scale.low, scores.scale.high] if scores.scale else given[2]
        means = means.with_unknown(unknown, float(min(ends)), float(max(ends)))
    if scores.scale and scores.scale.low < scores.scale.high:
        means = means.within(scores.scale.low, scores.scale.high)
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

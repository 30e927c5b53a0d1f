"""Each system's mean rating, and the differences between systems."""

from dataclasses import dataclass

import numpy as np

from ordinate.arrays import Floats, Ints, number
from ordinate.io.read import read_table
from ordinate.metrics.system_means import SystemMeans
from ordinate.outputs.columns import RAW, is_beside
from ordinate.progress import collecting_notes, note
from ordinate.ratings.ids import id_names
from ordinate.ratings.items import rows_by_criterion
from ordinate.ratings.levels import (
    declared_scale,
    read_ratings,
    refuse_closing_average,
    refuse_non_ratings,
)
from ordinate.ratings.ratings import collect_ratings
from ordinate.ratings.targets import (
    declared_levels,
    expand_targets,
    expected_columns,
    names_in,
    one_target,
)
from ordinate.ratings.verdicts import refuse_verdicts
from ordinate.scale import Scale
from ordinate.scoring.matching import predicted_columns, read_predictions
from ordinate.scoring.predictions import matcher, parts_of
from ordinate.scoring.systems import Ranking, Summary, System, ranked, read_systems
from ordinate.scoring.tournament import rank_by_verdicts
from ordinate.settings.requests import SummariseRequest
from ordinate.sources import Source
from ordinate.tables.missing_codes import refuse_cells
from ordinate.tables.table import Table


@dataclass(frozen=True)
class _Scores:
    """One target's figures for each of its rows."""

    rows: Ints
    predicted: Floats
    human: Floats | None
    scale: Scale | None
    """None where nothing says what the ends are."""


def summarise_tables(request: SummariseRequest) -> Summary:
    truth = request.truth
    with collecting_notes() as notes:
        expected = [*names_in([request.by]), *expected_columns(request.columns, request.prediction)]
        table = read_table(request.predictions, request.reading, expected)
        by = id_names(table, request.by)
        if len(by) > 1:
            targets = rank_by_verdicts(table, by, request)
        else:
            targets = _rank_by_means(table, request)
    columns = ",".join(map(table.column, by))
    return Summary(by=columns, corrected=truth is not None, targets=targets, notes=notes)


def _rank_by_means(table: Table, request: SummariseRequest) -> dict[str, Ranking]:
    truth = request.truth
    scores = _predicted(table, request) if truth is None else _with_truth(table, truth, request)
    names, system, group = read_systems(table, [request.by], request.columns.groups)
    return {
        name: _ranking(name, names, system[each.rows, 0], group[each.rows], each)
        for name, each in scores.items()
    }


def _predicted(table: Table, request: SummariseRequest) -> dict[str, _Scores]:
    note("With no --truth, these are means of the predictions, and carry any bias of theirs.")
    names = [s if table.find(s) else s.partition("=")[0] for s in request.columns.targets]
    named = predicted_columns(request.prediction, names)
    target_of = {table.column(column): name for name, column in named.items()}
    columns = list(expand_targets([named.get(name, name) for name in names], table))
    beside = {name for name in columns if any(is_beside(name, each) for each in columns)}
    by_target = {target_of.get(each, each): each for each in columns if each not in beside}
    every_row: Ints = np.arange(len(table))
    sources = {name: (every_row, column) for name, column in by_target.items()}
    if criterion := request.columns.criterion:
        (column,) = one_target({name: [column] for name, column in by_target.items()})
        sources = {name: (r, column) for name, r in rows_by_criterion(table, criterion).items()}
    scales = declared_levels(request.columns.levels, list(sources), declared_scale)
    return {name: _alone(table, *each, scales.get(name)) for name, each in sources.items()}


def _alone(table: Table, rows: Ints, column: str, declared: Scale | None) -> _Scores:
    """Predictions with no ratings beside them pass the checks that ratings do."""
    table = table.take(rows) if len(rows) < len(table) else table
    if raw := table.find(column + RAW):
        column = raw
        values = table.numbers(raw)[:, None]
        scale = declared
    else:
        if declared is None:
            refuse_verdicts(table, [column])
        values, scale = read_ratings(table, [column], declared, np.zeros_like(rows))
    if declared is None:
        refuse_closing_average(table, [column], values)
        refuse_non_ratings(table, [column], values)
    elif raw:
        outside = (values < declared.low) | (values > declared.high)
        remedy = "Correct the cell, change --levels, or name the value with --missing."
        refuse_cells(table, [column], outside, f"is off the scale, {declared}", remedy)
    inferred = Scale.infer(values.ravel())
    return _Scores(rows, values[:, 0], None, scale or (inferred if inferred.is_short else None))


def _with_truth(table: Table, truth: Source, request: SummariseRequest) -> dict[str, _Scores]:
    columns = request.columns.changed(group=())
    sample = read_table(truth, request.reading, expected_columns(columns))
    ratings = collect_ratings(sample, columns)
    rows_in = matcher(ratings, columns, sampled=True)
    scores = {}
    parts = parts_of(table, ratings, columns, request.prediction)
    for part, means in zip(parts, ratings.mean.T, strict=True):
        target = part.target
        rows = rows_in(part)
        human = np.full(len(part.table), np.nan)
        human[rows[rows >= 0]] = means[rows >= 0]
        predicted = read_predictions(part.table, part.finest, target)
        scale = target.scales[0] if target.scales[0].levels else None
        scores[target.name] = _Scores(part.rows, predicted, human, scale)
    return scores


def _ranking(target: str, names: list[str], system: Ints, group: Ints, scores: _Scores) -> Ranking:
    predicted = scores.predicted
    human = scores.human
    scored = ~np.isnan(predicted)
    if not scored.all():
        left_out = "count only through the people's ratings"
        if human is None:
            left_out = "widen the intervals, as they could have any"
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
    systems = []
    for place in range(len(names)):
        mean, interval = means.estimate(place)
        counts = {"n": (given[0] == place).sum(), "n_rated": rated[place]}
        figures = {"mean": number(mean), "predicted_mean": number(plain_means.means[place])}
        systems.append(System(**figures, interval=interval, **counts))
    return ranked(names, means, systems)

"""A ranking of systems from verdicts on pairs of their outputs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ordinate.arrays import Floats, Ints, number, ratio
from ordinate.errors import OrdinateError, listed, quoted
from ordinate.folds.links import components
from ordinate.io.read import read_table
from ordinate.metrics.strengths import strengths
from ordinate.outputs.columns import RAW
from ordinate.progress import note
from ordinate.ratings.ratings import collect_ratings
from ordinate.ratings.targets import expected_of_a_scorer
from ordinate.ratings.verdicts import Verdicts
from ordinate.scoring.matching import predicted_columns, read_predictions
from ordinate.scoring.predictions import matcher, parts_of
from ordinate.scoring.systems import Ranking, System, ranked, read_systems
from ordinate.settings.requests import SummariseRequest
from ordinate.sources import Source
from ordinate.tables.table import Table


class _Outcomes(NamedTuple):
    """One target's, as the first side's share of each win."""

    target: str
    rows: Ints
    predicted: Floats
    human: Floats | None = None


def rank_by_verdicts(
    table: Table, by: Sequence[str], request: SummariseRequest
) -> dict[str, Ranking]:
    if len(set(by)) != 2:
        raise OrdinateError(f"--by {request.by} must name one column, or the two of a pair.")
    names, sides, group = read_systems(table, by, request.columns.groups)
    request = request.changed(columns=request.columns.changed(pair=",".join(by), group=()))
    truth = request.truth
    outcomes = _as_given(table, request) if truth is None else _with_truth(table, truth, request)
    return {e.target: _ranking(names, sides[e.rows], group[e.rows], e) for e in outcomes}


def _as_given(table: Table, request: SummariseRequest) -> Iterator[_Outcomes]:
    """A model's chances where there are any, and otherwise the verdicts of one or more raters."""
    columns = request.columns
    named = predicted_columns(request.prediction, columns.targets)
    of_raters = []
    for spec in columns.targets:
        column = named.get(spec, spec)
        if chances := table.find(column + RAW):
            predicted = Verdicts(columns.rivals).chances(table, chances, column)
            yield _Outcomes(spec, np.arange(len(table)), predicted)
        else:
            of_raters.append(f"{spec}={column}" if spec in named else spec)
    if of_raters or not columns.targets:
        ratings = collect_ratings(table, columns.changed(targets=tuple(of_raters)))
        rows = np.unique(ratings.item_of_row, return_index=True)[1]
        yield from (
            _Outcomes(n, rows, m) for n, m in zip(ratings.names, ratings.mean.T, strict=True)
        )


def _with_truth(table: Table, truth: Source, request: SummariseRequest) -> Iterator[_Outcomes]:
    columns = request.columns
    sample = read_table(truth, request.reading, expected_of_a_scorer(columns))
    rivals = columns.rivals
    if not all(map(sample.find, rivals)):
        columns = columns.changed(pair=None)
    ratings = collect_ratings(sample, columns, rivals)
    rows_in = matcher(ratings, columns, sampled=True)
    parts = parts_of(table, ratings, columns, request.prediction)
    for part, means in zip(parts, ratings.mean.T, strict=True):
        rows = rows_in(part)
        human = np.full(len(part.table), np.nan)
        human[rows[rows >= 0]] = means[rows >= 0]
        predicted = read_predictions(part.table, part.finest, part.target)
        yield _Outcomes(part.target.name, part.rows, predicted, human)


def _ranking(names: list[str], sides: Ints, group: Ints, outcomes: _Outcomes) -> Ranking:
    target, _, predicted, human = outcomes
    kept = sides[:, 0] != sides[:, 1]
    if not kept.all():
        note(f"{target}: {(~kept).sum():,} pairs set a system against itself, and are left out.")
    if count := (kept & np.isnan(predicted)).sum():
        fate = "are left out" if human is None else "count only through the people's verdicts"
        note(f"{target}: {count:,} pairs have no verdict, and {fate}.")
    known = kept & ~np.isnan(predicted if human is None else human)
    _check_linked(names, sides[known], target)
    rows = known if human is None else kept
    sample = None if human is None else human[rows]
    means = strengths(sides[rows], group[rows], predicted[rows], sample, len(names))
    scored = kept & ~np.isnan(predicted)
    counts = np.bincount(sides[scored].ravel(), minlength=len(names))
    shares = np.column_stack([predicted, 1 - predicted])[scored]
    wins = ratio(np.bincount(sides[scored].ravel(), shares.ravel(), len(names)), counts)
    rated = np.bincount(sides[known].ravel()) * (human is not None)
    systems = []
    for place in range(len(names)):
        strength, interval = means.estimate(place)
        figures = {"strength": strength, "interval": interval, "wins": number(wins[place])}
        systems.append(System(**figures, n=counts[place], n_rated=rated[place]))
    return ranked(names, means, systems)


def _check_linked(names: Sequence[str], sides: Ints, target: str) -> None:
    league = components(sides[:, 0], sides[:, 1], len(names))
    if len(names) > 1 and not league.any():
        return
    is_apart = league == np.bincount(league).argmin()
    apart = listed(map(quoted, np.array(names)[is_apart]), 5)
    raise OrdinateError(
        f"{target}: no verdict links {apart} to the other systems, so they cannot be ranked "
        "together.\nAdd pairs that do, or rank them apart."
    )

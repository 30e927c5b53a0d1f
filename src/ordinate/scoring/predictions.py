"""Another scorer's table, as its predictions of each rated item."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ordinate.arrays import Floats, Ints
from ordinate.calibration.calibration import Predictions
from ordinate.errors import OrdinateError, quoted
from ordinate.outputs.columns import RAW
from ordinate.progress import note
from ordinate.ratings.items import rows_by_criterion
from ordinate.ratings.ratings import Ratings, Target
from ordinate.ratings.winners import swapped_rows
from ordinate.scoring.matching import (
    at_rows,
    match_rows,
    predicted_columns,
    read_predictions,
    read_scores,
)
from ordinate.settings.sections import Columns
from ordinate.tables.names import plain_label
from ordinate.tables.table import Table


@dataclass(frozen=True)
class Part:
    """Where a table has one target's predictions."""

    target: Target
    table: Table
    rows: Ints
    """Those of the whole table that `table` has."""
    column: str

    @cached_property
    def finest(self) -> str:
        """The estimate that stands beside the column of ratings, if there is one."""
        return self.table.find(self.column + RAW) or self.column


def parts_of(
    table: Table, ratings: Ratings, columns: Columns, specs: Sequence[str], is_rated: bool = False
) -> Iterator[Part]:
    """`specs` are those of `--prediction`. A table that `is_rated` holds the ratings too."""
    is_long = bool(columns.criterion and table.find(columns.criterion))
    by_criterion = rows_by_criterion(table, columns.criterion or "") if is_long else {}
    rows_of = {plain_label(name): rows for name, rows in by_criterion.items()}
    named = predicted_columns(specs, ratings.names, is_long)
    every_row = np.arange(len(table))
    for target in ratings.targets:
        rows = rows_of.get(plain_label(target.name)) if is_long else every_row
        if rows is None:
            raise OrdinateError(
                f"{table.name} has no row for the criterion {quoted(target.name)}.\n"
                "Spell it alike in both tables."
            )
        own = target.columns[0] if is_long else target.name
        column = named.get(target.name)
        if not (column and target.verdicts and "," in column):  # or else the two sides' scores
            column = table.column(column) if column else table.find(own) or table.find(own + RAW)
        if column is None or (is_rated and column in target.columns):
            remedy = ", or give the ratings' file with --truth" * is_rated
            spec = "COLUMN" if is_long else f"{target.name}=COLUMN"
            raise OrdinateError(
                f"{table.name} has no column of predictions for {quoted(target.name)}.\n"
                f"Name it with --prediction={quoted(spec, 500)}{remedy}."
            )
        yield Part(target, table.take(rows) if is_long else table, rows, column)


def matcher(ratings: Ratings, columns: Columns, sampled: bool = False) -> Callable[[Part], Ints]:
    """Gives each item's row in a part, or -1. Parts that share a table are matched once."""
    known: dict[bytes, Ints] = {}

    def rows_in(part: Part) -> Ints:
        if (key := part.rows.tobytes()) not in known:
            known[key] = match_rows(ratings, part.table, columns.id, sampled)
            _refuse_swapped(ratings.items, part.table, known[key], columns.rivals)
        return known[key]

    return rows_in


def _refuse_swapped(items: Table, predictions: Table, rows: Ints, pair: Sequence[str]) -> None:
    """A judge is often shown the sides in another order, and its verdicts may be of either."""
    if not pair:
        return
    judged = predictions.take(rows[rows >= 0])
    if (wrong := swapped_rows(items, np.flatnonzero(rows >= 0), judged, pair)).any():
        problem = f"is on the other side in {items.name}"
        raise judged.mistake(wrong, pair[0], problem, "Give each pair one order in both tables.")


def predictions_in(
    table: Table, ratings: Ratings, columns: Columns, specs: Sequence[str], is_rated: bool = False
) -> Predictions:
    """[items, targets], NaN where there is none."""
    rows_in = matcher(ratings, columns)

    def of_items(part: Part, column: str, values: Floats) -> Floats:
        if is_rated:
            return _one_for_each_item(part, column, values, ratings)
        return at_rows(values, rows_in(part))

    rated, raw = [], []
    parts = parts_of(table, ratings, columns, specs, is_rated)
    for part, human in zip(parts, ratings.mean.T, strict=True):
        given = read_predictions(part.table, part.column, part.target)
        rated.append(of_items(part, part.column, given))
        if part.finest != part.column:
            given = read_scores(part.table, part.finest, part.target)
        raw.append(of_items(part, part.finest, given))
        unscored = np.isnan(rated[-1]) & ~np.isnan(human) & (is_rated or rows_in(part) >= 0)
        if count := unscored.sum():
            note(f"{part.target.name}: {count:,} rated rows have no prediction, and are left out.")
    predictions = Predictions(np.column_stack(raw), np.column_stack(rated))
    if np.isnan(predictions.rated + ratings.mean).all():
        raise OrdinateError(
            f"{table.name} has no prediction for any rated row.\nCheck --prediction and --id."
        )
    return predictions


def _one_for_each_item(part: Part, column: str, scores: Floats, ratings: Ratings) -> Floats:
    """With --rater an item has several rows, any of which may hold its prediction."""
    item = ratings.item_of_row[part.rows]
    if ratings.swapped is not None:
        scores = np.where(ratings.swapped[part.rows], 1 - scores, scores)
    of_item = np.full(len(ratings.items), np.nan)
    given = ~np.isnan(scores)
    of_item[item[given]] = scores[given]
    if (differs := given & ~np.isclose(scores, of_item[item], rtol=1e-12, atol=1e-12)).any():
        problem = "differs from another prediction for the same item"
        raise part.table.mistake(differs, column, problem, "Give each item one prediction.")
    return of_item

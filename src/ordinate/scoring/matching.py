"""Lining another scorer's predictions up with the rated items."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from ordinate.arrays import Floats, Ints
from ordinate.errors import OrdinateError, quoted, suggestion
from ordinate.outputs.columns import RAW
from ordinate.progress import note
from ordinate.ratings.ids import ROW, unique_ids
from ordinate.ratings.levels import read_names, read_numbers
from ordinate.ratings.marks import read_marks
from ordinate.ratings.ratings import Ratings, Target
from ordinate.ratings.verdicts import Verdicts
from ordinate.scale import TIE
from ordinate.tables.missing_codes import refuse_cells, strays
from ordinate.tables.names import matching, plain
from ordinate.tables.table import Table


def match_rows(
    ratings: Ratings, predictions: Table, id_name: str | None, sampled: bool = False
) -> Ints:
    """Each item's row in `predictions`, or -1. `sampled` expects most rows to be unrated."""
    items = ratings.items
    id_name = id_name or _shared_id(ratings, predictions)
    given = unique_ids(predictions, id_name)
    numbered = id_name == ROW and not items.find(ROW)
    if numbered and len(items) != len(predictions):
        raise OrdinateError(
            f"{items.name} has {len(items):,} rows and {predictions.name} has "
            f"{len(predictions):,}, with no id to match them by.\n"
            "Give both an id, and name it with --id."
        )
    if numbered:
        caution = f"{items.name} must be in the order that was rated"
        note(f"There is no id, so rows are matched by position: {caution}.")
    positions = pl.Series(np.arange(1, len(items) + 1))
    ids = positions.cast(pl.String) if numbered else unique_ids(items, id_name)
    rows = ids.replace_strict(given, pl.Series(np.arange(len(given))), default=-1)
    matched = int((rows >= 0).sum())
    if not matched:
        raise OrdinateError(
            f"No {quoted(id_name)} in {predictions.name} is in {items.name}.\n"
            "Check --id and the two files."
        )
    if matched < len(items):
        _left_out(len(items) - matched, items, predictions)
    if matched < len(given) and not sampled:
        _left_out(len(given) - matched, predictions, items)
    return rows.to_numpy()


def _left_out(count: int, of: Table, other: Table) -> None:
    note(f"{count:,} rows of {of.name} are not in {other.name}, and are left out.")


def _shared_id(ratings: Ratings, predictions: Table) -> str:
    """With no --id: a column named id, or the predictions' first column if that names its rows."""
    items = ratings.items
    rated = [name for each in ratings.targets for name in each.columns]
    for name in ("id", *predictions.frame.columns[:1]):
        shared = predictions.find(name) and items.find(name) not in (None, *rated)
        if shared and items.keys(name).is_unique().all():
            return name
    if predictions.find(ROW):  # what `fit` and `predict` write for a table with no id
        return ROW
    raise OrdinateError(
        f"Nothing says which row of {predictions.name} belongs to which of {items.name}.\n"
        "Name a column that both have with --id."
    )


def predicted_columns(
    specs: Sequence[str], targets: Sequence[str], is_long: bool = False
) -> Mapping[str, str]:
    """Read `--prediction TARGET=COLUMN`.

    The column's name is enough with one target, or where the table `is_long`, with rows for each.
    """
    if is_long and len(specs) == 1 and "=" not in specs[0]:
        return dict.fromkeys(targets, specs[0])
    columns = {}
    for spec in specs:
        whole = max((name for name in targets if spec.startswith(f"{name}=")), key=len, default="")
        rest, equals, column = spec.removeprefix(whole).partition("=")
        target = whole + rest
        found = matching(target, targets) if equals else targets
        if len(found) != 1:
            raise OrdinateError(
                f"--prediction {spec} does not name one target.\n"
                f"Write it as TARGET=COLUMN. {suggestion(target, targets)}"
            )
        if found[0] in columns:
            raise OrdinateError(
                f"--prediction is given twice for {quoted(found[0])}.\nScore one column at a time."
            )
        columns[found[0]] = column if equals else spec
    return columns


def read_scores(table: Table, column: str, target: Target) -> Floats:
    """A column of predictions: numbers, or the names of the target's levels."""
    if target.verdicts:
        return _read_verdicts(table, column, target.verdicts)
    if _has_names(table, column, target):
        return read_names(table, column, target.scales[0])
    # With several tasks, which may be out of different numbers, no row is held to another's.
    task = np.arange(len(table)) * (len(target.scales) > 1)
    scores = read_numbers(table, [column], task)[:, 0]
    low, high = target.range
    remedy = 'Correct it or, if it means "no prediction", name it with --missing.'
    far = strays(scores) & ((scores < low) | (scores > high))
    refuse_cells(table, [column], far[:, None], "is far from every other prediction", remedy)
    return scores


def read_predictions(table: Table, column: str, target: Target) -> Floats:
    """As `read_scores`, where the numbers must be on the ratings' own scale."""
    scores = read_scores(table, column, target)
    if target.verdicts:
        return scores
    scale = target.scales[0]
    low, high = target.range
    outside = (scores < low - (high - low) / 10) | (scores > high + (high - low) / 10)
    if scale.names and not _has_names(table, column, target):
        numbered = ",".join(f"{name}={place}" for place, name in enumerate(scale.names, 1))
        remedy = f'Give predictions by name, or number the levels, like --levels="{numbered}".'
        refuse_cells(table, [column], outside[:, None], f"is off the scale, where {scale}", remedy)
        # A stray 0 may be a judge's failure, so the numbers must also lie nearer to that reading.
        given = scores[~np.isnan(scores)]
        from_zero = (given < 1).any() and given.mean() < target.ratings.mean() + 0.5
        if scale.by_place and not column.endswith(RAW) and not from_zero:
            problem = "could count the named levels from 0 or from 1"
            refuse_cells(table, [column], ~np.isnan(scores)[:, None], problem, remedy)
    elif outside.any():
        problem = f"lie well outside the ratings' range, {low:g} to {high:g}"
        note(f"{target.name}: {outside.sum():,} predictions {problem}.")
    return scores


def _read_verdicts(table: Table, column: str, verdicts: Verdicts) -> Floats:
    """`column` may name two, as `A,B`, which hold each side's score."""
    if not table.find(column):
        first, second = (table.numbers(name.strip()) for name in column.split(",", 1))
        return TIE + np.sign(first - second) / 2
    if plain(column).endswith(RAW):
        return verdicts.chances(table, column, column[: -len(RAW)])
    return verdicts.predicted(table, column)


def _has_names(table: Table, column: str, target: Target) -> bool:
    numbers, words = read_marks(table, column)
    return bool(target.scales[0].names and words.sum() > np.isfinite(numbers).sum())


def at_rows(values: Floats, rows: Ints) -> Floats:
    """The values at the rows that `match_rows` found, and NaN where it found none."""
    picked = values[rows]
    picked[rows < 0] = np.nan
    return picked

"""The human ratings of a table's items, with their scales, tasks and weights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from ordinate import limits
from ordinate.arrays import Floats, Ints, Mask, ratio
from ordinate.errors import OrdinateError, listed, quoted
from ordinate.progress import note
from ordinate.ratings.ids import unique_ids
from ordinate.ratings.levels import read_ratings, refuse_closing_average, refuse_non_ratings
from ordinate.ratings.targets import declared_scales, expand_targets
from ordinate.scale import Scale, default_metric
from ordinate.settings.sections import Columns, Decoding, Metric
from ordinate.tables.categories import codes
from ordinate.tables.table import Table, plain


class Raters(NamedTuple):
    names: tuple[str, ...]
    places: Ints
    """Who gave each rating, as a place in `names`."""


@dataclass(frozen=True)
class Target:
    name: str
    columns: tuple[str, ...]
    scales: tuple[Scale, ...]
    """One for each task."""
    items: Ints
    """The item that each of `ratings` was given to, rising. An item's raters keep one order."""
    ratings: Floats
    raters: Raters | None = None
    """From `--rater`, or else the target's columns. None where there is only one."""
    is_inferred: bool = False
    """Whether its scales end at the lowest and highest ratings that happen to be in the table."""

    @property
    def spans(self) -> Floats:
        """Of each task's scale."""
        return np.array([scale.span for scale in self.scales])

    @property
    def range(self) -> tuple[float, float]:
        return min(scale.low for scale in self.scales), max(scale.high for scale in self.scales)


@dataclass(frozen=True)
class Ratings:
    items: Table
    """One row for each item: with `--rater`, the first of the rows that share its id."""
    targets: tuple[Target, ...]
    tasks: tuple[str, ...]
    """The names of the tasks; one empty name where the table has none."""
    task: Ints
    weight: Floats
    item_of_row: Ints
    """For each row of the table as it was read."""

    @cached_property
    def mean(self) -> Floats:
        """[items, targets]: the mean rating, NaN where there is none."""
        means = np.full((len(self.items), len(self.targets)), np.nan)
        for mean, target in zip(means.T, self.targets, strict=True):
            totals = np.bincount(target.items, target.ratings, len(mean))
            mean[:] = ratio(totals, np.bincount(target.items, minlength=len(mean)))
        return means.round(9)  # equal means must tie, whatever order they were added in

    @cached_property
    def rows_by_task(self) -> list[Ints]:
        sizes = np.bincount(self.task, minlength=len(self.tasks))
        return np.split(np.argsort(self.task, kind="stable"), np.cumsum(sizes)[:-1])

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(target.name for target in self.targets)

    def scales_shown_by(self, among: Mask) -> list[tuple[Scale, ...]]:
        """[targets][tasks]: the scales that a table of only these items would have had."""
        shown = []
        for target in self.targets:
            kept = among[target.items] & target.is_inferred
            task = self.task[target.items[kept]]
            lowest, highest = np.full((2, len(self.tasks)), np.nan)
            np.fmin.at(lowest, task, target.ratings[kept])
            np.fmax.at(highest, task, target.ratings[kept])
            shown.append(tuple(map(Scale.between, target.scales, lowest, highest, strict=True)))
        return shown

    def cells(self) -> Iterator[tuple[int, int, Ints]]:
        """Each target's place, each task's place, and that task's items."""
        for task, rows in enumerate(self.rows_by_task):
            for target in range(len(self.targets)):
                yield target, task, rows


def collect_ratings(table: Table, columns: Columns) -> Ratings:
    """Check a table's ratings, and gather those of one item."""
    expanded = expand_targets(columns.targets, table)
    declared = declared_scales(columns.levels, list(expanded))
    item = _item_of_row(table, columns)
    items = table.take(np.unique(item, return_index=True)[1]) if columns.rater else table
    tasks, task = _tasks(items, columns.task)
    raters = _raters(table, columns.rater) if columns.rater else None
    targets = tuple(
        _target(table, name, of_ratings, declared.get(name), item, task[item], raters)
        for name, of_ratings in expanded.items()
    )
    described = (n if r == [n] else f"{n} (mean of {listed(r)})" for n, r in expanded.items())
    note(f"Targets: {listed(described, most=40)}.")
    scales = dict.fromkeys(str(scale) for target in targets for scale in target.scales)
    note(f"Scale{'s' * (len(scales) > 1)}: {listed(scales, most=4, separator='; ')}.")
    if columns.weight and any(table.column(columns.weight) in each for each in expanded.values()):
        raise OrdinateError(
            f"--weight {quoted(columns.weight)} is a target.\nWeigh by another column."
        )
    ratings = Ratings(items, targets, tasks, task, _weights(items, columns.weight), item)
    for target, unrated in zip(targets, np.isnan(ratings.mean).sum(axis=0), strict=True):
        if unrated:
            note(f"{target.name}: {unrated:,} of {len(items):,} rows are unrated, and left out.")
    return ratings


def _item_of_row(table: Table, columns: Columns) -> Ints:
    if not columns.rater:
        if columns.id:
            unique_ids(table, columns.id)
        return np.arange(len(table))
    if not columns.id:
        raise OrdinateError("--rater needs to know which rows rate the same item.\nAdd --id.")
    ids = table.required_keys(columns.id, "id")
    pairs = pl.DataFrame({"id": ids, "rater": _raters(table, columns.rater).places})
    if (twice := pairs.is_duplicated().to_numpy()).any():
        problem = f"rates item {quoted(ids.filter(twice)[0])} more than once"
        raise table.mistake(twice, columns.rater, problem, "Keep one rating from each rater.")
    item = codes(ids)
    first = np.unique(item, return_index=True)[1][item]
    for name in columns.of_an_item():
        values = table.keys(name)
        if (differs := values.ne_missing(values[first]).to_numpy()).any():
            problem = "differs from an earlier row with the same id"
            raise table.mistake(differs, name, problem, "Rows with one id must describe one item.")
    note(f"{len(table):,} rows of ratings describe {item.max() + 1:,} items.")
    return item


def _tasks(items: Table, column: str | None) -> tuple[tuple[str, ...], Ints]:
    if column is None:
        return ("",), np.zeros(len(items), np.int64)
    keys = items.required_keys(column, "task")
    limits.refuse_over(limits.TASKS, keys.n_unique(), "Tasks", "Use --group for such a column.")
    return _distinct(keys)


def _raters(table: Table, column: str) -> Raters:
    """In the order of their names, so that the order of the rows changes nothing."""
    keys = table.required_keys(column, "rater")
    order = keys.arg_sort().to_numpy()
    names, places = _distinct(keys[order])
    return Raters(names, places[np.argsort(order)])


def _distinct(keys: pl.Series) -> tuple[tuple[str, ...], Ints]:
    """The first spelling of each name, and each key's place among those."""
    places = codes(keys.replace({key: plain(key) for key in keys.unique()}))
    return tuple(keys[np.unique(places, return_index=True)[1]]), places


def _target(
    table: Table,
    name: str,
    columns: Sequence[str],
    declared: Scale | None,
    item: Ints,
    task: Ints,
    raters: Raters | None,
) -> Target:
    ratings, scale = read_ratings(table, columns, declared)
    if np.isnan(ratings).all():
        raise OrdinateError(
            f"{table.name}: the target {quoted(name)} has no ratings.\nFill it in, or leave it out."
        )
    if declared is None:
        refuse_closing_average(table, columns, ratings)
        refuse_non_ratings(table, columns, ratings, task)
    scales = [scale or Scale.infer(ratings[task == each].ravel()) for each in range(task.max() + 1)]
    order = np.lexsort((raters.places if raters else item, item))
    in_order, places = np.nonzero(~np.isnan(ratings[order]))
    rows = order[in_order]
    who = Raters(raters.names, raters.places[rows]) if raters else Raters(tuple(columns), places)
    several = who if np.ptp(who.places) else None
    given = item[rows], ratings[rows, places]
    return Target(name, tuple(columns), tuple(scales), *given, several, is_inferred=not scale)


def _weights(items: Table, column: str | None) -> Floats:
    if column is None:
        return np.ones(len(items))
    weights = items.numbers(column)
    if (wrong := ~(weights >= 0)).any() or not weights.any():
        remedy = "Give every row a weight of 0 or more, and some rows more than 0."
        raise items.mistake(wrong if wrong.any() else 0, column, "is not a usable weight", remedy)
    return np.divide(weights, float(weights.mean()))


def choose_metric(ratings: Ratings, decoding: Decoding) -> Metric:
    scales = [(target.name, scale) for target in ratings.targets for scale in target.scales]
    metric = decoding.metric or default_metric(scale for _, scale in scales)
    for name, scale in scales:
        if not scale.levels and (metric == "qwk" or decoding.decoder == "round"):
            raise OrdinateError(
                f"{'QWK' if metric == 'qwk' else 'Rounding'} needs levels, and {quoted(name)} "
                "looks continuous.\nDeclare its scale with --levels, or use --metric=spearman."
            )
    return metric

"""The human ratings of a table's items, with their scales, tasks and weights."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ordinate import limits
from ordinate.arrays import Floats, Ints, Mask, ratio
from ordinate.errors import OrdinateError, listed, quoted
from ordinate.progress import note
from ordinate.ratings.items import Raters, distinct, item_of_row, read_raters, rows_by_criterion
from ordinate.ratings.levels import (
    declared_scale,
    read_ratings,
    refuse_closing_average,
    refuse_non_ratings,
)
from ordinate.ratings.marks import without_lists
from ordinate.ratings.targets import declared_levels, expand_targets, one_target
from ordinate.ratings.verdicts import Verdicts, declared_verdicts, refuse_verdicts
from ordinate.ratings.winners import WINNER, read_winners
from ordinate.scale import TIE, Scale, default_metric
from ordinate.settings.sections import Columns, Decoding, Metric
from ordinate.tables.table import Table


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
    verdicts: Verdicts | None = None
    """Where the items are pairs, how their winners are written."""

    @property
    def has_severities(self) -> bool:
        """Whether some raters may be harsher than others. Choosing a winner is never harsh."""
        return bool(self.raters and not self.verdicts)

    def repeated(self, count: int) -> Target:
        """With each item as so many neighbouring ones, each of its own task."""
        items = (count * self.items[:, None] + np.arange(count)).ravel()
        order = np.argsort(items, kind="stable")
        given = order // count
        raters = self.raters and Raters(self.raters.names, self.raters.places[given])
        rated = replace(self, items=items[order], ratings=self.ratings[given], raters=raters)
        return replace(rated, scales=self.scales * count)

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
    """One row for each item: the first of the rows that share its id."""
    targets: tuple[Target, ...]
    tasks: tuple[str, ...]
    """The names of the tasks; one empty name where the table has none."""
    task: Ints
    weight: Floats
    item_of_row: Ints
    """For each row of the table as it was read."""
    swapped: Mask | None = None
    """For pairs, the rows of that table that have their item's sides the other way round."""
    once: Ratings | None = None
    """Where the tasks are moments, at each of which every item stands: the items, each once."""

    @property
    def repeats(self) -> int:
        """How many neighbouring rows each item has."""
        return len(self.tasks) if self.once else 1

    @property
    def last_moments(self) -> slice:
        """Picks each item's last row."""
        return slice(self.repeats - 1, None, self.repeats)

    def at_moments(self, moments: tuple[str, ...]) -> Ratings:
        count = len(moments)
        rows = np.arange(len(self.task)).repeat(count)
        targets = tuple(target.repeated(count) for target in self.targets)
        task = np.arange(len(rows)) % count
        items = self.items.take(rows)
        return Ratings(
            items, targets, moments, task, self.weight[rows], self.item_of_row, once=self
        )

    @cached_property
    def mean(self) -> Floats:
        """[items, targets]: the mean rating, NaN where there is none."""
        means = np.full((len(self.items), len(self.targets)), np.nan)
        for mean, target in zip(means.T, self.targets, strict=True):
            totals = np.bincount(target.items, target.ratings, len(mean))
            mean[:] = ratio(totals, np.bincount(target.items, minlength=len(mean)))
            if target.verdicts:  # where most say that it is a tie, it is one
                ties = np.bincount(target.items, 2 * (target.ratings == TIE) - 1, len(mean))
                mean[ties > 0] = TIE
        return means.round(9)  # equal means must tie, whatever order they were added in

    @cached_property
    def rows_by_task(self) -> list[Ints]:
        sizes = np.bincount(self.task, minlength=len(self.tasks))
        return np.split(np.argsort(self.task, kind="stable"), np.cumsum(sizes)[:-1])

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(target.name for target in self.targets)

    def weights_of(self, target: Target) -> Floats:
        """For each of a target's single ratings, its share of its item's weight."""
        return self.weight[target.items] / np.bincount(target.items)[target.items]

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


class _Rows(NamedTuple):
    """Rows of ratings, with the item, the task and any rater of each."""

    table: Table
    item: Ints
    task: Ints
    raters: Raters | None
    swapped: Mask

    def take(self, rows: Ints) -> _Rows:
        raters = self.raters and Raters(self.raters.names, self.raters.places[rows])
        return _Rows(
            self.table.take(rows), self.item[rows], self.task[rows], raters, self.swapped[rows]
        )


def collect_ratings(
    table: Table, columns: Columns, sides: tuple[str, ...] | None = None
) -> Ratings:
    """Check a table's ratings, and gather those of one item.

    They are verdicts with `--pair`, or with the names of `sides` that the table need not have.
    """
    rivals = tuple(map(table.column, columns.rivals))
    expanded: dict[str, list[str]] = {WINNER: []}
    if columns.targets or not rivals:
        expanded = expand_targets(columns.targets, table)
    item, swapped = item_of_row(table, columns)
    items = table
    if item.max() + 1 < len(table):
        items = table.take(np.unique(item, return_index=True)[1])
    tasks, task = _tasks(items, columns.task)
    raters = read_raters(table, columns.rater) if columns.rater else None
    every_row = _Rows(table, item, task[item], raters, swapped)
    sources = {name: (every_row, of_ratings) for name, of_ratings in expanded.items()}
    described = (n if r == [n] else f"{n} (mean of {listed(r)})" for n, r in expanded.items())
    if columns.criterion:
        of_ratings = one_target(expanded)
        by_name = rows_by_criterion(table, columns.criterion)
        sources = {name: (every_row.take(rows), of_ratings) for name, rows in by_name.items()}
        described = (name for name in by_name)
    kinds: Mapping[str, Scale | Verdicts]
    if rivals or sides is not None:
        words = declared_levels(columns.levels, list(sources), declared_verdicts)
        kinds = {name: Verdicts(rivals or sides or (), words.get(name, ())) for name in sources}
    else:
        kinds = declared_levels(columns.levels, list(sources), declared_scale)
    targets = tuple(_target(n, *each, kinds.get(n), len(tasks)) for n, each in sources.items())
    if columns.targets:
        note(f"Targets: {listed(described, most=40)}.")
    if not targets[0].verdicts:
        scales = dict.fromkeys(str(scale) for target in targets for scale in target.scales)
        note(f"Scale{'s' * (len(scales) > 1)}: {listed(scales, most=4, separator='; ')}.")
    if columns.weight and any(table.column(columns.weight) in each for each in expanded.values()):
        raise OrdinateError(
            f"--weight {quoted(columns.weight)} is a target.\nWeigh by another column."
        )
    ratings = Ratings(items, targets, tasks, task, _weights(items, columns.weight), item, swapped)
    for target, unrated in zip(targets, np.isnan(ratings.mean).sum(axis=0), strict=True):
        if unrated:
            note(f"{target.name}: {unrated:,} of {len(items):,} rows are unrated, and left out.")
    return ratings


def _tasks(items: Table, column: str | None) -> tuple[tuple[str, ...], Ints]:
    if column is None:
        return ("",), np.zeros(len(items), np.int64)
    keys = items.required_keys(column, "task")
    limits.refuse_over(limits.TASKS, keys.n_unique(), "Tasks", "Use --group for such a column.")
    return distinct(keys)


def _target(
    name: str, given: _Rows, columns: Sequence[str], declared: Scale | Verdicts | None, tasks: int
) -> Target:
    read = columns
    if spread := without_lists(given.table, columns):  # a place in a list is no rater's name
        given = given.take(spread[1])._replace(table=spread[0])
        read = columns[:1]
    table, item, task, raters, swapped = given
    verdicts = declared if isinstance(declared, Verdicts) else None
    scale: Scale | None
    if isinstance(declared, Verdicts):
        ratings, scale = read_winners(table, name, read, declared)
        ratings[swapped] = 1 - ratings[swapped]
    else:
        if declared is None:
            refuse_verdicts(table, read)
        ratings, scale = read_ratings(table, read, declared, task)
    if np.isnan(ratings).all():
        raise OrdinateError(
            f"{table.name}: the target {quoted(name)} has no ratings.\nFill it in, or leave it out."
        )
    if declared is None:
        refuse_closing_average(table, read, ratings)
        refuse_non_ratings(table, read, ratings, task)
    scales = [scale or Scale.infer(ratings[task == each].ravel()) for each in range(tasks)]
    if raters:
        item, raters, ratings = _once_each(item, raters, ratings)
    rows, places = np.nonzero(~np.isnan(ratings))
    order = np.argsort(item[rows], kind="stable")
    rows, places = rows[order], places[order]
    who = Raters(raters.names, raters.places[rows]) if raters else Raters(tuple(read), places)
    several = who if np.ptp(who.places) else None
    found = item[rows], ratings[rows, places]
    return Target(name, tuple(columns), tuple(scales), *found, several, not scale, verdicts)


def _once_each(item: Ints, raters: Raters, ratings: Floats) -> tuple[Ints, Raters, Floats]:
    """In order of item and rater, with the mean where one rated an item again."""
    count = len(raters.names)
    pairs, pair = np.unique(item * count + raters.places, return_inverse=True)
    means = [
        ratio(np.bincount(pair, np.nan_to_num(each)), np.bincount(pair, ~np.isnan(each)))
        for each in ratings.T
    ]
    return pairs // count, Raters(raters.names, pairs % count), np.column_stack(means)


def _weights(items: Table, column: str | None) -> Floats:
    if column is None:
        return np.ones(len(items))
    weights = items.numbers(column)
    if (wrong := ~(weights >= 0)).any() or not weights.any():
        remedy = "Give every row a weight of 0 or more, and some rows more than 0."
        raise items.mistake(wrong if wrong.any() else 0, column, "is not a usable weight", remedy)
    return np.divide(weights, float(weights.mean()))


def refuse_accuracy(decoding: Decoding) -> None:
    if decoding.metric == "accuracy":
        raise OrdinateError("The metric accuracy is for verdicts on pairs.\nFor ratings use qwk.")


def choose_metric(ratings: Ratings, decoding: Decoding) -> Metric:
    if ratings.targets[0].verdicts:
        if decoding.metric not in (None, "accuracy") or decoding.decoder != "auto":
            raise OrdinateError(
                "Pairs are scored by accuracy, and need no decoder.\n"
                "Leave out --metric and --decoder."
            )
        return "accuracy"
    refuse_accuracy(decoding)
    scales = [(target.name, scale) for target in ratings.targets for scale in target.scales]
    metric = decoding.metric or default_metric(scale for _, scale in scales)
    for name, scale in scales:
        if not scale.levels and (metric == "qwk" or decoding.decoder == "round"):
            raise OrdinateError(
                f"{'QWK' if metric == 'qwk' else 'Rounding'} needs levels, and {quoted(name)} "
                "looks continuous.\nDeclare its scale with --levels, or use --metric=spearman."
            )
    return metric

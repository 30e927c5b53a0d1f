"""Tables with a row for each rating: which item each row rates, who by, and for what."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from ordinate import limits
from ordinate.arrays import Ints, Mask
from ordinate.errors import OrdinateError, quoted
from ordinate.progress import note
from ordinate.ratings.ids import required_ids, unique_ids
from ordinate.ratings.winners import swapped_rows
from ordinate.settings.sections import Columns
from ordinate.tables.categories import codes
from ordinate.tables.names import plain, plain_label
from ordinate.tables.table import Table

_MOST_REPEATED = 0.5
"""Where a larger share of the ratings repeat a rater and an item, the ids do not name the items."""


class Raters(NamedTuple):
    names: tuple[str, ...]
    places: Ints
    """Who gave each rating, as a place in `names`."""


def item_of_row(table: Table, columns: Columns) -> tuple[Ints, Mask]:
    """Items are numbered as they first appear. Also, which rows have their pair's sides swapped."""
    if not (columns.rater or columns.criterion):
        if columns.id:
            unique_ids(table, columns.id)
        return np.arange(len(table)), np.zeros(len(table), bool)
    if not columns.id:
        flag = "--rater" if columns.rater else "--criterion"
        raise OrdinateError(f"{flag} needs to know which rows rate the same item.\nAdd --id.")
    ids = required_ids(table, columns.id)
    _check_repeats(table, ids, columns)
    item = codes(ids)
    first = np.unique(item, return_index=True)[1][item]
    swapped = swapped_rows(table, first, table, columns.rivals)
    for name in columns.of_an_item():
        values = table.keys(name, nested=True).str.replace_all(r"\s+", " ")
        may_differ = swapped & (name in (*columns.rivals, *columns.feature))
        if (differs := values.ne_missing(values[first]).to_numpy() & ~may_differ).any():
            problem = "differs from an earlier row with the same id"
            remedy = "Rows with one id must describe one item. --id=A,B names it by two columns."
            raise table.mistake(differs, name, problem, remedy)
    note(f"{len(table):,} rows of ratings describe {item.max() + 1:,} items.")
    return item, swapped


def _check_repeats(table: Table, ids: pl.Series, columns: Columns) -> None:
    rows = ids.to_frame("id")
    if columns.rater:
        rows = rows.with_columns(rater=read_raters(table, columns.rater).places)
    if columns.criterion:
        criteria = table.required_keys(columns.criterion, "criterion")
        rows = rows.with_columns(criterion=distinct(criteria, plain_label)[1])
    if not (again := rows.is_duplicated().to_numpy()).any():
        return
    item = quoted(ids.filter(again)[0])
    if not columns.rater:
        assert columns.criterion
        problem = f"is rated more than once for item {item}"
        raise table.mistake(again, columns.criterion, problem, "Say who rated it with --rater.")
    if again.mean() > _MOST_REPEATED:
        problem = f"rates item {item} more than once"
        remedy = "Say what tells such rows apart, with --criterion or with --id=A,B."
        raise table.mistake(again, columns.rater, problem, remedy)
    repeats = len(rows) - rows.n_unique()
    note(f"A rater rated an item again in {repeats:,} rows. Their mean counts as one rating.")


def read_raters(table: Table, column: str) -> Raters:
    """In the order of their names, so that the order of the rows changes nothing."""
    keys = table.required_keys(column, "rater")
    order = keys.arg_sort().to_numpy()
    names, places = distinct(keys[order])
    return Raters(names, places[np.argsort(order)])


def rows_by_criterion(table: Table, column: str) -> dict[str, Ints]:
    keys = table.required_keys(column, "criterion")
    what = f"Values of --criterion {quoted(column)}"
    limits.refuse_over(limits.TARGETS, keys.n_unique(), what, "Name the column of what was rated.")
    names, places = distinct(keys, plain_label)
    return {name: np.flatnonzero(places == place) for place, name in enumerate(names)}


def distinct(keys: pl.Series, bare: Callable[[str], str] = plain) -> tuple[tuple[str, ...], Ints]:
    """The first spelling of each name, and each key's place among those."""
    places = codes(keys.replace({key: bare(key) for key in keys.unique()}))
    return tuple(keys[np.unique(places, return_index=True)[1]]), places

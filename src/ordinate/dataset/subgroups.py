"""The subgroups that fairness figures are given for."""

from collections.abc import Sequence

from ordinate import limits
from ordinate.arrays import Mask
from ordinate.errors import quoted
from ordinate.ratings.items import distinct
from ordinate.tables.table import Table

Subgroups = dict[str, dict[str, Mask]]
"""By column and by value, its items."""


def read_subgroups(items: Table, columns: Sequence[str]) -> Subgroups:
    subgroups: Subgroups = {}
    for column in map(items.column, columns):
        keys = items.keys(column).fill_null("(empty)")
        what = f"Values of --subgroup {quoted(column)}"
        limits.refuse_over(limits.SUBGROUPS, keys.n_unique(), what, "Merge them into bands.")
        names, code = distinct(keys)
        subgroups[column] = {name: code == names.index(name) for name in sorted(names)}
    return subgroups

"""The subgroups that fairness figures are given for."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ordinate import limits
from ordinate.arrays import Mask
from ordinate.errors import quoted
from ordinate.tables.categories import codes
from ordinate.tables.names import plain
from ordinate.tables.table import Table

Subgroups = dict[str, dict[str, Mask]]
"""By column and by value, its items."""


def read_subgroups(items: Table, columns: Sequence[str]) -> Subgroups:
    subgroups: Subgroups = {}
    for column in map(items.column, columns):
        keys = items.keys(column).fill_null("(empty)")
        what = f"Values of --subgroup {quoted(column)}"
        limits.refuse_over(limits.SUBGROUPS, keys.n_unique(), what, "Merge them into bands.")
        code = codes(keys.replace({key: plain(key) for key in keys.unique()}))
        names = pl.Series(keys[np.unique(code, return_index=True)[1]]).to_list()
        subgroups[column] = {name: code == names.index(name) for name in sorted(names)}
    return subgroups

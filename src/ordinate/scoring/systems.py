"""The systems that a table names, and a ranking of them as typed figures."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import polars as pl

from ordinate import limits
from ordinate.arrays import Ints, number
from ordinate.errors import OrdinateError, listed, quoted
from ordinate.folds.groups import group_keys
from ordinate.folds.links import connect
from ordinate.metrics.system_means import SystemMeans
from ordinate.scoring.results import Figure, Interval, Result
from ordinate.scoring.verdict import NO_DIFFERENCE, TOO_FEW
from ordinate.tables.categories import codes
from ordinate.tables.names import plain
from ordinate.tables.table import Table


class System(Result):
    """It has a `mean` rating or, from verdicts on pairs, a `strength`."""

    mean: Figure = None
    strength: Figure = None
    interval: Interval
    predicted_mean: Figure = None
    wins: Figure = None
    """The share of its pairs, with a tie as a half."""
    n: int
    n_rated: int
    reason: str | None = None


class Lead(Result):
    first: str
    second: str
    difference: Figure
    interval: Interval
    verdict: str


class Ranking(Result):
    """From the best down."""

    systems: dict[str, System]
    differences: list[Lead]


class Summary(Result):
    by: str
    corrected: bool
    targets: dict[str, Ranking]
    notes: list[str]


def read_systems(
    table: Table, columns: Sequence[str], groups: Sequence[str]
) -> tuple[list[str], Ints, Ints]:
    """Their names, the place of each cell among those as [rows, columns], and each row's group."""
    for column in (*columns, *groups):
        if not table.find(column):
            raise OrdinateError(
                f"{table.name} has no column {quoted(column)}; it has "
                f"{listed(table.frame.columns)}.\n"
                f"`ordinate predict --keep {column}` copies it into the predictions."
            )
    keys = pl.concat([table.required_keys(column, "system") for column in columns])
    spellings = {plain(key): key for key in keys.unique(maintain_order=True).reverse()}
    what = f"Values of --by {quoted(','.join(columns))}"
    limits.refuse_over(limits.SUBGROUPS, len(spellings), what, "Name the column of systems.")
    names = sorted(spellings.values())
    places = {key: names.index(spellings[plain(key)]) for key in keys.unique()}
    system = keys.replace_strict(places).to_numpy().reshape(len(columns), -1).T
    return names, system, connect(list(map(codes, group_keys(table, groups))), len(table))


def ranked(names: Sequence[str], means: SystemMeans, systems: Sequence[System]) -> Ranking:
    order = np.argsort(-np.nan_to_num(means.means, nan=-np.inf), kind="stable").tolist()
    reason = "too few of its rows or groups have a figure"
    entries = [each if each.interval else each.plus(reason=reason) for each in systems]
    leads = [_lead(means, names, *pair) for pair in combinations(order, 2)]
    return Ranking(systems={names[place]: entries[place] for place in order}, differences=leads)


def _lead(means: SystemMeans, names: Sequence[str], first: int, second: int) -> Lead:
    lead, interval = means.estimate(first, second)
    verdict = TOO_FEW if interval is None else "higher" if interval[0] > 0 else NO_DIFFERENCE
    pair = {"first": names[first], "second": names[second]}
    return Lead(**pair, difference=number(lead), interval=interval, verdict=verdict)

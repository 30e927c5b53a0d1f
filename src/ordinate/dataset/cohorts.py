"""The cohorts of `--forward`, in the order of time. A wrong guess at that order would leak."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from ordinate import limits
from ordinate.arrays import Ints
from ordinate.errors import OrdinateError, listed, quoted
from ordinate.events.histories import Histories
from ordinate.events.times import FIRST_UNIX_TIME, Clock
from ordinate.folds.forward import Cohorts
from ordinate.progress import note
from ordinate.ratings.items import distinct
from ordinate.settings.sections import Columns, Reading
from ordinate.tables.names import plain
from ordinate.tables.spelling import to_numbers
from ordinate.tables.table import Table

_YEAR = r"(?<!\d)(?:19|20)\d\d(?!\d)"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = rf"(?i)\d+[-/. ]+(\d\d?|{_MONTH})[-/., ]+\d+|{_MONTH} \d\d?,? \d{{4}}"
_WEEKS = 53
"""A larger number beside a year is no part of that year, but perhaps a course's code."""


def read_cohorts(
    items: Table, columns: Columns, reading: Reading, histories: Histories | None
) -> Cohorts:
    column, *declared = columns.cohorts
    names, value = distinct(items.required_keys(column, "cohort"))
    what = f"Values of --forward {quoted(column)}"
    limits.refuse_over(limits.COHORTS, len(names), what, "Give a column of years or terms.")
    firsts = items.take(np.unique(value, return_index=True)[1])
    keys: Sequence[Any] | None
    if declared:
        keys = _as_declared(firsts, column, names, declared)
    else:
        are_dates = all(re.match(_DATE, name) for name in names)
        keys = _as_dates(firsts, column, reading) if are_dates else _by_name(names)
        if (times := _by_the_log(value, histories)) and not (keys and _agree(keys, times)):
            keys = times
    if keys is None or len(order := sorted(set(keys))) < 2:
        problem = f"It is unclear in which order {listed(map(quoted, names), 5)} came."
        remedy = f"Give them from the earliest, like --forward={quoted(f'{column}=A,B,C')}."
        if len(names) == 1:
            problem, remedy = f"Every row is of {quoted(names[0])}.", "Leave out --forward."
        raise OrdinateError(f"{problem}\n{remedy}")
    place = np.array([order.index(key) for key in keys])
    joined = tuple(" + ".join(np.array(names)[place == each]) for each in range(len(order)))
    note(f"Cohorts, from the earliest: {listed(joined, limits.COHORTS)}.")
    return Cohorts(joined, place[value])


def without_cohorts(columns: Columns, items: Table) -> Columns:
    """A later cohort always has a value of its own, of which nothing can have been learned."""
    own = items.column(columns.cohorts[0]) if columns.forward else None
    features = tuple(name for name in columns.feature if items.column(name) != own)
    if own and len(features) < len(columns.feature):
        note(f"{quoted(own)} names the cohorts, so it is left out of the features.")
    return columns.changed(feature=features)


def _as_declared(firsts: Table, column: str, names: Sequence[str], order: list[str]) -> list[int]:
    places = {plain(name): place for place, name in enumerate(order)}
    if (unknown := np.array([plain(name) not in places for name in names])).any():
        remedy = "Correct the cell, or add it to --forward."
        raise firsts.mistake(unknown, column, f"is not one of {listed(order)}", remedy)
    return [places[plain(name)] for name in names]


def _as_dates(firsts: Table, column: str, reading: Reading) -> list[int]:
    clock = Clock(reading.time_format, reading.time_zone)
    clock.settle_order([firsts], column)
    return list(clock.read(firsts, column).utc)


def _by_name(names: Sequence[str]) -> Sequence[Any] | None:
    """By their numbers, the year first, where nothing else tells two of one year apart.

    >>> _by_name(["Q1 2024", "Q3 2023", "Q10 2023"]), _by_name(["Spring 2024", "Autumn 2024"])
    ([(2024, 1), (2023, 3), (2023, 10)], None)
    """
    numbers = to_numbers(pl.Series(names))
    years = [re.search(_YEAR, name) for name in names]
    if not (any(years) or numbers.has_nulls()):  # 0923 may be a month and a year
        return None if any(re.match(r"0\d{3}", name) for name in names) else numbers.to_list()
    if any(years) and not all(years):
        return None
    keys = []
    wording: dict[int, str] = {}
    for name, found in zip(names, years, strict=True):
        year = int(found[0]) if found else 0
        rest = re.sub(_YEAR, "", plain(name))
        words = re.sub(r"\d+", "0", rest)
        figures = list(map(int, re.findall(r"\d+", rest)))
        is_unclear = year in wording and max(figures, default=0) > _WEEKS if year else figures[1:]
        if wording.setdefault(year, words) != words or is_unclear:
            return None
        keys.append((year, *figures))
    are_fractions = all(re.fullmatch(rf"{_YEAR}\.\d+", name) for name in names)
    return None if are_fractions and not _agree(keys, numbers.to_list()) else keys


def _by_the_log(value: Ints, histories: Histories | None) -> list[int] | None:
    """Each one's usual start or moment, if those are dates. Day numbers begin anew each year."""
    if histories is None:
        return None
    times = histories.moment if histories.began is None else histories.began
    usual = [int(np.median(times[value == each])) for each in range(value.max() + 1)]
    return usual if min(usual) >= FIRST_UNIX_TIME else None


def _agree(first: Sequence[Any], second: Sequence[Any]) -> bool:
    """Whether no two values are in one order by the first keys, and in the other by the second."""
    keys = sorted(zip(first, second, strict=True))
    return all(one[1] <= other[1] for one, other in pairwise(keys))

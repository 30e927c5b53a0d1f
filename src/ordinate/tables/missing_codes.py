"""Numbers that stand for "no answer", such as -999, among ratings, predictions and features."""

from collections.abc import Sequence

import numpy as np

from ordinate.arrays import Floats, Ints, Mask
from ordinate.scale import SHORT
from ordinate.tables.table import Table

NO_CODES = "nothing"
"""As a value of `--missing`, it says that every number in the features is a real one."""

_NINES = 99, 999, 9999, 99999
_SURVEY_CODES = 7, 8, 9, 66, 77, 88, 97, 98, 99
_NEGATIVE_CODES = -99, -98, -9, -8, -7
_RECURS = 3
_NO_ACCIDENT = 4
"""A level that nobody gave is no accident where its two neighbours each have about this many."""
_MANY_VALUES = 8
_FENCE = 3
"""Tukey's, in ranges between the quartiles."""
_MARKS_FOR_A_SLIP = 50


def refuse_cells(
    table: Table, columns: Sequence[str], wrong: Mask, problem: str, remedy: str
) -> None:
    for column, where in zip(columns, wrong.T, strict=True):
        if where.any():
            raise table.mistake(where, column, problem, remedy)


def refuse_feature_codes(table: Table, column: str, copies: Ints | int = 1) -> None:
    """Each row counts as its number of `copies`."""
    numbers = table.numeric_cells(column)[0]
    given = ~np.isnan(numbers)
    used, place = np.unique(numbers[given], return_inverse=True)
    if len(used) < 3 or NO_CODES in table.reading.missing:
        return
    counts = np.bincount(place, np.broadcast_to(copies, given.shape)[given])
    wrong = np.isin(numbers, _codes(used, counts))
    remedy = f'If it means "no value", name it with --missing. If not, give --missing={NO_CODES}.'
    refuse_cells(table, [column], wrong[:, None], "is far from every other value", remedy)


def strays(ratings: Floats) -> Mask:
    """Codes and slips. Ratings lie on a scale, so less is needed to doubt them than a feature."""
    given = ratings[~np.isnan(ratings)]
    used, counts = np.unique(given, return_counts=True)
    if len(used) < 3:
        return np.zeros(ratings.shape, bool)
    if len(codes := [*_codes(used, counts), *_codes_on_a_scale(used)]):
        return np.isin(ratings, codes)
    gaps = np.diff(used)
    runs = np.split(used, np.flatnonzero(gaps > 10 * np.quantile(gaps, 0.5, method="lower")) + 1)
    middle = np.quantile(given, 0.5, method="lower")
    bulk = max(runs, key=lambda run: (len(run) > 1, run[0] <= middle <= run[-1]))
    reach = 5 * (bulk[-1] - bulk[0])
    far: Mask = (ratings < bulk[0] - reach) | (ratings > bulk[-1] + reach)
    is_short = len(bulk) <= SHORT and len(runs) <= 3
    if is_short or _has_no_tail(ratings[~far & ~np.isnan(ratings)], int(far.sum())):
        return far
    # A long-tailed measurement has real outliers, so there only the customary codes count.
    return far & np.isin(np.abs(ratings), _NINES)


def _has_no_tail(marks: Floats, beyond: int) -> bool:
    """Whether so many marks keep near their middle that a few beyond them are slips, like 650."""
    low, high = np.quantile(marks, [0.25, 0.75])
    reach = _FENCE * (high - low)
    is_near = (low - reach <= marks) & (marks <= high + reach)
    return bool(len(marks) >= _MARKS_FOR_A_SLIP * beyond and is_near.all())


def _codes(used: Floats, counts: Floats | Ints) -> list[float]:
    """The lowest and the highest value, if they are codes in a column of any kind."""
    ends = (used[0], used[1:], counts[0], counts[1]), (used[-1], used[:-1], counts[-1], counts[-2])
    return [end[0] for end in ends if _is_code(*end)]


def _is_code(value: float, others: Floats, count: float, count_beside: float) -> bool:
    gap = max(others[0] - value, value - others[-1])
    # Among ratings that use every step from 0 or 1, a value past a gap is none of them.
    if len(others) > 3 and others[0] in (0, 1) and (np.diff(others) == 1).all() and gap > 1:
        customary = value < 0 or value in _SURVEY_CODES or value in _NINES
        if customary and count >= _RECURS and (count * count_beside >= _NO_ACCIDENT**2 or gap > 2):
            return True
    if -value in _NINES and others[0] >= 0:
        return True
    # Real outliers are each different. One that recurs was typed, unless it is a plain 0.
    is_far = gap > 2 * (others[-1] - others[0]) and len(others) >= _MANY_VALUES
    return bool(is_far and value and (count >= _RECURS or abs(value) in _NINES[1:]))


def _codes_on_a_scale(used: Floats) -> Floats:
    """The small numbers that surveys and judges write for "no answer", where they stand apart."""
    negative = used[used < 0]
    low = used[used < 8]
    steps = np.diff(used)
    if np.isin(negative, _NEGATIVE_CODES).all() and 0 < len(negative) < len(used) - 1:
        return negative
    # No scale has one step below 0 and many above it, or a wider step below it than above.
    if len(negative) == 1 and not negative[0] % 1:
        lopsided = negative[0] == -1 and (used[-1] >= 3 or len(used) > 6)
        if lopsided or steps[0] > steps[1:].max():
            return negative
    from_the_start = (len(low) > 2 and low[0] <= 1) or low.tolist() in ([0, 1], [1, 2])
    return used[used >= 8] if from_the_start and low[-1] <= 5 and used[-1] == 9 else used[:0]

"""Numbers that stand for "no answer", such as -999, among ratings, predictions and features."""

from collections.abc import Sequence

import numpy as np

from ordinate.arrays import Floats, Ints, Mask
from ordinate.scale import SHORT
from ordinate.tables.table import Table

_NINES = 99, 999, 9999, 99999
_NEGATIVE = -99, -98, -9, -8, -7
_NO_ACCIDENT = 4
"""A level that nobody gave is no accident where its two neighbours each have about this many."""


def refuse_cells(
    table: Table, columns: Sequence[str], wrong: Mask, problem: str, remedy: str
) -> None:
    for column, where in zip(columns, wrong.T, strict=True):
        if where.any():
            raise table.mistake(where, column, problem, remedy)


def strays(ratings: Floats) -> Mask:
    """Ratings so far from all the others that they are a slip, or a code such as -999."""
    given = ratings[~np.isnan(ratings)]
    used, counts = np.unique(given, return_counts=True)
    if len(used) < 3:
        return np.zeros(ratings.shape, bool)
    if len(codes := _survey_codes(used, counts)):
        return np.isin(ratings, codes)
    gaps = np.diff(used)
    runs = np.split(used, np.flatnonzero(gaps > 10 * np.quantile(gaps, 0.5, method="lower")) + 1)
    middle = np.quantile(given, 0.5, method="lower")
    bulk = max(runs, key=lambda run: (len(run) > 1, run[0] <= middle <= run[-1]))
    reach = 5 * (bulk[-1] - bulk[0])
    if len(bulk) <= SHORT and len(runs) <= 3:
        far: Mask = (ratings < bulk[0] - reach) | (ratings > bulk[-1] + reach)
        return far | np.isin(ratings, _far_nines(used))
    # A long-tailed measurement has real outliers, so there only the customary codes count.
    return np.isin(ratings, _far_nines(used))


def refuse_feature_codes(table: Table, column: str, copies: Ints | int = 1) -> None:
    """Each row counts as its number of `copies`.

    A feature may have any outlier, and has no scale to declare. So only customary codes count,
    and the small ones only where they recur.
    """
    numbers = table.numeric_cells(column)[0]
    given = ~np.isnan(numbers)
    used, place = np.unique(numbers[given], return_inverse=True)
    if len(used) < 3:
        return
    counts = np.bincount(place, np.broadcast_to(copies, given.shape)[given])
    small = _survey_codes(used, counts)
    small = small[counts[np.searchsorted(used, small)] >= _NO_ACCIDENT]
    if used[1] < 1 < used[-1]:  # -1 is then the next step down, as on the day before a deadline
        small = small[small != -1]
    wrong = np.isin(numbers, [*small, *_far_nines(used)])
    remedy = 'If it means "no value", name it with --missing.'
    refuse_cells(table, [column], wrong[:, None], "is far from every other value", remedy)


def _far_nines(used: Floats) -> Floats:
    """99, -999 and their kin, where they lie further from the other values than those spread."""
    nines = np.isin(np.abs(used), _NINES)
    others = used[~nines]
    if len(others) < 2:
        return used[:0]
    spread = others[-1] - others[0]
    lowest = 0 if others[0] >= 0 else others[0] - spread
    far: Mask = (used < lowest) | (used > others[-1] + 2 * spread)
    return used[nines & far]


def _survey_codes(used: Floats, counts: Floats | Ints) -> Floats:
    """The small numbers that surveys and judges write for "no answer", where they stand apart."""
    negative = used[used < 0]
    if np.isin(negative, _NEGATIVE).all() and 0 < len(negative) < len(used) - 1:
        return negative
    if negative.tolist() == [-1] and len(used) > (3 if used[1] >= 1 else 6):
        return negative
    low = used[used < 8]
    if used[-1] != 9 or not (len(low) > 2 or low.tolist() in ([0, 1], [1, 2])):
        return used[:0]
    gap = low[-1] <= 6 or len(low) == len(used) - 1
    usual = counts[len(low) - 1] * counts[-1] >= _NO_ACCIDENT**2
    return used[used >= 8] if low[-1] <= 5 or (gap and usual) else used[:0]

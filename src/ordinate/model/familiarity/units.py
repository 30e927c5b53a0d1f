"""Whether a feature's unit has changed. In a skewed column, only many rows together show that."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ordinate.arrays import Floats, Ints, Tensors, ratio

_BEYOND = 0.25
"""The most of the rated rows that lie beyond the usual sizes, on either side."""
_MOST = 0.55
_CLEAR = 4
"""A change is reported where most rows lie on one side, by this many standard errors."""


def sizes_of(numbers: Floats) -> Floats:
    """NaN for 0, which says nothing of a column's unit."""
    return np.where(numbers == 0, np.nan, np.abs(numbers))


def usual_sizes(numbers: Floats) -> Tensors:
    """Each column's quartiles, at least a factor of two from its median."""
    usual = np.full((2, numbers.shape[1]), np.nan)
    given = ~np.isnan(sizes := sizes_of(numbers))
    for column in np.flatnonzero(given.any(axis=0)):
        low, middle, high = np.nanquantile(sizes[:, column], [_BEYOND, 0.5, 1 - _BEYOND])
        usual[:, column] = min(low, middle / 2), max(high, middle * 2)
    return {"usual_sizes": usual, "sized_rows": given.sum(axis=0)}


@dataclass(frozen=True)
class SizeCounts:
    """Of some new rows, for each column. They add up over batches."""

    beyond: Ints
    """[2, columns]: the values below the usual sizes, and those above."""
    given: Ints
    distinct: Ints
    """A value that a whole class shares is only one piece of evidence."""

    @classmethod
    def of(cls, numbers: Floats, profile: Tensors) -> Self:
        sizes = sizes_of(numbers)
        low, high = profile["usual_sizes"]
        beyond = np.array([(sizes < low).sum(axis=0), (sizes > high).sum(axis=0)])
        distinct = np.array([np.isfinite(np.unique(each)).sum() for each in sizes.T], int)
        return cls(beyond, np.isfinite(sizes).sum(axis=0), distinct)

    def __add__(self, other: Self) -> Self:
        distinct = np.maximum(self.distinct, other.distinct)
        return type(self)(self.beyond + other.beyond, self.given + other.given, distinct)

    def changes(self, profile: Tensors) -> Ints:
        """For each column: 1 where it is much larger than in the rated rows, -1 smaller, else 0."""
        shares = ratio(self.beyond, self.given, 0)
        luck = ratio(1, self.distinct, np.inf) + ratio(1, profile["sized_rows"], np.inf)
        least = np.maximum(_MOST, _BEYOND + _CLEAR * np.sqrt(_BEYOND * (1 - _BEYOND) * luck))
        smaller, larger = shares >= least
        return np.asarray(larger.astype(int) - smaller)

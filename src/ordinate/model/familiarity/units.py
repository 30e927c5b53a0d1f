"""Whether a feature's unit has changed. In a skewed column, only many rows together show that."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from ordinate.arrays import Floats, Ints, Tensors, ratio
from ordinate.inputs.inputs import Inputs

_BEYOND = 0.25
"""The most of the rated rows that lie beyond the usual sizes, on either side."""
_MOST = 0.55
_CLEAR = 4
"""A change is reported where most rows lie on one side, by this many standard errors."""


def sizes_of(numbers: Floats) -> Floats:
    """NaN for 0, which says nothing of a column's unit."""
    return np.where(numbers == 0, np.nan, np.abs(numbers))


def usual_sizes(inputs: Inputs, rows: Ints) -> Tensors:
    """For each task and column: the quartiles, at least a factor of two from the median."""
    if not inputs.schema.numbers:
        return {}
    sizes = pl.DataFrame(sizes_of(inputs.numbers[rows]), orient="row").fill_nan(None)
    by_task = sizes.group_by(task=pl.Series(inputs.task[rows]))

    def each(figure: pl.Expr) -> Floats:
        found = by_task.agg(figure)
        values = np.full((len(inputs.schema.tasks), sizes.width), np.nan)
        values[found["task"]] = found.drop("task").to_numpy()
        return values

    column = pl.col(sizes.columns)
    low, middle, high = (each(column.quantile(share)) for share in (_BEYOND, 0.5, 1 - _BEYOND))
    usual = np.array([np.minimum(low, middle / 2), np.maximum(high, middle * 2)])
    return {"usual_sizes": usual, "sized_rows": each(column.count())}


@dataclass(frozen=True)
class SizeCounts:
    """Of some new rows, for each column. They add up over batches."""

    beyond: Ints
    """[2, columns]: the values below their task's usual sizes, and those above."""
    given: Ints
    doubt: Floats
    """Summed over those: one over the rated rows that their usual sizes rest on."""
    distinct: Ints

    @classmethod
    def of(cls, inputs: Inputs, state: Tensors) -> Self | None:
        if "usual_sizes" not in state:
            return None
        sizes = sizes_of(inputs.numbers)
        low, high = state["usual_sizes"][:, inputs.task]
        beyond = np.array([(sizes < low).sum(axis=0), (sizes > high).sum(axis=0)])
        given = ~np.isnan(sizes + low)
        doubt = (given * ratio(1, state["sized_rows"][inputs.task], 0)).sum(axis=0)
        distinct = np.array([np.isfinite(np.unique(each)).sum() for each in sizes.T])
        return cls(beyond, given.sum(axis=0), doubt, distinct)

    def __add__(self, other: Self) -> Self:
        sums = self.beyond + other.beyond, self.given + other.given, self.doubt + other.doubt
        return type(self)(*sums, np.maximum(self.distinct, other.distinct))

    def changes(self) -> Ints:
        """For each column: 1 where it is much larger than in the rated rows, -1 smaller, else 0."""
        luck = ratio(1 + self.doubt, self.given, np.inf)
        least = np.maximum(_MOST, _BEYOND + _CLEAR * np.sqrt(_BEYOND * (1 - _BEYOND) * luck))
        smaller, larger = ratio(self.beyond, self.given, 0) >= least
        # A value that a whole class shares, such as its size, is only one piece of evidence.
        return np.asarray((larger.astype(int) - smaller) * (self.distinct > 2))

"""Signs in feature columns: another unit, a code for "no answer", a gap, or a new category."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ordinate.arrays import Floats, Ints, Tensors
from ordinate.features.store import FeatureStore
from ordinate.model.familiarity.check import (
    FAINT,
    MAIN,
    MINOR,
    Check,
    Graded,
    Rare,
    Signs,
    of_columns,
)
from ordinate.model.familiarity.units import sizes_of

_OPEN = 0.1
"""A column in which this share of the rows have a value of their own has no fixed set of them."""


class Features(Check):
    """Numbers far from the rated rows', and gaps or categories that those hardly ever had."""

    name = "features"
    about = "have unusually many empty cells"

    def profile(self, store: FeatureStore, rows: Ints) -> Tensors:
        known = _closed_sets(store.inputs.categories[rows])
        return {f"categories_{place}": codes for place, codes in enumerate(known)}

    def signs(self, store: FeatureStore, rows: Ints, profile: Tensors) -> Iterator[Signs]:
        schema = store.inputs.schema
        if schema.numbers:
            yield from number_signs(store.inputs.numbers[rows], MAIN, schema.numbers)
        for place, codes in enumerate(store.inputs.categories[rows].T):
            is_new = ~np.isin(codes, profile[f"categories_{place}"])
            yield Rare(is_new[:, None], about=of_columns("a new", [schema.categories[place]]))


def number_signs(numbers: Floats, weight: float, names: Sequence[str]) -> Iterator[Signs]:
    """The signs of [rows, columns] of numbers, which are NaN where empty."""
    about = partial(of_columns, names=names)
    sizes = sizes_of(numbers)
    # A cube root makes most skewed amounts nearly normal.
    yield Graded(np.cbrt(sizes), weight, has_units=True, about=about("an unusually large"))
    small = about("an unusually small")
    yield Graded(-np.log(sizes), weight * MINOR, about=small)  # as percentages given as fractions
    yield Rare(numbers == 0, by_chance=True, about=small)
    yield Graded(-numbers, FAINT, has_units=True, about=small)
    yield Graded(np.sqrt(np.isnan(numbers).sum(axis=1)), FAINT)
    yield Rare(np.isnan(numbers), by_chance=True, about=about("no"))
    # Among incomes, -999 is not far from the lowest. It is a code all the same.
    yield Rare((numbers < 0) & (numbers == np.round(numbers)), by_chance=True, about=small)


def _closed_sets(categories: Ints) -> Iterator[Ints]:
    """Each column's categories; or none, where more are to be expected, as of people's names."""
    counted = [np.unique(codes, return_counts=True) for codes in categories.T]
    many = _OPEN * len(categories)
    lone = np.array([(counts == 1).sum() for _, counts in counted])
    # Where many columns have a lone value, another may lack one only by luck, so ask more of it.
    scarce = 3 if lone[lone <= many].sum() > len(categories) / 2 else 1
    for known, counts in counted:
        yield known[:0] if counts[counts <= scarce].sum() > many / scarce else known

"""Signs in feature columns: another unit, a code for "no answer", a gap, or a new category."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ordinate.arrays import Floats, Ints, Tensors
from ordinate.features.store import FeatureStore
from ordinate.model.familiarity.check import FAINT, MAIN, MINOR, Check, Graded, Rare, Signs

_OPEN = 0.1
"""A column in which this share of the rows have a value of their own has no fixed set of them."""


class Features(Check):
    """Numbers far from the rated rows', and gaps or categories that those hardly ever had."""

    name = "features"
    about = "their empty features"

    def profile(self, store: FeatureStore, rows: Ints) -> Tensors:
        known = _closed_sets(store.inputs.categories[rows])
        return {f"categories_{place}": codes for place, codes in enumerate(known)}

    def signs(self, store: FeatureStore, rows: Ints, profile: Tensors) -> Iterator[Signs]:
        schema = store.inputs.schema
        if schema.numbers:
            yield from number_signs(store.inputs.numbers[rows], MAIN, schema.numbers)
        for place, codes in enumerate(store.inputs.categories[rows].T):
            is_new = ~np.isin(codes, profile[f"categories_{place}"])
            yield Rare(is_new[:, None], columns=[schema.categories[place]])


def number_signs(numbers: Floats, weight: float, names: Sequence[str] = ()) -> Iterator[Signs]:
    """The signs of [rows, columns] of numbers, which are NaN where empty."""
    graded = partial(Graded, columns=names)
    rare = partial(Rare, by_chance=True, columns=names)
    # A cube root makes most skewed amounts nearly normal. Zeros say nothing of a column's unit.
    sizes = np.where(numbers == 0, np.nan, np.abs(numbers))
    yield graded(np.cbrt(sizes), weight, has_units=True)
    yield graded(-np.log(sizes), weight * MINOR)  # such as percentages given as fractions
    yield rare(numbers == 0)
    yield graded(-numbers, FAINT, has_units=True)
    yield Graded(np.sqrt(np.isnan(numbers).sum(axis=1)), FAINT)
    yield rare(np.isnan(numbers))
    # Among incomes, -999 is not far from the lowest. It is a code all the same.
    yield rare((numbers < 0) & (numbers == np.round(numbers)))


def _closed_sets(categories: Ints) -> Iterator[Ints]:
    """Each column's categories; or none, where more are to be expected, as of people's names."""
    counted = [np.unique(codes, return_counts=True) for codes in categories.T]
    many = _OPEN * len(categories)
    lone = np.array([(counts == 1).sum() for _, counts in counted])
    # Where many columns have a lone value, another may lack one only by luck, so ask more of it.
    scarce = 3 if lone[lone <= many].sum() > len(categories) / 2 else 1
    for known, counts in counted:
        yield known[:0] if counts[counts <= scarce].sum() > many / scarce else known

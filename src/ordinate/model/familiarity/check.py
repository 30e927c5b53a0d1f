"""What a check of familiarity is: something learned from rated rows, and signs measured by it."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordinate.arrays import Floats, Ints, Mask, Tensors
from ordinate.errors import quoted
from ordinate.features.store import FeatureStore

MAIN, MINOR, FAINT = 1.0, 0.15, 0.01
"""Weights of signs. Only their ratios matter. The higher, the smaller a departure is noticed."""


class Graded(NamedTuple):
    """Signs that every row has to some degree. Each gets a limit from the rated rows' values."""

    values: NDArray[Any]
    """[rows] or [rows, signs]: the higher the stranger, and NaN where a sign does not apply."""
    weight: float
    """These signs' claim on the false alarms, all together."""
    has_units: bool = False
    """Whether the values are in the user's units, and not shares or logarithms."""
    about: Sequence[str] = ()
    """For each sign, what to say in place of its check's `about`."""


class Rare(NamedTuple):
    """Signs that a row has or has not. Each counts only if hardly any rated row had it."""

    values: NDArray[Any]
    """[rows, signs]"""
    by_chance: bool = False
    """Whether they are one accident in different columns, which may strike the others next."""
    about: Sequence[str] = ()


Signs = Graded | Rare


def of_columns(what: str, names: Sequence[str]) -> list[str]:
    """An `about` for each column."""
    return [f"have {what} {quoted(name)}" for name in names]


def beyond(signs: Sequence[Signs], limits: Floats) -> Mask:
    """[rows, signs]: where a sign is above its limit."""
    return np.column_stack([each.values for each in signs]).astype(float) > limits


class Check:
    """The order of a check's signs is part of the model format: a new sign needs a new check."""

    name: ClassVar[str]
    """Of its part of the saved state."""
    about: ClassVar[str]
    """Ends a sentence that begins "12 of 30 rows"."""

    def profile(self, store: FeatureStore, rows: Ints) -> Tensors:
        """What the signs need to know about these rated rows."""
        return {}

    def signs(self, store: FeatureStore, rows: Ints, profile: Tensors) -> Iterator[Signs]:
        raise NotImplementedError

    def causes(self, signs: Signs) -> list[str]:
        """For each of some signs, what it says of the rows that it flags."""
        return list(signs.about) or [self.about] * (signs.values.size // len(signs.values))

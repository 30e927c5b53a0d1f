"""The columns of `--probabilities`: one for each level, and one for falling short of `--cut`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from ordinate.arrays import Floats, Ints
from ordinate.calibration.outcomes import Outcomes
from ordinate.calibration.probabilities import Chances

CHANCE = "_p_"


@dataclass(frozen=True)
class ChanceColumns:
    """For one target."""

    outcomes: Outcomes | None
    chances: Sequence[Chances]
    """By task."""
    is_of_pairs: bool

    @cached_property
    def suffixes(self) -> list[str]:
        return [CHANCE + name for name in self.outcomes.named()] if self.outcomes else []

    def values(self, raw: Floats, task: Ints) -> list[pl.Series]:
        if not self.outcomes:
            return []
        chances = self.outcomes.chances(self.chances, raw, task, self.is_of_pairs)
        sums = (chances[:, some].sum(axis=1) for some in self.outcomes.named().values())
        return [pl.Series(np.minimum(each, 1), nan_to_null=True) for each in sums]

"""The columns of `--probabilities`: one for each level, and one for falling short of `--cut`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from ordinate.arrays import Floats, Ints, Mask
from ordinate.calibration.calibration import Calibration
from ordinate.calibration.probabilities import Chances, all_levels, chances_of
from ordinate.ratings.cuts import Cut
from ordinate.scale import Scale

CHANCE = "_p_"


@dataclass(frozen=True)
class ChanceColumns:
    """For one target."""

    chances: Sequence[Chances]
    calibrations: Sequence[Calibration]
    """Both by task."""
    cut: str | None

    @cached_property
    def suffixes(self) -> dict[str, Mask]:
        """Each with the levels whose chances it adds up."""
        if not self.chances:
            return {}
        levels = all_levels(self._scales)
        scale = Scale.of_levels(levels, self._scales[0].names)
        suffixes = {CHANCE + scale.label(level): levels == level for level in scale.levels}
        if cut := Cut.named(self.cut, scale):
            suffixes[f"{CHANCE}below_{cut.level}"] = levels < cut.edge
        return suffixes

    def values(self, raw: Floats, task: Ints) -> list[pl.Series]:
        if not self.chances:
            return []
        is_of_pairs = self.calibrations[0].is_logistic
        chances = chances_of(self.chances, self._scales, raw, task, is_of_pairs)
        sums = (np.minimum(chances[:, levels].sum(axis=1), 1) for levels in self.suffixes.values())
        return [pl.Series(each, nan_to_null=True) for each in sums]

    @cached_property
    def _scales(self) -> list[Scale]:
        return [each.decoder.scale for each in self.calibrations]

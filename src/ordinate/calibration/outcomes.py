"""What a target's chances are of: its levels or, on too fine a scale, the two sides of its cut."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ordinate import limits
from ordinate.arrays import Floats, Ints, Mask
from ordinate.calibration.probabilities import Chances
from ordinate.ratings.cuts import Cut
from ordinate.ratings.ratings import Ratings
from ordinate.scale import Scale

_ONE_ERROR = 0.68
"""The share of a bell curve within one standard deviation."""
_MOST_ERRORS = 4


@dataclass(frozen=True)
class Outcomes(ABC):
    scales: Sequence[Scale]
    """By task."""
    cut: Cut | None

    @property
    @abstractmethod
    def values(self) -> Floats:
        """Rising: a rating for each outcome."""

    @abstractmethod
    def place(self, ratings: Floats) -> Ints:
        """The outcome that each rating is."""

    @abstractmethod
    def _fit(self, raw: Floats, ratings: Floats, weights: Floats, scale: Scale) -> Chances: ...

    @abstractmethod
    def _places_on(self, scale: Scale) -> Ints:
        """The outcomes that a task with this scale has."""

    def named(self) -> dict[str, Mask]:
        """What can be asked for, each with the outcomes whose chances it adds up."""
        return {f"below_{self.cut.level}": self.values < self.cut.edge} if self.cut else {}

    def learn(self, raw: Floats, ratings: Ratings, place: int, among: Mask) -> tuple[Chances, ...]:
        """[tasks], from some rows' estimates for the target at a place."""
        target = ratings.targets[place]
        estimates = raw[target.items, place]
        weights = ratings.weights_of(target)
        known = among[target.items] & ~np.isnan(estimates) & (weights > 0)
        task = np.where(known, ratings.task[target.items], -1)
        by_task = (np.flatnonzero(task == each) for each in range(len(self.scales)))
        return tuple(
            self._fit(estimates[rows], target.ratings[rows], weights[rows], scale)
            for rows, scale in zip(by_task, self.scales, strict=True)
        )

    def chances(
        self, learned: Sequence[Chances], raw: Floats, task: Ints, is_of_pairs: bool
    ) -> Floats:
        """[rows, outcomes], NaN with no estimate. A level off a row's own scale gets 0."""
        chances = np.zeros((len(raw), len(self.values)))
        for each in np.unique(task).tolist():
            rows, scale = task == each, self.scales[each]
            own = np.ix_(rows, self._places_on(scale))
            chances[own] = learned[each](raw[rows], scale, is_of_pairs)
        return np.where(np.isnan(raw)[:, None], np.nan, chances)


class _Levels(Outcomes):
    @cached_property
    def values(self) -> Floats:
        return np.array(self._whole.levels)

    def place(self, ratings: Floats) -> Ints:
        return self._whole.nearest(ratings)

    def named(self) -> dict[str, Mask]:
        each = {self._whole.label(level): self.values == level for level in self._whole.levels}
        return each | super().named()

    def _fit(self, raw: Floats, ratings: Floats, weights: Floats, scale: Scale) -> Chances:
        return Chances.fit(raw, ratings, weights, scale)

    def _places_on(self, scale: Scale) -> Ints:
        return self.place(np.array(scale.levels))

    @cached_property
    def _whole(self) -> Scale:
        return _joined(self.scales)


class _Sides(Outcomes):
    cut: Cut

    @property
    def values(self) -> Floats:
        return np.array([-np.inf, np.inf])

    def place(self, ratings: Floats) -> Ints:
        return (ratings >= self.cut.edge).astype(int)

    def _fit(self, raw: Floats, ratings: Floats, weights: Floats, scale: Scale) -> Chances:
        """As two levels, a usual error to either side. A wild mark counts only for its side."""
        misses = np.abs(ratings - raw) if len(raw) else np.zeros(1)
        error = max(float(np.quantile(misses, _ONE_ERROR)), scale.span / limits.LEVELS)
        below, above = self.cut.edge - error, self.cut.edge + error
        reach = _MOST_ERRORS * error
        tamed = ratings.clip(np.minimum(raw - reach, below), np.maximum(raw + reach, above))
        return Chances.fit(raw, tamed, weights, replace(scale, levels=(below, above)))

    def _places_on(self, scale: Scale) -> Ints:
        return np.arange(2)


def outcomes_of(scales: Sequence[Scale], pass_mark: str | None) -> Outcomes | None:
    """None for a fine scale with no pass mark."""
    whole = _joined(scales)
    cut = Cut.named(pass_mark, whole)
    if 0 < len(whole.levels) <= limits.LEVELS_WITH_CHANCES:
        return _Levels(scales, cut)
    return _Sides(scales, cut) if cut else None


def _joined(scales: Sequence[Scale]) -> Scale:
    """One scale that holds all the tasks'."""
    if all(each.levels for each in scales):
        levels = np.unique([level for scale in set(scales) for level in scale.levels])
        return Scale.of_levels(levels, scales[0].names)
    return Scale(min(each.low for each in scales), max(each.high for each in scales))

"""What a target's chances are of: its levels or, on too fine a scale, the two sides of its cut."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ordinate import limits
from ordinate.arrays import Floats, Ints, Mask
from ordinate.calibration.probabilities import Chances
from ordinate.ratings.cuts import Cut
from ordinate.ratings.ratings import Ratings
from ordinate.scale import Scale

_BANDS = 10
"""A fine scale is learned in so many, since a mark far above the cut says more than a bare pass."""


@dataclass(frozen=True)
class Outcomes:
    scales: tuple[Scale, ...]
    """By task. Their levels are what is learned."""
    cut: Cut | None
    are_sides: bool

    @classmethod
    def of(cls, scales: Sequence[Scale], pass_mark: str | None) -> Self | None:
        """None for a fine scale with no pass mark."""
        whole = Scale(min(s.low for s in scales), max(s.high for s in scales))
        if all(each.levels for each in scales):
            whole = Scale.of_levels(_all_levels(scales), scales[0].names)
        cut = Cut.named(pass_mark, whole)
        if 0 < len(whole.levels) <= limits.LEVELS_WITH_CHANCES:
            return cls(tuple(scales), cut, are_sides=False)
        if not cut:
            return None
        return cls(tuple(_banded(each, cut.edge) for each in scales), cut, are_sides=True)

    @cached_property
    def named(self) -> dict[str, Mask]:
        """What can be asked for, each with the outcomes whose chances it adds up."""
        scale = Scale.of_levels(self._levels, self.scales[0].names)
        named = {} if self.are_sides else {scale.label(x): self._levels == x for x in scale.levels}
        if self.cut:
            below = np.array([True, False]) if self.are_sides else self._levels < self.cut.edge
            named[f"below_{self.cut.level}"] = below
        return named

    @property
    def count(self) -> int:
        return 2 if self.are_sides else len(self._levels)

    def place(self, ratings: Floats) -> Ints:
        """The outcome that each rating is."""
        if self.cut and self.are_sides:
            return (ratings >= self.cut.edge).astype(int)
        return Scale.of_levels(self._levels).nearest(ratings)

    def learn(self, raw: Floats, ratings: Ratings, place: int, among: Mask) -> tuple[Chances, ...]:
        """[tasks], from some rows' estimates for the target at a place."""
        target = ratings.targets[place]
        estimates = raw[target.items, place]
        weights = ratings.weights_of(target)
        known = among[target.items] & ~np.isnan(estimates) & (weights > 0)
        task = np.where(known, ratings.task[target.items], -1)
        by_task = (np.flatnonzero(task == each) for each in range(len(self.scales)))
        return tuple(
            Chances.fit(estimates[rows], target.ratings[rows], weights[rows], scale)
            for rows, scale in zip(by_task, self.scales, strict=True)
        )

    def chances(
        self, learned: Sequence[Chances], raw: Floats, task: Ints, is_of_pairs: bool
    ) -> Floats:
        """[rows, outcomes]. A level off a row's own scale gets 0."""
        values = np.zeros((len(raw), self.count)) + 0 * raw[:, None]
        for each in np.unique(task).tolist():
            rows, scale = task == each, self.scales[each]
            is_part = self.place(np.array(scale.levels))[:, None] == np.arange(self.count)
            values[rows] = learned[each](raw[rows], scale, is_of_pairs) @ is_part
        return values

    @cached_property
    def _levels(self) -> Floats:
        return _all_levels(self.scales)


def _all_levels(scales: Sequence[Scale]) -> Floats:
    return np.unique([level for scale in set(scales) for level in scale.levels])


def _banded(scale: Scale, edge: float) -> Scale:
    """With the middles of equal bands for levels. One band begins a hair below `edge`."""
    width = scale.span / _BANDS
    edge -= 1e-9 * width
    first, last = ((end - edge) // width for end in (scale.low, scale.high))
    middles = edge + width * (np.arange(first, last + 1) + 0.5)
    return replace(scale, levels=tuple(middles.tolist()), names=())

"""A rating scale: its range and, where it has them, its levels and their names."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from ordinate import limits
from ordinate.arrays import Floats, Ints, Mask
from ordinate.errors import listed

SHORT = 21
"""The most levels that a scale can have and count as short."""

A_WINS, TIE, B_WINS = 1.0, 0.5, 0.0
"""A verdict on a pair is the first text's share of the win."""
TIED_WITHIN = 1e-9

_EDGE = 1e-3


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    levels: tuple[float, ...] = ()
    """Every rating that can be given, rising. Empty where the scale is continuous."""
    names: tuple[str, ...] = ()
    by_place: bool = False
    """Whether nobody gave the names their numbers, so that they count from 0 by their place."""

    @classmethod
    def of_levels(cls, levels: Floats | list[float], names: tuple[str, ...] = ()) -> Self:
        values = tuple(np.round(np.asarray(levels, float), 9).tolist())
        return cls(values[0], values[-1], values, names)

    @classmethod
    def infer(cls, ratings: Floats) -> Self:
        """The scale that ratings were given on. A step that nobody used keeps its place."""
        used = np.unique(np.round(ratings[~np.isnan(ratings)], 9))
        if len(used) <= 1:
            return cls.of_levels(used if len(used) else [0.0])
        hundredths = np.round(used * 100)
        if np.abs(used).max() < 1e12 and np.allclose(used * 100, hundredths, rtol=0, atol=1e-4):
            step = np.gcd.reduce(hundredths.astype(np.int64))
            count = (hundredths[-1] - hundredths[0]) // step + 1
            if count <= SHORT or (count <= limits.LEVELS and step % 25 == 0):
                return cls.of_levels(np.arange(hundredths[0], hundredths[-1] + 1, step) / 100)
        if len(used) <= 2 * SHORT and len(used) <= len(ratings) / 3:
            return cls.of_levels(used)
        return cls(float(used[0]), float(used[-1]))

    def __str__(self) -> str:
        if self.names:
            return listed(map("{} = {:g}".format, self.names, self.levels, strict=True))
        steps = np.diff(self.levels)
        if len(steps) and np.allclose(steps, steps[0]):
            return f"{self.low:.4g} to {self.high:.4g} in steps of {steps[0]:.3g}"
        return f"{self.low:.4g} to {self.high:.4g}"

    @property
    def span(self) -> float:
        return self.high - self.low or 1.0

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2

    @property
    def is_short(self) -> bool:
        """Whether the scale is named, or has a few evenly stepped levels."""
        if self.names or len(self.levels) == 1:
            return True
        steps = np.diff(self.levels)
        return 0 < len(steps) < SHORT and bool(np.allclose(steps, steps[0], rtol=0.05))

    def holds(self, other: Scale) -> bool:
        """Whether every rating of the other scale is one of this one's."""
        if self.levels:
            return bool(other.levels) and set(other.levels) <= set(self.levels)
        return self.low <= other.low and other.high <= self.high

    def between(self, low: float, high: float) -> Scale:
        """The part from one of its ratings to another. Given NaN, the whole."""
        if not (low > self.low or high < self.high):
            return self
        if not self.levels:
            return Scale(float(low), float(high))
        first, last = self.nearest(np.array([low, high]))
        return Scale.of_levels(list(self.levels[first : last + 1]))

    def nearest(self, values: Floats) -> Ints:
        """The place of the level nearest to each value."""
        levels = np.array(self.levels)
        return np.searchsorted((levels[:-1] + levels[1:]) / 2, values, side="right")

    def steps(self, values: Floats) -> Floats:
        """As `nearest`, but counting on past the ends: a 5 does not agree with a top level of 4."""
        step = self.span / max(len(self.levels) - 1, 1)
        beyond = np.round((values - np.clip(values, self.low, self.high)) / step)
        return np.add(self.nearest(values), beyond)

    def snap(self, values: Floats) -> Floats:
        return np.where(np.isnan(values), np.nan, np.array(self.levels)[self.nearest(values)])

    def squeeze(self, values: Floats) -> Floats:
        """Bring scores inside the range. Unlike clipping, this keeps their order."""
        if self.low == self.high:
            return np.where(np.isnan(values), np.nan, self.low)
        edge = _EDGE * self.span
        inside = values.clip(self.low + edge, self.high - edge)
        beyond = (values - inside).clip(-1e300, 1e300)
        return inside + edge * beyond / (edge + np.abs(beyond))

    def unsqueeze(self, values: Floats) -> Floats:
        """The scores that `squeeze` was given, up to one span beyond the range."""
        edge = _EDGE * self.span
        inside = values.clip(self.low + edge, self.high - edge)
        squeezed = (values - inside).clip(-edge * (1 - _EDGE), edge * (1 - _EDGE))
        return inside + edge * squeezed / (edge - np.abs(squeezed))

    def label(self, rating: float) -> str:
        """A level's name, or its number to three decimals or three figures, whichever is finer."""
        is_large = bool(abs(rating) >= 0.1)
        number = np.format_float_positional(rating + 0.0, 3, fractional=is_large, trim="-")
        return dict(zip(self.levels, self.names, strict=False)).get(rating, number)


def rows_by_scale(scales: Sequence[Scale], task: Ints) -> Iterator[tuple[Scale, Mask]]:
    """Each distinct one of the tasks' scales, with the rows that are rated on it."""
    places: dict[Scale, int] = {}
    of_task = np.array([places.setdefault(scale, len(places)) for scale in scales])
    for scale, place in places.items():
        yield scale, of_task[task] == place


def winners(shares: Floats) -> Floats:
    """The verdict that each chance, or mean of verdicts, leans to."""
    lead = shares - TIE
    return TIE + np.sign(lead) * (np.abs(lead) > TIED_WITHIN) / 2


def default_metric(scales: Iterable[Scale]) -> Literal["qwk", "spearman"]:
    return "qwk" if all(scale.is_short for scale in scales) else "spearman"

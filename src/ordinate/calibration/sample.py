"""The rows that a decoder is fitted on, sorted and with equal scores merged."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ordinate.arrays import Floats, Ints
from ordinate.calibration.decoder import Decoder
from ordinate.scale import Scale


@dataclass(frozen=True)
class Sample:
    """Decoders cut between places in `scores`, so they can never split equal scores."""

    scale: Scale
    scores: Floats
    """Distinct and rising."""
    place: Ints
    """Each row's place in `scores`."""
    ratings: Floats
    weights: Floats
    """Each row's share of the total."""

    @classmethod
    def of(cls, scores: Floats, ratings: Floats, weights: Floats, scale: Scale) -> Self:
        distinct, place = np.unique(scores, return_inverse=True)
        return cls(scale, distinct, place, ratings, weights / weights.sum())

    def total(self, values: Floats | float = 1.0) -> Floats:
        """The weighted sum of the rows' values at each distinct score."""
        return np.bincount(self.place, self.weights * values).astype(float, copy=False)

    def edges(self, cuts: Ints) -> Floats:
        """The scores half way between each cut's two neighbours."""
        below, above = self.scores[cuts - 1], self.scores[cuts]
        return np.maximum((below + above) / 2, np.nextafter(below, np.inf))

    def tie(self, cuts: Ints) -> Decoder:
        """Give each bin of scores its mean score.

        An end bin takes the scale's end where that is the usual rating, overall or in the bin. It
        is the rating that people gave, and it ties the same way in every fold.
        """
        starts = np.concatenate([[0], cuts]).astype(np.int64)
        mass = np.add.reduceat(self.total(), starts)
        values = np.add.reduceat(self.total() * self.scores, starts) / mass
        given, level = np.unique(self.ratings, return_inverse=True)
        commonest = given[np.bincount(level, self.weights).argmax()]
        for bin_, end in ((0, self.scale.low), (-1, self.scale.high)):
            at_end = np.add.reduceat(self.total(1.0 * (self.ratings == end)), starts)[bin_]
            if at_end > mass[bin_] / 2 or (end == commonest and len(cuts)):
                values[bin_] = end
        return Decoder.of_stretches(self.scale, self.edges(starts[1:]), values)

    def flatten(self, low_share: float, high_share: float) -> Decoder:
        """Tie these shares of the lowest and of the highest scores, and leave the rest alone."""
        below = np.cumsum(self.total())
        low = int(np.searchsorted(below, low_share + 1e-12, side="right"))
        high = int(np.searchsorted(below, 1 - high_share - 1e-12)) + 1
        stretches = [
            (0, low, self.scale.low),
            (low, high, np.nan),
            (high, len(below), self.scale.high),
        ]
        starts, values = zip(*((a, value) for a, b, value in stretches if b > a), strict=True)
        edges = self.edges(np.array(starts[1:], int))
        return Decoder.of_stretches(self.scale, edges, np.array(values))

    def end_shares(self) -> tuple[float, float]:
        """The shares of the ratings that equal the lowest and the highest one."""
        ends = self.ratings.min(), self.ratings.max()
        low, high = (float(self.weights[self.ratings == end].sum()) for end in ends)
        return low, high

"""Confidence intervals from resampling whole groups."""

import numpy as np
import scipy

from ordinate.arrays import Floats, Ints

RESAMPLES = 1000
CONFIDENCE = 0.95
_MOST_BLOCKS = 2000
_CLEAR = 8
"""The standard errors from 0 at which a correlation is taken to be half luck."""


class Bootstrap:
    """One set of resamples, shared by every figure so that figures can be averaged and paired.

    A pair can be in a group for each of its texts: `group` is then [pairs, 2]. It gains or loses
    what each of them does in a resample, which errs on the wide side.
    """

    def __init__(self, group: Ints, seed: int = 0) -> None:
        random = np.random.default_rng(seed)
        names, group = np.unique(group, return_inverse=True)
        self.blocks = min(len(names), _MOST_BLOCKS)
        # Random unions of groups resample like the groups themselves, at a fixed cost.
        self._block = (random.permutation(len(names)) % self.blocks)[group.reshape(len(group), -1)]
        draws = random.multinomial(self.blocks, np.full(self.blocks, 1 / self.blocks), RESAMPLES)
        self._counts = np.column_stack([np.ones(self.blocks), draws.T]).copy(order="C")
        """[blocks, 1 + resamples]"""

    def sums(self, rows: Ints, terms: Floats) -> Floats:
        """[1 + resamples, terms]: the sums over the rows as they are, then over each resample."""
        sides = self._block.shape[1]
        present, block = np.unique(self._block[rows].ravel(), return_inverse=True)
        by_block = np.array([np.bincount(block, t.repeat(sides), len(present)) for t in terms.T])
        counts = self._counts if len(present) == self.blocks else self._counts[present]
        sums = (by_block @ counts).T
        return sums - sums[0] * (1 - 1 / sides) if sides > 1 else sums

    def blocks_in(self, rows: Ints) -> int:
        return int(np.count_nonzero(np.bincount(self._block[rows].ravel())))

    def interval(self, values: Floats, blocks: int | None = None) -> list[float] | None:
        """The interval of a figure computed from `sums`, widened where `blocks` are few."""
        blocks = self.blocks if blocks is None else blocks
        resampled = values[1:][~np.isnan(values[1:])]
        if blocks < 2 or np.isnan(values[0]) or len(resampled) < RESAMPLES / 2:
            return None
        t = scipy.special.stdtrit(blocks - 1, (1 - CONFIDENCE) / 2)
        tail = scipy.special.ndtr(t * np.sqrt(blocks / (blocks - 1)))
        places = np.arange(len(resampled))  # np.quantile gives the same, in several times as long
        low, high = np.interp(
            [tail * places[-1], (1 - tail) * places[-1]], places, np.sort(resampled)
        )
        return [float(min(low, values[0])), float(max(high, values[0]))]


def widened_for_folds(values: Floats) -> Floats:
    """A cross-validated correlation and its resamples, with the luck that resampling cannot see.

    Two rows that agree by chance help to predict each other, so that luck counts twice. With
    nothing else to learn, it doubles the variance. Its part fades as the figure stands clear of 0.
    """
    resampled = values[1:][~np.isnan(values[1:])]
    if np.isnan(values[0]) or not len(resampled) or not np.ptp(resampled):
        return values
    luck = 1 / (1 + (values[0] / (_CLEAR * resampled.std())) ** 2)
    return (values[0] + np.sqrt(1 + luck) * (values - values[0])).clip(-1, 1)

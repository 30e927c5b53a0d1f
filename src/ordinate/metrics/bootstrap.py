"""Confidence intervals from resampling whole groups."""

import numpy as np
from scipy.special import ndtr, stdtrit

from ordinate.arrays import Floats, Ints

RESAMPLES = 1000
CONFIDENCE = 0.95
_MOST_BLOCKS = 2000


class Bootstrap:
    """One set of resamples, shared by every figure so that figures can be averaged and paired."""

    def __init__(self, group: Ints, seed: int = 0) -> None:
        random = np.random.default_rng(seed)
        names, group = np.unique(group, return_inverse=True)
        self.blocks = min(len(names), _MOST_BLOCKS)
        # Random unions of groups resample like the groups themselves, at a fixed cost.
        self._block = (random.permutation(len(names)) % self.blocks)[group]
        draws = random.multinomial(self.blocks, np.full(self.blocks, 1 / self.blocks), RESAMPLES)
        self._counts = np.vstack([np.ones(self.blocks), draws])

    def sums(self, rows: Ints, terms: Floats) -> Floats:
        """[1 + resamples, terms]: the sums over the rows as they are, then over each resample."""
        block = self._block[rows]
        by_block = np.column_stack([np.bincount(block, term, self.blocks) for term in terms.T])
        sums: Floats = self._counts @ by_block
        return sums

    def blocks_in(self, rows: Ints) -> int:
        return int(np.count_nonzero(np.bincount(self._block[rows])))

    def interval(self, values: Floats, blocks: int | None = None) -> list[float] | None:
        """The interval of a figure computed from `sums`, widened where `blocks` are few."""
        blocks = self.blocks if blocks is None else blocks
        resampled = values[1:][~np.isnan(values[1:])]
        if blocks < 2 or np.isnan(values[0]) or len(resampled) < RESAMPLES / 2:
            return None
        t = stdtrit(blocks - 1, (1 - CONFIDENCE) / 2)
        tail = ndtr(t * np.sqrt(blocks / (blocks - 1)))
        low, high = np.quantile(resampled, [tail, 1 - tail])
        return [float(min(low, values[0])), float(max(high, values[0]))]

"""Putting the folds' models on one scale, so that their held-out scores can be pooled.

A fold's model starts from the mean of the other folds, which is low where its own is high. It is
also boldest where the other folds agree by luck. Pooled, both pull a correlation below what any of
the models would reach: in a small table, far below 0. So each model's scores are given the level
and spread of the average model, as measured on the same rows. No row's own rating enters its order.
"""

import numpy as np

from ordinate.arrays import Floats

_FLAT = 1e-6
"""A spread below this share of the scores' size is only rounding."""


def levelling(scores: Floats) -> tuple[Floats, Floats]:
    """Each model's slope and offset, from scores of the same rows: [models, rows, ...]."""
    means, spreads = scores.mean(axis=1), scores.std(axis=1)
    spreads = np.where(spreads > _FLAT * np.abs(means), spreads, 0)
    slopes = spreads.mean(axis=0) / np.where(spreads > 0, spreads, np.inf)
    return slopes, means.mean(axis=0) - slopes * means

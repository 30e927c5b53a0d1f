"""Putting the folds' models on one scale, so that their held-out scores can be pooled.

A fold's model starts from the mean of the other folds, which is low where its own is high. It is
also boldest where the other folds agree by luck. Pooled, both pull a correlation below what any of
the models would reach: in a small table, far below 0. So each model's scores are given the level
and spread of the average model, as measured on the same rows. No row's own rating enters its order.
"""

import numpy as np

from ordinate.arrays import Floats, Ints

_FLAT = 1e-6
"""A spread below this share of the scores' size is only rounding."""


def slopes_to_one_spread(scores: Floats) -> Floats:
    """Each model's slope, from their scores of the same rows: [models, rows, ...].

    The spread is the mean distance from the mean. A variance would be ruled by the few rare ratings
    that a model has learned by heart.
    """
    means = scores.mean(axis=1, keepdims=True)
    spreads = np.abs(scores - means).mean(axis=1)
    spreads = np.where(spreads > _FLAT * np.abs(means[:, 0]), spreads, 0)
    slopes: Floats = spreads.mean(axis=0) / np.where(spreads > 0, spreads, np.inf)
    return slopes


def levelled(held_out: Floats, fold: Ints, reference: Floats) -> Floats:
    """Members' held-out scores, [rows, targets, members], on one scale for all folds.

    `reference` is [folds, shared rows, targets, members], and NaN where a member skipped a fold. A
    fold's members share one slope: their own would favour the one that is lucky on the other folds.
    """
    trained = ~np.isnan(reference[:, 0, 0])
    means = reference.mean(axis=1)
    slopes = np.ones(means.shape)
    for folds in np.unique(trained, axis=1).T:
        members = (folds == trained.T).all(axis=1)
        shared = slopes_to_one_spread(reference[folds][..., members].mean(axis=3))
        slopes[np.ix_(folds, np.arange(means.shape[1]), members)] = shared[..., None]
    moved: Floats = slopes[fold] * (held_out - means[fold]) + np.nanmean(means, axis=0)
    return moved

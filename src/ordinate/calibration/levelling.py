"""Putting the folds' models on one scale, so that their held-out scores can be pooled.

A fold's model starts from the mean of the other folds, which is low where its own is high. It is
also boldest where the other folds agree by luck. Pooled, both pull a correlation below what any of
the models would reach: in a small table, far below 0. So each model's scores are given the level
and spread of the average model, measured from scores alone. No row's own rating enters its order.
"""

import numpy as np

from ordinate.arrays import Floats, Ints, ratio

_FLAT = 1e-6
"""A spread below this share of the scores' size is only rounding."""


def slopes_to_one_spread(scores: Floats) -> Floats:
    """Each model's slope, from their scores of the same rows: [models, rows, ...]."""
    return _to_the_mean(_spreads(scores))


def levelled(held_out: Floats, fold: Ints, reference: Floats) -> Floats:
    """Members' held-out scores, [rows, targets, members], on one scale for all folds.

    `reference` is [folds, shared rows, targets, members], and NaN where a member skipped a fold. A
    fold's members share one slope: their own would favour the one that is lucky on the other folds.
    """
    trained = ~np.isnan(reference[:, 0, 0])
    means = reference.mean(axis=1)
    centred = held_out - means[fold]
    slopes = np.ones(means.shape)
    for folds in np.unique(trained, axis=1).T:
        members = (folds == trained.T).all(axis=1)
        on_reference = _spreads(reference[folds][..., members].mean(axis=3))
        distances = np.abs(centred[..., members].mean(axis=2))
        by_fold = [distances[fold == each] for each in np.flatnonzero(folds)]
        shared = _to_the_mean(_on_new_rows(on_reference, by_fold))
        slopes[np.ix_(folds, np.arange(means.shape[1]), members)] = shared[..., None]
    return slopes[fold] * centred + np.nanmean(means, axis=0)


def _spreads(scores: Floats) -> Floats:
    """The mean distance from the mean. A variance would be ruled by a few rare ratings."""
    means = scores.mean(axis=1, keepdims=True)
    spreads = np.abs(scores - means).mean(axis=1)
    return np.where(spreads > _FLAT * np.abs(means[:, 0]), spreads, 0)


def _on_new_rows(on_reference: Floats, distances: list[Floats]) -> Floats:
    """The models' relative spreads, [folds, targets], given each one's held-out `distances` too.

    Most reference rows are a model's own training rows. The more it has learned those by heart,
    the less they say of its spread on new rows, and the more its held-out rows count.
    """
    rows = np.array([[len(each)] for each in distances])
    held_out = np.array([each.sum(axis=0) for each in distances]) / np.maximum(rows, 1)
    usual_held_out = held_out.sum(axis=0) / max(np.count_nonzero(rows), 1)
    usual_reference = on_reference.mean(axis=0)
    by_heart = 1 - np.minimum(ratio(usual_held_out, usual_reference, 0), 1) ** 2
    share = by_heart * (1 - 1 / np.maximum(rows, 1))  # one row alone has no spread
    from_reference = ratio(on_reference, usual_reference, 0) ** (1 - share)
    return from_reference * ratio(held_out, usual_held_out, 0) ** share


def _to_the_mean(spreads: Floats) -> Floats:
    return ratio(spreads.mean(axis=0), spreads, 0)

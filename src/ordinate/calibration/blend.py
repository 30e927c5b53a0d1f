"""Blending members' scores into an estimate of the mean rating, by out-of-fold evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from ordinate.arrays import Floats, Mask, ratio

_TO_SHARED = 20.0
_TO_EQUAL = 3.0
"""How strongly weights are drawn to a prior, in rows' worth of evidence."""

_LEAST_SLOPE = 0.05
_CLEAR = 4.0
"""The t statistic from which a blend has surely learned something."""

_CLEAR_ALONE = 3.0
_NEAR_THE_BEST = 0.7
"""A member gets weight only if its own t statistic reaches the first, or that share of the best."""


@dataclass(frozen=True)
class Blend:
    weights: tuple[float, ...]
    intercept: float

    def __call__(self, scores: Floats) -> Floats:
        """[rows, members] to [rows]. Summed row by row, so that a batch's size changes nothing."""
        return (scores * np.array(self.weights)).sum(axis=1) + self.intercept

    def scaled(self, slope: float, offset: float) -> Blend:
        weights = tuple(float(slope * weight) for weight in self.weights)
        return Blend(weights, float(slope * self.intercept + offset))


@dataclass(frozen=True)
class Evidence:
    """What one target's rows say about the members, in units of the ratings' variance."""

    gram: Floats
    cross: Floats
    rows: float
    score_means: Floats
    rating_mean: float

    @classmethod
    def of(cls, scores: Floats, ratings: Floats, weights: Floats, fallback: float) -> Self:
        """`fallback` is the rating to give where there are no rows at all."""
        members = scores.shape[1]
        if not len(ratings):
            gram = np.zeros((members, members))
            return cls(gram, np.zeros(members), 0, np.full(members, fallback), fallback)
        shares = weights / weights.sum()
        score_means = shares @ scores
        rating_mean = float(shares @ ratings)
        centred = scores - score_means
        wanted = ratings - rating_mean
        variance = shares @ wanted**2 if np.ptp(ratings) else np.inf
        weighted = centred.T * (shares * len(ratings) / variance)
        return cls(weighted @ centred, weighted @ wanted, len(ratings), score_means, rating_mean)

    @property
    def credible(self) -> Mask:
        """The members that know something alone. On few rows, the others earn weight by luck."""
        statistics = ratio(self.cross.clip(min=0), np.sqrt(self.gram.diagonal()), 0)
        return np.asarray(statistics >= min(_CLEAR_ALONE, _NEAR_THE_BEST * float(statistics.max())))

    def blend(self, weights: Floats) -> Blend:
        return Blend(tuple(weights.tolist()), float(self.rating_mean - weights @ self.score_means))


def stacked_blends(evidence: Sequence[Evidence]) -> list[Blend]:
    """Non-negative weights for each target, drawn towards those that suit all targets together.

    Members are much alike, so one target's rows alone give noisy weights.
    """
    pooled = replace(
        evidence[0],
        gram=np.sum([e.gram for e in evidence], 0),
        cross=np.sum([e.cross for e in evidence], 0),
        rows=sum(e.rows for e in evidence),
    )
    equal = np.full(len(pooled.cross), 1 / len(pooled.cross))
    shared = _weights(pooled, pooled.credible, equal, _TO_EQUAL)
    return [
        e.blend(_weights(e, e.credible | pooled.credible, shared, _TO_SHARED)) for e in evidence
    ]


def mean_blend(evidence: Evidence) -> Blend:
    """Equal weights, scaled to the ratings' units by a slope that always keeps the order."""
    spread = evidence.gram.sum()
    if spread <= 0:  # no evidence, so take the scores as they are
        return evidence.blend(np.full(len(evidence.cross), 1 / len(evidence.cross)))
    slope = max(evidence.cross.sum() / spread, _LEAST_SLOPE * np.sqrt(evidence.rows / spread))
    return evidence.blend(np.full(len(evidence.cross), slope))


def _weights(evidence: Evidence, among: Mask, prior: Floats, strength: float) -> Floats:
    """Non-negative least squares, or the prior where the best blend is no clearer than luck.

    A member that is lucky on four folds is lucky on the fifth too, since each fold's models learned
    from the others. Choosing among members that know nothing would therefore raise the score.
    """
    gram, cross, rows = evidence.gram, evidence.cross, evidence.rows
    root = np.linalg.cholesky(gram[np.ix_(among, among)] + strength * np.eye(among.sum()))
    weights = np.zeros(len(cross))
    weights[among] = scipy.optimize.nnls(
        root.T, np.linalg.solve(root, (cross + strength * prior)[among])
    )[0]
    agreement = max(float(weights @ cross), 0)
    spread = weights @ gram @ weights
    explained = agreement**2 / spread if spread > 0 else 0
    return weights if explained * rows > _CLEAR**2 * (rows - explained) else prior

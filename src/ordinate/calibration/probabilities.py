"""From an estimate to the chance that one new rater gives each level.

The log-odds of each level against the one below it rise with the estimate, along a line with a few
bends (an adjacent-category logit, Agresti 2010). So a higher estimate never makes a lower rating
likelier. On few rows, the chances are drawn towards a bell curve around the estimate.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from ordinate.arrays import Floats, Ints, ceiling
from ordinate.scale import Scale

_BINS = 100
_BENDS = np.linspace(0, 1, 6)[1:-1]
_SLOPES = 4
"""The most levels that have slopes of their own. Those between them share theirs."""
_STIFFNESS = 4.0
_TO_THE_BELL = 0.5
"""Penalties on the squared differences of neighbouring slopes, and on theirs from the bell's."""
_MOST_STEPS = 30
_CONVERGED = 1e-3
_LOWEST = -1000.0


@dataclass(frozen=True)
class Chances:
    """For one target on one task, from out-of-fold estimates."""

    knots: tuple[float, ...]
    logits: tuple[tuple[float, ...], ...]
    """[levels][knots]"""

    @classmethod
    def fit(cls, raw: Floats, ratings: Floats, weights: Floats, scale: Scale) -> Self:
        """One entry for each single rating. The weights of an item's ratings add up to 1."""
        levels = np.array(scale.levels)
        if not len(raw) or len(levels) == 1:
            return cls((0,), ((0,),) * len(levels))
        error = np.hypot(
            np.average((ratings - raw) ** 2, weights=weights) ** 0.5, np.diff(levels).mean() / 2
        )
        scores, counts = _binned(scale.unsqueeze(raw), scale.nearest(ratings), weights, len(levels))
        bell = scipy.special.softmax(-0.5 * ((levels - scores[:, None]) / error) ** 2, axis=1)
        mass = counts.sum(axis=1, keepdims=True)
        counts += (bell + 1e-6) * mass * len(levels) / mass.sum()  # a made-up row for each level
        ends = min(scores[0], scale.low), max(scores[-1], scale.high)
        knots = np.unique([*ends, *np.quantile(scores, _BENDS)])
        design = _Design(knots / error, levels / error, float(np.median(scores) / error))
        fitted = _likeliest(design(scores / error), counts, design.penalty())
        logits = design(knots / error) @ fitted
        return cls(tuple(knots.tolist()), tuple(map(tuple, logits.T.round(6).tolist())))

    def __call__(self, raw: Floats, scale: Scale, is_of_pairs: bool = False) -> Floats:
        """[rows, levels]. A pair's estimate is a chance already, which leaves only a tie's."""
        if is_of_pairs:
            tie = (self(raw, scale)[:, 1] + self(1 - raw, scale)[:, 1]) / 2
            tie = np.minimum(tie, 2 * np.minimum(raw, 1 - raw))
            return np.column_stack([1 - raw - tie / 2, tie, raw - tie / 2]).clip(0, 1)
        scores = scale.unsqueeze(raw)
        logits = np.column_stack([np.interp(scores, self.knots, each) for each in self.logits])
        return np.asarray(scipy.special.softmax(logits, axis=1))


def _binned(scores: Floats, level: Ints, weights: Floats, levels: int) -> tuple[Floats, Floats]:
    """Rising scores, and their [bins, levels] of counts, so that the cost ignores the rows."""
    edges = np.sort(scores)[:: ceiling(len(scores), _BINS)]
    _, place = np.unique(np.searchsorted(edges, scores, "right"), return_inverse=True)
    counts = np.bincount(place * levels + level, weights, (place.max() + 1) * levels)
    means = np.bincount(place, weights * scores) / np.bincount(place, weights)
    return means, counts.reshape(-1, levels).astype(float)


@dataclass(frozen=True)
class _Design:
    """A constant for each level, and then the slopes. In its units, the bell's slopes are all 1."""

    knots: Floats
    levels: Floats
    centre: float

    def __call__(self, scores: Floats) -> Floats:
        """[scores, levels, parameters]"""
        low, high = self.knots[:-1], self.knots[1:]
        ramps = scores[:, None].clip(low, high) - np.clip(self.centre, low, high)
        slopes = np.einsum("sj,kl->skjl", ramps, self._climbs())
        constants = np.tile(np.eye(len(self.levels)), (len(scores), 1, 1))
        return np.dstack([constants, slopes.reshape(len(scores), len(self.levels), -1)])

    def penalty(self) -> Floats:
        """[slopes, slopes], for their differences from 1."""
        along, across = np.eye(len(self.knots) - 1), np.eye(self._climbs().shape[1])
        steps = np.kron(np.diff(along, axis=0), across), np.kron(along, np.diff(across, axis=0))
        rough = np.vstack(steps)
        return _STIFFNESS * rough.T @ rough + _TO_THE_BELL * np.eye(rough.shape[1])

    def _climbs(self) -> Floats:
        """[levels, slopes]: how much of the way up to each level goes by each slope."""
        gaps = np.diff(self.levels)
        slopes = min(len(gaps), _SLOPES)
        apart = np.linspace(0, slopes - 1, len(gaps))[:, None] - np.arange(slopes)
        shares = (1 - np.abs(apart)).clip(min=0)
        return np.vstack([np.zeros(slopes), np.cumsum(gaps[:, None] * shares, axis=0)])


def _likeliest(design: Floats, counts: Floats, penalty: Floats) -> Floats:
    """By Newton's method, with each step's slopes kept from falling below 0."""
    levels = counts.shape[1]
    mass = counts.sum(axis=1, keepdims=True)
    penalty = scipy.linalg.block_diag(1e-6 * np.eye(levels), penalty)
    usual = np.append(np.zeros(levels), np.ones(len(penalty) - levels))
    lowest = _LOWEST * (1 - usual)

    def assess(fitted: Floats) -> tuple[float, Floats]:
        logits = design @ fitted
        logs = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
        off = fitted - usual
        return float(off @ penalty @ off / 2 - (counts * logs).sum()), np.exp(logs)

    fitted = np.append(np.log(counts.sum(axis=0)), np.zeros(len(penalty) - levels))
    loss, chances = assess(fitted)
    for _ in range(_MOST_STEPS):
        centred = (design - chances[:, None] @ design).reshape(-1, len(penalty))
        root = np.linalg.cholesky(centred.T * (mass * chances).ravel() @ centred + penalty)
        descent = counts.ravel() @ centred - penalty @ (fitted - usual)
        wanted = root.T @ (fitted - lowest) + np.linalg.solve(root, descent)
        step = lowest + scipy.optimize.nnls(root.T, wanted)[0] - fitted
        while (tried := assess(fitted + step))[0] > loss + _CONVERGED / 2:
            step /= 2
        fitted, gain = fitted + step, loss - tried[0]
        loss, chances = tried
        if gain < _CONVERGED:
            break
    return fitted

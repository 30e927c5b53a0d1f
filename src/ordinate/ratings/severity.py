"""How much lower than the average rater each one marks the same work.

Items that several people rated show that directly. Where a rater shares few, their own pile of
items stands in, but only if the piles look alike: whoever got the weakest class is not harsh.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import fdtrc

from ordinate.arrays import Floats, Ints, Mask, ratio
from ordinate.ratings.ratings import Target

_ALIKE = 0.1
"""Piles count as alike unless a random deal would differ as much less often than this."""

_USUAL_NOISE = 0.25
_NOISE_PRIOR = 4
"""Few shared items say little of the noise, so it starts at that share of the ratings' variance,
with the weight of this many."""


@dataclass(frozen=True)
class Marks:
    """One target's single ratings, as shares of their scales, less their task's mean."""

    item: Ints
    task: Ints
    rater: Ints
    values: Floats
    raters: int

    @classmethod
    def of(cls, target: Target, task: Ints, among: Mask) -> Self:
        """Of the items in `among`, given each item's task."""
        assert target.raters, "it has several"
        kept = among[target.items]
        item = target.items[kept]
        values = _centred(target.ratings[kept] / target.spans[task[item]], task[item])
        return cls(item, task[item], target.raters.places[kept], values, len(target.raters.names))

    @property
    def is_shared(self) -> Mask:
        """Whether each is one of several ratings of its item."""
        return np.bincount(self.item)[self.item] > 1

    def by_rater(self, values: Floats | Mask | None = None) -> Floats:
        return np.bincount(self.rater, values, self.raters).astype(float)


def severities(marks: Marks, estimates: Floats | None = None) -> Floats:
    """[raters], as shares of the scale. NaN where nothing tells a rater from their pile.

    `estimates` has each item's rating by a model that never saw it. Without them, or where most
    ratings are shared, only shared items count.
    """
    start = None
    if estimates is not None and needs_estimates(marks):
        start = _from_piles(marks, estimates[marks.item])
    known = marks.by_rater(marks.is_shared if start is None else None) > 0
    start = np.zeros(marks.raters) if start is None else start
    return np.where(known, start + _from_shared(marks, marks.values + start[marks.rater]), np.nan)


def needs_estimates(marks: Marks) -> bool:
    return bool(marks.is_shared.sum() < len(marks.item) / 2)


def _from_shared(marks: Marks, values: Floats) -> Floats:
    """Ridge regression on the raters within items, at the penalty of a random-effects model.

    That penalty is the noise over the variance of severity. Both follow from two sums of squares,
    whose expectations are linear in them.
    """
    from scipy import sparse
    from scipy.sparse.linalg import cg

    if not marks.is_shared.any():
        return np.zeros(marks.raters)
    _, item, counts = np.unique(marks.item, return_inverse=True, return_counts=True)
    shape = len(counts), marks.raters
    rated = sparse.csr_array((counts[item] ** -0.5, (item, marks.rater)), shape)
    links = sparse.diags_array(marks.by_rater()) - rated.T @ rated
    below = -_centred(values, item)
    totals = marks.by_rater(below)
    evidence = links.diagonal()
    per_evidence = ratio(1, evidence * (evidence > 1e-9), 0)
    within = below @ below + _NOISE_PRIOR * _USUAL_NOISE * values.var()
    expected = [
        [len(item) - len(counts) + _NOISE_PRIOR, evidence.sum()],
        [np.count_nonzero(per_evidence), links.power(2).sum(axis=1) @ per_evidence],
    ]
    found = np.array([within, totals**2 @ per_evidence])
    noise, variance = np.linalg.solve(np.array(expected, float), found)
    if variance <= 0:
        return np.zeros(marks.raters)
    penalty = max(noise / variance, 1e-3)
    return np.asarray(cg(links + penalty * sparse.eye_array(marks.raters), totals, rtol=1e-9)[0])


def _from_piles(marks: Marks, estimates: Floats) -> Floats | None:
    """How far each pile's ratings lie below its estimates, shrunk. None where piles differ."""
    counts = marks.by_rater()
    known = ~np.isnan(estimates)
    piles = np.count_nonzero(counts)
    if piles < 2 or known.sum() < 2 * piles:
        return None
    guess = np.zeros(len(estimates))
    guess[known] = _centred(estimates[known], marks.task[known])
    if fdtrc(piles - 1, len(guess) - piles, _variance_ratio(marks, guess)) < _ALIKE:
        return None
    slope = ratio(max(guess @ marks.values, 0), guess @ guess, 0)
    below = slope * guess - marks.values
    usual_count = (len(below) - counts @ counts / len(below)) / (piles - 1)
    worth = counts * max(_variance_ratio(marks, below) - 1, 0) / usual_count
    means = ratio(marks.by_rater(below), counts, 0)
    shares = worth / (1 + worth)
    return shares * (means - ratio(shares @ means, shares.sum(), 0))


def _variance_ratio(marks: Marks, values: Floats) -> float:
    """Fisher's F: the variance between the raters' piles, over that within them."""
    piles = len(np.unique(marks.rater))
    within = _centred(values, marks.rater)
    between = values - within - values.mean()
    noise = max(within @ within / (len(values) - piles), 1e-12)
    return float(between @ between / (piles - 1) / noise)


def _centred(values: Floats, group: Ints) -> Floats:
    return values - ratio(np.bincount(group, values), np.bincount(group))[group]

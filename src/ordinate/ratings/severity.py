"""How much lower than the average rater each one marks the same work.

Only items that several people rated show that: whoever got the weakest class is not harsh.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy

from ordinate.arrays import Floats, Ints, Mask, ratio
from ordinate.ratings.ratings import Ratings, Target

_ALIKE = 0.1
"""Piles count as alike unless a random deal would differ as much less often than this."""

_SKILL = 2
"""The standard errors by which a model must go with the ratings, to be a judge of the piles."""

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

    def links(self) -> Any:
        """[raters, raters], sparse: the Laplacian of the items that they share."""
        _, item, counts = np.unique(self.item, return_inverse=True, return_counts=True)
        shape = len(counts), self.raters
        rated = scipy.sparse.csr_array((counts[item] ** -0.5, (item, self.rater)), shape)
        return scipy.sparse.diags_array(self.by_rater()) - rated.T @ rated


def severities(marks: Marks) -> Floats:
    """[raters], as shares of the scale, against each one's `teams`. NaN for one who has none."""
    team = teams(marks)
    return np.where(np.bincount(team)[team] > 1, _from_shared(marks, marks.values), np.nan)


def teams(marks: Marks) -> Ints:
    """[raters]: a number for each set of raters whom shared items link, directly or not."""
    return np.asarray(scipy.sparse.csgraph.connected_components(marks.links(), directed=False)[1])


def item_corrections(ratings: Ratings, among: Mask, estimates: Callable[[], Floats]) -> Floats:
    """[items, targets]: what to add to each mean rating `among` these, for an average rater's.

    Where few items are shared and a model finds the raters' piles alike, the gaps between the piles
    are removed too. Whether they come from severity or not, they are nothing that it could learn.
    Only then is `estimates` called, for each item's ratings by a model that never saw it.
    """
    items = len(ratings.task)
    added = np.zeros(ratings.mean.shape)
    for place, target in enumerate(ratings.targets):
        if not target.has_severities:
            continue
        marks, spans = Marks.of(target, ratings.task, among), target.spans[ratings.task]
        by_rater: Floats = np.zeros(marks.raters)
        if marks.is_shared.sum() < len(marks.item) / 2:
            by_rater = _from_piles(marks, (estimates()[:, place] / spans)[marks.item])
        by_rater = by_rater + _from_shared(marks, marks.values + by_rater[marks.rater])
        totals = np.bincount(marks.item, by_rater[marks.rater], items)
        added[:, place] = spans * ratio(totals, np.bincount(marks.item, minlength=items), 0)
    return added


def _from_shared(marks: Marks, values: Floats) -> Floats:
    """Ridge regression on the raters within items, at the penalty of a random-effects model.

    That penalty is the noise over the variance of severity. Both follow from two sums of squares,
    whose expectations are linear in them.
    """
    if not marks.is_shared.any():
        return np.zeros(marks.raters)
    _, item, counts = np.unique(marks.item, return_inverse=True, return_counts=True)
    links = marks.links()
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
    penalised = links + penalty * scipy.sparse.eye_array(marks.raters)
    return np.asarray(scipy.sparse.linalg.cg(penalised, totals, rtol=1e-9)[0])


def _from_piles(marks: Marks, estimates: Floats) -> Floats:
    """How far each pile's ratings lie below its estimates, shrunk. 0 unless piles look alike."""
    counts = marks.by_rater()
    piles = np.count_nonzero(counts)
    if piles < 2 or len(estimates) < 2 * piles or np.isnan(estimates).any():
        return np.zeros(marks.raters)
    guess = _centred(estimates, marks.task)
    within = _centred(marks.values, marks.rater)
    has_skill = guess @ within > _SKILL * np.sqrt(guess @ guess * within.var())
    by_luck = scipy.special.fdtrc(piles - 1, len(guess) - piles, _variance_ratio(marks, guess))
    if not has_skill or by_luck < _ALIKE:
        return np.zeros(marks.raters)
    slope = guess @ within / (guess @ guess)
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
    noise = max(float(within @ within) / (len(values) - piles), 1e-12)
    return float(between @ between / (piles - 1) / noise)


def _centred(values: Floats, group: Ints) -> Floats:
    return values - ratio(np.bincount(group, values), np.bincount(group))[group]

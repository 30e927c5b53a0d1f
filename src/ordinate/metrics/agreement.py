"""Every agreement figure as a function of a few sums over rows.

Sums add over groups, so a thousand resamples of the groups are one matrix product.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ordinate.arrays import Floats, Ints, Mask, ratio
from ordinate.scale import TIE, Scale, rows_by_scale, winners

_VALUES, _RANKS, _EXACT, _ADJACENT = 1, 6, 11, 12
_ROUNDING = 1e-12


def mid_ranks(values: Floats, weights: Floats, task: Ints | int = 0) -> Floats:
    """Each value's weighted rank in (0, 1) within its task. Equal values share their middle."""
    distinct, place = np.unique(values, return_inverse=True)
    keys, place = np.unique(task * len(distinct) + place, return_inverse=True)
    owner = keys // max(len(distinct), 1)
    mass = np.bincount(place, weights)
    shares = ratio(mass, np.bincount(owner, mass)[owner], 0)
    below = np.cumsum(shares) - shares
    return (below - below[np.searchsorted(owner, owner)] + shares / 2)[place]


def row_terms(
    truth: Floats, predicted: Floats, weights: Floats, task: Ints, scales: Sequence[Scale] = ()
) -> Floats:
    """[rows, terms]: what each row adds to its task's sums. `scales` has one for each task."""
    # Centring keeps the squares of large ratings accurate.
    centre = ratio(np.bincount(task, truth), np.bincount(task))[task]
    terms: list[ArrayLike] = [np.ones(len(truth))]
    ranks = mid_ranks(truth, weights, task), mid_ranks(predicted, weights, task)
    for y, p in ((truth - centre, predicted - centre), ranks):
        terms += [y, p, y * y, p * p, y * p]
    apart = np.full(len(truth), np.nan)
    for scale, rows in rows_by_scale(scales, task):
        if scale.levels:
            apart[rows] = np.abs(scale.nearest(truth[rows]) - scale.steps(predicted[rows]))
    terms += [np.where(np.isnan(apart), np.nan, apart <= most) for most in (0, 1)]
    return np.column_stack(terms) * weights[:, None]


def pair_terms(truth: Floats, predicted: Floats, weights: Floats) -> Floats:
    """As `row_terms`, for verdicts. A tie where people named a winner is a miss."""
    is_decided = winners(truth) != TIE
    agrees = winners(truth) == winners(predicted)
    terms = np.column_stack([np.ones(len(truth)), agrees, is_decided, agrees & is_decided])
    return terms * weights[:, None]


def sums_by(task: Ints, terms: Floats, tasks: int) -> Floats:
    """[tasks, terms]"""
    return np.column_stack([np.bincount(task, term, tasks) for term in terms.T]).astype(float)


def means_of(sums: Floats) -> Floats:
    """[terms, ...], from sums of `row_terms`: [..., terms]. They are NaN where there is no row."""
    by_term = np.moveaxis(sums, -1, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.divide(by_term, by_term[0], order="C")


def figure(name: str, means: Floats) -> Floats:
    """It is NaN where it is undefined."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return (FIGURES.get(name) or PAIR_FIGURES[name])(means)


def agreement(name: str, truth: Floats, predicted: Floats, weights: Floats | None = None) -> float:
    weights = np.ones(len(truth)) if weights is None else weights
    terms = row_terms(truth, predicted, weights, np.zeros(len(truth), np.int64))
    return float(figure(name, means_of(terms.sum(axis=0))))


def truth_varies(means: Floats) -> Mask:
    return _variance(means[_RANKS], means[_RANKS + 2]) > 0


def _variance(mean: Floats, mean_square: Floats) -> Floats:
    variance = mean_square - mean * mean
    return np.where(variance > _ROUNDING * mean_square, variance, 0)


def _spread(means: Floats, start: int) -> tuple[Floats, Floats, Floats, Floats]:
    """The two variances, the covariance, and the squared difference of the means."""
    y, p, yy, pp, yp = means[start : start + 5]
    var_y = _variance(y, yy)
    var_p = _variance(p, pp)
    return var_y, var_p, np.where(var_y * var_p > 0, yp - y * p, 0), (y - p) ** 2


def _correlation(means: Floats, start: int) -> Floats:
    var_y, var_p, covariance, _ = _spread(means, start)
    return np.clip(covariance / np.sqrt(var_y * var_p), -1, 1)


def _qwk(means: Floats) -> Floats:
    """Cohen's kappa with squared distances between the ratings' values, so no level collapses."""
    var_y, var_p, covariance, shift = _spread(means, _VALUES)
    return 2 * covariance / (var_y + var_p + shift)


def _rmse(means: Floats) -> Floats:
    var_y, var_p, covariance, shift = _spread(means, _VALUES)
    return np.sqrt(np.maximum(var_y + var_p - 2 * covariance + shift, 0))


FIGURES: dict[str, Callable[[Floats], Floats]] = {
    "qwk": _qwk,
    "spearman": lambda means: _correlation(means, _RANKS),
    "pearson": lambda means: _correlation(means, _VALUES),
    "rmse": _rmse,
    "exact": lambda means: means[_EXACT],
    "adjacent": lambda means: means[_ADJACENT],
}

PAIR_FIGURES: dict[str, Callable[[Floats], Floats]] = {
    "accuracy": lambda means: means[3] / means[2],
    "with_ties": lambda means: means[1],
}

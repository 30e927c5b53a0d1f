"""Every agreement figure as a function of a few sums over rows.

Sums add over groups, so a thousand resamples of the groups are one matrix product.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ordinate.arrays import Floats, Mask
from ordinate.scale import Scale

_VALUES, _RANKS, _EXACT, _ADJACENT = 1, 6, 11, 12
_ROUNDING = 1e-12


def mid_ranks(values: Floats, weights: Floats) -> Floats:
    """Each value's weighted rank in (0, 1). Equal values share the middle of their places."""
    _, place = np.unique(values, return_inverse=True)
    mass = np.bincount(place, weights)
    return (np.cumsum(mass) - mass / 2)[place] / (mass.sum() or 1)


def row_terms(truth: Floats, predicted: Floats, weights: Floats, scale: Scale | None) -> Floats:
    """[rows, terms]: what each row adds to the sums that `FIGURES` read."""
    centre = truth.mean() if len(truth) else 0.0  # keeps the squares of large ratings accurate
    terms: list[ArrayLike] = [np.ones(len(truth))]
    ranks = mid_ranks(truth, weights), mid_ranks(predicted, weights)
    for y, p in ((truth - centre, predicted - centre), ranks):
        terms += [y, p, y * y, p * p, y * p]
    if scale and scale.levels:
        apart = np.abs(scale.nearest(truth) - scale.steps(predicted))
        terms += [apart == 0, apart <= 1]
    else:
        terms += [np.full(len(truth), np.nan)] * 2
    return np.column_stack(terms) * weights[:, None]


def figure(name: str, sums: Floats) -> Floats:
    """A figure from sums of `row_terms`, [..., terms]. It is NaN where it is undefined."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return FIGURES[name](np.moveaxis(sums / sums[..., :1], -1, 0))


def agreement(name: str, truth: Floats, predicted: Floats, weights: Floats | None = None) -> float:
    weights = np.ones(len(truth)) if weights is None else weights
    return float(figure(name, row_terms(truth, predicted, weights, None).sum(axis=0)))


def truth_varies(sums: Floats) -> Mask:
    with np.errstate(divide="ignore", invalid="ignore"):
        return _spread(np.moveaxis(sums / sums[..., :1], -1, 0), _RANKS)[0] > 0


def _spread(means: Floats, start: int) -> tuple[Floats, Floats, Floats, Floats]:
    """The two variances, the covariance, and the squared difference of the means."""
    y, p, yy, pp, yp = means[start : start + 5]
    var_y = np.where(yy - y * y > _ROUNDING * yy, yy - y * y, 0)
    var_p = np.where(pp - p * p > _ROUNDING * pp, pp - p * p, 0)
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

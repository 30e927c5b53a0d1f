"""Systems' mean ratings from many predictions and few human ratings: prediction-powered inference.

A system's mean is that of its human ratings, corrected by how far the predictions of its rated rows
lie from those of all its rows. The correction is weighted by the slope of ratings on predictions
(Angelopoulos, Duchi and Zrnic 2023), so useless predictions do no harm.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import stdtrit

from ordinate.arrays import Floats, Ints, Mask
from ordinate.metrics.bootstrap import CONFIDENCE

_PRIOR_ROWS = 4
"""A system's few residuals can all be alike by luck, so this many of the others' join them."""


@dataclass(frozen=True)
class SystemMeans:
    means: Floats
    """NaN for a system with no predictions, or none rated where others are."""
    covariance: Floats
    freedom: Floats

    @classmethod
    def of_predictions(cls, system: Ints, group: Ints, predicted: Floats, systems: int) -> Self:
        rows = np.bincount(system, minlength=systems)
        means = np.bincount(system, predicted, systems) / np.where(rows, rows, np.nan)
        influence = (predicted - means[system]) / rows[system]
        groups = _groups(system, group, systems)
        return cls(means, _covariance(system, group, influence, groups), groups - 1)

    @classmethod
    def corrected(
        cls, system: Ints, group: Ints, predicted: Floats, human: Floats, systems: int
    ) -> Self:
        rated: Mask = ~np.isnan(human)
        overall = cls.of_predictions(system, group, predicted, systems).means
        own, guessed = (
            cls.of_predictions(system[rated], group[rated], each[rated], systems)
            for each in (human, predicted)
        )
        y, x = (human - own.means[system])[rated], (predicted - guessed.means[system])[rated]
        slope = max(float(x @ y / (x @ x)), 0) if x @ x > 0 else 0.0
        rows, known = (np.bincount(each, minlength=systems) for each in (system, system[rated]))
        influence = slope * (predicted - overall[system]) / rows[system]
        influence[rated] += (y - slope * x) / known[system[rated]]
        covariance = _covariance(system, group, influence, own.freedom + 1)
        pooled = np.sum((y - slope * x) ** 2) / max(len(y) - int((known > 0).sum()) - 1, 1)
        floor = pooled * _PRIOR_ROWS / (known + _PRIOR_ROWS) / np.maximum(known, 1)
        means = own.means + slope * (overall - guessed.means)
        kept = np.sqrt(known / (known + _PRIOR_ROWS))
        return cls(means, covariance * np.outer(kept, kept) + np.diag(floor), own.freedom)

    def estimate(self, plus: int, minus: int | None = None) -> tuple[float, list[float] | None]:
        """One system's mean, or the difference of two, and its interval."""
        which, signs = ([plus], np.ones(1)) if minus is None else ([plus, minus], np.array([1, -1]))
        value, freedom = float(self.means[which] @ signs), self.freedom[which].min()
        if np.isnan(value) or freedom < 1:
            return value, None
        error = np.sqrt(max(signs @ self.covariance[np.ix_(which, which)] @ signs, 0))
        reach = float(stdtrit(freedom, (1 + CONFIDENCE) / 2) * error)
        return value, [value - reach, value + reach]


def _groups(system: Ints, group: Ints, systems: int) -> Floats:
    pairs = np.unique(group * systems + system)
    return np.bincount(pairs % systems, minlength=systems).astype(float)


def _covariance(system: Ints, group: Ints, influence: Floats, groups: Floats) -> Floats:
    """Rows of one group, such as one prompt's answers by every system, err together."""
    totals = sparse.csr_array((influence, (group, system)), (group.max(initial=0) + 1, len(groups)))
    unbiased = np.sqrt(groups / np.maximum(groups - 1, 1))
    covariance: Floats = (totals.T @ totals).toarray() * np.outer(unbiased, unbiased)
    return covariance

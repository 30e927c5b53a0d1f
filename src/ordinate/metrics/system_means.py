"""Systems' mean ratings from many predictions and few human ratings: prediction-powered inference.

A system's mean is that of its human ratings, corrected by how far the predictions of its rated rows
lie from those of all its rows. The correction is weighted by the slope of ratings on predictions
(Angelopoulos, Duchi and Zrnic 2023), so useless predictions do no harm.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from ordinate.arrays import Floats, Ints, Mask, ratio
from ordinate.metrics.bootstrap import CONFIDENCE

_IMAGINED_ROWS = 4


@dataclass(frozen=True)
class SystemMeans:
    means: Floats
    """NaN for a system with no predictions, or none rated where others are."""
    covariance: Floats
    freedom: Floats
    ends: tuple[float, float] | None = None
    """Of the scale, where they are known."""
    room: Floats | None = None
    """[systems, 2]: how far each mean could fall and rise, by rows that have no figure."""

    @classmethod
    def of_predictions(cls, system: Ints, group: Ints, predicted: Floats, systems: int) -> Self:
        means, rows = _means(system, predicted, systems)
        residuals = predicted - means[system]
        groups = _groups(system, group, systems)
        covariance = _covariance(system, group, residuals / rows[system], groups)
        return cls(means, _steadied(covariance, residuals, rows, predicted), groups - 1)

    @classmethod
    def corrected(
        cls, system: Ints, group: Ints, predicted: Floats, human: Floats, systems: int
    ) -> Self:
        rated: Mask = ~np.isnan(human)
        overall, rows = _means(system, predicted, systems)
        given, known = _means(system[rated], human[rated], systems)
        guessed, _ = _means(system[rated], predicted[rated], systems)
        y, x = (human - given[system])[rated], (predicted - guessed[system])[rated]
        slope = max(float(x @ y / (x @ x)), 0) if x @ x > 0 else 0.0
        influence = slope * (predicted - overall[system]) / rows[system]
        influence[rated] += (y - slope * x) / known[system[rated]]
        groups = _groups(system[rated], group[rated], systems)
        covariance = _covariance(system, group, influence, groups)
        covariance = _steadied(covariance, y - slope * x, known, human[rated])
        return cls(given + slope * (overall - guessed), covariance, groups - 1)

    def within(self, low: float, high: float) -> Self:
        return replace(self, means=self.means.clip(low, high), ends=(low, high))

    def with_unknown(self, shares: Floats, low: float, high: float) -> Self:
        """Rows with no figure may lie anywhere: leaving hard ones blank gains nothing."""
        room = shares[:, None] * np.column_stack([self.means - low, high - self.means])
        return replace(self, room=room)

    def estimate(self, plus: int, minus: int | None = None) -> tuple[float, list[float] | None]:
        """One system's mean, or the difference of two, and its interval."""
        value, interval = self._of_known_rows(plus, minus)
        if interval is None or self.room is None:
            return value, interval
        fall, rise = self.room[plus] + (0 if minus is None else self.room[minus, ::-1])
        low, high = self.ends if self.ends and minus is None else (-np.inf, np.inf)
        return value, [float(max(interval[0] - fall, low)), float(min(interval[1] + rise, high))]

    def _of_known_rows(self, plus: int, minus: int | None) -> tuple[float, list[float] | None]:
        which, signs = ([plus], np.ones(1)) if minus is None else ([plus, minus], np.array([1, -1]))
        value = float(self.means[which] @ signs)
        freedom = self.freedom[which].min()
        if np.isnan(value) or freedom < 1:
            return value, None
        variance = max(float(signs @ self.covariance[np.ix_(which, which)] @ signs), 0)
        t = scipy.special.stdtrit(freedom, (1 + CONFIDENCE) / 2)
        if self.ends and minus is None:
            return value, _wilson(value, variance, float(freedom) + 1, t, *self.ends)
        reach = float(t * np.sqrt(variance))
        widest = self.ends[1] - self.ends[0] if self.ends else np.inf
        return value, [max(value - reach, -widest), min(value + reach, widest)]


def _wilson(
    mean: float, variance: float, groups: float, t: float, low: float, high: float
) -> list[float]:
    """An interval that stays inside the scale, and reaches further away from a near end.

    It is Wilson's for a share, with as many trials as would give this variance (Korn and Graubard
    1998). No ratings vary more than passes and fails do, so each group is at least one trial.
    """
    share = (mean - low) / (high - low)
    trials = max((mean - low) * (high - mean) / max(variance, 1e-30), groups)
    pull = t**2 / trials
    centre = (share + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return [float(low + (high - low) * np.clip(centre + side * reach, 0, 1)) for side in (-1, 1)]


def _means(system: Ints, values: Floats, systems: int) -> tuple[Floats, Ints]:
    rows = np.bincount(system, minlength=systems)
    return ratio(np.bincount(system, values, systems), rows), rows


def _steadied(covariance: Floats, residuals: Floats, rows: Ints, values: Floats) -> Floats:
    """A system's few ratings can all be alike by luck, so some imagined ones join them.

    They vary as all systems' do, and at least as if half were a step off: Agresti and Coull's idea.
    """
    steps = np.diff(np.unique(values))
    step = steps.min() if len(steps) else 1
    freedom = max(len(residuals) - int((rows > 0).sum()), 1)
    variance = max(residuals @ residuals / freedom, step**2 / 2)
    kept = rows / (rows + _IMAGINED_ROWS)
    return covariance * np.sqrt(np.outer(kept, kept)) + np.diag(
        (1 - kept) * variance / np.maximum(rows, 1)
    )


def _groups(system: Ints, group: Ints, systems: int) -> Floats:
    pairs = np.unique(group * systems + system)
    return np.bincount(pairs % systems, minlength=systems).astype(float)


def _covariance(system: Ints, group: Ints, influence: Floats, groups: Floats) -> Floats:
    """Rows of one group, such as one prompt's answers by every system, err together."""
    totals = scipy.sparse.csr_array(
        (influence, (group, system)), (group.max(initial=0) + 1, len(groups))
    )
    unbiased = np.sqrt(groups / np.maximum(groups - 1, 1))
    return (totals.T @ totals).toarray() * np.outer(unbiased, unbiased)

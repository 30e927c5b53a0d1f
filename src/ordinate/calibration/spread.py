"""How far one new rating lies from the estimate: conformal intervals, and a row's doubt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from ordinate.arrays import Floats, Ints
from ordinate.calibration.calibration import Calibrations, Predictions
from ordinate.calibration.decoder import Decoder
from ordinate.ratings.ratings import Ratings

COVERAGES = np.append(np.arange(1, 100) / 100, [0.995, 0.999])
"""Radii are stored for these. Any other coverage takes the next one up."""
_ROWS_PER_KNOT = 150
_MOST_KNOTS = 6
_POOLED = 0.2
"""The share of the overall error in each knot's, so that no interval shrinks to nothing."""


@dataclass(frozen=True)
class Spread:
    """For one target on one task, from out-of-fold predictions."""

    knots: tuple[float, ...] = (0,)
    errors: tuple[float, ...] = (1,)
    """The root mean squared error where the estimate is at each knot."""
    radii: tuple[float, ...] = ()
    """In those errors, for as many of `COVERAGES` as there were rows enough."""

    @classmethod
    def fit(
        cls, raw: Floats, rated: Floats, ratings: Floats, weights: Floats, most_knots: int
    ) -> Self:
        """One entry for each single rating. The weights of an item's ratings add up to 1."""
        items = round(weights.sum())
        squares = weights * (ratings - raw) ** 2
        overall = squares.sum() / weights.sum() if items else 0
        if not overall:
            return cls()
        bins = np.array_split(np.argsort(raw), min(items // _ROWS_PER_KNOT or 1, most_knots))
        knots = [float(raw[rows].mean()) for rows in bins]
        local = np.array([squares[rows].sum() / weights[rows].sum() for rows in bins])
        errors = np.sqrt(local + _POOLED * (overall - local))
        # An interval always holds the model's own rating.
        misses = np.abs(ratings - raw) / np.interp(raw, knots, errors) * (ratings != rated)
        needed = np.ceil(COVERAGES * (items + 1) - 1e-9) / items
        rising = np.argsort(misses)  # a weighted np.quantile is too slow for hundreds of tasks
        covered = np.cumsum(weights[rising])
        radii = misses[rising[np.searchsorted(covered / covered[-1], needed[needed <= 1])]]
        return cls(tuple(knots), tuple(errors.tolist()), tuple(radii.tolist()))

    def error(self, raw: Floats) -> Floats:
        return np.interp(raw, self.knots, self.errors)

    def reaches(self, coverage: float) -> bool:
        return _place_of(coverage) < len(self.radii)

    def interval(self, raw: Floats, rated: Floats, decoder: Decoder, coverage: float) -> Floats:
        """[2, rows]. With too few rated rows for the coverage, it is the whole scale."""
        radius = self.radii[_place_of(coverage)] if self.reaches(coverage) else np.inf
        scale = decoder.scale
        reach = radius * self.error(raw) * (1 + 1e-9)
        low, high = (np.clip(each, scale.low, scale.high) for each in (raw - reach, raw + reach))
        if decoder.snaps:  # only levels can be given, so the ends move in to the nearest ones
            levels = np.array(scale.levels)
            low = levels[np.searchsorted(levels, low).clip(max=len(levels) - 1)]
            high = levels[np.searchsorted(levels, high, "right") - 1]
        return np.array([np.minimum(low, rated), np.maximum(high, rated)])

    def doubt(self, raw: Floats, rated: Floats, decoder: Decoder) -> Floats:
        """The rating's expected squared error against the usual one. It is high near a cut."""
        rounding = (rated - raw) ** 2 * decoder.snaps
        return (self.error(raw) ** 2 + rounding) / np.mean(np.square(self.errors))


def _place_of(coverage: float) -> int:
    return int(np.searchsorted(COVERAGES, coverage - 1e-9))


Spreads = Sequence[Sequence[Spread]]
"""[tasks][targets]"""


def fit_spreads(predictions: Predictions, ratings: Ratings) -> Spreads:
    """Rows whose rating is NaN in `predictions` take no part."""
    spreads: list[list[Spread]] = [[] for _ in ratings.tasks]
    for place, target in enumerate(ratings.targets):
        raw = predictions.raw[target.items, place]
        rated = predictions.rated[target.items, place]
        weights = 1 / np.bincount(target.items)[target.items]
        task = np.where(np.isnan(raw + rated), -1, ratings.task[target.items])
        for each, of_task in enumerate(spreads):
            rows = np.flatnonzero(task == each)
            given = raw[rows], rated[rows], target.ratings[rows], weights[rows]
            # With more than one knot, swapping a pair's sides would change its doubt.
            of_task.append(Spread.fit(*given, 1 if target.verdicts else _MOST_KNOTS))
    return spreads


@dataclass(frozen=True)
class Uncertainty:
    """Applies each row's spreads, by its task."""

    spreads: Spreads
    calibrations: Calibrations

    def errors(self, predictions: Predictions, task: Ints) -> Floats:
        """[rows, targets]: the usual error of such estimates."""
        return self._each(predictions, task, lambda spread, raw, *_: spread.error(raw))[0]

    def intervals(self, predictions: Predictions, task: Ints, coverage: float) -> Floats:
        """[2, rows, targets]"""
        return self._each(predictions, task, partial(Spread.interval, coverage=coverage))

    def doubts(self, predictions: Predictions, task: Ints) -> Floats:
        """[rows]: the mean over targets."""
        return (
            np.ma.masked_invalid(self._each(predictions, task, Spread.doubt)[0])
            .mean(axis=1)
            .filled(0)
        )

    def _each(self, predictions: Predictions, task: Ints, measure: Callable[..., Floats]) -> Floats:
        values = np.empty((2, *predictions.raw.shape))
        for place in np.unique(task).tolist():
            rows = np.flatnonzero(task == place)
            for target, spread in enumerate(self.spreads[place]):
                raw = predictions.raw[rows, target]
                decoder = self.calibrations[place][target].decoder
                values[:, rows, target] = measure(
                    spread, raw, predictions.rated[rows, target], decoder
                )
        return values

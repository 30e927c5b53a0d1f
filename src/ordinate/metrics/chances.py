"""Figures for chances, [rows, levels], given the place of the level that each row really got."""

import numpy as np

from ordinate.arrays import Floats, Ints

_BANDS = 10
_LEAST = 1e-12


def log_loss(chances: Floats, level: Ints, weights: Floats) -> float:
    own = chances[np.arange(len(level)), level]
    return float(np.average(-np.log(own.clip(min=_LEAST)), weights=weights))


def calibration_error(chances: Floats, level: Ints, weights: Floats) -> tuple[float, float]:
    """The mean gap between a level's chance and how often it came, in ten bands of chance.

    Then, the gap that luck alone would leave if every chance were true.
    """
    said, happened, variance, mass = _sums(chances, level, weights)
    gaps = np.abs(said - happened), np.sqrt(2 / np.pi * variance)
    error, by_luck = (float(each.sum() / mass.sum()) for each in gaps)
    return error, by_luck


def reliability(chances: Floats, level: Ints, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """For each band that has any: the mean chance, how often such a level came, and the count.

    Of two levels only the first counts, since the second would mirror it and hide any bias.
    """
    counted = chances[:, :1] if chances.shape[1] == 2 else chances
    said, happened, _, mass = _sums(counted, level, weights).sum(axis=1)
    used = mass > 0
    return said[used] / mass[used], happened[used] / mass[used], mass[used]


def _sums(chances: Floats, level: Ints, weights: Floats) -> Floats:
    """[chances, outcomes, their variances and weights; levels; bands]"""
    sums = []
    for place, chance in enumerate(chances.T):
        band = np.minimum(chance * _BANDS, _BANDS - 1).astype(int)
        terms = chance, level == place, weights * chance * (1 - chance), 1
        sums.append([np.bincount(band, weights * each, _BANDS) for each in terms])
    return np.array(sums).swapaxes(0, 1)

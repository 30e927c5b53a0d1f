"""Systems' strengths from who beat whom: the model of Bradley and Terry (1952).

One system beats another with the logistic function of the difference of their strengths.
"""

import numpy as np
import scipy

from ordinate.arrays import Floats, Ints, ratio
from ordinate.metrics.system_means import SystemMeans
from ordinate.scale import TIE

_MOST_STEPS = 200
_CLOSE_ENOUGH = 1e-8


def strengths(
    sides: Ints, group: Ints, predicted: Floats, human: Floats | None, systems: int
) -> SystemMeans:
    """In log-odds, with a mean of 0. `sides` is [pairs, 2], and must link all the systems.

    `predicted` has the first side's share of each win. `human` has it for a random sample, and NaN
    for the rest. The errors of that sample then stand for those of all the pairs.
    """
    rated = np.ones(len(sides), bool) if human is None else ~np.isnan(human)
    outcome = predicted if human is None else _corrected(predicted, human)
    cells = (systems * sides + sides[:, ::-1]).T.ravel()
    games, wins = (
        np.bincount(cells, each, systems**2).reshape(systems, systems)
        for each in (np.ones(len(cells)), np.append(outcome, 1 - outcome))
    )
    strength, imagined = _fit(games, wins.clip(0, games))
    chance = _chances(strength)
    inverse = _inverse((games + imagined) * chance * chance.T)

    # Pairs of one group, such as one prompt's, err together. The imagined games err too, which
    # keeps an interval wide where a system never lost.
    errors = outcome - chance[*sides.T]
    places = np.tile(group, 2), sides.T.ravel()
    totals = scipy.sparse.csr_array((np.append(errors, -errors), places), (max(group) + 1, systems))
    met = np.unique(group[rated, None] * systems + sides[rated])
    groups = np.bincount(met % systems, minlength=systems).astype(float)
    unbiased = np.sqrt(ratio(groups, groups - 1, 1))
    spread = (totals.T @ totals).toarray() * np.outer(unbiased, unbiased)
    spread += _laplacian(imagined * (chance**2 + chance.T**2) / 2) / rated.mean() ** 2
    return SystemMeans(strength, inverse @ spread @ inverse, groups - 1)


def _corrected(predicted: Floats, human: Floats) -> Floats:
    """Outcomes whose sums are those that people's would be, however good the predictions are."""
    rated = ~np.isnan(human)
    lead = np.nan_to_num(predicted - TIE)
    slope = ratio(lead[rated] @ (human[rated] - TIE), lead[rated] @ lead[rated], 0)
    guess = TIE + max(float(slope), 0) * lead
    return guess + np.nan_to_num(human - guess) / rated.mean()


def _fit(games: Floats, wins: Floats) -> tuple[Floats, Floats]:
    """The strengths, and the drawn games that keep them finite and unbiased (Firth 1993)."""
    strength = np.zeros(len(games))
    for _ in range(_MOST_STEPS):
        chance = _chances(strength)
        information = games * chance * chance.T
        inverse = _inverse(information)
        own = inverse.diagonal()
        imagined = information * (own[:, None] + own - 2 * inverse)
        surplus = (wins + imagined / 2 - (games + imagined) * chance).sum(axis=1)
        step = _inverse((games + imagined) * chance * chance.T) @ surplus
        strength += step / max(1, np.abs(step).max())
        if np.abs(step).max() < _CLOSE_ENOUGH:
            break
    return strength, imagined


def _chances(strength: Floats) -> Floats:
    """[systems, systems]: that the first beats the second."""
    return scipy.special.expit(strength[:, None] - strength)


def _laplacian(weights: Floats) -> Floats:
    return np.diag(weights.sum(axis=1)) - weights


def _inverse(information: Floats) -> Floats:
    """For strengths whose mean is 0."""
    return np.linalg.inv(_laplacian(information) + 1 / len(information)) - 1 / len(information)

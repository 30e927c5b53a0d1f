"""The ties that raise Spearman's correlation most."""

import numpy as np
import scipy

from ordinate.arrays import Floats, Ints
from ordinate.calibration.decoder import Decoder
from ordinate.calibration.sample import Sample
from ordinate.metrics.agreement import mid_ranks

THIN = 40
"""Fewer ratings than this off the commonest one are too few to search on."""

_THIN_TAIL = 4
_CANDIDATES = 120
_KNOTS = np.linspace(-2, 2, 9)
_STIFFNESS = 10.0
_NEWTON_STEPS = 15
_LEAST_TIED = 0.02
_LEAST_GAIN = 0.001
_GAIN_FOR_ORDER = 0.03
"""A wide bin throws order away, so it must be expected to gain more than noise could."""


def optimal_ties(sample: Sample, is_worth_it: bool | None = None) -> Decoder:
    """Bin the scores to tie where the ratings do, or leave them where that cannot help.

    Whether tying is worth the order that it loses is judged from the sample, unless it is given.
    """
    rows = len(sample.ratings)
    ranks = mid_ranks(sample.ratings, sample.weights) - 0.5
    is_untied = 12 * sample.weights @ ranks**2 > 1 - _LEAST_TIED  # untied, the variance is 1/12
    if is_untied or is_worth_it is False:
        return Decoder(sample.scale)
    low, high = sample.end_shares()
    uncommon = 1 - max(low, high)
    if uncommon * rows < THIN and uncommon * _THIN_TAIL < 0.5:
        flat = 1 - _THIN_TAIL * uncommon
        return sample.flatten(flat, 0) if low > high else sample.flatten(0, flat)
    if rows < 2 * THIN:
        return Decoder(sample.scale)
    cuts = _candidate_cuts(sample.total(), rows)
    starts = np.concatenate([[0], cuts])
    mass = np.add.reduceat(sample.total(), starts)
    smooth = _smoothed(np.add.reduceat(sample.total(ranks), starts) / mass, mass, ranks)
    _, level = np.unique(ranks, return_inverse=True)
    widest = np.bincount(level, sample.weights)[1:-1].max(initial=0)
    chosen, gain = _best_bins(smooth, mass, widest)
    order_lost = (np.add.reduceat(mass, [0, *chosen]) ** 3).sum()  # a share of the ranks' variance
    needed = _LEAST_GAIN + _GAIN_FOR_ORDER * order_lost
    if is_worth_it or gain / np.sqrt(sample.weights @ ranks**2) >= needed:
        return sample.tie(starts[chosen])
    return Decoder(sample.scale)


def _candidate_cuts(mass: Floats, rows: int) -> Ints:
    """Evenly spaced on the normal scale, which is denser in the tails, where rare ratings are."""
    reach = -scipy.special.ndtri(min(5 / rows, 0.05))
    shares = scipy.special.ndtr(np.linspace(-reach, reach, _CANDIDATES))
    cuts = np.unique(np.searchsorted(np.cumsum(mass), shares) + 1)
    return cuts[cuts < len(mass)]


def _smoothed(means: Floats, mass: Floats, ranks: Floats) -> Floats:
    """The expected rank of a rating given the score, without the noise that bins would chase.

    It is a logistic curve between the lowest and the highest rank, bent by a penalised spline in
    the score's normal quantile.
    """
    position = scipy.special.ndtri(np.cumsum(mass) - mass / 2)
    bends = np.maximum(position[:, None] - _KNOTS, 0)
    basis = np.column_stack([np.ones(len(mass)), position, bends])
    penalty = np.diag([1e-3, 1e-3, *[_STIFFNESS] * len(_KNOTS)]) / len(ranks)
    wanted = (means - ranks.min()) / np.ptp(ranks)
    coefficients = np.zeros(len(penalty))
    for _ in range(_NEWTON_STEPS):
        fitted = scipy.special.expit(basis @ coefficients)
        curvature = basis.T * (mass * fitted * (1 - fitted)) @ basis + penalty
        slope = basis.T @ (mass * (wanted - fitted)) - penalty @ coefficients
        coefficients += np.linalg.solve(curvature, slope)
    smooth: Floats = scipy.optimize.isotonic_regression(
        scipy.special.expit(basis @ coefficients), weights=mass
    ).x
    return (smooth - mass @ smooth) * np.ptp(ranks)


def _best_bins(expected: Floats, mass: Floats, widest: float) -> tuple[Ints, float]:
    """Where the best bins start, and their gain in covariance over spread on no bins at all.

    Covariance and variance both add over bins, so a dynamic programme maximises covariance minus a
    multiple of variance. The best ratio is the best of those solutions over all multiples.
    A bin that touches neither end is no wider than `widest`, the ratings' largest such tie.
    """
    share, signal = (np.concatenate([[0], np.cumsum(x)]) for x in (mass, mass * expected))
    rank = (share[:, None] + share) / 2 - 0.5  # [start, stop]
    covariance = rank * (signal - signal[:, None])
    variance = rank**2 * (share - share[:, None])
    untied = np.trace(covariance, 1) / np.sqrt(max(np.trace(variance, 1), 1e-30))
    too_wide = np.triu(share - share[:, None] > widest, 2)
    covariance[1:, :-1][too_wide[1:, :-1]] = -np.inf
    multiples = untied * np.geomspace(1, 40, 32)
    best = np.zeros((len(multiples), len(share)))
    start_of = np.zeros(best.shape, np.int64)
    for stop in range(1, len(share)):
        spent = np.outer(multiples, variance[:stop, stop])
        options = best[:, :stop] + covariance[:stop, stop] - spent
        start_of[:, stop] = options.argmax(axis=1)
        best[:, stop] = options.max(axis=1)
    solutions = []
    for starts in start_of.tolist():
        path = [len(mass)]
        while path[0]:
            path.insert(0, starts[path[0]])
        bins = path[:-1], path[1:]
        solutions.append((covariance[bins].sum() / np.sqrt(variance[bins].sum() + 1e-12), path))
    ratio, path = max(solutions)
    return np.array(path[1:-1], np.int64), ratio - untied

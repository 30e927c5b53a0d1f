"""Cut points that turn scores into levels, for quadratic weighted kappa."""

import numpy as np
import scipy

from ordinate.arrays import Floats
from ordinate.calibration.decoder import Decoder
from ordinate.calibration.sample import Sample

_KNOTS = np.linspace(0.1, 0.9, 9)
_STIFFNESS = 30
_CLEAR = 3
"""In standard errors."""


def optimal_cuts(sample: Sample, smooth: bool = False) -> Decoder:
    """The ordered cuts with the highest QWK there is.

    With ratings y and levels p both centred on the mean rating, QWK is 2 E[yp] / (E[y²] + E[p²]).
    For a fixed ratio k, maximising 2 E[yp] - k E[p²] is isotonic regression of y / k onto the
    levels, whose solution is the unconstrained isotonic fit, rounded. Setting k to the QWK just
    reached and repeating (Dinkelbach's method) ends at the global optimum.

    With `smooth`, they are the best cuts for the ratings' trend, which varies less between samples.
    Where the rows hardly show a trend, it is taken to be a rising line. One rating for all would
    look best whenever luck is against the scores, and so flatter the folds where it is not.
    """
    if smooth and not _rises_clearly(sample):
        return rescale_and_round(sample)
    centre = sample.weights @ sample.ratings
    variance = sample.weights @ (sample.ratings - centre) ** 2
    mass = sample.total()
    means = sample.total(sample.ratings - centre) / mass
    fit = scipy.optimize.isotonic_regression(
        _trend(sample, means, mass) if smooth else means, weights=mass
    )
    starts = fit.blocks[:-1]
    means = fit.x[starts]
    best = sample.scale.snap(np.full(len(starts), centre))
    kappa = 1e-9
    while variance > 0:
        levels = sample.scale.snap(centre + means / kappa)
        off = levels - centre
        reached = 2 * fit.weights @ (means * off) / (variance + fit.weights @ off**2)
        if reached <= kappa:
            break
        best, kappa = levels, reached
    rises = np.flatnonzero(np.diff(best)) + 1
    return Decoder.of_stretches(sample.scale, sample.edges(starts[rises]), best[[0, *rises]])


def _rises_clearly(sample: Sample) -> bool:
    scores = sample.scores[sample.place] - sample.weights @ sample.scores[sample.place]
    ratings = sample.ratings - sample.weights @ sample.ratings
    variances = (sample.weights @ scores**2) * (sample.weights @ ratings**2)
    return bool(sample.weights @ (scores * ratings) > _CLEAR * np.sqrt(variances / len(ratings)))


def _trend(sample: Sample, means: Floats, mass: Floats) -> Floats:
    """The mean rating at each score: a line, bent at the deciles as far as the rows insist."""
    scores = sample.scores - mass @ sample.scores
    scores = scores / (np.sqrt(mass @ scores**2) or 1)
    knots = scores[np.searchsorted(np.cumsum(mass), _KNOTS)]
    basis = np.column_stack([np.ones(len(mass)), scores, np.maximum(scores[:, None] - knots, 0)])
    penalty = np.diag([1e-6, 1e-6, *[_STIFFNESS] * len(knots)]) / len(sample.ratings)
    return basis @ np.linalg.solve(basis.T * mass @ basis + penalty, basis.T @ (mass * means))


def rescale_and_round(sample: Sample) -> Decoder:
    """Give the scores the ratings' mean and spread, and take the nearest level."""
    scores = sample.scores[sample.place]
    levels = np.array(sample.scale.levels)
    mean_score = sample.weights @ scores
    mean_rating = sample.weights @ sample.ratings
    score_variance = sample.weights @ (scores - mean_score) ** 2
    rating_variance = sample.weights @ (sample.ratings - mean_rating) ** 2
    if len(sample.scores) == 1 or np.ptp(sample.ratings) == 0:
        usual = sample.scale.snap(np.array([mean_rating]))
        return Decoder.of_stretches(sample.scale, levels[:0], usual)
    between = (levels[:-1] + levels[1:]) / 2
    edges = mean_score + (between - mean_rating) * np.sqrt(score_variance / rating_variance)
    return Decoder.of_stretches(sample.scale, edges, levels)

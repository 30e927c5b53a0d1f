"""Fitting blends and decoders, and rating each row by ones that never saw its fold."""

import numpy as np

from ordinate.arrays import Floats, Ints, Mask
from ordinate.decoders.blend import Evidence, mean_blend, stacked_blends
from ordinate.decoders.calibration import Calibration, Calibrations, Predictions, calibrate
from ordinate.decoders.choice import fit_map
from ordinate.recipe import Decoding, Metric
from ordinate.tables.ratings import Ratings


def fit_calibrations(
    scores: Floats, ratings: Ratings, metric: Metric, decoding: Decoding, among: Mask | bool = True
) -> Calibrations:
    """Fit on out-of-fold scores, [items, targets, members], of the items in `among`."""
    usable = ~np.isnan(scores + ratings.mean[..., None]).any(axis=2)
    usable &= (among & (ratings.weight > 0))[:, None]
    cells = [
        (target, task, rows[usable[rows, target]], ratings.targets[target].scales[task])
        for target, task, rows in ratings.cells()
    ]
    evidence = [
        Evidence.of(
            scores[rows, t],
            ratings.mean[rows, t],
            ratings.weight[rows],
            (scale.low + scale.high) / 2,
        )
        for t, _, rows, scale in cells
    ]
    blends = stacked_blends(evidence) if decoding.blend == "stack" else map(mean_blend, evidence)
    calibrations: list[list[Calibration]] = [[] for _ in ratings.tasks]
    for (t, task, rows, scale), blend in zip(cells, blends, strict=True):
        raw = scale.squeeze(blend(scores[rows, t]))
        decoder = fit_map(raw, ratings.mean[rows, t], ratings.weight[rows], scale, metric, decoding)
        is_rated = bool(np.isfinite(ratings.mean[ratings.task == task, t]).any())
        calibrations[task].append(Calibration(blend, decoder, is_rated))
    return calibrations


def cross_fit(
    scores: Floats, ratings: Ratings, fold: Ints, metric: Metric, decoding: Decoding
) -> Predictions:
    raw, rated = np.empty((2, *scores.shape[:2]))
    for each in np.unique(fold):
        held = fold == each
        calibrations = fit_calibrations(scores, ratings, metric, decoding, ~held)
        predictions = calibrate(calibrations, scores[held], ratings.task[held])
        raw[held], rated[held] = predictions.raw, predictions.rated
    return Predictions(raw, rated)


def fill_missing_folds(scores: Floats, ratings: Ratings, fold: Ints, decoding: Decoding) -> Floats:
    """Where a member held out only some folds, let the others stand in for it in the rest.

    With a stacked blend they stand in as their own blend, so that those rows say nothing for or
    against the member's weight. A row that no member held out stays NaN.
    """
    missing = np.isnan(scores)
    if not missing.any():
        return scores
    complete = ~missing.any(axis=(0, 1))
    if decoding.blend == "stack" and complete.any():
        others = cross_fit(scores[..., complete], ratings, fold, "rmse", Decoding()).raw
    else:
        others = np.ma.masked_invalid(scores).mean(axis=2).filled(np.nan)
    return np.where(missing, others[..., None], scores)

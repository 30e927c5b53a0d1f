"""Fitting blends and decoders, and rating each row by ones that never saw its fold."""

from dataclasses import dataclass

import numpy as np

from ordinate.arrays import Floats, Ints, Mask
from ordinate.calibration.blend import Blend, Evidence, mean_blend, stacked_blends
from ordinate.calibration.calibration import Calibration, Calibrations, Predictions, calibrate
from ordinate.calibration.choice import fit_map
from ordinate.calibration.levelling import slopes_to_one_spread
from ordinate.folds.split import Split
from ordinate.ratings.ratings import Ratings
from ordinate.scale import Scale
from ordinate.settings.sections import Decoding, Metric


@dataclass(frozen=True)
class _Cell:
    """One target on one task: the rows that have a rating and every member's score."""

    task: int
    scale: Scale
    is_rated: bool
    rows: Ints
    scores: Floats
    ratings: Floats
    weights: Floats

    def evidence(self, among: Mask) -> Evidence:
        kept, middle = among[self.rows], (self.scale.low + self.scale.high) / 2
        return Evidence.of(self.scores[kept], self.ratings[kept], self.weights[kept], middle)

    def calibration(
        self, blend: Blend, among: Mask, metric: Metric, decoding: Decoding
    ) -> Calibration:
        kept, raw = among[self.rows], self.scale.squeeze(blend(self.scores))
        weights = self.weights[kept]
        if metric != "rmse" and decoding.decoder != "none" and 0 < kept.sum() < len(kept):
            weights = _representative(np.column_stack([raw, self.ratings]), self.weights, kept)
        decoder = fit_map(raw[kept], self.ratings[kept], weights, self.scale, metric, decoding)
        return Calibration(blend, decoder, self.is_rated)


def fit_calibrations(
    scores: Floats, ratings: Ratings, metric: Metric, decoding: Decoding, among: Mask | None = None
) -> Calibrations:
    """Fit on out-of-fold scores, [items, targets, members], of the items in `among`."""
    cells = _cells(scores, ratings)
    among = np.ones(len(scores), bool) if among is None else among
    return _calibrations(cells, _blends(cells, among, decoding), among, metric, decoding)


def cross_fit(
    scores: Floats, ratings: Ratings, split: Split, metric: Metric, decoding: Decoding
) -> Predictions:
    """Under RMSE an error in a fold's level is a real error, and so the folds are not levelled."""
    cells = _cells(scores, ratings)
    blends = [_blends(cells, training, decoding) for training in split.training]
    if metric != "rmse":
        by_cell = map(_levelled, cells, zip(*blends, strict=True))
        blends = [list(of_fold) for of_fold in zip(*by_cell, strict=True)]
    raw, rated = np.empty((2, *scores.shape[:2]))
    for fold, training in enumerate(split.training):
        held = split.fold == fold
        calibrations = _calibrations(cells, blends[fold], training, metric, decoding)
        predictions = calibrate(calibrations, scores[held], ratings.task[held])
        raw[held], rated[held] = predictions.raw, predictions.rated
    return Predictions(raw, rated)


def cross_blend(
    scores: Floats, ratings: Ratings, split: Split, metric: Metric, decoding: Decoding
) -> Floats:
    """The estimates of `cross_fit`, without the cost of its decoders."""
    return cross_fit(
        scores, ratings, split, metric, Decoding(blend=decoding.blend, decoder="none")
    ).raw


def fill_missing_folds(
    scores: Floats, ratings: Ratings, split: Split, metric: Metric, decoding: Decoding
) -> Floats:
    """Where a member held out only some folds, let the others stand in for it in the rest.

    With a stacked blend they stand in as their own blend, so that those rows say nothing for or
    against the member's weight. A row that no member held out stays NaN.
    """
    missing = np.isnan(scores)
    if not missing.any():
        return scores
    complete = ~missing.any(axis=(0, 1))
    if decoding.blend == "stack" and complete.any():
        others = cross_blend(scores[..., complete], ratings, split, metric, decoding)
    else:
        others = np.ma.masked_invalid(scores).mean(axis=2).filled(np.nan)
    return np.where(missing, others[..., None], scores)


def _cells(scores: Floats, ratings: Ratings) -> list[_Cell]:
    usable = ~np.isnan(scores + ratings.mean[..., None]).any(axis=2) & (ratings.weight > 0)[:, None]
    cells = []
    for target, task, of_task in ratings.cells():
        rows, mean = of_task[usable[of_task, target]], ratings.mean[:, target]
        scale, is_rated = ratings.targets[target].scales[task], np.isfinite(mean[of_task]).any()
        given = scores[rows, target], mean[rows], ratings.weight[rows]
        cells.append(_Cell(task, scale, bool(is_rated), rows, *given))
    return cells


def _blends(cells: list[_Cell], among: Mask, decoding: Decoding) -> list[Blend]:
    evidence = [cell.evidence(among) for cell in cells]
    if decoding.blend == "stack":
        return stacked_blends(evidence)
    return list(map(mean_blend, evidence))


def _calibrations(
    cells: list[_Cell], blends: list[Blend], among: Mask, metric: Metric, decoding: Decoding
) -> Calibrations:
    calibrations: list[list[Calibration]] = [[] for _ in range(cells[-1].task + 1)]
    for cell, blend in zip(cells, blends, strict=True):
        calibrations[cell.task].append(cell.calibration(blend, among, metric, decoding))
    return calibrations


def _levelled(cell: _Cell, blends: tuple[Blend, ...]) -> list[Blend]:
    """Each fold's blend keeps its weights' proportions."""
    if not len(cell.rows):
        return list(blends)
    estimates = np.array([blend(cell.scores) for blend in blends])
    slopes = slopes_to_one_spread(estimates)
    offsets = estimates.mean() - slopes * estimates.mean(axis=1)
    return [blend.scaled(*line) for blend, *line in zip(blends, slopes, offsets, strict=True)]


def _representative(values: Floats, weights: Floats, kept: Mask) -> Floats:
    """Weights under which the `kept` rows have the means of all rows (survey calibration).

    A decoder centres its ratings on its rows' mean, which would bring the folds' means back.
    """
    values = values - weights @ values / weights.sum()
    values, weights = values[kept], weights[kept]
    tilt = np.linalg.lstsq(values.T * weights @ values, -weights @ values)[0]
    tilted: Floats = weights * (1 + values @ tilt).clip(0.1, 10)
    return tilted

"""Fitting blends and decoders, and rating each row by ones that never saw its fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ordinate.arrays import Floats, Ints, Mask
from ordinate.calibration.blend import Blend, Evidence, mean_blend, stacked_blends
from ordinate.calibration.calibration import Calibration, Calibrations, Predictions, calibrate
from ordinate.calibration.chances import chance_calibration, mirrored_evidence
from ordinate.calibration.choice import fit_map
from ordinate.calibration.levelling import slopes_to_one_spread
from ordinate.folds.split import Split
from ordinate.ratings.ratings import Ratings
from ordinate.scale import Scale
from ordinate.settings.sections import Decoding, Metric


@dataclass(frozen=True)
class _Cell:
    """One target on one task: the rows that have a rating and every member's score."""

    target: int
    task: int
    scale: Scale
    is_rated: bool
    rows: Ints
    scores: Floats
    ratings: Floats
    weights: Floats

    def only(self, among: Mask) -> tuple[Floats, Floats, Floats]:
        kept = among[self.rows]
        return self.scores[kept], self.ratings[kept], self.weights[kept]


@dataclass(frozen=True)
class Calibrator:
    """Its methods take members' out-of-fold scores: [items, targets, members]."""

    ratings: Ratings
    metric: Metric
    decoding: Decoding

    def fit(self, scores: Floats, among: Mask | None = None) -> Calibrations:
        """On the items in `among`, or on all."""
        cells = self._cells(scores)
        among = np.ones(len(scores), bool) if among is None else among
        blends = self._blends(cells, among)
        return self._by_task(
            cells, [self._calibration(*each, among) for each in zip(cells, blends, strict=True)]
        )

    def cross_fit(self, scores: Floats, split: Split) -> Predictions:
        cells = self._cells(scores)
        blends = zip(*(self._blends(cells, training) for training in split.training), strict=True)
        shown = zip(*(self._as_shown(cells, training) for training in split.training), strict=True)
        by_cell = []
        for cell, cell_by_fold, of_folds in zip(cells, shown, blends, strict=True):
            if split.is_levelled_under(self.metric):
                levelled = _levelled(cell, of_folds)
                by_cell.append(self._of_folds(cell_by_fold, levelled, split.training))
            else:
                folds = zip(cell_by_fold, of_folds, split.training, strict=True)
                by_cell.append([self._calibration(*each) for each in folds])
        raw, rated = np.empty((2, *scores.shape[:2]))
        for fold, of_fold in enumerate(zip(*by_cell, strict=True)):
            held = split.fold == fold
            calibrations = self._by_task(cells, of_fold)
            predictions = calibrate(calibrations, scores[held], self.ratings.task[held])
            raw[held] = predictions.raw
            rated[held] = predictions.rated
        return Predictions(raw, rated)

    def cross_blend(self, scores: Floats, split: Split) -> Floats:
        """The estimates of `cross_fit`, without the cost of its decoders."""
        undecoded = replace(self, decoding=self.decoding.changed(decoder="none"))
        return undecoded.cross_fit(scores, split).raw

    def fill_missing_folds(self, scores: Floats, split: Split) -> Floats:
        """Where a member held out only some folds, let the others stand in for it in the rest.

        With a stacked blend they stand in as their own blend, so that those rows say nothing for or
        against the member's weight. A row that no member held out stays NaN.
        """
        missing = np.isnan(scores) & ~split.straddling[:, None, None]
        if not missing.any():
            return scores
        complete = ~missing.any(axis=(0, 1))
        if self.decoding.blend == "stack" and complete.any():
            others = self.cross_blend(scores[..., complete], split)
        else:
            others = np.ma.masked_invalid(scores).mean(axis=2).filled(np.nan)
        return np.where(missing, others[..., None], scores)

    def _cells(self, scores: Floats) -> list[_Cell]:
        ratings = self.ratings
        usable: Any = ~np.isnan(scores + ratings.mean[..., None]).any(axis=2)
        cells = []
        for target, task, of_task in ratings.cells():
            rows = of_task[usable[of_task, target] & (ratings.weight[of_task] > 0)]
            is_rated = bool(np.isfinite(ratings.mean[of_task, target]).any())
            given = scores[rows, target], ratings.mean[rows, target], ratings.weight[rows]
            scale = ratings.targets[target].scales[task]
            cells.append(_Cell(target, task, scale, is_rated, rows, *given))
        return cells

    def _as_shown(self, cells: list[_Cell], training: Mask) -> list[_Cell]:
        """A model never rates beyond the ratings that it saw, which costs much in a small task.

        It costs Spearman nothing, since scores beyond the ends keep their order.
        """
        if self.metric == "spearman":
            return cells
        scales = self.ratings.scales_shown_by(training)
        return [replace(cell, scale=scales[cell.target][cell.task]) for cell in cells]

    def _blends(self, cells: list[_Cell], among: Mask) -> list[Blend]:
        if self.metric == "accuracy":
            evidence = [mirrored_evidence(*cell.only(among)) for cell in cells]
        else:
            evidence = [Evidence.of(*cell.only(among), cell.scale.middle) for cell in cells]
        if self.decoding.blend == "stack":
            return stacked_blends(evidence)
        return list(map(mean_blend, evidence))

    def _by_task(self, cells: list[_Cell], of_cells: Sequence[Calibration]) -> Calibrations:
        calibrations: list[list[Calibration]] = [[] for _ in self.ratings.tasks]
        for cell, calibration in zip(cells, of_cells, strict=True):
            calibrations[cell.task].append(calibration)
        return calibrations

    def _of_folds(
        self, cells: Sequence[_Cell], blends: Sequence[Blend], training: Mask
    ) -> list[Calibration]:
        """Under Spearman, the folds all tie their scores or none does, as most of them would.

        Pooled, one fold's untied scores would all rank below the others' tie at the top. That
        scores less than either choice does, and is nothing that the model will do to new rows.
        """
        folds = list(zip(cells, blends, training, strict=True))
        calibration = partial(self._calibration, is_levelled=True)
        calibrations = [calibration(*fold) for fold in folds]
        tying = [bool(each.decoder.edges) for each in calibrations]
        if self.metric == "spearman" and len(set(tying)) > 1:
            return [calibration(*fold, ties=2 * sum(tying) > len(tying)) for fold in folds]
        return calibrations

    def _calibration(
        self,
        cell: _Cell,
        blend: Blend,
        among: Mask,
        ties: bool | None = None,
        is_levelled: bool = False,
    ) -> Calibration:
        if self.metric == "accuracy":
            calibration = chance_calibration(blend, *cell.only(among), cell.scale)
            return replace(calibration, is_rated=cell.is_rated)
        raw = cell.scale.squeeze(blend(cell.scores))
        kept = among[cell.rows]
        weights = cell.weights[kept]
        if is_levelled and self.decoding.decoder != "none" and 0 < kept.sum() < len(kept):
            weights = _representative(np.column_stack([raw, cell.ratings]), cell.weights, kept)
        given = raw[kept], cell.ratings[kept], weights
        decoder = fit_map(*given, cell.scale, self.metric, self.decoding, ties)
        return Calibration(blend, decoder, cell.is_rated)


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
    values = values[kept]
    weights = weights[kept]
    tilt = np.linalg.lstsq(values.T * weights @ values, -weights @ values)[0]
    return weights * (1 + values @ tilt).clip(0.1, 10)

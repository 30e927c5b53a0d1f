"""The figures of metrics.json: each target's and the overall one, with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ordinate.arrays import Floats, Ints, number, ratio
from ordinate.calibration.calibration import Predictions
from ordinate.metrics.agreement import FIGURES, figure, row_terms, truth_varies
from ordinate.metrics.bootstrap import Bootstrap, widened_for_folds
from ordinate.ratings.ratings import Ratings
from ordinate.scoring.results import Agreement, Entry, Metrics
from ordinate.settings.sections import Metric

_ALL = slice(None)


@dataclass(frozen=True)
class Tally:
    """One set of predictions, summed for each target, task and resample."""

    sums: Floats
    """[targets, tasks, 1 + resamples, terms]"""
    counts: Ints
    """[targets, tasks]"""
    blocks: Ints
    """[targets, tasks]: the groups that those rows are from."""

    def figure(self, name: str, targets: slice = _ALL, tasks: slice = _ALL) -> Floats:
        """A figure's mean over tasks and then over targets, [1 + resamples].

        Constant predictions have no correlation. Leaving them out would flatter a mean, so they
        count as 0 wherever the ratings vary.
        """
        sums = self.sums[targets, tasks]
        values = figure(name, sums)
        if np.isnan(values[..., 0]).all():
            return np.full(values.shape[-1], np.nan)
        if name in ("spearman", "pearson"):
            values = np.where(np.isnan(values) & truth_varies(sums), 0, values)
        return _mean_of_known(_mean_of_known(values, axis=1), axis=0)


def slices_of(names: Sequence[str]) -> dict[str, slice]:
    """Each target or task alone, as a `Tally` takes it."""
    return {name: slice(place, place + 1) for place, name in enumerate(names)}


def _mean_of_known(values: Floats, axis: int) -> Floats:
    known = np.isfinite(values)
    return ratio(np.where(known, values, 0).sum(axis), known.sum(axis))


class Scorer:
    """Scores any predictions of one table's ratings, all on the same resamples of its groups."""

    def __init__(
        self, ratings: Ratings, group: Ints, metric: Metric, cross_validated: bool = False
    ) -> None:
        self.ratings = ratings
        self.metric = metric
        self.bootstrap = Bootstrap(group)
        self._cross_validated = cross_validated

    def tally(self, predicted: Floats, resampled: bool = True) -> Tally:
        ratings = self.ratings
        sums: list[list[Floats]] = [[] for _ in ratings.targets]
        counts, blocks = np.zeros((2, len(ratings.targets), len(ratings.tasks)), np.int64)
        for target, task, rows in ratings.cells():
            truth = ratings.mean[rows, target]
            guess = predicted[rows, target]
            known = ~np.isnan(truth + guess) & (ratings.weight[rows] > 0)
            scale = ratings.targets[target].scales[task]
            terms = row_terms(truth[known], guess[known], ratings.weight[rows[known]], scale)
            total = (
                self.bootstrap.sums(rows[known], terms) if resampled else terms.sum(axis=0)[None]
            )
            sums[target].append(total)
            counts[target, task] = known.sum()
            blocks[target, task] = self.bootstrap.blocks_in(rows[known])
        return Tally(np.array(sums), counts, blocks)

    def undecoded(self, raw: Floats) -> Floats:
        """Estimates as they stand with no decoder: for QWK, each at its nearest level."""
        if self.metric != "qwk":
            return raw
        nearest = np.empty_like(raw)
        for target, task, rows in self.ratings.cells():
            scale = self.ratings.targets[target].scales[task]
            nearest[rows, target] = scale.snap(raw[rows, target])
        return nearest

    def raw_score(self, raw: Floats) -> float | None:
        return self.score(self.undecoded(raw))

    def score(self, predicted: Floats) -> float | None:
        """The overall figure alone, which needs no resampling."""
        return number(self.tally(predicted, resampled=False).figure(self.metric)[0])

    def metrics(self, predictions: Predictions, baseline: Floats | None = None) -> Metrics:
        """`baseline` is the ratings of a simple model, which are scored beside these."""
        raw = predictions.raw
        if not np.array_equal(raw, predictions.rated, equal_nan=True):
            raw = self.undecoded(raw)
        beside = {"raw": self.tally(raw)}
        if baseline is not None:
            beside["baseline"] = self.tally(baseline)
        figures = partial(self.agreement, self.tally(predictions.rated), beside)
        entries = {}
        for name, target in slices_of(self.ratings.names).items():
            entries[name] = Entry(**figures(target).given())
            if self.ratings.tasks != ("",):
                tasks = slices_of(self.ratings.tasks).items()
                by_task = {each: Entry(**figures(target, task).given()) for each, task in tasks}
                entries[name] = entries[name].plus(tasks=by_task)
        return Metrics(metric=self.metric, targets=entries, **figures().given())

    def agreement(
        self, rated: Tally, beside: dict[str, Tally], targets: slice = _ALL, tasks: slice = _ALL
    ) -> Agreement:
        """The figures of some targets on some tasks."""
        figures = {name: rated.figure(name, targets, tasks) for name in FIGURES}
        blocks = min(int(rated.blocks[targets, tasks].sum(axis=1).max()), self.bootstrap.blocks)
        intervals = {name: self._interval(name, each, blocks) for name, each in figures.items()}
        figures |= {name: each.figure(self.metric, targets, tasks) for name, each in beside.items()}
        values: dict[str, Any] = {name: number(each[0]) for name, each in figures.items()}
        if None in (intervals[self.metric], *values.values()):
            values["reason"] = self._reason(rated, targets, tasks)
        count = int(rated.counts[targets, tasks].sum(axis=1).max())
        values |= {"score": values[self.metric], "interval": intervals[self.metric]}
        return Agreement(n=count, intervals=intervals, **values)

    def _interval(self, name: str, values: Floats, blocks: int) -> list[float] | None:
        if self._cross_validated and name in ("qwk", "spearman", "pearson"):
            values = widened_for_folds(values)
        return self.bootstrap.interval(values, blocks)

    def _reason(self, tally: Tally, targets: slice, tasks: slice) -> str:
        """Why some of an entry's figures are null."""
        if not tally.counts[targets, tasks].any():
            return "no row has both a rating and a prediction"
        if not truth_varies(tally.sums[targets, tasks, 0]).any():
            return "every rating is the same"
        if np.isnan(tally.figure("spearman", targets, tasks)[0]):
            return "every prediction is the same"
        if tally.blocks[targets, tasks].sum(axis=1).max() < 2:
            return "an interval needs two or more groups"
        if np.isnan(tally.figure("exact", targets, tasks)[0]):
            return "exact and adjacent agreement need a scale with levels"
        return "too few rows differ"

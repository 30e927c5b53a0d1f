"""The figures of metrics.json: each target's and the overall one, with intervals."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ordinate.arrays import Floats, Ints
from ordinate.decoders.calibration import Predictions
from ordinate.metrics.agreement import FIGURES, figure, row_terms, truth_varies
from ordinate.metrics.bootstrap import Bootstrap, widened_for_folds
from ordinate.recipe import Metric
from ordinate.tables.ratings import Ratings

Json = dict[str, Any]


@dataclass(frozen=True)
class Tally:
    """One set of predictions, summed for each target, task and resample."""

    sums: Floats
    """[targets, tasks, 1 + resamples, terms]"""
    counts: Ints
    """[targets, tasks]"""
    blocks: Ints
    """[targets, tasks]: the groups that those rows are from."""

    def figure(self, name: str, targets: slice = slice(None), tasks: slice = slice(None)) -> Floats:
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


def _mean_of_known(values: Floats, axis: int) -> Floats:
    known = np.isfinite(values)
    counts = known.sum(axis)
    means: Floats = np.where(known, values, 0).sum(axis) / np.where(counts, counts, np.nan)
    return means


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
            truth, guess = ratings.mean[rows, target], predicted[rows, target]
            known = ~np.isnan(truth + guess) & (ratings.weight[rows] > 0)
            scale = ratings.targets[target].scales[task]
            terms = row_terms(truth[known], guess[known], ratings.weight[rows[known]], scale)
            sums[target].append(
                self.bootstrap.sums(rows[known], terms) if resampled else terms.sum(axis=0)[None]
            )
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

    def metrics(self, predictions: Predictions, **others: Floats) -> Json:
        """The shape of metrics.json. Each of `others` is more predictions, scored beside these."""
        rated, raw = self.tally(predictions.rated), predictions.raw
        if not np.array_equal(raw, predictions.rated, equal_nan=True):
            raw = self.undecoded(raw)
        beside = {name: self.tally(each) for name, each in {"raw": raw, **others}.items()}

        entry = partial(self.entry, rated, beside)
        every = slice(None)
        by_target = {}
        for place, target in enumerate(self.ratings.targets):
            one = slice(place, place + 1)
            by_target[target.name] = entry(one, every)
            if self.ratings.tasks != ("",):
                tasks = enumerate(self.ratings.tasks)
                by_target[target.name]["tasks"] = {
                    name: entry(one, slice(t, t + 1)) for t, name in tasks
                }
        return {"metric": self.metric, **entry(every, every), "targets": by_target}

    def entry(self, rated: Tally, beside: dict[str, Tally], targets: slice, tasks: slice) -> Json:
        """The figures of some targets on some tasks."""
        score = rated.figure(self.metric, targets, tasks)
        figures = {name: rated.figure(name, targets, tasks) for name in FIGURES}
        blocks = min(int(rated.blocks[targets, tasks].sum(axis=1).max()), self.bootstrap.blocks)
        result: Json = {
            "score": number(score[0]),
            "interval": self._interval(self.metric, score, blocks),
            "n": int(rated.counts[targets, tasks].sum(axis=1).max()),
            **{
                name: number(each.figure(self.metric, targets, tasks)[0])
                for name, each in beside.items()
            },
            **{name: number(values[0]) for name, values in figures.items()},
            "intervals": {name: self._interval(name, v, blocks) for name, v in figures.items()},
        }
        if None in result.values():
            result["reason"] = self._reason(rated, targets, tasks)
        return result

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


def number(value: float | np.floating[Any]) -> float | None:
    return None if np.isnan(value) else float(value)

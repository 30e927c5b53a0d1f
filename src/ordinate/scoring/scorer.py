"""The figures of metrics.json: each target's and the overall one, with intervals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from ordinate.arrays import Floats, Ints, Mask, number, ratio
from ordinate.calibration.calibration import Predictions
from ordinate.metrics.agreement import (
    FIGURES,
    PAIR_FIGURES,
    figure,
    means_of,
    pair_terms,
    row_terms,
    sums_by,
    truth_varies,
)
from ordinate.metrics.bootstrap import Bootstrap, widened_for_folds
from ordinate.ratings.ratings import Ratings
from ordinate.scale import rows_by_scale
from ordinate.scoring.results import Agreement, Entry, Metrics
from ordinate.settings.sections import Metric

_ALL = slice(None)


@dataclass(frozen=True)
class Means:
    """One set of predictions, as the means from which each target's and task's figures follow."""

    values: Floats
    """[terms, targets, tasks, 1 + resamples]"""
    _by_cell: dict[str, Floats] = field(default_factory=dict, init=False)

    def figure(self, name: str, targets: slice = _ALL, tasks: slice = _ALL) -> Floats:
        """A figure's mean over tasks and then over targets, [1 + resamples].

        Constant predictions have no correlation. Leaving them out would flatter a mean, so they
        count as 0 wherever the ratings vary.
        """
        if name not in self._by_cell:
            self._by_cell[name] = figure(name, self.values)
        values = self._by_cell[name][targets, tasks]
        if np.isnan(values[..., 0]).all():
            return np.full(values.shape[-1], np.nan)
        if name in ("spearman", "pearson"):
            values = np.where(np.isnan(values) & self.truth_varies[targets, tasks], 0, values)
        return _mean_of_known(_mean_of_known(values, axis=1), axis=0)

    @cached_property
    def truth_varies(self) -> Mask:
        return truth_varies(self.values)


@dataclass(frozen=True)
class Tally(Means):
    """With the sizes that its intervals need."""

    counts: Ints
    """[targets, tasks]"""
    blocks: Ints
    """[targets, tasks]: the groups that those rows are from."""


def slices_of(names: Sequence[str]) -> dict[str, slice]:
    """Each target or task alone, as a `Tally` takes it."""
    return {name: slice(place, place + 1) for place, name in enumerate(names)}


def _mean_of_known(values: Floats, axis: int) -> Floats:
    known = np.isfinite(values)
    if known.all():
        return np.asarray(values.mean(axis))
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

    def tally(self, predicted: Floats) -> Tally:
        shape = len(self.ratings.targets), len(self.ratings.tasks)
        counts, blocks = np.zeros((2, *shape), np.int64)
        sums = []
        for target, (rows, terms) in enumerate(self._terms(predicted)):
            counts[target] = np.bincount(self.ratings.task[rows], minlength=shape[1])
            ends = np.cumsum(counts[target])[:-1]
            by_task = np.split(rows, ends)
            resampled = map(self.bootstrap.sums, by_task, np.split(terms, ends), strict=True)
            sums.append(np.array(list(resampled)))
            # To the last digit as `score` adds them, so that equal figures compare as equal.
            sums[-1][:, 0] = sums_by(self.ratings.task[rows], terms, shape[1])
            blocks[target] = list(map(self.bootstrap.blocks_in, by_task))
        return Tally(means_of(np.array(sums)), counts, blocks)

    def undecoded(self, raw: Floats) -> Floats:
        """Estimates as they stand with no decoder: for QWK, each at its nearest level."""
        if self.metric != "qwk":
            return raw
        nearest = np.empty_like(raw)
        for place, target in enumerate(self.ratings.targets):
            for scale, rows in rows_by_scale(target.scales, self.ratings.task):
                nearest[rows, place] = scale.snap(raw[rows, place])
        return nearest

    def raw_score(self, raw: Floats) -> float | None:
        return self.score(self.undecoded(raw))

    def score(self, predicted: Floats) -> float | None:
        """The overall figure alone."""
        return number(self.without_resamples(predicted).figure(self.metric)[0])

    def metrics(self, predictions: Predictions, baseline: Floats | None = None) -> Metrics:
        """`baseline` is the ratings of a simple model, which are scored beside these."""
        raw = predictions.raw
        if not np.array_equal(raw, predictions.rated, equal_nan=True):
            raw = self.undecoded(raw)
        beside = {"raw": self.without_resamples(raw)}
        if baseline is not None:
            beside["baseline"] = self.without_resamples(baseline)
        figures = partial(self.agreement, self.tally(predictions.rated), beside)
        kind = "moments" if self.ratings.once else "tasks"

        def parts(target: slice) -> dict[str, dict[str, Entry]]:
            tasks = slices_of(self.ratings.tasks).items()
            return {kind: {name: Entry(**figures(target, task).given()) for name, task in tasks}}

        entries = {}
        for name, target in slices_of(self.ratings.names).items():
            entries[name] = Entry(**figures(target).given())
            if self.ratings.tasks != ("",):
                entries[name] = entries[name].plus(**parts(target))
        metrics = Metrics(metric=self.metric, targets=entries, **figures().given())
        return metrics.plus(**parts(_ALL)) if self.ratings.once else metrics

    def agreement(
        self, rated: Tally, beside: dict[str, Means], targets: slice = _ALL, tasks: slice = _ALL
    ) -> Agreement:
        """The figures of some targets on some tasks."""
        names = PAIR_FIGURES if self.metric == "accuracy" else FIGURES
        figures = {name: rated.figure(name, targets, tasks) for name in names}
        blocks = min(self._in_all(rated.blocks[targets, tasks]), self.bootstrap.blocks)
        intervals = {name: self._interval(name, each, blocks) for name, each in figures.items()}
        figures |= {name: each.figure(self.metric, targets, tasks) for name, each in beside.items()}
        values: dict[str, Any] = {name: number(each[0]) for name, each in figures.items()}
        if None in (intervals[self.metric], *values.values()):
            values["reason"] = self._reason(rated, targets, tasks)
        count = self._in_all(rated.counts[targets, tasks])
        values |= {"score": values[self.metric], "interval": intervals[self.metric]}
        return Agreement(n=count, intervals=intervals, **values)

    def without_resamples(self, predicted: Floats) -> Means:
        task = self.ratings.task
        tasks = len(self.ratings.tasks)
        sums = [sums_by(task[rows], terms, tasks) for rows, terms in self._terms(predicted)]
        return Means(means_of(np.array(sums)[:, :, None]))

    def auc_interval(self, values: Floats, blocks: int) -> list[float] | None:
        return self._interval("auc", values, blocks)

    def _in_all(self, counts: Ints) -> int:
        """The most of any target, from [targets, tasks]. An item's moments count as one."""
        return int((counts if self.ratings.once else counts.sum(axis=1)).max())

    def _terms(self, predicted: Floats) -> Iterator[tuple[Ints, Floats]]:
        """For each target, the rows that can be scored, task by task, and their `row_terms`."""
        ratings = self.ratings
        order = np.concatenate(ratings.rows_by_task)
        for target, truth, guess in zip(ratings.targets, ratings.mean.T, predicted.T, strict=True):
            known = ~np.isnan(truth + guess) & (ratings.weight > 0)
            rows = order[known[order]]
            given = truth[rows], guess[rows], ratings.weight[rows]
            if self.metric == "accuracy":
                yield rows, pair_terms(*given)
            else:
                yield rows, row_terms(*given, ratings.task[rows], target.scales)

    def _interval(self, name: str, values: Floats, blocks: int) -> list[float] | None:
        if self._cross_validated and name in ("qwk", "spearman", "pearson"):
            values = widened_for_folds(values)
        elif self._cross_validated and name in ("accuracy", "auc"):
            values = (1 + widened_for_folds(2 * values - 1)) / 2
        elif name in PAIR_FIGURES:
            values = values.clip(0, 1)
        return self.bootstrap.interval(values, blocks)

    def _reason(self, tally: Tally, targets: slice, tasks: slice) -> str:
        """Why some of an entry's figures are null."""
        if not tally.counts[targets, tasks].any():
            return "no row has both a rating and a prediction"
        if self.metric == "accuracy":
            is_undefined = np.isnan(tally.figure("accuracy", targets, tasks)[0])
            return "every pair is a tie" if is_undefined else "too few groups have a winner"
        if not tally.truth_varies[targets, tasks, 0].any():
            return "every rating is the same"
        if np.isnan(tally.figure("spearman", targets, tasks)[0]):
            return "every prediction is the same"
        if self._in_all(tally.blocks[targets, tasks]) < 2:
            return "an interval needs two or more groups"
        if np.isnan(tally.figure("exact", targets, tasks)[0]):
            return "exact and adjacent agreement need a scale with levels"
        return "too few rows differ"

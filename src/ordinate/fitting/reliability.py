"""How well the chances of the levels come true, where they never saw a row's fold."""

import numpy as np

from ordinate.arrays import Floats, ratio
from ordinate.calibration.outcomes import Outcomes
from ordinate.dataset.dataset import Dataset
from ordinate.metrics.chances import calibration_error, log_loss, reliability
from ordinate.scoring.results import ChanceBand, Metrics, Reliability


def with_calibration(metrics: Metrics, dataset: Dataset, raw: Floats) -> Metrics:
    """`raw` has the out-of-fold estimates."""
    targets = dict(metrics.targets)
    for place, (name, outcomes) in enumerate(zip(dataset.targets, dataset.outcomes, strict=True)):
        if outcomes and (figures := _reliability(dataset, outcomes, raw, place)):
            targets[name] = targets[name].plus(calibration=figures)
    return metrics.plus(targets=targets)


def _reliability(
    dataset: Dataset, outcomes: Outcomes, raw: Floats, place: int
) -> Reliability | None:
    ratings, split = dataset.ratings, dataset.split
    target = ratings.targets[place]
    chances = np.full((len(raw), outcomes.count), np.nan)
    for fold in np.unique(split.fold[split.scored]):
        held = (split.fold == fold) & split.scored
        fitted = outcomes.learn(raw, ratings, place, split.training[fold])
        given = raw[held, place], ratings.task[held]
        chances[held] = outcomes.chances(fitted, *given, bool(target.verdicts))
    weights = ratings.weights_of(target)
    known = ~np.isnan(chances[target.items, 0]) & (weights > 0)
    if not known.any():
        return None
    rows, level, weights = (
        target.items[known],
        outcomes.place(target.ratings[known]),
        weights[known],
    )
    counts = np.zeros((len(ratings.tasks), outcomes.count))
    np.add.at(counts, (ratings.task[rows], level), weights)
    shares = ratio(counts, counts.sum(axis=1, keepdims=True))[ratings.task[rows]]
    error, by_luck = calibration_error(chances[rows], level, weights)
    bands = zip(*reliability(chances[rows], level, weights), strict=True)
    return Reliability(
        error=error,
        error_by_luck=by_luck * ratings.repeats**0.5,
        log_loss=log_loss(chances[rows], level, weights),
        baseline_log_loss=log_loss(shares, level, weights),
        bands=[ChanceBand(said=a, happened=b, n=round(n / ratings.repeats)) for a, b, n in bands],
    )

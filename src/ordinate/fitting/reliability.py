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
    """With a cut, of its two sides, since that chance is the one that people act on."""
    ratings = dataset.ratings
    target = ratings.targets[place]
    chances = _cross_fitted(dataset, outcomes, raw, place)
    weights = ratings.weights_of(target)
    known = ~np.isnan(chances[target.items, 0]) & (weights > 0)
    if not known.any():
        return None
    rows, weights = target.items[known], weights[known]
    chances, level = chances[rows], outcomes.place(target.ratings[known])
    if cut := outcomes.cut:
        is_above = outcomes.values >= cut.edge
        chances, level = chances @ np.column_stack([~is_above, is_above]), is_above[level] * 1
    counts = np.zeros((len(ratings.tasks), chances.shape[1]))
    np.add.at(counts, (ratings.task[rows], level), weights)
    shares = ratio(counts, counts.sum(axis=1, keepdims=True))[ratings.task[rows]]
    error, by_luck = calibration_error(chances, level, weights)
    bands = zip(*reliability(chances, level, weights), strict=True)
    return Reliability(
        of=cut.below if cut else None,
        error=error,
        error_by_luck=by_luck * ratings.repeats**0.5,
        log_loss=log_loss(chances, level, weights),
        baseline_log_loss=log_loss(shares, level, weights),
        bands=[ChanceBand(said=a, happened=b, n=round(n / ratings.repeats)) for a, b, n in bands],
    )


def _cross_fitted(dataset: Dataset, outcomes: Outcomes, raw: Floats, place: int) -> Floats:
    """[rows, outcomes], NaN where a row is not scored."""
    ratings, split = dataset.ratings, dataset.split
    is_of_pairs = bool(ratings.targets[place].verdicts)
    chances = np.full((len(raw), len(outcomes.values)), np.nan)
    for fold in np.unique(split.fold[split.scored]):
        held = (split.fold == fold) & split.scored
        learned = outcomes.learn(raw, ratings, place, split.training[fold])
        chances[held] = outcomes.chances(learned, raw[held, place], ratings.task[held], is_of_pairs)
    return chances

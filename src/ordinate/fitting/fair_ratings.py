"""The ratings that members learn from: as an average rater would have given them."""

from dataclasses import replace

import numpy as np

from ordinate.arrays import Floats, ratio
from ordinate.dataset.dataset import Dataset
from ordinate.features.store import FeatureStore
from ordinate.members.kinds import quickest
from ordinate.members.training_set import INNER_FOLDS, TrainingSet
from ordinate.ratings.severity import Marks, corrections, needs_estimates


def with_fair_ratings(examples: TrainingSet, dataset: Dataset, store: FeatureStore) -> TrainingSet:
    """Each rater's severity is measured on these rows alone, and added back to their ratings."""
    if not any(target.raters for target in dataset.ratings.targets):
        return examples
    key = "corrections", examples.rows.tobytes()
    added = store.once(key, lambda: _by_item(examples.rated(), dataset, store))
    return replace(examples, targets=examples.targets + added[examples.rows])


def _by_item(examples: TrainingSet, dataset: Dataset, store: FeatureStore) -> Floats:
    """[items, targets]: the mean of the corrections of those who rated each."""
    ratings = dataset.ratings
    items = len(ratings.task)
    among = np.isin(np.arange(items), examples.rows)
    targets = enumerate(ratings.targets)
    marks = {place: Marks.of(each, ratings.task, among) for place, each in targets if each.raters}
    estimates = np.full(ratings.mean.shape, np.nan)
    if any(map(needs_estimates, marks.values())):
        estimates[examples.rows] = _held_out_estimates(examples, dataset, store)
    added = np.zeros(ratings.mean.shape)
    for place, each in marks.items():
        spans = ratings.targets[place].spans[ratings.task]
        by_rater = corrections(each, estimates[:, place] / spans)
        totals = np.bincount(each.item, by_rater[each.rater], items)
        added[:, place] = spans * ratio(totals, np.bincount(each.item, minlength=items), 0)
    return added


def _held_out_estimates(examples: TrainingSet, dataset: Dataset, store: FeatureStore) -> Floats:
    """By a quick member, on folds within the training set."""
    member = quickest(store.inputs.schema, per_task=False)[-1]
    fold = examples.inner_folds(INNER_FOLDS)
    estimates = np.full(examples.targets.shape, np.nan)
    for held in (fold == each for each in np.unique(fold)):
        if not held.all():
            state = member.train(store, examples.only(~held), dataset.scales)
            estimates[held] = member.predict(store, examples.rows[held], state)
    return estimates

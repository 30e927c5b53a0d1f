"""The ratings that members learn from: as an average rater would have given them."""

from dataclasses import replace
from functools import cache

import numpy as np

from ordinate.arrays import Floats
from ordinate.dataset.dataset import Dataset
from ordinate.features.store import FeatureStore
from ordinate.members.kinds import quickest
from ordinate.members.training_set import INNER_FOLDS, TrainingSet
from ordinate.ratings.severity import item_corrections


def with_fair_ratings(examples: TrainingSet, dataset: Dataset, store: FeatureStore) -> TrainingSet:
    """Each rater's severity is measured on these rows alone, and added back to their ratings."""
    if not any(target.has_severities for target in dataset.ratings.targets):
        return examples
    key = "corrections", examples.rows.tobytes()
    added = store.once(key, lambda: _by_item(examples.rated(), dataset, store))
    return replace(
        examples, targets=examples.targets + added[examples.rows], given=examples.targets
    )


def _by_item(examples: TrainingSet, dataset: Dataset, store: FeatureStore) -> Floats:
    @cache
    def estimates() -> Floats:
        of_items = np.full(dataset.ratings.mean.shape, np.nan)
        of_items[examples.rows] = _held_out_estimates(examples, dataset, store)
        return of_items

    among = np.isin(np.arange(len(dataset.fold)), examples.rows)
    return item_corrections(dataset.ratings, among, estimates)


def _held_out_estimates(examples: TrainingSet, dataset: Dataset, store: FeatureStore) -> Floats:
    """By quick members that between them read every input, on folds within the training set."""
    members = quickest(store.inputs.schema, per_task=False)
    fold = examples.inner_folds(INNER_FOLDS)
    estimates = np.full((len(members), *examples.targets.shape), np.nan)
    for member, own in zip(members, estimates, strict=True):
        for held in (fold == each for each in np.unique(fold)):
            if not held.all():
                state = member.train(store, examples.only(~held), dataset.scales)
                own[held] = member.predict(store, examples.rows[held], state)
    return estimates.mean(axis=0)

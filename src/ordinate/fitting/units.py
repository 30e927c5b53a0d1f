"""The unit of work: one member, trained without one fold."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ordinate.arrays import Ints, Tensors, nested
from ordinate.controls import Controls
from ordinate.dataset.dataset import Dataset
from ordinate.features.store import FeatureStore
from ordinate.fitting.fair_ratings import with_fair_ratings
from ordinate.members.member import Folded, Member
from ordinate.members.training_set import TrainingSet
from ordinate.scale import Scale


@dataclass(frozen=True)
class Unit:
    member: Member
    fold: int | None
    """The fold that is held out and scored. With None, the member is trained on all rows."""
    share: float = 1.0
    """Of the training groups. It is less than 1 only for the learning curve."""

    @property
    def ships(self) -> bool:
        """A head is cheap to train once more on all rows. A network ships as its folds' mean."""
        return self.fold in (self.member.shipped if isinstance(self.member, Folded) else [None])

    def training_set(
        self, dataset: Dataset, store: FeatureStore, controls: Controls
    ) -> TrainingSet:
        """The rows that it may learn from, with the ratings that people gave, made fair."""
        rows = dataset.split.rows_without(self.fold)
        given = dataset.ratings.mean[rows]
        weights = dataset.ratings.weight[rows, None] * ~np.isnan(given)
        examples = TrainingSet(rows, np.nan_to_num(given), weights, dataset.group[rows], controls)
        order = np.random.default_rng(controls.seed).permutation(dataset.group.max() + 1)
        turn = order[examples.group]  # so that a smaller share is part of a larger one
        return with_fair_ratings(examples, dataset, store).only(
            turn <= np.quantile(turn, self.share)
        )


def units_of(member: Member, folds: int) -> list[Unit]:
    held_out: list[int | None] = [*range(folds), None]
    if isinstance(member, Folded):
        held_out = list(dict.fromkeys([*member.held_out, *member.shipped]))
    return [Unit(member, fold) for fold in held_out]


class Outcome(NamedTuple):
    arrays: Tensors
    """The wanted scores, the `cut` inputs and, if the unit ships, its `state`."""
    is_late: bool
    """Whether the deadline may have cut its training short."""


@dataclass(frozen=True)
class Assignment:
    """A unit with all that it may learn from, so that any machine with the features can do it."""

    unit: Unit
    examples: TrainingSet
    scales: list[tuple[Scale, ...]]
    wanted: dict[str, Ints]
    """The rows to score, by the name of the result."""

    def perform(self, store: FeatureStore) -> Outcome:
        member = self.unit.member
        arrays: Tensors = {"cut": store.inputs.cut(member.prepare(store))}
        state = member.train(store, self.examples, self.scales)
        for name, rows in self.wanted.items():
            if len(rows):
                arrays[name] = member.predict(store, rows, state)
        store.toolkit.networks.clear()  # the next unit needs the memory
        if self.unit.ships:
            arrays |= nested("state", state)
        return Outcome(arrays, self.examples.controls.is_late)

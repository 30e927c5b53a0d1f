"""The rows that one model may learn from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ordinate.arrays import Floats, Ints, Mask, ceiling, ratio
from ordinate.controls import Controls

INNER_FOLDS = 4
ENOUGH_HELD_OUT = 1000
"""Rows that suffice for a choice, so that a large set uses fewer of its inner folds."""


def inner_folds_needed(rows: int) -> int:
    return min(INNER_FOLDS, ceiling(ENOUGH_HELD_OUT * INNER_FOLDS, max(rows, 1)))


@dataclass(frozen=True)
class TrainingSet:
    """A member never sees any other row's ratings."""

    rows: Ints
    """Of the table. `train_scaled` gets places in the feature store, which differ for pairs."""
    targets: Floats
    """[rows, targets]. `train_scaled` gets them from 0 to 1."""
    weights: Floats
    """[rows, targets], zero where a target is unrated."""
    group: Ints
    """Each row's group; -1 where a model gave its ratings."""
    controls: Controls
    given: Floats | None = None
    """Where `targets` are corrected for their raters' severity, the ratings before that."""
    in_pairs: bool = False
    """Whether each two rows are rivals, whose targets are their shares of the win."""

    @classmethod
    def for_rehearsal(cls, rows: Ints, targets: int, after_step: Callable[[], object]) -> Self:
        """With made-up ratings, to time a member's steps."""
        halves = np.full((len(rows), targets), 0.5)
        return cls(rows, halves, halves, rows, Controls(0, after_step=after_step))

    def only(self, kept: Mask) -> Self:
        rated = self.targets[kept], self.weights[kept]
        given = None if self.given is None else self.given[kept]
        return type(self)(
            self.rows[kept], *rated, self.group[kept], self.controls, given, self.in_pairs
        )

    def by_side(self, sides: Ints) -> Self:
        """Given the places of its pairs' sides."""
        shares = np.stack([self.targets, 1 - self.targets], axis=1).reshape(
            -1, self.targets.shape[1]
        )
        weights, group = self.weights.repeat(2, axis=0), self.group.repeat(2)
        return type(self)(sides, shares, weights, group, self.controls, in_pairs=True)

    def at_some(self, count: int, moments: int) -> Self:
        """Where each item has a row for each of so many moments: `count` of those, evenly apart."""
        item, moment = np.divmod(self.rows, moments)
        shift = np.random.default_rng(self.controls.seed).permutation(item.max(initial=0) + 1)
        return self.only((moment + shift[item]) * count % moments < count)

    def rated(self) -> Self:
        return self.only(self.weights.sum(axis=1) > 0)

    def with_unrated(self, rows: Ints, labels: Floats, weights: Floats) -> Self:
        """With more rows, whose ratings a model gave."""
        return replace(
            self,
            rows=np.append(self.rows, rows),
            targets=np.vstack([self.targets, labels]),
            weights=np.vstack([self.weights, weights]),
            group=np.append(self.group, np.full(len(rows), -1)),
            given=None if self.given is None else np.vstack([self.given, labels]),
        )

    def inner_folds(self, count: int) -> Ints:
        """Folds of whole groups, for choices within the set. Unrated rows are in -1."""
        groups, group = np.unique(self.group, return_inverse=True)
        if len(groups) < count:
            groups = group = np.arange(len(group))
        folds = np.random.default_rng(self.controls.seed).permutation(len(groups)) % count
        return np.where(self.group < 0, -1, folds[group])

    def means(self) -> Floats:
        """Each target's mean; the middle of the scale where it has no ratings."""
        return ratio((self.weights * self.targets).sum(axis=0), self.weights.sum(axis=0), 0.5)

    def means_by(self, task: Ints, tasks: int) -> Floats:
        """[tasks, targets]: as `means`, given each row's task."""
        totals, mass = np.zeros((2, tasks, self.targets.shape[1]))
        np.add.at(totals, task, self.weights * self.targets)
        np.add.at(mass, task, self.weights)
        return ratio(totals, mass, 0.5)

"""What one unit of work may learn from, and what every kind of member must offer."""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from ordinate.arrays import Floats, Ints, Mask, Tensors
from ordinate.job import Job
from ordinate.members.featuriser import Featuriser

INNER_FOLDS = 4
ENOUGH_HELD_OUT = 1000
"""Rows that suffice for a choice, so that a large lesson uses fewer of its inner folds."""


@dataclass(frozen=True)
class Lesson:
    """The training rows. A learner never sees any other row's ratings."""

    rows: Ints
    """Places in the featuriser's inputs."""
    targets: Floats
    """[rows, targets]. A learner gets them from 0 to 1."""
    weights: Floats
    """[rows, targets], zero where a target is unrated."""
    group: Ints
    """Each row's group; -1 where its ratings are pseudo-labels."""
    job: Job

    def only(self, kept: Mask) -> Self:
        return replace(
            self,
            rows=self.rows[kept],
            targets=self.targets[kept],
            weights=self.weights[kept],
            group=self.group[kept],
        )

    def distilled(self, labels: Floats, unlabelled: Ints) -> "Lesson":
        """Half way to a teacher's `labels` on its own rows, and wholly on the unlabelled ones."""
        taught = labels[self.rows]
        targets = np.where(np.isnan(taught), self.targets, (self.targets + taught) / 2)
        return Lesson(
            np.append(self.rows, unlabelled),
            np.vstack([targets, np.nan_to_num(labels[unlabelled])]),
            np.vstack([self.weights, np.isfinite(labels[unlabelled])]),
            np.append(self.group, np.full(len(unlabelled), -1)),
            self.job,
        )

    def inner_folds(self, count: int) -> Ints:
        """Folds of whole groups, for choices within the lesson. Pseudo-labels are in fold -1."""
        groups, group = np.unique(self.group, return_inverse=True)
        if len(groups) < count:
            groups = group = np.arange(len(group))
        folds = np.random.default_rng(self.job.seed).permutation(len(groups)) % count
        return np.where(self.group < 0, -1, folds[group])

    def means(self) -> Floats:
        """Each target's mean; the middle of the scale where it has no ratings."""
        totals = self.weights.sum(axis=0)
        sums = (self.weights * self.targets).sum(axis=0)
        means: Floats = np.divide(sums, totals, out=np.full(len(totals), 0.5), where=totals > 0)
        return means


class Learner(Protocol):
    def prepare(self, featuriser: Featuriser) -> None:
        """Do the slow work that all folds share."""

    def train(self, featuriser: Featuriser, lesson: Lesson) -> Tensors: ...

    def predict(self, featuriser: Featuriser, rows: Ints, state: Tensors) -> Floats:
        """[rows, targets], on the lesson's scale."""
        ...


def nested(prefix: str, state: Tensors) -> Tensors:
    return {f"{prefix}/{name}": value for name, value in state.items()}


def part(prefix: str, state: Tensors) -> Tensors:
    start = f"{prefix}/"
    return {
        name.removeprefix(start): value for name, value in state.items() if name.startswith(start)
    }

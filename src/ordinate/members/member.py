"""A recipe's member, made to work: it learns from ratings, and scores in the ratings' units."""

from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

from ordinate.arrays import Floats, Ints, Tensors
from ordinate.members.dense import DenseDesign
from ordinate.members.featuriser import Featuriser
from ordinate.members.head import Head, PerTask
from ordinate.members.kernel import KernelDesign
from ordinate.members.lesson import Learner, Lesson
from ordinate.members.tfidf import TfidfDesign
from ordinate.metrics.agreement import mid_ranks
from ordinate.recipe import AnyMember, Ngrams, view_columns
from ordinate.tables.inputs import Schema
from ordinate.tables.ratings import Ratings


@dataclass(frozen=True)
class Member:
    settings: AnyMember
    schema: Schema

    @property
    def columns(self) -> tuple[int, ...]:
        return view_columns(self.settings.texts, len(self.schema.texts))

    @property
    def learner(self) -> Learner:
        settings = self.settings
        if isinstance(settings, Ngrams):
            head = Head(TfidfDesign(self.columns))
        else:
            dense = DenseDesign(self.columns, settings.encoder, settings.tokens)
            head = Head(KernelDesign(dense) if settings.kind == "kernel" else dense)
        return PerTask(head) if settings.per_task else head

    @property
    def label(self) -> str:
        settings = self.settings
        words: list[str] = [settings.kind]
        if not isinstance(settings, Ngrams):
            words.append(f"on {PurePath(settings.encoder).name if settings.encoder else 'counts'}")
        if len(self.columns) < len(self.schema.texts):
            words.append(f"of {' + '.join(self.schema.texts[column] for column in self.columns)}")
        return (
            " ".join(words) + ", per task" * settings.per_task + ", ranks" * settings.rank_targets
        )

    def train(
        self, featuriser: Featuriser, ratings: Ratings, rows: Ints, group: Ints, seed: int
    ) -> Tensors:
        """Learn from the ratings of `rows` and of no others."""
        given = ratings.mean[rows]
        weights = ratings.weight[rows, None] * ~np.isnan(given)
        targets = np.zeros(given.shape)
        offsets, slopes = np.zeros((2, len(ratings.tasks), len(ratings.targets)))
        for task, target in np.ndindex(offsets.shape):
            scale = ratings.targets[target].scales[task]
            offsets[task, target], slopes[task, target] = scale.low, scale.span
            rated = (ratings.task[rows] == task) & (weights[:, target] > 0)
            values = given[rated, target]
            targets[rated, target] = (values - scale.low) / scale.span
            if self.settings.rank_targets and len(values) and np.ptp(values):
                ranks = mid_ranks(values, weights[rated, target])
                ranks = targets[rated, target] = (ranks - ranks.min()) / np.ptp(ranks)
                slope = slopes[task, target] = values.std() / ranks.std()
                offsets[task, target] = values.mean() - slope * ranks.mean()
        lesson = Lesson(rows, targets, weights, group[rows], seed).only(weights.sum(axis=1) > 0)
        return self.learner.train(featuriser, lesson) | {"offsets": offsets, "slopes": slopes}

    def predict(self, featuriser: Featuriser, rows: Ints, state: Tensors) -> Floats:
        task = featuriser.inputs.task[rows]
        scores = self.learner.predict(featuriser, rows, state)
        in_units: Floats = state["offsets"][task] + state["slopes"][task] * scores
        return in_units

"""A recipe's member, made to work: it learns from ratings, and scores in the ratings' units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath

import numpy as np

from ordinate.arrays import Floats, Ints, Mask, Tensors
from ordinate.errors import OrdinateError
from ordinate.members.dense import DenseDesign
from ordinate.members.featuriser import Featuriser
from ordinate.members.head import Head, PerTask
from ordinate.members.kernel import KernelDesign
from ordinate.members.lesson import Learner, Lesson
from ordinate.members.tfidf import TfidfDesign
from ordinate.metrics.agreement import mid_ranks
from ordinate.recipe import AnyMember, Frozen, History, Network, Ngrams, Trees, view_columns
from ordinate.scale import Scale
from ordinate.tables.inputs import Schema


@dataclass(frozen=True)
class Member:
    settings: AnyMember
    schema: Schema
    targets: tuple[str, ...]

    @property
    def encoder(self) -> str | None:
        return self.settings.encoder if isinstance(self.settings, Frozen | Network) else None

    @property
    def columns(self) -> tuple[int, ...]:
        """The text columns that it reads."""
        if isinstance(self.settings, Trees | History):
            return ()
        views = self.settings.towers if isinstance(self.settings, Network) else [self.settings]
        count = len(self.schema.texts)
        return tuple(dict.fromkeys(c for view in views for c in view_columns(view.texts, count)))

    @cached_property
    def learner(self) -> Learner:
        settings = self.settings
        if isinstance(settings, Network):
            from ordinate.members.network import FineTuned

            return FineTuned(settings, self.targets)
        if isinstance(settings, History):
            from ordinate.members.history import HistoryLearner

            return HistoryLearner(settings)
        if isinstance(settings, Trees):
            from ordinate.members.trees import TreeLearner

            return TreeLearner(settings)
        head: Learner = Head(TfidfDesign(self.columns))
        if isinstance(settings, Frozen):
            dense = DenseDesign(self.columns, settings.encoder, settings.tokens)
            head = Head(KernelDesign(dense) if settings.kind == "kernel" else dense)
            if settings.kind == "mlp":
                from ordinate.members.mlp import Mlp

                head = Mlp(dense)
        return PerTask(head) if settings.per_task else head

    @property
    def label(self) -> str:
        settings = self.settings
        name: str = "history network" if isinstance(settings, History) else settings.kind
        if isinstance(settings, Frozen | Network):
            name += f" on {PurePath(self.encoder).name if self.encoder else 'counts'}"
        if 0 < len(self.columns) < len(self.schema.texts):
            name += f" of {' + '.join(self.schema.texts[column] for column in self.columns)}"
        if isinstance(settings, Network):
            name += f", {len(settings.towers)} towers" * (len(settings.towers) > 1)
        elif isinstance(settings, Frozen | Ngrams):
            name += ", per task" * settings.per_task
        return name + ", ranks" * settings.rank_targets + ", pseudo-labels" * settings.pseudo_labels

    def train(
        self, featuriser: Featuriser, lesson: Lesson, scales: Sequence[Sequence[Scale]]
    ) -> Tensors:
        """Learn from a lesson in the ratings' units. `scales` is [targets][tasks]."""
        task = featuriser.inputs.task[lesson.rows]
        targets = np.zeros(lesson.targets.shape)
        offsets, slopes = np.zeros((2, len(self.schema.tasks), len(self.targets)))
        for each, target in np.ndindex(offsets.shape):
            rated = (task == each) & (lesson.weights[:, target] > 0)
            values, scale = lesson.targets[rated, target], scales[target][each]
            offset, slope = scale.low, scale.span
            learned = ((values - offset) / slope).clip(0, 1)
            human = lesson.group[rated] >= 0
            if self.settings.rank_targets and len(np.unique(values[human])) > 1:
                learned = _ranks(values, lesson.weights[rated, target], human)
                slope = values.std() / learned.std()
                offset = values.mean() - slope * learned.mean()
            targets[rated, target], offsets[each, target], slopes[each, target] = (
                learned,
                offset,
                slope,
            )
        state = self.learner.train(featuriser, replace(lesson, targets=targets))
        return state | {"offsets": offsets, "slopes": slopes}

    def predict(self, featuriser: Featuriser, rows: Ints, state: Tensors) -> Floats:
        task = featuriser.inputs.task[rows]
        scores = self.learner.predict(featuriser, rows, state)
        if not np.isfinite(scores).all():
            raise OrdinateError(
                f"The {self.label} gives scores that are not finite.\n"
                "Lower its `rate`, try another encoder, or use --device cpu."
            )
        in_units: Floats = state["offsets"][task] + state["slopes"][task] * scores
        return in_units


def _ranks(values: Floats, weights: Floats, human: Mask) -> Floats:
    """Average ranks among the human ratings, from 0 to 1. A pseudo-label falls between them."""
    given, first = np.unique(values[human], return_index=True)
    ranks = mid_ranks(values[human], weights[human])[first]
    scaled: Floats = np.interp(values, given, (ranks - ranks[0]) / (ranks[-1] - ranks[0]))
    return scaled

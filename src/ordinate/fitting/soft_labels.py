"""Ratings that a model gave, for other models to learn from.

A fold's labels come only from models that never saw that fold.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ordinate.arrays import Floats, Ints, distinct
from ordinate.dataset.dataset import Dataset
from ordinate.features.store import FeatureStore
from ordinate.inputs.inputs import Inputs, Schema
from ordinate.members.member import Member
from ordinate.members.training_set import TrainingSet

Labels = Mapping[int | None, Floats]
"""By the fold that is held out, a teacher's estimates for every row, rated or not."""

_PSEUDO_SHARE = 0.5
"""The most that all pseudo-labelled rows weigh, as a share of the rated ones."""


def teachers_among(members: Sequence[Member], schema: Schema) -> list[Member]:
    """Those whose plain mean makes pseudo-labels: blend weights would have seen every fold."""
    others = [each for each in members if not each.pseudo_labels]
    whole = [each for each in others if len(each.text_columns(schema)) == len(schema.texts)]
    of_texts = [each for each in whole if each.encoder_name and each.can_stand_alone]
    return [*of_texts, *(each for each in others if each.reads_log)] or others


def tied_to(fold: int, dataset: Dataset, store: FeatureStore) -> Ints:
    """The unlabelled rows that would show a fold's models what they are then scored on.

    Those are copies of its rows and, where the score is for new prompts, answers to its prompts.
    """
    names = store.inputs.schema.texts
    links = [tuple(range(len(names)))] if names and not store.inputs.schema.log else []
    if dataset.split.holds_for == "new prompts":
        links += [(names.index(name),) for name in dataset.ties.prompt_columns]
    inputs = store.inputs
    held = inputs.sides_of(np.flatnonzero(dataset.fold == fold))
    unlabelled = np.arange(len(dataset.fold), inputs.table_rows)
    is_tied = np.zeros(len(unlabelled), bool)
    for columns in links:
        codes = store.once(("wording", columns), partial(_wording, inputs, columns))
        is_tied |= inputs.either(np.isin(codes[len(dataset.inputs) :], codes[held]))
    return unlabelled[is_tied]


def _wording(inputs: Inputs, columns: Sequence[int]) -> Ints:
    """A number for each row, which is equal where the texts are, but for case and spacing."""
    return distinct("".join("\0".join(row).lower().split()) for row in inputs.rows_of(columns))[1]


def with_pseudo_labels(
    examples: TrainingSet, unlabelled: Ints, scores: list[Floats]
) -> TrainingSet:
    """With the mean of the teachers' `scores` of the unlabelled rows."""
    labels = np.mean(scores, axis=0)
    weights = np.minimum(1, _PSEUDO_SHARE * examples.weights.sum(axis=0) / len(labels))
    return examples.with_unrated(unlabelled, labels, np.broadcast_to(weights, labels.shape))


def distilled(examples: TrainingSet, unlabelled: Ints, labels: Floats) -> TrainingSet:
    """Half way to a teacher's `labels` on the rated rows, and wholly on the unlabelled ones."""
    taught = labels[examples.rows]
    targets = np.where(np.isnan(taught), examples.targets, (examples.targets + taught) / 2)
    new = labels[unlabelled]
    examples = replace(examples, targets=targets, given=None)
    return examples.with_unrated(unlabelled, np.nan_to_num(new), np.isfinite(new).astype(float))

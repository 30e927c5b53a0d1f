"""How long a member will take, from short rehearsals on this machine and this table."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeVar

import numpy as np

from ordinate.encoders.frozen import BANDS
from ordinate.job import Job
from ordinate.members.featuriser import Featuriser
from ordinate.members.kernel import landmark_count
from ordinate.members.lesson import Lesson
from ordinate.members.member import Member
from ordinate.metrics.agreement import agreement
from ordinate.progress import stopwatch
from ordinate.recipe import Frozen, History, Network, Ngrams, Trees
from ordinate.workflow.study import Study

_T = TypeVar("_T")

_SAMPLE = 200
_REHEARSED_ROWS = {"cpu": 8, "cuda": 64, "mps": 32}
_CHARACTERS_PER_TOKEN = 4

# A head's work for each row of a unit, in float32 operations at the speed of a matrix product.
_PER_FEATURE = 1500
_PER_FEATURE_AND_TARGET = 250
_PER_CHARACTER = 12_000
_PER_CHARACTER_AND_TARGET = 2500
_MLP_PER_FEATURE = 20_000
_PER_LANDMARK_CUBED = 8.9
_TREES_PER_EVENT = 100_000
_TREES_PER_ROW = 60_000_000
# Work on a small task is all overhead. These count it in the time that one small figure takes.
_FIGURES_PER_HEAD = {"linear": 30, "kernel": 35, "mlp": 1000, "ngrams": 70}
_FIGURES_PER_LEVEL = 2
_FIGURES_PER_ROW = 0.7
_FIGURES_PER_CELL = 110
_FIGURES_PER_CELL_AND_MEMBER = 10


@dataclass(frozen=True)
class Cost:
    shared: dict[Hashable, float]
    """Seconds of work that is done once, by its name, however many members need it."""
    per_unit: float


def cost_of(member: Member, featuriser: Featuriser, study: Study) -> Cost:
    settings, inputs = member.settings, featuriser.inputs
    rated = len(study.fold) * (1 - 1 / len(study.split.names))
    rows = rated + (len(inputs) - len(study.fold)) * settings.pseudo_labels
    if isinstance(settings, Network):
        return _network(member, settings, featuriser, study, rows)
    if isinstance(settings, History):
        return _history(member, settings, featuriser, rows)
    targets = len(study.targets)
    if isinstance(settings, Trees):
        events = len(inputs.histories.events) if inputs.histories else 0
        operations = _TREES_PER_EVENT * events + targets * _TREES_PER_ROW * (rows + 2000)
        return Cost({}, operations / _operations_per_second())
    per_task = _FIGURES_PER_HEAD[settings.kind] if settings.per_task else _FIGURES_PER_LEVEL
    overhead = len(member.schema.tasks) * per_task * _seconds_per_figure()
    if isinstance(settings, Ngrams):
        characters = sum(
            np.mean([len(text) for text in _sample(inputs.texts[c])]) for c in member.columns
        )
        operations = rows * characters * (_PER_CHARACTER + _PER_CHARACTER_AND_TARGET * targets)
        return Cost({}, overhead + float(operations) / _operations_per_second())
    cost = _frozen(member, settings, featuriser, rows, targets)
    return replace(cost, per_unit=overhead + cost.per_unit)


def scoring_seconds(study: Study, members: int) -> float:
    """After training: the flags, and each target's blend, decoder and figures on each task."""
    cells = len(study.targets) * len(study.ratings.tasks)
    per_cell = _FIGURES_PER_CELL + _FIGURES_PER_CELL_AND_MEMBER * members
    figures = cells * per_cell * len(study.split.names) / 5 + _FIGURES_PER_ROW * len(study.fold)
    return figures * _seconds_per_figure()


def _frozen(
    member: Member, settings: Frozen, featuriser: Featuriser, rows: float, targets: int
) -> Cost:
    shared: dict[Hashable, float] = {}
    count = len(member.columns)
    features = 30 * count
    if settings.encoder:
        running = featuriser.encoders[settings.encoder]
        features += BANDS * running.encoder.facts.width * count * (count + 1) // 2
        for column in member.columns:
            texts = featuriser.distinct(column)[0]
            windows, _ = running.windows(_sample(texts), settings.tokens)
            tokens = len(texts) * np.mean([sum(len(each.ids) for each in text) for text in windows])
            shared[settings.encoder, settings.tokens, column] = tokens * running.seconds_per_token
    operations = rows * features * (_PER_FEATURE + _PER_FEATURE_AND_TARGET * targets)
    if settings.kind == "mlp":
        operations = rows * features * _MLP_PER_FEATURE
    if settings.kind == "kernel":
        tasks = len(member.schema.tasks) if settings.per_task else 1
        landmarks = landmark_count(round(rows / tasks), features)
        operations = rows * (
            features * (_PER_FEATURE + 3 * landmarks)
            + landmarks * _PER_FEATURE_AND_TARGET * targets
        )
        operations += tasks * _PER_LANDMARK_CUBED * landmarks**3
    return Cost(shared, operations / _operations_per_second())


def _network(
    member: Member, settings: Network, featuriser: Featuriser, study: Study, rows: float
) -> Cost:
    """Train for two real steps on a few rows of the usual length, and time the second."""
    inputs, training, running = (
        featuriser.inputs,
        settings.training,
        featuriser.encoders[settings.encoder],
    )
    sample = np.array(_sample(range(len(study.fold))))
    sizes = np.array(
        [[len(inputs.texts[column][row]) for row in sample] for column in member.columns]
    )
    sizes = sizes.clip(
        max=_CHARACTERS_PER_TOKEN * max(tower.tokens for tower in settings.towers)
    ).sum(axis=0)
    count = min(training.batch * training.accumulate, _REHEARSED_ROWS[running.device])
    usual = sample[np.argsort(np.abs(sizes - sizes.mean()))[:count]]
    few, places = (
        Featuriser(inputs.take(usual), featuriser.encoders, None, featuriser.code_finder),
        np.arange(len(usual)),
    )
    brief = training.model_copy(update={"epochs": 2, "head_epochs": 0})
    learner = replace(member, settings=settings.model_copy(update={"training": brief})).learner
    if frozen := training.frozen_of(running.encoder.facts.layers):
        longest = max(tower.tokens for tower in settings.towers)
        running.lower_layers(frozen, longest)  # compiling is not part of what is timed
    elapsed = stopwatch()
    learner.prepare(few)
    laps, halves = [elapsed()], np.full((len(usual), len(member.targets)), 0.5)
    learner.train(
        few,
        Lesson(places, halves, halves, places, Job(0, after_step=lambda: laps.append(elapsed()))),
    )
    prepared, first, second = np.diff([0, *laps])
    # A pass with no gradients, as in a head epoch or a prediction, costs about a third.
    passes = rows * (training.epochs + training.head_epochs / 3)
    scored = max(len(inputs) - rows, 0) + len(study.reference)
    passes += scored * max(len(settings.average_crops), 1) / 3
    loading = max(first - second, 0)
    shared = (settings.encoder, training.tuned_layers, settings.towers, settings.code)
    return Cost(
        {shared: prepared / len(usual) * len(inputs)}, second / len(usual) * passes + loading
    )


def _history(member: Member, settings: History, featuriser: Featuriser, rows: float) -> Cost:
    """Train for one pass over a sample of the rows, and time its usual step."""
    from ordinate.members.history import TEACHER_FOLDS

    sample = np.array(_sample(range(len(featuriser.inputs))))
    brief = settings.model_copy(update={"epochs": 1, "noisy_labels": False, "batch": 32})
    places = np.resize(sample, 40 * brief.batch)
    halves, elapsed, laps = (
        np.full((len(places), len(member.targets)), 0.5),
        stopwatch(),
        list[float](),
    )

    def lap() -> None:
        laps.append(elapsed())
        if len(laps) == 4:
            raise StopIteration

    with suppress(StopIteration):
        lesson = Lesson(places, halves, halves, places, Job(0, after_step=lap))
        replace(member, settings=brief).learner.train(featuriser, lesson)
    epochs = settings.epochs + settings.noisy_labels * settings.teacher_epochs * (TEACHER_FOLDS - 1)
    return Cost({}, float(np.median(np.diff(laps))) / brief.batch * rows * epochs)


def _sample(items: Sequence[_T]) -> Sequence[_T]:
    return items[:: -(-len(items) // _SAMPLE)]


@cache
def _operations_per_second() -> float:
    matrix = np.ones((1000, 1000), np.float32)
    seconds = []
    for _ in range(3):
        elapsed = stopwatch()
        np.matmul(matrix, matrix)
        seconds.append(elapsed())
    return 2e9 / max(min(seconds), 1e-3)


@cache
def _seconds_per_figure() -> float:
    ratings, elapsed = np.arange(20.0), stopwatch()
    for _ in range(200):
        agreement("qwk", ratings, ratings)
    return elapsed() / 200

"""Doing a fit's units of work, here or on a cluster. Finished ones are kept on disk."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file
from threadpoolctl import threadpool_limits

from ordinate.arrays import Floats, Ints, Tensors
from ordinate.encoders.backends import Backend
from ordinate.encoders.folder import Encoder
from ordinate.files import seal
from ordinate.job import Job, cores
from ordinate.members.featuriser import Featuriser
from ordinate.members.lesson import Lesson, part
from ordinate.members.member import Member
from ordinate.progress import note, progress
from ordinate.recipe import AnyMember, Device, Folded, Recipe, Tagger
from ordinate.store.model_folder import write_tensors
from ordinate.workflow.study import Study
from ordinate.workflow.units import Task, Unit, units_of, work_file

_ROWS_IN_FLIGHT = 100_000
_MOST_THREADS = 4
PSEUDO_SHARE = 0.5
"""The most that all pseudo-labelled rows weigh, as a share of the rated ones."""


class Workers(Protocol):
    """Other machines to encode and train on."""

    device: Device
    slots: int

    def backend(self, encoder: Encoder) -> Backend: ...

    def train(
        self,
        featuriser: Featuriser,
        tagger: tuple[Tagger | None, Tensors | None],
        tasks: Iterable[Task],
    ) -> Iterator[tuple[Tensors, bool]]:
        """Each task's result, in order, and whether the deadline cut it short."""
        ...


@dataclass(frozen=True)
class Workshop:
    study: Study
    recipe: Recipe
    featuriser: Featuriser
    """Holds the rated items, then any unlabelled rows."""
    folder: Path
    workers: Workers | None = None
    tagger: Tensors | None = None
    labels: Mapping[int | None, Floats] | None = None
    """In distilling: by the fold that is held out, a teacher's estimates for every row."""
    _cut_short: set[Unit] = field(default_factory=set)
    """Units that the deadline stopped. They serve this fit, and a later one trains them again."""

    def is_done(self, unit: Unit) -> bool:
        return self._file(unit).exists()

    def do_all(self, units: Sequence[Unit], job: Job) -> None:
        # Fold by fold, so that the time left is judged on every kind of member.
        units = sorted(
            (unit for unit in units if not self.is_done(unit)), key=lambda unit: str(unit.fold)
        )
        for member in dict.fromkeys(unit.member for unit in units):
            if not (self.workers and isinstance(member.settings, Folded)):
                member.learner.prepare(self.featuriser)
        if self.workers and units:
            tasks = (self.task(unit, job) for unit in units)
            results = self.workers.train(self.featuriser, (self.recipe.tagger, self.tagger), tasks)
            with progress("Training on the cluster", len(units)) as advance:
                for unit, (result, late) in zip(units, results, strict=True):
                    self._keep(unit, result | {"cut": result["cut"] | self.featuriser.cut}, late)
                    advance(1)
        elif len(units) == 1:
            fold = self.study.split.names[units[0].fold or 0]
            self._do(
                units[0],
                replace(job, label=f"Training the {units[0].member.label} for fold {fold}"),
            )
        elif units:
            self._side_by_side(units, job)

    def do_in_time(self, units: Sequence[Unit], job: Job) -> bool:
        """For work that a fit can do without: False if the deadline came before all was done."""
        at_once = len(units) if math.isinf(job.deadline) else cores()
        for start in range(0, len(units), at_once):
            if job.is_late:
                return False
            self.do_all(units[start : start + at_once], job)
        return True

    def task(self, unit: Unit, job: Job) -> Task:
        wanted: dict[str, Ints] = {"held_out": np.flatnonzero(self.study.fold == unit.fold)}
        if unit.fold is not None and unit.share == 1:
            wanted["reference"] = self.study.reference
        if unit.member in self._teachers:
            wanted["unlabelled"] = self._unlabelled
        scales = [target.scales for target in self.study.ratings.targets]
        return Task(replace(unit.member), self._lesson(unit, job), scales, wanted, unit.ships)

    def _side_by_side(self, units: Sequence[Unit], job: Job) -> None:
        """Much of a head's work uses only one core, so several heads train at once."""
        threads = max(
            1, min(cores(), _MOST_THREADS, _ROWS_IN_FLIGHT // len(self.featuriser.inputs))
        )
        if any(unit.uses_torch for unit in units):  # it has one random generator for all threads
            threads = 1
        with (
            progress("Training heads", len(units)) as advance,
            threadpool_limits(cores() // threads, "blas"),
            ThreadPoolExecutor(threads) as pool,
        ):
            # Each in a copy of this thread's context, where the report's notes are collected.
            contexts = [copy_context() for _ in units]
            for _ in pool.map(lambda each, unit: each.run(self._do, unit, job), contexts, units):
                advance(1)

    def _do(self, unit: Unit, job: Job) -> None:
        checkpoint = self._file(unit).with_suffix(".checkpoint")
        result = self.task(unit, replace(job, checkpoint=checkpoint)).perform(self.featuriser)
        self._keep(unit, result, job.is_late)
        checkpoint.unlink(missing_ok=True)

    def _keep(self, unit: Unit, result: Tensors, late: bool) -> None:
        if late:
            self._cut_short.add(unit)
        write_tensors(self._file(unit), result)
        seal(self._file(unit))

    def read(self, unit: Unit, name: str) -> Floats:
        with safe_open(self._file(unit), "numpy") as result:
            array: Floats = result.get_tensor(name)
        return array

    def state(self, unit: Unit) -> Tensors:
        return part("state", load_file(self._file(unit)))

    def _lesson(self, unit: Unit, job: Job) -> Lesson:
        ratings, rows = self.study.ratings, self.study.split.rows_without(unit.fold)
        luck = np.random.default_rng(job.seed).permutation(self.study.group.max() + 1)
        rows = rows[
            luck[self.study.group[rows]] <= np.quantile(luck[self.study.group[rows]], unit.share)
        ]
        given = ratings.mean[rows]
        weights = ratings.weight[rows, None] * ~np.isnan(given)
        lesson = Lesson(rows, np.nan_to_num(given), weights, self.study.group[rows], job)
        if self.labels:
            lesson = lesson.distilled(self.labels[unit.fold], self._unlabelled)
        elif unit.member.settings.pseudo_labels:
            lesson = self._with_pseudo_labels(unit, lesson)
        return lesson.only(lesson.weights.sum(axis=1) > 0)

    def _with_pseudo_labels(self, unit: Unit, lesson: Lesson) -> Lesson:
        """They come only from finished units that never saw the fold that this one holds out."""
        units = (each for member in self._teachers for each in units_of(member, self.recipe.folds))
        teachers = [each for each in units if unit.fold in (each.fold, None) and self.is_done(each)]
        if not teachers:
            note(
                f"The {unit.member.label} has a fold with no teacher, and learns it from rated "
                "rows alone."
            )
            return lesson
        labels = np.mean([self.read(teacher, "unlabelled") for teacher in teachers], axis=0)
        weights = np.minimum(1, PSEUDO_SHARE * lesson.weights.sum(axis=0) / len(labels))
        return Lesson(
            np.append(lesson.rows, self._unlabelled),
            np.vstack([lesson.targets, labels]),
            np.vstack([lesson.weights, np.broadcast_to(weights, labels.shape)]),
            np.append(lesson.group, np.full(len(labels), -1)),
            lesson.job,
        )

    @cached_property
    def members(self) -> list[Member]:
        return list(map(self.member, self.recipe.members))

    def member(self, settings: AnyMember) -> Member:
        return Member(settings, self.study.inputs.schema, self.study.targets)

    @cached_property
    def _teachers(self) -> list[Member]:
        """Their plain mean makes pseudo-labels: blend weights would have seen every fold."""
        if self.labels or not len(self._unlabelled):
            return []
        others = [member for member in self.members if not member.settings.pseudo_labels]
        strong = [m for m in others if m.encoder and len(m.columns) == len(m.schema.texts)]
        return [*strong, *(m for m in others if not m.columns and m.schema.log)] or others

    @property
    def _unlabelled(self) -> Ints:
        return np.arange(len(self.study.fold), len(self.featuriser.inputs))

    def _file(self, unit: Unit) -> Path:
        member = unit.member
        depends_on = [member, *self._teachers] if member.settings.pseudo_labels else [member]
        return work_file(
            self.folder,
            unit.fold,
            unit.share,
            unit in self._cut_short,
            member in self._teachers,
            [each.settings.model_dump(exclude={"folds"}) for each in depends_on],
            [
                self.featuriser.encoders[each.encoder].encoder.fingerprint
                for each in depends_on
                if each.encoder
            ],
            self.featuriser.code_finder.identity,
            self._data_digest,
        )

    @cached_property
    def _data_digest(self) -> str:
        study, inputs = self.study, self.featuriser.inputs
        scales = [target.scales for target in study.ratings.targets]
        digest = hashlib.sha256(
            repr((self.recipe.seed, inputs.schema, study.targets, study.metric, scales)).encode()
        )
        for array in (
            *(
                study.ratings.mean,
                study.ratings.weight,
                study.group,
                study.fold,
                study.split.training,
            ),
            *(self.labels or {}).values(),
            *(inputs.numbers, inputs.categories, inputs.task),
            *([*h.events.arrays(), h.start, h.stop, h.moment] if (h := inputs.histories) else []),
        ):
            digest.update(array.tobytes())
        for texts in inputs.texts:
            for text in texts:
                digest.update(text.encode() + b"\xff")
        return digest.hexdigest()

"""Getting units trained: those that are not finished are assigned to the executor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from ordinate.arrays import Ints, batched
from ordinate.calibration.cross_fitting import Calibrator
from ordinate.controls import Controls
from ordinate.dataset.dataset import Dataset
from ordinate.features.store import FeatureStore
from ordinate.fitting.executor import Executor
from ordinate.fitting.finished_units import FinishedUnits, data_digest
from ordinate.fitting.soft_labels import (
    Labels,
    distilled,
    teachers_among,
    tied_to,
    with_pseudo_labels,
)
from ordinate.fitting.units import Assignment, Unit, units_of
from ordinate.members.member import Member
from ordinate.members.training_set import TrainingSet
from ordinate.progress import note
from ordinate.recipe import Recipe
from ordinate.threads import cores


@dataclass(frozen=True)
class Trainer:
    dataset: Dataset
    plan: Recipe
    store: FeatureStore
    """Of the rated rows, and then any unlabelled ones."""
    folder: Path
    executor: Executor
    labels: Labels | None = None
    """A teacher's, in distilling."""

    @property
    def calibrator(self) -> Calibrator:
        return Calibrator(self.dataset.ratings, self.dataset.metric, self.plan.decoding)

    @cached_property
    def finished(self) -> FinishedUnits:
        digest = data_digest(self.dataset, self.store, *(self.labels or {}).values())
        encoders = self.store.toolkit.encoders

        def describe(unit: Unit) -> object:
            members = [unit.member, *self._teachers] if unit.member.pseudo_labels else [unit.member]
            settings = [each.model_dump(exclude={"folds"}) for each in members]
            names = filter(None, (each.encoder_name for each in members))
            weights = [encoders[name].encoder.fingerprint for name in names]
            teaches = unit.member in self._teachers
            return digest, self.plan.seed, unit.fold, unit.share, teaches, settings, weights

        return FinishedUnits(self.folder, describe)

    def train(self, units: Sequence[Unit], controls: Controls) -> None:
        # Fold by fold, so that the time left is judged on every kind of member.
        pending = sorted((u for u in units if u not in self.finished), key=lambda u: str(u.fold))
        if pending:
            assign = partial(self._assignment, controls=controls)
            self.executor.run(self.store, pending, assign, self.finished.keep)

    def train_in_time(self, units: Sequence[Unit], controls: Controls) -> bool:
        """For work that a fit can do without: False if the deadline came before all was done."""
        at_once = len(units) if math.isinf(controls.deadline) else cores()
        for some in batched(units, at_once):
            if controls.is_late:
                return False
            self.train(some, controls)
        return True

    def _assignment(self, unit: Unit, controls: Controls) -> Assignment:
        dataset = self.dataset
        label = f"Training the {unit.member.label(dataset.inputs.schema)}"
        wanted: dict[str, Ints] = {}
        if unit.fold is not None:
            label += f" for fold {dataset.split.names[unit.fold]}"
            wanted["held_out"] = np.flatnonzero(dataset.fold == unit.fold)
            if unit.share == 1:
                wanted["reference"] = dataset.reference
        if unit.member in self._teachers:
            wanted["unlabelled"] = self._unlabelled
        checkpoint = self.finished.checkpoint(unit)
        controls = replace(controls, label=label, checkpoint=checkpoint, ships=unit.ships)
        examples = self._with_soft_labels(unit, unit.training_set(dataset, self.store, controls))
        if unit.fold is not None and examples.rows.max(initial=0) >= len(dataset.fold):
            tied = tied_to(unit.fold, dataset, self.store)
            examples = examples.only(~np.isin(examples.rows, tied))
        return Assignment(unit, examples.rated(), dataset.scales, wanted)

    def _with_soft_labels(self, unit: Unit, examples: TrainingSet) -> TrainingSet:
        if self.labels:
            return distilled(examples, self._unlabelled, self.labels[unit.fold])
        if not unit.member.pseudo_labels:
            return examples
        units = (each for member in self._teachers for each in units_of(member, self.plan.folds))
        fair = [each for each in units if unit.fold in (each.fold, None) and each in self.finished]
        if not fair:
            name = unit.member.label(self.dataset.inputs.schema)
            note(f"The {name} has a fold with no teacher, and learns it from rated rows alone.")
            return examples
        scores = [self.finished.read(each, "unlabelled") for each in fair]
        return with_pseudo_labels(examples, self._unlabelled, scores)

    @cached_property
    def _teachers(self) -> list[Member]:
        if self.labels or not len(self._unlabelled):
            return []
        return teachers_among(self.plan.members, self.dataset.inputs.schema)

    @property
    def _unlabelled(self) -> Ints:
        return np.arange(len(self.dataset.fold), self.store.inputs.table_rows)

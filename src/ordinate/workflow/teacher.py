"""A finished run as a teacher. Each fold's labels come from models that never saw that fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from ordinate.arrays import Floats, Mask, Tensors
from ordinate.decoders.calibration import calibrate
from ordinate.errors import OrdinateError
from ordinate.folds.split import Split
from ordinate.inference.model import Model
from ordinate.job import Job
from ordinate.members.member import Member
from ordinate.progress import progress
from ordinate.recipe import Folded, Recipe
from ordinate.store.run_folder import ratings_in, read_scored
from ordinate.tables.frames import Source
from ordinate.tables.read import read_table
from ordinate.tables.table import plain
from ordinate.workflow.calibrate import fit_calibrations
from ordinate.workflow.study import Study, expected_columns
from ordinate.workflow.units import Unit
from ordinate.workflow.workshop import Workshop

_LEAST_NEW = 0.9
"""Short texts recur by chance, so a table counts as new where this share of its rows are."""


@dataclass(frozen=True)
class Teaching:
    labels: dict[int | None, Floats]
    """By the fold that is held out, the teacher's estimates for every row, rated or not."""
    rated: Floats
    """Its ratings of the rated rows, by models that never saw them; NaN where there are none."""


@dataclass(frozen=True)
class Teacher:
    model: Model
    scored: pl.DataFrame
    recipe: Recipe

    @classmethod
    def of(cls, model: Model, table: Source, recipe: Recipe) -> Self:
        scored, columns = read_scored(model.engine.saved.folder.parent), recipe.columns
        if columns.fold and not read_table(table, recipe.reading, expected_columns(columns)).find(
            columns.fold
        ):
            recipe = recipe.override({"folds": recipe.folds})
        return cls(model, scored, recipe)

    def on_its_folds(self, study: Study) -> Study:
        """The teacher's own table keeps the folds that it had, however those were dealt."""
        if not self._learned_from(study):
            return study
        return replace(
            study, split=Split.of(study.ties, self.scored["fold"].to_numpy(), study.split.names)
        )

    def _learned_from(self, study: Study) -> bool:
        human = ratings_in(self.scored, "human", self.model.targets)
        return self.scored["inputs"].equals(study.digests()["inputs"]) and np.array_equal(
            human, study.ratings.mean, equal_nan=True
        )

    def teach(self, workshop: Workshop, job: Job) -> Teaching:
        if self._learned_from(workshop.study):
            return self._of_its_own_rows(workshop, job)
        scored, digests = self.scored, workshop.study.digests()
        known = pl.concat(scored.select(pl.col(pl.Binary))).drop_nulls().implode()
        new = (
            ~digests.select(pl.any_horizontal(pl.all().is_in(known).fill_null(False)))
            .to_series()
            .to_numpy()
        )
        if new.mean() < _LEAST_NEW:
            raise OrdinateError(
                f"The run learned from {(~new).sum():,} of these {len(new):,} rows, or from their "
                "groups, so the student could not be scored fairly.\n"
                "Give the very table that it was fitted on, with the same ratings, or rated rows "
                "that it never saw."
            )
        return self._of_new_rows(workshop, new)

    def _of_new_rows(self, workshop: Workshop, new: Mask) -> Teaching:
        study, schema, inputs = workshop.study, self.model.schema, workshop.featuriser.inputs
        if (inputs.schema.numbers, study.targets, set(map(plain, inputs.schema.tasks))) != (
            schema.numbers,
            self.model.targets,
            set(map(plain, schema.tasks)),
        ):
            raise OrdinateError(
                "This table's targets, tasks or kinds of feature differ from the run's.\n"
                "Give rows of the same kind, from every task."
            )
        places = np.array(
            [list(map(plain, schema.tasks)).index(plain(name)) for name in inputs.schema.tasks]
        )
        predictions = self.model.engine.predict(
            self.model.engine.featurise(replace(inputs, schema=schema, task=places[inputs.task]))
        )
        labels: dict[int | None, Floats] = dict.fromkeys(
            [*range(self.recipe.folds), None], predictions.raw
        )
        return Teaching(labels, np.where(new[:, None], predictions.rated[: len(new)], np.nan))

    def _of_its_own_rows(self, workshop: Workshop, job: Job) -> Teaching:
        """A model keeps each network's folds. Its heads are cheap, and are trained again."""
        study, engine, featuriser = workshop.study, self.model.engine, workshop.featuriser
        featuriser.code_finder = engine.code_finder
        rows, folds = np.arange(len(featuriser.inputs)), range(self.recipe.folds)
        scores = np.full(
            (len(folds), len(rows), len(study.targets), len(engine.members)), np.nan, np.float32
        )
        for place, (member, saved) in enumerate(
            zip(engine.members, engine.saved.states, strict=True)
        ):
            member.learner.prepare(featuriser)
            with progress(f"Labelling with the {member.label}", len(folds)) as advance:
                for fold in folds:
                    if state := _state_without(fold, member, saved, workshop, job):
                        scores[fold, ..., place] = member.predict(featuriser, rows, state)
                    advance(1)
        held_out = scores[study.fold, np.arange(len(study.fold))]
        labels: dict[int | None, Floats] = {None: engine.predict(featuriser).raw}
        for fold in folds:
            able = np.isfinite(scores[fold, 0, 0])
            labels[fold] = np.full(scores.shape[1:3], np.nan)
            if able.any():
                blends = fit_calibrations(
                    held_out[..., able],
                    study.ratings,
                    "rmse",
                    self.recipe.decoding,
                    study.split.training[fold],
                )
                labels[fold] = calibrate(
                    blends, scores[fold][..., able], featuriser.inputs.task
                ).raw
        return Teaching(labels, ratings_in(self.scored, "model", study.targets))


def _state_without(
    fold: int, member: Member, saved: Sequence[Tensors], workshop: Workshop, job: Job
) -> Tensors | None:
    if isinstance(member.settings, Folded):
        assert isinstance(member.settings.folds, tuple)
        return dict(zip(member.settings.folds, saved, strict=True)).get(fold + 1)
    plainly = replace(member, settings=member.settings.model_copy(update={"pseudo_labels": False}))
    task = workshop.task(Unit(plainly, fold), job)
    return member.train(workshop.featuriser, task.lesson, task.scales)

"""A finished run as a teacher. Each fold's labels come from models that never saw that fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from ordinate.arrays import Floats, Mask, Tensors
from ordinate.calibration.calibration import calibrate
from ordinate.calibration.cross_fitting import Calibrator
from ordinate.controls import Controls
from ordinate.dataset.dataset import Dataset
from ordinate.errors import OrdinateError
from ordinate.features.store import FeatureStore
from ordinate.fitting.soft_labels import Labels
from ordinate.fitting.units import Unit
from ordinate.folds.split import Split
from ordinate.inputs.inputs import Inputs
from ordinate.io.read import read_table
from ordinate.members.member import Folded, Member, announce
from ordinate.model.runtime import Runtime
from ordinate.progress import progress
from ordinate.ratings.targets import expected_columns
from ordinate.recipe import Recipe
from ordinate.settings.requests import CompressRequest
from ordinate.storage.run_folder import ratings_in
from ordinate.tables.table import plain

_LEAST_NEW = 0.9
"""Short texts recur by chance, so a table counts as new where this share of its rows are."""


class Teaching(NamedTuple):
    labels: Labels
    rated: Floats
    """Its ratings of the rated rows, by models that never saw them; NaN where there are none."""


@dataclass(frozen=True)
class Teacher:
    runtime: Runtime
    scored: pl.DataFrame
    """Its run's record of the rows that it learned from."""

    def recipe_for(self, request: CompressRequest) -> Recipe:
        """Its own, without a column of folds that the table lacks."""
        recipe = self.runtime.spec.recipe
        recipe = recipe.changed(reading=recipe.reading.overridden_by(request.reading))
        if fold := recipe.columns.fold:
            table = read_table(request.table, recipe.reading, expected_columns(recipe.columns))
            if not table.find(fold):
                return recipe.changed(columns=recipe.columns.changed(fold=None))
        return recipe

    def on_its_folds(self, dataset: Dataset) -> Dataset:
        """The teacher's own table keeps the folds that it had, however those were dealt."""
        if not self._learned_from(dataset):
            return dataset
        split = Split.of(dataset.ties, self.scored["fold"].to_numpy(), dataset.split.names)
        return replace(dataset, split=split)

    def teach(self, dataset: Dataset, store: FeatureStore) -> Teaching:
        if self._learned_from(dataset):
            labels = self._labels_by_fold(dataset, store)
            return Teaching(labels, ratings_in(self.scored, "model", dataset.targets))
        is_new = self._new_rows(dataset)
        predictions, _ = self.runtime.predict(self.runtime.features(self._as_its_own(store)))
        folds = [*range(len(dataset.split.names)), None]
        rated = np.where(is_new[:, None], predictions.rated[: len(is_new)], np.nan)
        return Teaching(dict.fromkeys(folds, predictions.raw), rated)

    def _learned_from(self, dataset: Dataset) -> bool:
        human = ratings_in(self.scored, "human", self.runtime.spec.targets)
        same_texts = self.scored["inputs"].equals(dataset.digests()["inputs"])
        return same_texts and np.array_equal(human, dataset.ratings.mean, equal_nan=True)

    def _new_rows(self, dataset: Dataset) -> Mask:
        """Those that share no text and no group with a row that it learned from."""
        known = pl.concat(self.scored.select(pl.col(pl.Binary))).drop_nulls().implode()
        is_known = pl.any_horizontal(pl.all().is_in(known).fill_null(False))
        is_new = ~dataset.digests().select(is_known).to_series().to_numpy()
        if is_new.mean() < _LEAST_NEW:
            raise OrdinateError(
                f"The run learned from {(~is_new).sum():,} of these {len(is_new):,} rows, or from "
                "their groups, so the student could not be scored fairly.\nGive the very table "
                "that it was fitted on, with the same ratings, or rated rows that it never saw."
            )
        return is_new

    def _as_its_own(self, store: FeatureStore) -> Inputs:
        """Another table's inputs, with the tasks in the teacher's order."""
        spec = self.runtime.spec
        inputs = store.inputs
        known = list(map(plain, spec.inputs.tasks))
        tasks = list(map(plain, inputs.schema.tasks))
        same_columns = (inputs.schema.numbers, store.targets) == (spec.inputs.numbers, spec.targets)
        if not same_columns or set(tasks) != set(known):
            raise OrdinateError(
                "This table's targets, tasks or kinds of feature differ from the run's.\n"
                "Give rows of the same kind, from every task."
            )
        places = np.array([known.index(name) for name in tasks])
        return replace(inputs, schema=spec.inputs, task=places[inputs.task])

    def _labels_by_fold(self, dataset: Dataset, store: FeatureStore) -> Labels:
        """Each fold's members are blended by weights that never saw that fold either."""
        recipe = self.runtime.spec.recipe
        calibrator = Calibrator(dataset.ratings, "rmse", recipe.decoding)
        announce(recipe.members, store)
        trained_members = zip(recipe.members, self.runtime.saved.states, strict=True)
        scores = np.stack([self._scores(dataset, store, *each) for each in trained_members], axis=3)
        held_out = scores[dataset.fold, np.arange(len(dataset.fold))]
        labels: dict[int | None, Floats] = {None: self.runtime.predict(store)[0].raw}
        for fold, training in enumerate(dataset.split.training):
            trained = np.isfinite(scores[fold, 0, 0])
            labels[fold] = np.full(scores.shape[1:3], np.nan)
            if trained.any():
                blends = calibrator.fit(held_out[..., trained], training)
                labels[fold] = calibrate(blends, scores[fold][..., trained], store.inputs.task).raw
        return labels

    def _scores(
        self, dataset: Dataset, store: FeatureStore, member: Member, saved: Sequence[Tensors]
    ) -> Floats:
        """[folds, rows, targets], by its model without each fold; NaN where it has none.

        A run keeps each network's folds. Its heads are cheap, and are trained again.
        """
        rows = np.arange(len(store.inputs))
        folds = range(len(dataset.split.names))
        scores = np.full((len(folds), len(rows), len(store.targets)), np.nan, np.float32)
        controls = Controls(self.runtime.spec.recipe.seed)
        member.prepare(store)
        what = f"Labelling with the {member.label(store.inputs.schema)}"
        with progress(what, len(folds)) as advance:
            for fold in folds:
                if isinstance(member, Folded):
                    state = dict(zip(member.held_out, saved, strict=True)).get(fold)
                else:
                    examples = Unit(member, fold).training_set(dataset, store, controls).rated()
                    state = member.train(store, examples, dataset.scales)
                if state:
                    scores[fold] = member.predict(store, rows, state)
                advance(1)
        return scores

"""A finished run as a teacher. Each fold's labels come from models that never saw that fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from ordinate.arrays import Floats, Ints, Mask, Tensors
from ordinate.calibration.calibration import calibrate
from ordinate.calibration.cross_fitting import Calibrator
from ordinate.controls import Controls
from ordinate.dataset.dataset import Dataset
from ordinate.errors import OrdinateError, quoted
from ordinate.features.store import FeatureStore
from ordinate.fitting.soft_labels import Labels
from ordinate.fitting.units import Unit
from ordinate.folds.split import Split
from ordinate.io.read import read_table
from ordinate.members.member import Folded, Member, announce
from ordinate.model.runtime import Runtime
from ordinate.progress import progress
from ordinate.ratings.ratings import Target
from ordinate.ratings.targets import expected_columns
from ordinate.recipe import Recipe
from ordinate.scale import Scale
from ordinate.settings.requests import CompressRequest
from ordinate.settings.sections import Metric
from ordinate.storage.run_folder import ratings_in, read_known, read_scored
from ordinate.tables.names import plain

_LEAST_NEW = 0.9
"""Short texts recur by chance, so a table counts as new where this share of its rows are."""

_MOST_BEYOND = 0.1
_LEAST_SPAN = 1 / 3
"""A table is on another scale if more of its ratings lie beyond the run's, or they span less."""


class Teaching(NamedTuple):
    labels: Labels
    rated: Floats
    """Its ratings of the rated rows, by models that never saw them; NaN where there are none."""


@dataclass(frozen=True)
class Teacher:
    runtime: Runtime
    scored: pl.DataFrame
    """Its run's record of the rows that it learned from."""
    known: pl.Series
    """The hashes of those rows' texts and groups, and of any that its own teachers had."""

    @classmethod
    def of(cls, runtime: Runtime) -> Self:
        folder = runtime.saved.folder
        run = folder.parent if folder.name == "model" else folder
        scored = read_scored(run)
        return cls(runtime, scored, read_known(run, scored))

    def recipe_for(self, request: CompressRequest) -> Recipe:
        """Its own, without a column of folds that the table lacks, or of only one cohort."""
        recipe = self.runtime.spec.recipe
        recipe = recipe.changed(reading=recipe.reading.overridden_by(request.reading))
        columns = recipe.columns
        if name := columns.fold or next(iter(columns.cohorts), None):
            table = read_table(request.table, recipe.reading, expected_columns(columns))
            if not table.find(name) or (columns.forward and table.keys(name).n_unique() == 1):
                return recipe.changed(columns=columns.changed(fold=None, forward=None))
        return recipe

    def on_its_terms(self, dataset: Dataset) -> Dataset:
        """Its own table keeps the folds that it had. Another must suit it, and takes its scales."""
        if self._learned_from(dataset):
            if dataset.split.is_forward:
                return dataset
            split = Split.of(dataset.ties, self.scored["fold"].to_numpy(), dataset.split.names)
            return replace(dataset, split=split)
        self._new_rows(dataset)
        places = self._task_places(dataset)
        ratings = dataset.ratings
        own = zip(*(self.runtime.spec.calibrations[place] for place in places), strict=True)
        scales = ([each.decoder.scale for each in by_task] for by_task in own)
        targets = (
            _on_scales(*each, ratings.task) for each in zip(ratings.targets, scales, strict=True)
        )
        return replace(dataset, ratings=replace(ratings, targets=tuple(targets)))

    def teach(self, dataset: Dataset, store: FeatureStore) -> Teaching:
        if self._learned_from(dataset):
            labels = self._labels_by_fold(dataset, store)
            return Teaching(labels, ratings_in(self.scored, "model", dataset.targets))
        is_new = self._new_rows(dataset)
        task = self._task_places(dataset)[store.inputs.task]
        inputs = replace(store.inputs, schema=self.runtime.spec.inputs, task=task)
        predictions, _ = self.runtime.predict(self.runtime.features(inputs))
        folds = [*range(len(dataset.split.names)), None]
        rated = np.where(is_new[:, None], predictions.rated[: len(is_new)], np.nan)
        return Teaching(dict.fromkeys(folds, predictions.raw), rated)

    def _learned_from(self, dataset: Dataset) -> bool:
        human = ratings_in(self.scored, "human", self.runtime.spec.targets)
        same_texts = self.scored["inputs"].equals(dataset.digests()["inputs"])
        return same_texts and np.array_equal(human, dataset.ratings.mean, equal_nan=True)

    def _new_rows(self, dataset: Dataset) -> Mask:
        """Those that share no text and no group with a row that it learned from."""
        is_known = pl.any_horizontal(pl.all().is_in(self.known.implode()).fill_null(False))
        is_new = ~dataset.digests().select(is_known).to_series().to_numpy()
        if is_new.mean() < _LEAST_NEW:
            raise OrdinateError(
                f"The run, or a teacher of it, learned from {(~is_new).sum():,} of these "
                f"{len(is_new):,} rows or from their groups, so the student could not be scored "
                "fairly.\nGive the very table that it was fitted on, in the same order and with "
                "the same ratings, or rated rows that it never saw."
            )
        return is_new

    def _task_places(self, dataset: Dataset) -> Ints:
        """Of another table's tasks, among the teacher's."""
        spec, schema = self.runtime.spec, dataset.inputs.schema
        known = list(map(plain, spec.inputs.tasks))
        tasks = list(map(plain, schema.tasks))
        same_columns = (schema.numbers, dataset.targets) == (spec.inputs.numbers, spec.targets)
        same_texts = schema.chat_parts == spec.inputs.chat_parts
        if not (same_columns and same_texts) or set(tasks) != set(known):
            raise OrdinateError(
                "This table's targets, tasks or kinds of input differ from the run's.\n"
                "Give rows of the same kind, from every task."
            )
        return np.array([known.index(name) for name in tasks])

    def _labels_by_fold(self, dataset: Dataset, store: FeatureStore) -> Labels:
        """Each fold's members are blended by weights that never saw that fold either."""
        recipe = self.runtime.spec.recipe
        undecoded: Metric = "accuracy" if dataset.inputs.schema.pair else "rmse"
        calibrator = Calibrator(dataset.ratings, undecoded, recipe.decoding)
        task = store.inputs.of_rows(store.inputs.task)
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
                labels[fold] = calibrate(blends, scores[fold][..., trained], task).raw
        return labels

    def _scores(
        self, dataset: Dataset, store: FeatureStore, member: Member, saved: Sequence[Tensors]
    ) -> Floats:
        """[folds, rows, targets], by its model without each fold; NaN where it has none.

        A run keeps each network's folds. Its heads are cheap, and are trained again.
        """
        rows = np.arange(store.inputs.table_rows)
        folds = range(len(dataset.split.names))
        scores = np.full((len(folds), len(rows), len(store.targets)), np.nan, np.float32)
        controls = Controls(self.runtime.spec.recipe.seed)
        member.prepare(store)
        what = f"Labelling with the {member.label(store.inputs.schema)}"
        with progress(what, len(folds)) as advance:
            for fold in folds:
                if isinstance(member, Folded):
                    state = dict(zip(member.shipped, saved, strict=True)).get(fold)
                else:
                    examples = Unit(member, fold).training_set(dataset, store, controls).rated()
                    state = member.train(store, examples, dataset.scales)
                if state:
                    scores[fold] = member.predict(store, rows, state)
                advance(1)
        return scores


def _on_scales(target: Target, scales: list[Scale], task: Ints) -> Target:
    """A new table's target, with a teacher's scale in each task whose ratings all lie on it."""
    low, high = np.array([(each.low, each.high) for each in scales])[task[target.items]].T
    is_beyond = (target.ratings < low) | (target.ratings > high)
    is_narrow = np.ptp(target.range) < _LEAST_SPAN * (high.max() - low.min())
    if is_beyond.mean() > _MOST_BEYOND or is_narrow:
        raise OrdinateError(
            f"The run rates {quoted(target.name)} from {low.min():g} to {high.max():g}, and this "
            f"table from {target.range[0]:g} to {target.range[1]:g}.\n"
            "Give ratings on the run's scale, and from all along it."
        )
    kept = [its if its.holds(own) else own for its, own in zip(scales, target.scales, strict=True)]
    return replace(target, scales=tuple(kept), is_inferred=target.is_inferred and kept != scales)

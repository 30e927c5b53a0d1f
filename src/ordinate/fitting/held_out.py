"""What each rated row gets from models, a blend and a decoder that never saw its fold."""

from dataclasses import dataclass, replace

import numpy as np

from ordinate.arrays import Mask
from ordinate.calibration.calibration import Calibrations, Predictions
from ordinate.dataset.dataset import Dataset
from ordinate.fitting.ensemble import Ensemble
from ordinate.fitting.trainer import Trainer
from ordinate.inputs.gaps import Gaps
from ordinate.model.blanks import without_basis
from ordinate.model.rules import apply_rules
from ordinate.outputs.columns import Rated
from ordinate.progress import note

_TINY_TASK = 15


@dataclass(frozen=True)
class HeldOut:
    rated: Rated
    unscored: Mask
    """[rows, targets]: no prediction, or not the kind of row that the score holds for."""
    unfamiliar: Mask
    unwritten: Mask
    """[rows, 1]: a first cohort, which no earlier model can rate. It is only cross-validated."""

    @property
    def evidence(self) -> Predictions:
        """Those that show how far estimates err."""
        return self.rated.predictions.without(self.unscored & ~self.unwritten)

    @property
    def scored(self) -> Predictions:
        return self.rated.predictions.without(self.unscored)


def held_out_ratings(
    trainer: Trainer, ensemble: Ensemble, calibrations: Calibrations, unfamiliar: Mask
) -> HeldOut:
    """The model's `calibrations` give only the scales, and say whether blank texts were rated."""
    dataset = trainer.dataset
    Gaps.of(dataset.inputs, ensemble.cut).note()
    predictions = trainer.calibrator.cross_fit(ensemble.filled, dataset.split)
    _note_tiny_tasks(dataset)
    rated = Rated(dataset.inputs, dataset.targets, calibrations, predictions)
    predictions = apply_rules(trainer.plan.rules, dataset.ratings.items, rated)
    skipped = np.isnan(ensemble.filled.sum(axis=2))
    if count := (skipped[:, 0] & ~dataset.split.straddling).sum():
        note(f"{count:,} rows are in folds that no member held out, and are not scored.")
    baseless = dataset.inputs.either(without_basis(calibrations, dataset.inputs))
    predictions = predictions.without(skipped | baseless)
    unscored = skipped | ~dataset.split.scored[:, None]
    unwritten = ~dataset.split.scored[:, None] & dataset.split.is_forward
    return HeldOut(replace(rated, predictions=predictions), unscored, unfamiliar, unwritten)


def _note_tiny_tasks(dataset: Dataset) -> None:
    ratings = dataset.ratings
    is_tiny = len(ratings.tasks) > 1 and len(ratings.task) < _TINY_TASK * len(ratings.tasks)
    if is_tiny and dataset.metric != "spearman" and any(t.is_inferred for t in ratings.targets):
        note(
            "Tasks this small seldom show their whole scale, and the model rates only within what "
            "each shows. If they share one scale, give it with --levels."
        )

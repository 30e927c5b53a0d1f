"""What each rated row gets from models, a blend and a decoder that never saw its fold."""

from dataclasses import dataclass, replace

import numpy as np

from ordinate.arrays import Mask
from ordinate.calibration.calibration import Calibrations, Predictions
from ordinate.fitting.ensemble import Ensemble
from ordinate.fitting.trainer import Trainer
from ordinate.inputs.gaps import Gaps
from ordinate.model.blanks import without_basis
from ordinate.model.rules import apply_rules
from ordinate.outputs.columns import Rated
from ordinate.progress import note


@dataclass(frozen=True)
class HeldOut:
    rated: Rated
    unscored: Mask
    """[rows, targets]: no prediction, or not the kind of row that the score holds for."""
    unfamiliar: Mask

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
    rated = Rated(dataset.inputs, dataset.targets, calibrations, predictions)
    predictions = apply_rules(trainer.plan.rules, dataset.ratings.items, rated)
    skipped = np.isnan(ensemble.filled.sum(axis=2))
    if count := skipped[:, 0].sum():
        note(f"{count:,} rows are in folds that no member held out, and are not scored.")
    predictions = predictions.without(skipped | without_basis(calibrations, dataset.inputs))
    unscored = skipped | ~dataset.split.scored[:, None]
    return HeldOut(replace(rated, predictions=predictions), unscored, unfamiliar)

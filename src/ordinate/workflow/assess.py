"""A fit's out-of-fold predictions and their figures."""

import numpy as np
import polars as pl

from ordinate.arrays import Floats
from ordinate.decoders.calibration import Predictions
from ordinate.inference.columns import prediction_columns
from ordinate.inference.rules import apply_rules
from ordinate.progress import note
from ordinate.recipe import Decoding
from ordinate.store.model_folder import Blueprint
from ordinate.tables.inputs import Gaps
from ordinate.workflow.calibrate import cross_fit
from ordinate.workflow.ensemble import Ensemble
from ordinate.workflow.scoring import Json, Scorer
from ordinate.workflow.study import Study


def assess(study: Study, blueprint: Blueprint, ensemble: Ensemble) -> tuple[pl.DataFrame, Json]:
    """The contents of oof.csv and of metrics.json."""
    ratings, recipe, calibrations = study.ratings, blueprint.recipe, blueprint.calibrations
    Gaps.of(study.inputs, ensemble.cut).note()
    scores = ensemble.filled
    predictions = cross_fit(scores, ratings, study.fold, study.metric, recipe.decoding)
    predictions = apply_rules(
        recipe.rules, study.targets, calibrations, ratings.items, ratings.task, predictions
    )
    unscored = np.isnan(scores.sum(axis=2))
    if unscored.any():
        note(
            f"{unscored[:, 0].sum():,} rows are in folds that no member held out, and are not "
            "scored."
        )
    predictions = Predictions(predictions.raw, np.where(unscored, np.nan, predictions.rated))
    columns = prediction_columns(study.targets, calibrations, predictions)
    scorer = Scorer(ratings, study.group, study.metric)
    baseline = np.where(unscored, np.nan, _length_alone(study, recipe.decoding))
    weights = np.mean(
        [each.blend.weights for by_target in calibrations for each in by_target], axis=0
    )
    members = [
        {
            "name": member.label,
            "raw": scorer.raw_score(ensemble.scores[..., place]),
            "weight": float(weights[place]),
        }
        for place, member in enumerate(ensemble.members)
    ]
    counts = {"rows": len(study.fold), "groups": int(study.group.max()) + 1, "folds": recipe.folds}
    metrics = scorer.metrics(predictions, baseline=baseline) | counts | {"members": members}
    return pl.DataFrame([study.ids, study.fold_names[study.fold], *columns]), metrics


def _length_alone(study: Study, decoding: Decoding) -> Floats:
    """Out-of-fold ratings from nothing but the inputs' lengths: what a model has to beat."""
    lengths = np.log1p(study.inputs.lengths())
    lengths = lengths if lengths.size else np.zeros((len(study.fold), 1))
    # A blend's weights cannot be negative, so offer each length with both signs.
    scores = (
        np.hstack([lengths, -lengths])[:, None] * np.nanstd(study.ratings.mean, axis=0)[:, None]
    )
    decoding = decoding.model_copy(update={"blend": "stack"})
    return cross_fit(scores, study.ratings, study.fold, study.metric, decoding).rated

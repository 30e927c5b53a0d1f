"""A fit's out-of-fold predictions and their figures."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ordinate.arrays import Floats, Mask
from ordinate.decoders.calibration import Calibrations, Predictions, calibrate
from ordinate.decoders.spread import Spreads, Uncertainty, fit_spreads
from ordinate.inference.blanks import without_basis
from ordinate.inference.columns import prediction_columns
from ordinate.inference.flags import UNCERTAIN_SHARE, row_flags
from ordinate.inference.rules import apply_rules
from ordinate.job import Job
from ordinate.progress import note
from ordinate.recipe import Decoding, Recipe
from ordinate.tables.inputs import Gaps
from ordinate.trust.diagnosis import diagnose
from ordinate.trust.review import doubtful_ratings, referrals
from ordinate.trust.scorer import Json, Scorer
from ordinate.workflow.calibrate import cross_blend, cross_fit
from ordinate.workflow.ensemble import Ensemble
from ordinate.workflow.study import Study


@dataclass(frozen=True)
class Assessment:
    scored: pl.DataFrame
    oof: pl.DataFrame
    review: pl.DataFrame
    metrics: Json
    spreads: Spreads
    doubt_limit: float


def assess(
    study: Study,
    recipe: Recipe,
    calibrations: Calibrations,
    ensemble: Ensemble,
    unfamiliar: Mask,
    job: Job,
) -> Assessment:
    ratings, inputs = study.ratings, study.inputs
    Gaps.of(inputs, ensemble.cut).note()
    predictions = cross_fit(ensemble.filled, ratings, study.split, study.metric, recipe.decoding)
    predictions = apply_rules(
        recipe.rules, study.targets, calibrations, ratings.items, ratings.task, predictions
    )
    unscored = np.isnan(ensemble.filled.sum(axis=2))
    if unscored.any():
        note(
            f"{unscored[:, 0].sum():,} rows are in folds that no member held out, and are not "
            "scored."
        )
    predictions = predictions.without(unscored | without_basis(calibrations, inputs))
    columns = prediction_columns(study.targets, calibrations, predictions)
    unscored |= ~study.split.scored[:, None]
    predictions = predictions.without(unscored)

    scorer = Scorer(ratings, study.group, study.metric, cross_validated=True)
    lengths = inputs.lengths()
    baseline = np.where(unscored, np.nan, _length_alone(study, recipe.decoding))
    rated_length = lengths[:, len(inputs.texts) - 1] if lengths.size else None
    metrics = diagnose(scorer, predictions, study.subgroups, rated_length, baseline=baseline)
    metrics |= {
        "rows": len(study.fold),
        "groups": int(study.group.max()) + 1,
        "folds": recipe.folds,
    }
    metrics |= {"length_unit": "characters" if inputs.texts else "events"}
    metrics |= {"members": _members(study, recipe, calibrations, ensemble, scorer, job)}

    doubts, errors = _cross_fitted_doubts(study, calibrations, predictions)
    flags = row_flags(inputs, ensemble.cut, unfamiliar, doubts > _doubt_limit(doubts))
    metrics |= referrals(scorer, predictions.rated, doubts, flags)
    spreads, shipped = (
        fit_spreads(predictions, ratings),
        calibrate(calibrations, ensemble.filled, ratings.task),
    )
    limit = _doubt_limit(Uncertainty(spreads, calibrations).doubts(shipped, ratings.task))
    named = [
        name
        for name in recipe.columns.group
        if ratings.items.find(name) not in (None, study.ids.name)
    ]
    about = pl.DataFrame([study.ids, *(ratings.items.keys(name) for name in dict.fromkeys(named))])
    review = doubtful_ratings(
        ratings, about, predictions, errors, inputs.texts[-1] if inputs.texts else None
    )
    oof = pl.DataFrame([study.ids, study.split.names[study.fold], *columns])
    return Assessment(_scored(study, predictions), oof, review, metrics, spreads, limit)


def _doubt_limit(doubts: Floats) -> float:
    return float(np.quantile(doubts, 1 - UNCERTAIN_SHARE)) + 1e-9


def _scored(study: Study, predictions: Predictions) -> pl.DataFrame:
    ratings, name = study.ratings, study.ids.name
    ids = ratings.items.keys(name) if ratings.items.find(name) else study.ids.cast(pl.String)
    return pl.DataFrame(
        {"id": ids.fill_null(""), "fold": study.fold}
        | study.digests().to_dict()
        | {"group": study.group, "task": ratings.task, "weight": ratings.weight}
        | {f"human:{t}": each for t, each in zip(study.targets, ratings.mean.T, strict=True)}
        | {f"model:{t}": each for t, each in zip(study.targets, predictions.rated.T, strict=True)}
    )


def _members(
    study: Study,
    recipe: Recipe,
    calibrations: Calibrations,
    ensemble: Ensemble,
    scorer: Scorer,
    job: Job,
) -> list[Json]:
    """Each member alone, and what the blend of all loses without it if there is time."""
    weights = np.mean(
        [each.blend.weights for by_target in calibrations for each in by_target], axis=0
    )

    decoding = recipe.decoding

    def raw_score(raw: Floats) -> float | None:
        return scorer.raw_score(np.where(study.split.scored[:, None], raw, np.nan))

    def blended(scores: Floats) -> float | None:
        return raw_score(cross_blend(scores, study.ratings, study.split, study.metric, decoding))

    several = len(ensemble.members) > 1 and not job.is_late
    return [
        {
            "name": member.label,
            "raw": raw_score(ensemble.scores[..., place]),
            "raw_without": blended(np.delete(ensemble.filled, place, axis=2)) if several else None,
            "weight": float(weights[place]),
        }
        for place, member in enumerate(ensemble.members)
    ]


def _cross_fitted_doubts(
    study: Study, calibrations: Calibrations, predictions: Predictions
) -> tuple[Floats, Floats]:
    """Each row's doubt and usual errors, by spreads that never saw its fold."""
    doubts, errors = np.empty(len(study.fold)), np.empty(predictions.raw.shape)
    for fold in np.unique(study.fold):
        held = study.fold == fold
        others = replace(predictions, rated=np.where(held[:, None], np.nan, predictions.rated))
        uncertainty = Uncertainty(fit_spreads(others, study.ratings), calibrations)
        own = Predictions(predictions.raw[held], predictions.rated[held]), study.ratings.task[held]
        doubts[held], errors[held] = uncertainty.doubts(*own), uncertainty.errors(*own)
    return doubts, errors


def _length_alone(study: Study, decoding: Decoding) -> Floats:
    """Out-of-fold ratings from nothing but the inputs' lengths: what a model has to beat."""
    lengths = np.log1p(study.inputs.lengths())
    lengths = lengths if lengths.size else np.zeros((len(study.fold), 1))
    ratings = study.ratings.mean - np.nanmean(study.ratings.mean, axis=0)
    lengths = lengths - lengths.mean(axis=0)
    scores = lengths[:, None] * np.nanstd(ratings, axis=0)[:, None]
    # A blend's weights cannot be negative, so the other folds say which way each length points.
    for fold, rows in enumerate(study.split.training):
        trend = np.nan_to_num(ratings[rows]).T @ (lengths[rows] - lengths[rows].mean(axis=0))
        scores[study.fold == fold] *= np.where(trend < 0, -1, 1)
    decoding = decoding.model_copy(update={"blend": "stack"})
    return cross_fit(scores, study.ratings, study.split, study.metric, decoding).rated

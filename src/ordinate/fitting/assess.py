"""Judging a fit by its held-out predictions: the figures and tables of a run."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ordinate.arrays import Floats
from ordinate.calibration.calibration import Calibrations, Predictions
from ordinate.calibration.cross_fitting import Calibrator
from ordinate.calibration.spread import Uncertainty, fit_spreads
from ordinate.controls import Controls
from ordinate.dataset.dataset import Dataset
from ordinate.fitting.curve import learning_curve
from ordinate.fitting.ensemble import Ensemble
from ordinate.fitting.held_out import HeldOut
from ordinate.fitting.reliability import with_calibration
from ordinate.fitting.scope import with_scope
from ordinate.fitting.trainer import Trainer
from ordinate.model.flags import doubt_limit, row_flags
from ordinate.outputs.columns import OUT_OF_FOLD, output_columns
from ordinate.ratings.ids import joined
from ordinate.scoring.absence import with_histories
from ordinate.scoring.diagnosis import diagnose
from ordinate.scoring.pairs import diagnose_pairs
from ordinate.scoring.results import MemberScore, Metrics
from ordinate.scoring.review import doubtful_ratings, referrals
from ordinate.scoring.scorer import Scorer
from ordinate.settings.sections import Decoding


@dataclass(frozen=True)
class Assessment:
    scored: pl.DataFrame
    oof: pl.DataFrame
    review: pl.DataFrame
    metrics: Metrics


def assess(
    trainer: Trainer, ensemble: Ensemble, held_out: HeldOut, controls: Controls
) -> Assessment:
    dataset = trainer.dataset
    inputs = dataset.inputs
    predictions = held_out.scored
    calibrations = held_out.rated.calibrations
    scorer = Scorer(dataset.ratings, dataset.resampled, dataset.metric, cross_validated=True)
    doubts, errors = _cross_fitted_doubts(dataset, calibrations, held_out)
    uncertain = doubts > doubt_limit(doubts[dataset.split.scored])
    flags = row_flags(inputs, ensemble.cut, held_out.unfamiliar, uncertain)
    by_flag, by_share = referrals(scorer, predictions.rated, doubts, flags)
    weights = np.mean([each.blend.weights for task in calibrations for each in task], axis=0)
    metrics = _diagnosed(trainer, scorer, held_out).plus(
        rows=len(dataset.fold) // dataset.ratings.repeats,
        groups=dataset.group.max() + 1,
        folds=trainer.plan.folds,
        length_unit="characters" if inputs.texts else "events",
        members=_members(trainer, ensemble, weights, scorer, not controls.is_late),
        flags=by_flag,
        referral=by_share,
        learning_curve=learning_curve(trainer, ensemble.members, weights, controls),
    )
    metrics = with_calibration(metrics, dataset, held_out.evidence.raw)
    written = replace(
        held_out.rated, predictions=held_out.rated.predictions.without(held_out.unwritten)
    )
    folds = dataset.split.names[dataset.fold]
    oof = pl.DataFrame([*dataset.ids, folds, *output_columns(written, OUT_OF_FOLD)])
    metrics = with_scope(metrics, trainer, controls)
    return Assessment(
        _scored(dataset, predictions), oof, _review(trainer, predictions, errors), metrics
    )


def _review(trainer: Trainer, predictions: Predictions, errors: Floats) -> pl.DataFrame:
    """Each item once, by its last moment."""
    dataset = trainer.dataset
    inputs = dataset.inputs
    items = dataset.ratings.items
    last = dataset.ratings.last_moments
    shown = None, *map(items.find, dataset.ids.columns)
    named = [name for name in trainer.plan.columns.group if items.find(name) not in shown]
    about = pl.DataFrame([*dataset.ids, *map(items.keys, dict.fromkeys(named))])[last]
    names = [f"{name} (text)" for name in inputs.schema.rivals] or ["text"] * bool(inputs.texts)
    texts = {name: inputs.texts[-1][side :: len(names)][last] for side, name in enumerate(names)}
    ratings = dataset.ratings.once or dataset.ratings
    return doubtful_ratings(ratings, about, predictions.take(last), errors[last], texts)


def _diagnosed(trainer: Trainer, scorer: Scorer, held_out: HeldOut) -> Metrics:
    dataset = trainer.dataset
    if dataset.inputs.schema.pair:
        return diagnose_pairs(scorer, held_out.scored, dataset.subgroups, dataset.inputs)
    baseline = np.where(held_out.unscored, np.nan, _length_alone(dataset, trainer.plan.decoding))
    lengths = dataset.inputs.lengths()
    of_rated_text = lengths[:, len(dataset.inputs.texts) - 1] if lengths.size else None
    metrics = diagnose(
        scorer, held_out.scored, dataset.subgroups, of_rated_text, dataset.cuts, baseline
    )
    if dataset.inputs.histories:
        return with_histories(
            metrics, scorer, held_out.scored, dataset.inputs.histories.lengths > 0
        )
    return metrics


def _scored(dataset: Dataset, predictions: Predictions) -> pl.DataFrame:
    """scored.parquet: what `compare` and `compress` need of each row."""
    ratings = dataset.ratings
    items = ratings.items
    ids = joined(
        [items.keys(c.name) if items.find(c.name) else c.cast(pl.String) for c in dataset.ids]
    )
    columns = {"id": ids.fill_null(""), "fold": dataset.fold} | dataset.digests().to_dict()
    columns |= {"group": dataset.group, "task": ratings.task, "weight": ratings.weight}
    for whose, values in (("human", ratings.mean), ("model", predictions.rated)):
        columns |= {f"{whose}:{t}": each for t, each in zip(dataset.targets, values.T, strict=True)}
    return pl.DataFrame(columns)


def _members(
    trainer: Trainer, ensemble: Ensemble, weights: Floats, scorer: Scorer, has_time: bool
) -> list[MemberScore]:
    """Each member alone, and what the blend of all loses without it if there is time."""
    dataset = trainer.dataset
    several = len(ensemble.members) > 1 and has_time

    def raw_score(raw: Floats) -> float | None:
        return scorer.raw_score(np.where(dataset.split.scored[:, None], raw, np.nan))

    def without(place: int) -> Floats:
        scores = np.delete(ensemble.filled, place, axis=2)
        return trainer.calibrator.cross_blend(scores, dataset.split)

    return [
        MemberScore(
            name=member.label(dataset.inputs.schema),
            raw=raw_score(ensemble.scores[..., place]),
            raw_without=raw_score(without(place)) if several else None,
            weight=weights[place],
        )
        for place, member in enumerate(ensemble.members)
    ]


def _cross_fitted_doubts(
    dataset: Dataset, calibrations: Calibrations, held_out: HeldOut
) -> tuple[Floats, Floats]:
    """Each row's doubt and usual errors, by spreads that never saw its fold."""
    predictions = held_out.scored
    doubts = np.empty(len(dataset.fold))
    errors = np.empty(predictions.raw.shape)
    for fold, training in enumerate(dataset.split.training):
        held = dataset.fold == fold
        spreads = fit_spreads(held_out.evidence.without(~training[:, None]), dataset.ratings)
        uncertainty = Uncertainty(spreads, calibrations)
        own = predictions.take(held)
        doubts[held] = uncertainty.doubts(own, dataset.ratings.task[held])
        errors[held] = uncertainty.errors(own, dataset.ratings.task[held])
    return doubts, errors


def _length_alone(dataset: Dataset, decoding: Decoding) -> Floats:
    """Out-of-fold ratings from nothing but the inputs' lengths: what a model has to beat."""
    lengths = np.log1p(dataset.inputs.lengths())
    lengths = lengths if lengths.size else np.zeros((len(dataset.fold), 1))
    ratings = dataset.ratings.mean - np.nanmean(dataset.ratings.mean, axis=0)
    lengths = lengths - lengths.mean(axis=0)
    scores = lengths[:, None] * np.nanstd(ratings, axis=0)[:, None]
    # A blend's weights cannot be negative, so the other folds say which way each length points.
    for fold, rows in enumerate(dataset.split.training):
        trend = np.nan_to_num(ratings[rows]).T @ (lengths[rows] - lengths[rows].mean(axis=0))
        scores[dataset.fold == fold] *= np.where(trend < 0, -1, 1)
    calibrator = Calibrator(dataset.ratings, dataset.metric, decoding.changed(blend="stack"))
    return calibrator.cross_fit(scores, dataset.split).rated

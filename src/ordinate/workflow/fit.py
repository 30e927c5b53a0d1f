"""The whole of a fit: check, train, blend, decode, score, save, report."""

import os
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl

from ordinate.arrays import Floats, Tensors
from ordinate.decoders.calibration import Calibrations
from ordinate.encoders.device import choose_device
from ordinate.encoders.fetch import fetch_encoder
from ordinate.encoders.frozen import FrozenEncoder
from ordinate.encoders.vector_cache import VectorCache
from ordinate.files import as_json, write_text
from ordinate.inference.columns import prediction_columns
from ordinate.members.featuriser import Featuriser
from ordinate.members.member import Member
from ordinate.progress import collecting_notes, stopwatch
from ordinate.recipe import Recipe
from ordinate.report.page import render_report
from ordinate.store.model_folder import Blueprint, SavedModel, save_model
from ordinate.store.run_folder import METRICS, check_free, claim
from ordinate.tables.inputs import note_texts
from ordinate.tables.read import Source
from ordinate.tables.write import write_table
from ordinate.workflow.calibrate import cross_fit, fit_calibrations
from ordinate.workflow.plan import encoder_names, resolve
from ordinate.workflow.scoring import Json, Scorer
from ordinate.workflow.study import Study, prepare_study
from ordinate.workflow.units import Unit, Workshop


def fit_run(source: Source, recipe: Recipe, out: Path, encoder: str | None, device: str) -> None:
    elapsed = stopwatch()
    check_free(out)
    with collecting_notes() as notes:
        study = prepare_study(source, recipe)
        recipe = resolve(recipe, study, encoder)
        chosen = choose_device(device)
        encoders = {name: fetch_encoder(name) for name in encoder_names(recipe)}
        members = [Member(settings, study.inputs.schema) for settings in recipe.members]
        with claim(out) as work:
            with closing(VectorCache(Path(os.environ.get("ORDINATE_VECTORS") or work))) as cache:
                running = {name: FrozenEncoder(each, chosen) for name, each in encoders.items()}
                featuriser = Featuriser(study.inputs, running, cache)
                scores, states = _train(Workshop(study, featuriser, recipe.seed, work), members)
            calibrations = fit_calibrations(scores, study.ratings, study.metric, recipe.decoding)
            blueprint = Blueprint(
                recipe=recipe,
                inputs=study.inputs.schema,
                targets=study.targets,
                calibrations=calibrations,
            )
            save_model(out / "model", SavedModel(blueprint, encoders, states))
            write_text(out / "recipe.toml", recipe.to_toml())
            metrics = _assess(study, recipe, members, scores, calibrations, out)
            metrics |= {"notes": notes, "seconds": round(elapsed(), 1)}
            write_text(out / "report.html", render_report(metrics))
            write_text(out / METRICS, as_json(metrics))


def _train(workshop: Workshop, members: list[Member]) -> tuple[Floats, list[list[Tensors]]]:
    """Out-of-fold scores, [items, targets, members], and each member's states to ship."""
    study = workshop.study
    folds = range(len(study.fold_names))
    workshop.run([Unit(member, fold) for member in members for fold in (*folds, None)])
    scores = np.empty((*study.ratings.mean.shape, len(members)))
    for place, member in enumerate(members):
        for fold in folds:
            scores[study.fold == fold, :, place] = workshop.result(Unit(member, fold))["scores"]
    states = [workshop.result(Unit(member, None)) for member in members]
    cut = np.any([state.pop("cut") for state in states], axis=0)
    for name, texts, lost in zip(study.inputs.schema.texts, study.inputs.texts, cut.T, strict=True):
        note_texts(name, len(texts), texts.count(""), int(lost.sum()))
    return scores, [[state] for state in states]


def _assess(
    study: Study,
    recipe: Recipe,
    members: list[Member],
    scores: Floats,
    calibrations: Calibrations,
    out: Path,
) -> Json:
    """Write oof.csv, and return its figures."""
    predictions = cross_fit(scores, study.ratings, study.fold, study.metric, recipe.decoding)
    columns = prediction_columns(study.targets, calibrations, predictions)
    write_table(
        [pl.DataFrame([study.ids, study.fold_names[study.fold], *columns])], out / "oof.csv"
    )
    scorer = Scorer(study.ratings, study.group, study.metric)
    metrics = scorer.metrics(predictions, baseline=_length_alone(study, recipe))
    weights = np.mean(
        [each.blend.weights for by_target in calibrations for each in by_target], axis=0
    )
    return metrics | {
        "rows": len(study.fold),
        "groups": int(study.group.max()) + 1,
        "folds": len(study.fold_names),
        "members": [
            {
                "name": member.label,
                "raw": scorer.raw_score(scores[..., place]),
                "weight": float(weights[place]),
            }
            for place, member in enumerate(members)
        ],
    }


def _length_alone(study: Study, recipe: Recipe) -> Floats:
    """Out-of-fold ratings from nothing but the texts' lengths: what a model has to beat."""
    lengths = np.log1p([[len(text) for text in texts] for texts in study.inputs.texts]).T
    lengths = lengths if lengths.size else np.zeros((len(study.fold), 1))
    ratings = study.ratings.mean
    # A blend's weights cannot be negative, so offer each length with both signs.
    scores = np.hstack([lengths, -lengths])[:, None] * np.nanstd(ratings, axis=0)[:, None]
    decoding = recipe.decoding.model_copy(update={"blend": "stack"})
    return cross_fit(scores, study.ratings, study.fold, study.metric, decoding).rated

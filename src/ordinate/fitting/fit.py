"""The whole of a fit: check, plan, train, blend, decode, score, save, report."""

import math
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ordinate.calibration.calibration import calibrate
from ordinate.calibration.spread import Uncertainty, fit_spreads
from ordinate.controls import Controls
from ordinate.dataset.dataset import load_dataset, with_unlabelled
from ordinate.encoders.fetch import fetch_encoder
from ordinate.encoders.ranges import with_ranges
from ordinate.encoders.vector_cache import vectors_of_fits
from ordinate.features.store import FeatureStore
from ordinate.fitting.assess import Assessment, assess
from ordinate.fitting.budget import limit_in_seconds, scoring_seconds, tell_speed, within_budget
from ordinate.fitting.ensemble import Ensemble, train_ensemble
from ordinate.fitting.executor import Executor
from ordinate.fitting.held_out import HeldOut, held_out_ratings
from ordinate.fitting.plan import make_plan, requested_recipe
from ordinate.fitting.tagging import read_posts, trained_tagger
from ordinate.fitting.trainer import Trainer
from ordinate.io.write import write_table
from ordinate.model.blanks import knowing_blanks
from ordinate.model.familiarity import Familiarity
from ordinate.model.flags import doubt_limit
from ordinate.model.folder import ModelSpec, SavedModel, save_model
from ordinate.progress import collecting_notes
from ordinate.report.page import render_report
from ordinate.settings.requests import FitRequest
from ordinate.storage.files import as_json, write_text
from ordinate.storage.run_folder import METRICS, SCORED, check_free, claim

_TAGGER_SHARE = 0.25
_TRAINING_SHARE = 0.9
"""The shares of a time limit after which the tagger, and all training, stop."""


class Fitted(NamedTuple):
    model: SavedModel
    ensemble: Ensemble
    held_out: HeldOut


def fit_run(request: FitRequest, executor: Executor) -> None:
    start = time.monotonic()
    limit = math.inf if request.time_limit is None else limit_in_seconds(request.time_limit)
    recipe = requested_recipe(request, limit)
    unlabelled = recipe.unlabelled if request.unlabelled is None else request.unlabelled
    check_free(request.out)
    with collecting_notes() as notes:
        dataset = load_dataset(request.table, request.events, recipe)
        inputs = with_unlabelled(dataset, unlabelled, request.events, recipe.columns)
        plan = make_plan(recipe, dataset, request.encoder, executor.device, inputs)
        posts = read_posts(plan.tagger, plan.seed) if plan.tagger else []
        encoders = {
            name: with_ranges(fetch_encoder(name), executor.device) for name in plan.encoder_names
        }
        with claim(request.out) as work, vectors_of_fits(work) as cache:
            toolkit = executor.toolkit(encoders, cache)
            if plan.tagger:
                controls = Controls(plan.seed, deadline=start + _TAGGER_SHARE * limit)
                learned = trained_tagger(posts, plan.tagger, toolkit, work, controls)
                toolkit = replace(toolkit, tagger=(plan.tagger, learned))
            store = FeatureStore(inputs, dataset.targets, toolkit)
            trainer = Trainer(dataset, plan, store, work, executor)
            plan = within_budget(trainer, start + limit - time.monotonic())
            scoring = scoring_seconds(dataset, len(plan.members))
            controls = Controls(plan.seed, deadline=start + _TRAINING_SHARE * limit - scoring)
            trainer = replace(trainer, plan=plan)
            tell_speed(trainer)
            model, ensemble, held_out = fit_plan(trainer, controls, request.out)
            assessment = assess(trainer, ensemble, held_out, controls)
            write_run(model, assessment, notes=notes, seconds=round(time.monotonic() - start, 1))


def fit_plan(trainer: Trainer, controls: Controls, out: Path) -> Fitted:
    """Train the plan's members, and make a model of them."""
    dataset = trainer.dataset
    ratings = dataset.ratings
    ensemble = train_ensemble(trainer, controls)
    recipe = trainer.plan.with_members(ensemble.members)
    calibrations = knowing_blanks(trainer.calibrator.fit(ensemble.filled), dataset.inputs, ratings)
    familiarity = Familiarity.of(recipe, dataset.inputs.schema)
    familiar, unfamiliar = familiarity.learn(trainer.store, dataset.fold)
    held_out = held_out_ratings(trainer, ensemble, calibrations, unfamiliar)
    spreads = fit_spreads(held_out.scored, ratings)
    shipped = calibrate(calibrations, ensemble.filled, ratings.task)
    known = np.ones(len(dataset.fold), bool)
    raw = held_out.evidence.raw
    spec = ModelSpec(
        recipe=recipe,
        inputs=dataset.inputs.schema,
        targets=dataset.targets,
        calibrations=calibrations,
        spreads=spreads,
        doubt_limit=doubt_limit(Uncertainty(spreads, calibrations).doubts(shipped, ratings.task)),
        learned_from=dataset.file_digest,
        cuts=dataset.cuts,
        chances=[
            outcomes.learn(raw, ratings, place, known) if outcomes else ()
            for place, outcomes in enumerate(dataset.outcomes)
        ],
    )
    toolkit = trainer.store.toolkit
    encoders = {name: toolkit.encoders[name].encoder for name in recipe.encoder_names}
    tagger = toolkit.tagger[1] if recipe.tagger and toolkit.tagger else None
    model = SavedModel(spec, encoders, ensemble.states, tagger, familiar, out / "model")
    return Fitted(model, ensemble, held_out)


def write_run(model: SavedModel, assessment: Assessment, **more_metrics: object) -> None:
    out = model.folder.parent
    encoders = {name: "int8" if each.ranges else "floats" for name, each in model.encoders.items()}
    metrics = assessment.metrics.plus(encoders=encoders, **more_metrics)
    save_model(model)
    write_table([assessment.oof], out / "oof.csv")
    write_table([assessment.review], out / "review.csv")
    write_table([assessment.scored], out / SCORED)
    write_text(out / "recipe.toml", model.spec.recipe.to_toml())
    write_text(out / "report.html", render_report(metrics))
    write_text(out / METRICS, as_json(metrics.as_dict()))

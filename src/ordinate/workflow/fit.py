"""The whole of a fit: check, plan, train, blend, decode, score, save, report."""

import math
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ordinate.encoders.device import choose_device
from ordinate.encoders.fetch import fetch_encoder
from ordinate.encoders.folder import Encoder
from ordinate.encoders.frozen import FrozenEncoder
from ordinate.encoders.vector_cache import VectorCache
from ordinate.files import as_json, write_text
from ordinate.inference.blanks import knowing_blanks
from ordinate.job import Job
from ordinate.members.code_finder import code_finder
from ordinate.members.familiarity import Familiarity
from ordinate.members.featuriser import Featuriser
from ordinate.progress import collecting_notes, note
from ordinate.recipe import Device, Recipe
from ordinate.report.page import render
from ordinate.store.model_folder import Blueprint, SavedModel, save_model
from ordinate.store.run_folder import METRICS, SCORED, check_free, claim
from ordinate.tables.frames import Source
from ordinate.tables.inputs import Inputs, read_inputs
from ordinate.tables.log import read_log
from ordinate.tables.read import read_table
from ordinate.tables.write import write_table
from ordinate.trust.scorer import Json
from ordinate.workflow.assess import Assessment, assess
from ordinate.workflow.budget import seconds_in, within_budget
from ordinate.workflow.calibrate import fit_calibrations
from ordinate.workflow.cost import scoring_seconds
from ordinate.workflow.curve import learning_curve
from ordinate.workflow.ensemble import Ensemble, train_ensemble
from ordinate.workflow.plan import resolve, without_the_unused
from ordinate.workflow.scope import with_scope
from ordinate.workflow.study import Study, prepare_study
from ordinate.workflow.tagging import read_posts, trained_tagger
from ordinate.workflow.workshop import Workers, Workshop

_TAGGER_SHARE = 0.25
_TRAINING_SHARE = 0.9
"""The shares of a time limit after which the tagger, and all training, stop."""


@dataclass(frozen=True)
class Request:
    """What a fit is asked to do."""

    table: Source
    recipe: Recipe
    out: Path
    encoder: str | None
    unlabelled: Source | None
    device: str
    events: Source | None = None
    time_limit: str | float | None = None
    workers: Workers | None = None


def fit_run(request: Request) -> None:
    start, out, workers = time.monotonic(), request.out, request.workers
    limit = math.inf if request.time_limit is None else seconds_in(request.time_limit)
    check_free(out)
    with collecting_notes() as notes:
        device = choose_device("cpu" if workers else request.device)
        study = prepare_study(request.table, request.events, request.recipe)
        inputs, unlabelled = with_unlabelled(study, request), request.unlabelled is not None
        recipe = resolve(
            request.recipe,
            study,
            request.encoder,
            workers.device if workers else device,
            unlabelled,
        )
        posts = read_posts(recipe.tagger, recipe.seed) if recipe.tagger else []
        encoders = {name: fetch_encoder(name) for name in recipe.encoder_names}
        with open_workshop(out, study, inputs, recipe, encoders, device, workers) as workshop:
            if recipe.tagger:
                job, running = (
                    Job(recipe.seed, deadline=start + _TAGGER_SHARE * limit),
                    workshop.featuriser.encoders,
                )
                tagger = trained_tagger(
                    posts, recipe.tagger, running[recipe.tagger.encoder], workshop.folder, job
                )
                workshop.featuriser.code_finder = code_finder(recipe.tagger, tagger, running)
                workshop = replace(workshop, tagger=tagger)
            workshop = replace(
                workshop, recipe=within_budget(workshop, start + limit - time.monotonic())
            )
            scoring = scoring_seconds(study, len(workshop.members))
            job = Job(recipe.seed, deadline=start + _TRAINING_SHARE * limit - scoring)
            model, assessment = assemble(workshop, train_ensemble(workshop, job), job, out)
            write_run(
                model, assessment, {"notes": notes, "seconds": round(time.monotonic() - start, 1)}
            )


def with_unlabelled(study: Study, request: Request) -> Inputs:
    if request.unlabelled is None:
        return study.inputs
    schema = study.inputs.schema
    reading, histories = study.reading.model_copy(update={"sheet": None}), None
    table = read_table(request.unlabelled, reading, schema.columns)
    if schema.log:
        log = read_log(request.events, lambda: [table], request.recipe.columns, reading, schema.log)
        histories = log.histories(table)
    note(
        f"{len(table):,} unlabelled rows get pseudo-labels, for each fold from models that never "
        "saw it."
    )
    return study.inputs.followed_by(read_inputs(table, schema, histories))


@contextmanager
def open_workshop(
    out: Path,
    study: Study,
    inputs: Inputs,
    recipe: Recipe,
    encoders: Mapping[str, Encoder],
    device: Device,
    workers: Workers | None = None,
) -> Iterator[Workshop]:
    running = {name: FrozenEncoder(each, device) for name, each in encoders.items()}
    for each in running.values() if workers else ():
        assert workers
        each.backend = workers.backend(each.encoder)
    with (
        claim(out) as work,
        closing(VectorCache(Path(os.environ.get("ORDINATE_VECTORS") or work))) as cache,
    ):
        yield Workshop(
            study, recipe, Featuriser(inputs, running, cache, device=device), work, workers
        )


def assemble(
    workshop: Workshop, ensemble: Ensemble, job: Job, out: Path
) -> tuple[SavedModel, Assessment]:
    study, featuriser, schema = workshop.study, workshop.featuriser, workshop.study.inputs.schema
    recipe = without_the_unused(workshop.recipe, [member.settings for member in ensemble.members])
    calibrations = fit_calibrations(ensemble.filled, study.ratings, study.metric, recipe.decoding)
    calibrations = knowing_blanks(calibrations, study.inputs, study.ratings)
    familiar, unfamiliar = Familiarity.of(recipe, schema).learn(featuriser, study.fold)
    assessment = assess(study, recipe, calibrations, ensemble, unfamiliar, job)
    weights = [member["weight"] for member in assessment.metrics["members"]]
    assessment.metrics["learning_curve"] = learning_curve(workshop, ensemble, weights, job)
    metrics = with_scope(assessment.metrics, replace(workshop, recipe=recipe), job)
    assessment = replace(assessment, metrics=metrics)
    blueprint = Blueprint(
        recipe=recipe,
        inputs=schema,
        targets=study.targets,
        calibrations=calibrations,
        spreads=assessment.spreads,
        doubt_limit=assessment.doubt_limit,
        learned_from=study.file_digest,
    )
    used = {name: featuriser.encoders[name].encoder for name in recipe.encoder_names}
    tagger = workshop.tagger if recipe.tagger else None
    return SavedModel(blueprint, used, ensemble.states, tagger, familiar, out / "model"), assessment


def write_run(model: SavedModel, assessment: Assessment, more_metrics: Json) -> None:
    out, metrics = model.folder.parent, assessment.metrics | more_metrics
    save_model(model)
    write_table([assessment.oof], out / "oof.csv")
    write_table([assessment.review], out / "review.csv")
    write_table([assessment.scored], out / SCORED)
    write_text(out / "recipe.toml", model.blueprint.recipe.to_toml())
    write_text(out / "report.html", render("report", metrics=metrics))
    write_text(out / METRICS, as_json(metrics))

"""Distilling a run into one small student."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from ordinate.arrays import Floats
from ordinate.encoders.fetch import cut_down, fetch_encoder, whole_name
from ordinate.encoders.folder import Encoder
from ordinate.errors import OrdinateError
from ordinate.inference.engine import Engine
from ordinate.inference.model import Model
from ordinate.job import Job
from ordinate.progress import collecting_notes, quiet, stopwatch
from ordinate.recipe import Frozen, Ngrams, Recipe, load_recipe
from ordinate.store.run_folder import check_free, ratings_in
from ordinate.tables.inputs import Inputs
from ordinate.trust.scorer import Json, Scorer, number
from ordinate.workflow.ensemble import train_ensemble
from ordinate.workflow.fit import Request, assemble, open_workshop, with_unlabelled, write_run
from ordinate.workflow.plan import resolve
from ordinate.workflow.study import prepare_study
from ordinate.workflow.teacher import Teacher

_SPEED_UP = 6
_LAYERS = (4, 8)
"""The student's depth aims at that speed-up, within these bounds."""
_SMALL_WIDTH = 512
_TIMED_ROWS = 200


def compress_run(run: Path, request: Request) -> None:
    """The request's recipe holds only what the user gave for reading the table."""
    start, out = time.monotonic(), request.out
    check_free(out)
    model = Model(run, request.device)
    if model.schema.log or not model.schema.texts:
        raise OrdinateError(
            f"{run} does not rate texts alone, and has no encoder to shrink.\nCompress a text run."
        )
    with collecting_notes() as notes:
        teacher = Teacher.of(
            model,
            request.table,
            model.recipe.override(request.recipe.reading.model_dump(exclude_defaults=True)),
        )
        study = teacher.on_its_folds(prepare_study(request.table, None, teacher.recipe))
        inputs = with_unlabelled(study, replace(request, recipe=teacher.recipe))
        name, student = _student_encoder(model, request.encoder)
        recipe = resolve(
            _student_recipe(teacher.recipe), study, name, model.engine.device, unlabelled=False
        )
        encoders = {**model.engine.saved.encoders, name: student}
        with open_workshop(out, study, inputs, recipe, encoders, model.engine.device) as workshop:
            job = Job(recipe.seed)
            taught = teacher.teach(workshop, job)
            workshop = replace(workshop, labels=taught.labels)
            saved, assessment = assemble(workshop, train_ensemble(workshop, job), job, out)
            scorer = Scorer(study.ratings, study.group, study.metric)
            rated = ratings_in(assessment.scored, "model", study.targets)
            seconds = [
                _seconds(each, study.inputs)
                for each in (model.engine, Engine(saved, model.engine.device))
            ]
            compression = _kept(scorer, taught.rated, rated) | {"speed_up": seconds[0] / seconds[1]}
            write_run(
                saved,
                assessment,
                {
                    "compression": compression,
                    "notes": notes,
                    "seconds": round(time.monotonic() - start, 1),
                },
            )


def _student_recipe(teacher: Recipe) -> Recipe:
    return teacher.model_copy(
        update={
            "description": "A distilled student. Fitting from this file trains it with no teacher.",
            "members": [
                each for each in load_recipe("fast").members if isinstance(each, Frozen | Ngrams)
            ],
            "decoding": teacher.decoding.model_copy(update={"blend": "stack"}),
            "tagger": None,
            "unlabelled": None,
        }
    )


def _student_encoder(model: Model, given: str | None) -> tuple[str, Encoder]:
    """The lower layers of the teacher's first small encoder, which needs no download."""
    if given:
        return given, fetch_encoder(given)
    encoders = model.engine.saved.encoders
    cost = sum(each.facts.layers * each.facts.width**2 for each in encoders.values())
    name = next((name for name, each in encoders.items() if each.facts.width <= _SMALL_WIDTH), None)
    if name is None:
        default = next(each for each in load_recipe("fast").members if isinstance(each, Frozen))
        english = not any(
            word in each.lower() for each in encoders for word in ("multilingual", "xlm")
        )
        name = (default.encoder if english else default.multilingual) or ""
    encoder = encoders.get(name) or fetch_encoder(name)
    layers = min(
        int(np.clip(cost / _SPEED_UP // encoder.facts.width**2, *_LAYERS)), encoder.facts.layers
    )
    return f"{whole_name(name)}:{layers}", cut_down(encoder, layers)


def _kept(scorer: Scorer, teacher: Floats, student: Floats) -> Json:
    both = ~np.isnan(teacher + student)
    theirs, ours = (
        scorer.tally(np.where(both, each, np.nan)).figure(scorer.metric)
        for each in (teacher, student)
    )
    above, below = (theirs, ours) if scorer.metric == "rmse" else (ours, theirs)
    kept = above / np.where(below > 0, below, np.nan)
    return {
        "teacher": number(theirs[0]),
        "student": number(ours[0]),
        "kept": number(kept[0]),
        "kept_interval": scorer.bootstrap.interval(kept),
    }


def _seconds(engine: Engine, inputs: Inputs) -> float:
    sample = inputs.take(np.arange(len(inputs))[:: -(-len(inputs) // _TIMED_ROWS)])
    sample = replace(sample, schema=engine.blueprint.inputs, task=np.zeros(len(sample), int))
    with quiet():
        engine.warm_up()
        elapsed = stopwatch()
        engine.predict(engine.featurise(sample))
    return elapsed()

"""Distilling a run into one small student."""

import re
import time
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ordinate.arrays import Floats, evenly, number, ratio
from ordinate.controls import Controls
from ordinate.dataset.dataset import Dataset, load_dataset, with_unlabelled
from ordinate.encoders.fetch import cut_down, fetch_encoder, whole_name
from ordinate.encoders.folder import Encoder
from ordinate.encoders.ranges import with_ranges
from ordinate.errors import OrdinateError
from ordinate.features.store import FeatureStore
from ordinate.fitting.executor import LocalExecutor
from ordinate.fitting.fit import fit_plan, vector_cache, write_run
from ordinate.fitting.plan import make_plan
from ordinate.fitting.teacher import Teacher
from ordinate.fitting.trainer import Trainer
from ordinate.inputs.inputs import Inputs
from ordinate.members.member import Encoded
from ordinate.model.runtime import Runtime
from ordinate.progress import collecting_notes, quiet, stopwatch
from ordinate.recipe import Recipe, load_recipe
from ordinate.scoring.results import Compression
from ordinate.scoring.scorer import Scorer
from ordinate.settings.requests import CompressRequest
from ordinate.storage.run_folder import check_free, claim, ratings_in, read_scored

_SPEED_UP = 6
_LAYERS = (4, 8)
"""The student's depth aims at that speed-up, within these bounds."""
_SMALL_WIDTH = 512
_TIMED_ROWS = 200


def compress_run(request: CompressRequest) -> None:
    start = time.monotonic()
    check_free(request.out)
    runtime = Runtime.load(request.run, request.device)
    if runtime.spec.inputs.log or not runtime.spec.inputs.texts:
        raise OrdinateError(
            f"{request.run} does not rate texts alone, and has no encoder to shrink.\n"
            "Compress a text run."
        )
    executor = LocalExecutor(runtime.toolkit.device)
    with collecting_notes() as notes:
        teacher = Teacher(runtime, read_scored(runtime.saved.folder.parent))
        recipe = teacher.recipe_for(request)
        dataset = teacher.on_its_folds(load_dataset(request.table, None, recipe))
        inputs = with_unlabelled(dataset, request.unlabelled, None, recipe.columns)
        name, encoder = _student_encoder(runtime.saved.encoders, request.encoder)
        encoder = with_ranges(encoder, executor.device)
        plan = make_plan(_student_recipe(recipe), dataset, name, executor.device, dataset.inputs)
        with claim(request.out) as work, vector_cache(work) as cache:
            toolkit = executor.toolkit({name: encoder, **runtime.saved.encoders}, cache)
            toolkit = replace(toolkit, tagger=runtime.toolkit.tagger)
            store = FeatureStore(inputs, dataset.targets, toolkit)
            labels, teacher_ratings = teacher.teach(dataset, store)
            trainer = Trainer(dataset, plan, store, work, executor, labels)
            model, assessment = fit_plan(trainer, Controls(plan.seed), request.out)
            ratings = ratings_in(assessment.scored, "model", dataset.targets)
            student = Runtime(model, executor.device)
            speed_up = _seconds(runtime, dataset.inputs) / _seconds(student, dataset.inputs)
            compression = _compression(dataset, teacher_ratings, ratings, speed_up)
            seconds = round(time.monotonic() - start, 1)
            write_run(model, assessment, compression=compression, notes=notes, seconds=seconds)


def _student_recipe(teacher: Recipe) -> Recipe:
    return teacher.with_members(load_recipe("fast").members).changed(
        description="A distilled student. Fitting from this file trains it with no teacher.",
        decoding=teacher.decoding.changed(blend="stack"),
    )


def _student_encoder(encoders: Mapping[str, Encoder], given: str | None) -> tuple[str, Encoder]:
    """The lower layers of the teacher's first small encoder, which needs no download."""
    if given:
        return given, fetch_encoder(given)
    cost = sum(each.facts.layers * each.facts.width**2 for each in encoders.values())
    name = next((name for name, each in encoders.items() if each.facts.width <= _SMALL_WIDTH), None)
    if name is None:
        default = next(each for each in load_recipe("fast").members if isinstance(each, Encoded))
        english = not re.search("multilingual|xlm", " ".join(encoders).lower())
        name = (default.encoder if english else default.multilingual) or ""
    encoder = encoders.get(name) or fetch_encoder(name)
    layers = int(np.clip(cost / _SPEED_UP // encoder.facts.width**2, *_LAYERS))
    layers = min(layers, encoder.facts.layers)
    return f"{whole_name(name)}:{layers}", cut_down(encoder, layers)


def _compression(
    dataset: Dataset, teacher: Floats, student: Floats, speed_up: float
) -> Compression:
    """From the ratings that each gave, on the rows that both rated."""
    scorer = Scorer(dataset.ratings, dataset.group, dataset.metric)
    both = ~np.isnan(teacher + student)
    theirs = scorer.tally(np.where(both, teacher, np.nan)).figure(dataset.metric)
    ours = scorer.tally(np.where(both, student, np.nan)).figure(dataset.metric)
    kept = ratio(theirs, ours) if dataset.metric == "rmse" else ratio(ours, theirs)
    return Compression(
        teacher=number(theirs[0]),
        student=number(ours[0]),
        kept=number(kept[0]),
        kept_interval=scorer.bootstrap.interval(kept),
        speed_up=speed_up,
    )


def _seconds(runtime: Runtime, inputs: Inputs) -> float:
    sample = inputs.take(np.arange(len(inputs))[evenly(len(inputs), _TIMED_ROWS)])
    sample = replace(sample, schema=runtime.spec.inputs, task=np.zeros(len(sample), int))
    with quiet():
        runtime.warm_up()
        elapsed = stopwatch()
        runtime.predict(runtime.features(sample))
    return elapsed()

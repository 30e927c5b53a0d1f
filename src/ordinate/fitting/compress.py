"""Distilling a run into a small student."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ordinate.arrays import evenly, number
from ordinate.calibration.calibration import Predictions
from ordinate.controls import Controls
from ordinate.dataset.dataset import Dataset, load_dataset, with_unlabelled
from ordinate.encoders.ranges import with_ranges
from ordinate.encoders.vector_cache import vectors_of_fits
from ordinate.errors import OrdinateError
from ordinate.features.store import FeatureStore
from ordinate.fitting.assess import assess
from ordinate.fitting.executor import LocalExecutor
from ordinate.fitting.fit import Fitted, fit_plan, write_run
from ordinate.fitting.held_out import HeldOut
from ordinate.fitting.ladder import Rung, Standard, rungs
from ordinate.fitting.plan import make_plan
from ordinate.fitting.teacher import Teacher
from ordinate.fitting.trainer import Trainer
from ordinate.inputs.inputs import Inputs
from ordinate.io.write import write_table
from ordinate.model.runtime import Runtime
from ordinate.progress import collecting_notes, log, quiet, stopwatch
from ordinate.recipe import Recipe
from ordinate.scoring.results import Compression, Size
from ordinate.settings.requests import CompressRequest
from ordinate.settings.training import Device
from ordinate.storage.run_folder import INHERITED, check_free, claim

_TIMED_ROWS = 200
_TIMED_SECONDS = 0.2
"""A quicker model is timed again, since one short timing is mostly noise."""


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
        teacher = Teacher.of(runtime)
        recipe = teacher.recipe_for(request)
        dataset = teacher.on_its_terms(load_dataset(request.table, None, recipe))
        inputs = with_unlabelled(dataset, request.unlabelled, None, recipe.columns)
        own = runtime.saved.encoders
        ladder = [Rung.named(request.encoder, own)] if request.encoder else rungs(own)
        encoders = {name: with_ranges(each, executor.device) for name, each in ladder if each}
        controls = Controls(recipe.seed)
        with claim(request.out) as work, vectors_of_fits(work) as cache:
            toolkit = executor.toolkit(encoders | dict(own), cache)
            toolkit = replace(toolkit, tagger=runtime.toolkit.tagger)
            store = FeatureStore(inputs, dataset.targets, toolkit)
            labels, teacher_ratings = teacher.teach(dataset, store)
            plans = (_plan(recipe, dataset, rung, executor.device) for rung in ladder)
            trainers = [Trainer(dataset, plan, store, work, executor, labels) for plan in plans]
            students: list[Fitted] = []
            for rung, trainer in zip(ladder, trainers, strict=True):
                log.info(f"Student {len(students) + 1} of {len(ladder)}; its encoder: {rung.name}.")
                store.encodings.keep_only(rung.name)
                students.append(fit_plan(trainer, controls, request.out))
            standard = Standard(dataset, teacher_ratings, request.share)
            chosen = standard.choice([each.held_out.scored for each in students])
            held_out = _as_chosen_by_fold(students, chosen, standard)
            model, ensemble, _ = students[chosen]
            store.encodings.keep_only(ladder[chosen].name)
            assessment = assess(trainers[chosen], ensemble, held_out, controls)
            sizes = _sizes(ladder, students, runtime, standard)
            compression = _compression(held_out, sizes, chosen, standard)
            seconds = round(time.monotonic() - start, 1)
            write_table([teacher.known.to_frame("hash")], request.out / INHERITED)
            write_run(model, assessment, compression=compression, notes=notes, seconds=seconds)


def _plan(teacher: Recipe, dataset: Dataset, rung: Rung, device: Device) -> Recipe:
    recipe = teacher.with_members(rung.members()).changed(
        description="A distilled student. Fitting from this file trains it with no teacher.",
        decoding=teacher.decoding.changed(blend="stack"),
    )
    encoder = rung.name if rung.encoder else None
    with quiet():
        return make_plan(recipe, dataset, encoder, device, dataset.inputs)


def _as_chosen_by_fold(students: Sequence[Fitted], chosen: int, standard: Standard) -> HeldOut:
    """Each row's ratings come from the size that the other folds would choose."""
    dataset = standard.dataset
    by_fold = standard.choices_by_fold([each.held_out.scored for each in students])
    by_row = np.array(by_fold)[dataset.fold], np.arange(len(dataset.fold))
    every = [each.held_out.rated.predictions for each in students]
    raw, rated = np.array([each.raw for each in every]), np.array([each.rated for each in every])
    predictions = Predictions(raw[by_row], rated[by_row])
    held_out = students[chosen].held_out
    return replace(held_out, rated=replace(held_out.rated, predictions=predictions))


def _sizes(
    ladder: Sequence[Rung], students: Sequence[Fitted], teacher: Runtime, standard: Standard
) -> list[Size]:
    inputs = standard.dataset.inputs
    teacher_seconds = _seconds(teacher, inputs)
    sizes = []
    for (name, _), student in zip(ladder, students, strict=True):
        ours, theirs = standard.scores(student.held_out.scored.rated)
        speed_up = teacher_seconds / _seconds(
            Runtime(student.model, teacher.toolkit.device), inputs
        )
        size = Size(
            encoder=name,
            score=number(ours[0]),
            kept=number(standard.kept(ours, theirs)[0]),
            keeps_share=bool(standard.is_met(ours, theirs)[0]),
            speed_up=speed_up,
        )
        sizes.append(size)
    return sizes


def _compression(
    held_out: HeldOut, sizes: list[Size], chosen: int, standard: Standard
) -> Compression:
    ours, theirs = standard.resampled(held_out.scored.rated)
    kept = standard.kept(ours, theirs)
    return Compression(
        teacher=number(theirs[0]),
        student=number(ours[0]),
        kept=number(kept[0]),
        kept_interval=standard.scorer.bootstrap.interval(kept),
        speed_up=sizes[chosen].speed_up,
        encoder=sizes[chosen].encoder,
        share=standard.share,
        sizes=sizes,
    )


def _seconds(runtime: Runtime, inputs: Inputs) -> float:
    sample = inputs.take(
        inputs.sides_of(np.arange(inputs.table_rows)[evenly(len(inputs), _TIMED_ROWS)])
    )
    sample = replace(sample, schema=runtime.spec.inputs, task=np.zeros(len(sample), int))
    with quiet():
        runtime.warm_up()
        times: list[float] = []
        while sum(times) < _TIMED_SECONDS:
            elapsed = stopwatch()
            runtime.predict(runtime.features(sample))
            times.append(elapsed())
    return min(times)

"""Training every unit of a recipe in a good order, and gathering what they made."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import groupby, zip_longest

import numpy as np
from threadpoolctl import threadpool_limits

from ordinate.arrays import Floats, Mask, Tensors
from ordinate.job import Job
from ordinate.members.member import Member
from ordinate.progress import log, note, progress
from ordinate.recipe import Folded
from ordinate.workflow.calibrate import fill_missing_folds
from ordinate.workflow.units import Unit, Workshop, units_of

_ROWS_IN_FLIGHT = 100_000
_MOST_THREADS = 4


@dataclass(frozen=True)
class Ensemble:
    members: list[Member]
    scores: Floats
    """[items, targets, members], out of fold. NaN in a fold that a member did not hold out."""
    filled: Floats
    """The same, with the other members standing in for those."""
    states: list[list[Tensors]]
    cut: Mask


def train_ensemble(workshop: Workshop, job: Job) -> Ensemble:
    """Once the job is late, no more is started, as long as there is something to ship."""
    planned = [units_of(member, workshop.recipe.folds) for member in workshop.members]
    every = [unit for units in planned for unit in units]
    if done := sum(map(workshop.is_done, every)):
        log.info(f"Resuming: {done} of {len(every)} models are already trained.")
    for stage in _stages(planned):
        pending = [unit for unit in stage if not workshop.is_done(unit)]
        if pending and job.is_late and any(unit.ships and workshop.is_done(unit) for unit in every):
            note("The time limit came before all the planned models were trained.")
            break
        for member in dict.fromkeys(unit.member for unit in pending):
            member.learner.prepare(workshop.featuriser)
        if len(stage) > 1:
            _side_by_side(workshop, pending, job)
        elif pending:
            (unit,) = pending
            fold = workshop.study.fold_names[unit.fold or 0]
            workshop.do(
                unit, replace(job, label=f"Training the {unit.member.label} for fold {fold}")
            )
    finished = [[unit for unit in units if workshop.is_done(unit)] for units in planned]
    return _gather(workshop, [units for units in finished if any(unit.ships for unit in units)])


def _stages(planned: Sequence[list[Unit]]) -> list[list[Unit]]:
    """Teachers before students; heads by their encoder; then networks in turn, a fold at a time."""
    stages: list[list[Unit]] = []
    for students in (False, True):
        members = [units for units in planned if units[0].member.settings.pseudo_labels == students]
        networks = [units for units in members if isinstance(units[0].member.settings, Folded)]
        heads = [unit for units in members if units not in networks for unit in units]
        stages += [
            list(units)
            for _, units in groupby(heads, lambda unit: (unit.member.encoder, _uses_torch(unit)))
        ]
        stages += [[unit] for turn in zip_longest(*networks) for unit in turn if unit]
    return stages


def _uses_torch(unit: Unit) -> bool:
    return unit.member.settings.kind == "mlp"


def _side_by_side(workshop: Workshop, units: Sequence[Unit], job: Job) -> None:
    """Much of a head's work uses only one core, so several heads train at once."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    threads = max(1, min(cores, _MOST_THREADS, _ROWS_IN_FLIGHT // len(workshop.featuriser.inputs)))
    if any(map(_uses_torch, units)):  # it has one random generator for all threads
        threads = 1
    # Fold by fold, so that the time left is judged on every kind of member.
    units = sorted(units, key=lambda unit: str(unit.fold))
    with (
        progress("Training heads", len(units)) as advance,
        threadpool_limits(cores // threads, "blas"),
        ThreadPoolExecutor(threads) as pool,
    ):
        for _ in pool.map(lambda unit: workshop.do(unit, job), units):
            advance(1)


def _gather(workshop: Workshop, by_member: Sequence[list[Unit]]) -> Ensemble:
    study = workshop.study
    scores = np.full((*study.ratings.mean.shape, len(by_member)), np.nan)
    members = []
    for place, units in enumerate(by_member):
        folds = [unit.fold for unit in units if unit.fold is not None]
        for fold, unit in zip(folds, units, strict=False):
            scores[study.fold == fold, :, place] = workshop.read(unit, "held_out")
        member = units[0].member
        if isinstance(member.settings, Folded):
            trained = member.settings.model_copy(
                update={"folds": tuple(fold + 1 for fold in folds)}
            )
            member = replace(member, settings=trained)
        members.append(member)
    states = [[workshop.state(unit) for unit in units if unit.ships] for units in by_member]
    cut = np.sum([workshop.read(units[-1], "cut") for units in by_member], axis=0) > 0
    filled = fill_missing_folds(scores, study.ratings, study.fold, workshop.recipe.decoding)
    return Ensemble(members, scores, filled, states, cut[: len(study.fold)])

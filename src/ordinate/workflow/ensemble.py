"""Training every unit of a recipe in a good order, and gathering what they made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, zip_longest

import numpy as np

from ordinate.arrays import Floats, Mask, Tensors
from ordinate.decoders.levelling import levelled
from ordinate.job import Job
from ordinate.members.member import Member
from ordinate.progress import log, note
from ordinate.recipe import Folded
from ordinate.workflow.calibrate import fill_missing_folds
from ordinate.workflow.units import Unit, units_of
from ordinate.workflow.workshop import Workshop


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
    for stage in _stages(planned, workshop.workers.slots if workshop.workers else 1):
        pending = [unit for unit in stage if not workshop.is_done(unit)]
        if pending and job.is_late and any(unit.ships and workshop.is_done(unit) for unit in every):
            note("The time limit came before all the planned models were trained.")
            break
        workshop.do_all(pending, job)
    finished = [[unit for unit in units if workshop.is_done(unit)] for units in planned]
    return _gather(workshop, [units for units in finished if any(unit.ships for unit in units)])


def out_of_fold(workshop: Workshop, by_member: Sequence[Sequence[Unit]]) -> Floats:
    """[items, targets, members]: held-out scores, levelled. NaN in a fold that a member skipped."""
    study, task = workshop.study, workshop.study.ratings.task
    shape = len(study.targets), len(by_member)
    scores = np.full((len(study.fold), *shape), np.nan)
    reference = np.full((len(study.split.names), len(study.reference), *shape), np.nan)
    for place, units in enumerate(by_member):
        for unit in (each for each in units if each.fold is not None):
            scores[study.fold == unit.fold, :, place] = workshop.read(unit, "held_out")
            if len(study.reference):
                reference[unit.fold, ..., place] = workshop.read(unit, "reference")
    for each in np.unique(task[study.reference]):
        rows, shared = study.ratings.rows_by_task[each], task[study.reference] == each
        scores[rows] = levelled(scores[rows], study.fold[rows], reference[:, shared])
    return scores


def _stages(planned: Sequence[list[Unit]], at_once: int) -> list[list[Unit]]:
    """Teachers before students; heads by their encoder; then networks in turn, a fold at a time."""
    stages: list[list[Unit]] = []
    for students in (False, True):
        members = [units for units in planned if units[0].member.settings.pseudo_labels == students]
        networks = [units for units in members if isinstance(units[0].member.settings, Folded)]
        heads = [unit for units in members if units not in networks for unit in units]
        stages += [
            list(units)
            for _, units in groupby(heads, lambda unit: (unit.member.encoder, unit.uses_torch))
        ]
        turns = [unit for turn in zip_longest(*networks) for unit in turn if unit]
        stages += [turns[start : start + at_once] for start in range(0, len(turns), at_once)]
    return stages


def _gather(workshop: Workshop, by_member: Sequence[list[Unit]]) -> Ensemble:
    study = workshop.study
    scores = out_of_fold(workshop, by_member)
    members = []
    for units in by_member:
        folds = [unit.fold for unit in units if unit.fold is not None]
        member = units[0].member
        if isinstance(member.settings, Folded):
            trained = member.settings.model_copy(
                update={"folds": tuple(fold + 1 for fold in folds)}
            )
            member = replace(member, settings=trained)
        members.append(member)
    states = [[workshop.state(unit) for unit in units if unit.ships] for units in by_member]
    cut = np.sum([workshop.read(units[-1], "cut") for units in by_member], axis=0) > 0
    filled = fill_missing_folds(
        scores, study.ratings, study.split, study.metric, workshop.recipe.decoding
    )
    return Ensemble(members, scores, filled, states, cut[: len(study.fold)])

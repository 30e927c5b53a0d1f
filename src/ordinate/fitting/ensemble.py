"""Training every unit of a recipe in a good order, and gathering what they made."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, zip_longest

import numpy as np

from ordinate.arrays import Floats, Mask, Tensors, batched
from ordinate.calibration.levelling import levelled
from ordinate.controls import Controls
from ordinate.fitting.trainer import Trainer
from ordinate.fitting.units import Unit, units_of
from ordinate.members.member import Folded, Member, announce, read_in_part
from ordinate.progress import log, note


@dataclass(frozen=True)
class Ensemble:
    members: list[Member]
    scores: Floats
    """[items, targets, members], out of fold. NaN in a fold that a member did not hold out."""
    filled: Floats
    """The same, with the other members standing in for those."""
    states: list[list[Tensors]]
    """By member, those whose scores the model averages."""
    cut: Mask
    """[items, inputs]: what was read only in part."""


def train_ensemble(trainer: Trainer, controls: Controls) -> Ensemble:
    """Past the deadline no more is started, as long as there is something to ship."""
    finished = trainer.finished
    announce(trainer.plan.members, trainer.store)
    planned = [units_of(member, trainer.plan.folds) for member in trainer.plan.members]
    every = [unit for units in planned for unit in units]
    count = sum(unit in finished for unit in every)
    if count and not trainer.labels:  # students share their members that have no encoder
        log.info(f"Resuming: {count} of {len(every)} models are already trained.")
    for stage in _stages(planned, trainer.executor.slots):
        can_ship = controls.is_late and any(unit.ships and unit in finished for unit in every)
        if can_ship and not all(unit in finished for unit in stage):
            note("The time limit came before all the planned models were trained.")
            break
        trainer.train(stage, controls)
    done = [[unit for unit in units if unit in finished] for units in planned]
    return _gather(trainer, [units for units in done if any(unit.ships for unit in units)])


def out_of_fold(trainer: Trainer, by_member: Sequence[Sequence[Unit]]) -> Floats:
    """[items, targets, members]: held-out scores, levelled. NaN in a fold that a member skipped."""
    dataset = trainer.dataset
    shape = len(dataset.targets), len(by_member)
    scores = np.full((len(dataset.fold), *shape), np.nan)
    reference = np.full((len(dataset.split.names), len(dataset.reference), *shape), np.nan)
    for place, units in enumerate(by_member):
        for unit in (each for each in units if each.fold is not None):
            scores[dataset.fold == unit.fold, :, place] = trainer.finished.read(unit, "held_out")
            if len(dataset.reference):
                reference[unit.fold, ..., place] = trainer.finished.read(unit, "reference")
    scores[dataset.split.straddling] = np.nan
    task = dataset.ratings.task[dataset.reference]
    for each in np.unique(task):
        rows = dataset.ratings.rows_by_task[each]
        scores[rows] = levelled(scores[rows], dataset.fold[rows], reference[:, task == each])
    return scores


def _stages(planned: Sequence[list[Unit]], at_once: int) -> list[list[Unit]]:
    """Teachers before students; heads by their encoder; then networks in turn, a fold at a time."""
    stages: list[list[Unit]] = []
    for students in (False, True):
        members = [units for units in planned if units[0].member.pseudo_labels == students]
        networks = [units for units in members if isinstance(units[0].member, Folded)]
        heads = [unit for units in members if units not in networks for unit in units]
        alike = groupby(heads, lambda unit: (unit.member.encoder_name, unit.member.uses_torch))
        stages += [list(units) for _, units in alike]
        turns = [unit for turn in zip_longest(*networks) for unit in turn if unit]
        stages += batched(turns, at_once)
    return stages


def _gather(trainer: Trainer, by_member: Sequence[list[Unit]]) -> Ensemble:
    dataset = trainer.dataset
    members = []
    for units in by_member:
        member = units[0].member
        places = tuple(unit.fold + 1 for unit in units if unit.fold is not None)
        members.append(member.changed(folds=places) if isinstance(member, Folded) else member)
    scores = out_of_fold(trainer, by_member)
    filled = trainer.calibrator.fill_missing_folds(scores, dataset.split)
    states = [[trainer.finished.state(u) for u in units if u.ships] for units in by_member]
    cuts = [trainer.finished.read(units[-1], "cut") > 0 for units in by_member]
    cut = read_in_part(members, cuts, dataset.inputs.schema)
    return Ensemble(
        members, scores, filled, states, dataset.inputs.either(cut)[: len(dataset.fold)]
    )

"""The estimate of a fit's time, and the members and folds that fit a time limit."""

import logging
import math
from collections.abc import Callable

from rich import filesize

from ordinate.dataset.dataset import Dataset
from ordinate.encoders.folder import WEIGHTS
from ordinate.errors import OrdinateError, listed, quoted
from ordinate.fitting.executor import LocalExecutor
from ordinate.fitting.plan import with_folds
from ordinate.fitting.trainer import Trainer
from ordinate.fitting.units import Unit, units_of
from ordinate.members.cost import Cost, Workload, seconds_of
from ordinate.members.kinds import quickest
from ordinate.members.member import Folded, Member
from ordinate.progress import duration, log, note
from ordinate.recipe import Recipe
from ordinate.settings.durations import seconds_in

_PLANNED_SHARE = 0.85
"""The rest of a time limit is for estimates that run over, and for saving."""

_WORTH_ESTIMATING = 300_000
"""Characters below which frozen members are done before an estimate would be."""

_MANY_TASKS = 20
_CALLS_PER_FOLD = 56
_CALLS_PER_MEMBER = 4
_CALLS_PER_ROW = 2

UnitCounts = dict[Member, int]


def limit_in_seconds(limit: str | float) -> float:
    """A number given in Python is seconds."""
    seconds = seconds_in(limit) if isinstance(limit, str) else limit
    if not seconds > 0:
        raise OrdinateError(
            f"--time-limit {quoted(limit)} is no length of time.\nWrite it like 90s, 30m or 1h30m."
        )
    return seconds


def within_budget(trainer: Trainer, seconds: float) -> Recipe:
    """Print the estimate, and return the plan, cut down if it would take over `seconds`."""
    plan = trainer.plan
    dataset = trainer.dataset
    # A rehearsal here says nothing of other machines. The deadline still holds there.
    is_remote = not isinstance(trainer.executor, LocalExecutor)
    if is_remote or (math.isinf(seconds) and _is_quick(trainer)):
        return plan
    units: dict[Member, list[Unit]] = {m: units_of(m, plan.folds) for m in plan.members}
    whole: UnitCounts = {member: len(each) for member, each in units.items()}
    done = {member: sum(u in trainer.finished for u in each) for member, each in units.items()}
    costs = {m: _cost(m, trainer) if done[m] < whole[m] else Cost({}, 0) for m in whole}

    def time_for(counts: UnitCounts) -> float:
        to_do = {m: count - done[m] for m, count in counts.items() if count > done[m]}
        shared = {name: each for m in to_do for name, each in costs[m].shared.items()}
        training = sum(count * costs[member].per_unit for member, count in to_do.items())
        return sum(shared.values()) + training + scoring_seconds(dataset, len(counts))

    kept = whole
    if time_for(whole) > seconds * _PLANNED_SHARE:
        kept = _cut_down(whole, lambda counts: time_for(counts) <= seconds * _PLANNED_SHARE)
        if _of_features_alone(kept, dataset) and not _of_features_alone(whole, dataset):
            kept = {}
        fates = {m: f"{kept[m]} of {whole[m]} folds" if m in kept else "left out" for m in whole}
        changed = (member for member in whole if kept.get(member) != whole[member])
        changes = listed((f"{m.label(dataset.inputs.schema)} ({fates[m]})" for m in changed), 30)
        needed = duration(time_for(whole))
        note(f"The whole recipe needs about {needed}. To fit the time limit: {changes}.")
    if not kept:
        note("No member of the recipe fits the time limit, so the model uses no encoder.")
        return plan.with_members(_last_resort(trainer, seconds))
    estimate = time_for(kept)
    if other := dataset.other_split:
        heads = (member for member in kept if not isinstance(member, Folded))
        estimate += len(other.names) * sum(costs[member].per_unit for member in heads)
    log.info(f"Estimated time: {duration(min(estimate, seconds))}.")
    members = [
        m.changed(folds=kept[m] - m.refit) if isinstance(m, Folded) and kept[m] < whole[m] else m
        for m in whole
        if m in kept
    ]
    return plan.with_members(with_folds(members, dataset))


def tell_speed(trainer: Trainer) -> None:
    """How large the plan's model will be, and how fast. Encoders account for nearly all of both."""
    members = [member for member in trainer.plan.members if member.encoder_name]
    is_told = log.isEnabledFor(logging.INFO) and isinstance(trainer.executor, LocalExecutor)
    if members and is_told:
        costs = {member: _cost(member, trainer) for member in members}
        shared = {name: each for cost in costs.values() for name, each in cost.shared.items()}
        inputs = trainer.store.inputs
        seconds = sum(shared.values()) / len(inputs)
        seconds += sum(len(m.shipped) * costs[m].per_row for m in members if isinstance(m, Folded))
        encoders = (trainer.store.toolkit.encoders[name] for name in trainer.plan.encoder_names)
        size = sum((each.encoder.folder / WEIGHTS).stat().st_size for each in encoders)
        log.info(
            f"The model will hold {filesize.decimal(size)} of encoders, and need about "
            f"{duration(1000 * seconds * inputs.schema.sides)} to rate 1,000 such rows."
        )


def scoring_seconds(dataset: Dataset, members: int) -> float:
    """After training: each row's flags, and each target's blend, decoder, chances and figures."""
    cells = len(dataset.targets) * len(dataset.ratings.tasks)
    per_cell = (_CALLS_PER_FOLD + _CALLS_PER_MEMBER * members) * len(dataset.split.names)
    return seconds_of(calls=cells * per_cell + _CALLS_PER_ROW * len(dataset.fold))


def _of_features_alone(members: UnitCounts, dataset: Dataset) -> bool:
    return not any(each.reads_log or each.text_columns(dataset.inputs.schema) for each in members)


def _is_quick(trainer: Trainer) -> bool:
    inputs = trainer.store.inputs
    characters = sum(len(text) for texts in inputs.texts for text in texts)
    has_networks = any(isinstance(member, Folded) for member in trainer.plan.members)
    is_small = characters < _WORTH_ESTIMATING and len(inputs.schema.tasks) < _MANY_TASKS
    return is_small and not has_networks


def _cost(member: Member, trainer: Trainer) -> Cost:
    dataset = trainer.dataset
    rated = len(dataset.inputs)
    learned = rated * (1 - 1 / len(dataset.split.names))
    learned += (len(trainer.store.inputs) - rated) * member.pseudo_labels
    scored = len(trainer.store.inputs) - learned + len(dataset.reference)
    learned *= member.share_learned(dataset.inputs.schema)
    workload = Workload(rated, learned, scored)
    # One of its models costs the same, however many folds it is given.
    key = "cost", member.changed(folds=None) if isinstance(member, Folded) else member
    return trainer.store.once(key, lambda: member.cost(trainer.store, workload))


def _last_resort(trainer: Trainer, seconds: float) -> list[Member]:
    """The quickest members: with one head for all tasks, if one for each would take too long."""
    for per_task in (True, False):
        members = quickest(trainer.dataset.inputs.schema, per_task)
        needed = (trainer.plan.folds + 1) * sum(_cost(each, trainer).per_unit for each in members)
        needed += scoring_seconds(trainer.dataset, 0)
        if needed <= seconds:
            break
    else:
        note(f"Even the quickest fit of this table takes about {duration(needed)} more.")
    log.info(f"Estimated time: {duration(needed)}.")
    return members


def _cut_down(whole: UnitCounts, fits: Callable[[UnitCounts], bool]) -> UnitCounts:
    """Take members in the recipe's order, and one fold of each network before a second of any."""
    kept: UnitCounts = {}
    for turn in range(1, max(whole.values()) + 1):
        for member, units in whole.items():
            wanted = min(turn + member.refit, units) if isinstance(member, Folded) else units
            lacks_a_teacher = member.pseudo_labels and all(each.pseudo_labels for each in kept)
            if not lacks_a_teacher and fits(kept | {member: wanted}):
                kept[member] = wanted
    return kept

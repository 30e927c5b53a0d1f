"""The estimate of a fit's time, and the members and folds that fit a time limit."""

import math
import re
from collections.abc import Callable, Hashable, Mapping

from ordinate.errors import OrdinateError, listed, quoted
from ordinate.members.member import Member
from ordinate.progress import duration, log, note
from ordinate.recipe import AnyMember, Folded, Frozen, Ngrams, Recipe, Trees
from ordinate.workflow.cost import Cost, cost_of, scoring_seconds
from ordinate.workflow.plan import with_folds, without_the_unused
from ordinate.workflow.study import Study
from ordinate.workflow.units import units_of
from ordinate.workflow.workshop import Workshop

_PLANNED_SHARE = 0.85
"""The rest of a time limit is for estimates that run over, and for saving."""

_WORTH_ESTIMATING = 300_000
"""Characters below which frozen members are done before an estimate would be."""

_MANY_TASKS = 20
_UNITS = {"s": 1, "m": 60, "min": 60, "h": 3600}


def seconds_in(limit: str | float) -> float:
    """Read 90s, 30m or 1h30m. A number given in Python is seconds."""
    seconds = limit
    if isinstance(seconds, str):
        part = r"(\d+(?:\.\d+)?)\s*(min|s|m|h)\s*"
        parts = (
            re.findall(part, seconds.lower()) if re.fullmatch(f"({part})+", seconds.lower()) else []
        )
        seconds = sum(float(number) * _UNITS[unit] for number, unit in parts)
    if not seconds > 0:
        raise OrdinateError(
            f"--time-limit {quoted(limit)} is no length of time.\nWrite it like 90s, 30m or 1h30m."
        )
    return seconds


def within_budget(workshop: Workshop, seconds: float) -> Recipe:
    """Print the estimate, and return the recipe, cut down if it would take over `seconds`."""
    recipe, members, inputs = workshop.recipe, workshop.members, workshop.featuriser.inputs
    small = sum(len(text) for texts in inputs.texts for text in texts) < _WORTH_ESTIMATING
    small &= len(inputs.schema.tasks) < _MANY_TASKS
    # A rehearsal here says nothing of other machines. The deadline still holds there.
    if workshop.workers:
        return recipe
    if (
        math.isinf(seconds)
        and small
        and not any(isinstance(each, Folded) for each in recipe.members)
    ):
        return recipe
    pending = {
        m: sum(not workshop.is_done(unit) for unit in units_of(m, recipe.folds)) for m in members
    }
    free = Cost({}, 0)
    costs = {
        m: cost_of(m, workshop.featuriser, workshop.study) if pending[m] else free for m in members
    }
    whole = {member: len(units_of(member, recipe.folds)) for member in members}

    def time_for(plan: Mapping[Member, int]) -> float:
        shared: dict[Hashable, float] = {}
        total = scoring_seconds(workshop.study, len(plan))
        for member, units in plan.items():
            if to_do := max(0, units - whole[member] + pending[member]):
                shared |= costs[member].shared
                total += to_do * costs[member].per_unit
        return total + sum(shared.values())

    plan = whole
    if time_for(whole) > seconds * _PLANNED_SHARE:
        plan = _cut_down(whole, lambda each: time_for(each) <= seconds * _PLANNED_SHARE)
        changes = [
            f"{m.label} ({f'{plan[m]} of {whole[m]} folds' if m in plan else 'left out'})"
            for m in members
            if plan.get(m) != whole[m]
        ]
        note(
            f"The whole recipe needs about {duration(time_for(whole))}. To fit the time limit: "
            f"{listed(changes, 30)}."
        )
    if not plan:
        note("No member of the recipe fits the time limit, so the model uses no encoder.")
        return without_the_unused(recipe, _last_resort(workshop, seconds))
    estimate = time_for(plan)
    if other := workshop.study.other_split:
        heads = [m for m in plan if not isinstance(m.settings, Folded)]
        estimate += len(other.names) * sum(costs[member].per_unit for member in heads)
    log.info(f"Estimated time: {duration(min(estimate, seconds))}.")
    kept = [
        m.settings if plan[m] == whole[m] else m.settings.model_copy(update={"folds": plan[m]})
        for m in members
        if m in plan
    ]
    return without_the_unused(recipe, with_folds(kept, workshop.study))


def _last_resort(workshop: Workshop, seconds: float) -> tuple[AnyMember, ...]:
    """The quickest members: with one head for all tasks, if one for each would take too long."""
    study = workshop.study
    for per_task in (True, False):
        members = quickest(study, per_task)
        costs = [cost_of(workshop.member(each), workshop.featuriser, study) for each in members]
        needed = (len(study.split.names) + 1) * sum(each.per_unit for each in costs)
        needed += scoring_seconds(study, 0)
        if needed <= seconds:
            break
    else:
        note(f"Even the quickest fit of this table takes about {duration(needed)} more.")
    log.info(f"Estimated time: {duration(needed)}.")
    return members


def _cut_down(
    whole: Mapping[Member, int], fits: Callable[[Mapping[Member, int]], bool]
) -> dict[Member, int]:
    """Take members in the recipe's order, and one fold of each network before a second of any."""
    plan: dict[Member, int] = {}
    for turn in range(1, max(whole.values()) + 1):
        for member, units in whole.items():
            wanted = min(turn, units) if isinstance(member.settings, Folded) else units
            taught = not member.settings.pseudo_labels or any(
                not m.settings.pseudo_labels for m in plan
            )
            if taught and fits(plan | {member: wanted}):
                plan[member] = wanted
    return plan


def quickest(study: Study, per_task: bool = True) -> tuple[AnyMember, ...]:
    schema = study.inputs.schema
    if schema.log:
        return (Trees(kind="trees"),)
    counts = Frozen(kind="linear", per_task=per_task and len(schema.tasks) > 1)
    return (counts, Ngrams(kind="ngrams", per_task=counts.per_task)) if schema.texts else (counts,)

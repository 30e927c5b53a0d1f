"""Folds in which each cohort is rated by models of earlier cohorts alone."""

from typing import NamedTuple

import numpy as np
import polars as pl

from ordinate import limits
from ordinate.arrays import Ints, Mask
from ordinate.errors import OrdinateError, quoted
from ordinate.folds.dealing import deal_folds
from ordinate.folds.groups import Ties, can_divide, group_keys
from ordinate.folds.split import LATER, LEAST_TRAINING_SHARE, Split, tied_to
from ordinate.progress import note
from ordinate.settings.sections import Setup
from ordinate.tables.categories import codes
from ordinate.tables.table import Table

_PARTS = 4
"""The first cohort is cross-validated in so many folds. That is never scored: it gives the second
cohort a blend and a decoder, which need held-out scores of earlier rows."""


class Cohorts(NamedTuple):
    names: tuple[str, ...]
    """From the earliest."""
    place: Ints
    """Each row's."""


def forward_split(items: Table, cohorts: Cohorts, ties: Ties, setup: Setup) -> Split:
    columns = setup.columns
    first = cohorts.place == 0
    if columns.task and (new := ~np.isin(ties.task, ties.task[first])).any():
        problem = f"is a task that {quoted(cohorts.names[0])} lacks, so no earlier model rates it"
        raise items.mistake(new, columns.task, problem, "Leave out --task or --forward.")
    group = ties.usual_groups(_PARTS)
    fold = cohorts.place + _PARTS - 1
    fold[first] = _parts(cohorts, ties, group, setup.seed)
    named = [codes(each) for each in group_keys(items, columns.groups)]
    entity = codes(items.keys(columns.entities[0])) if columns.entity else np.arange(len(fold))

    def may_teach(held: Mask) -> Mask:
        """A person's earlier term is the past, and no copy of their later one."""
        is_copy = tied_to(held, ties.copies) & ~tied_to(held, [entity])
        return ~(is_copy | tied_to(held, named))

    earlier = [first & (fold != part) for part in range(_PARTS)]
    earlier += [cohorts.place < later for later in range(1, len(cohorts.names))]
    training = np.array([rows & may_teach(fold == each) for each, rows in enumerate(earlier)])
    if (training.sum(axis=1) < LEAST_TRAINING_SHARE * np.sum(earlier, axis=1)).any():
        raise OrdinateError(
            f"Most rows of {items.name} share a --group or a copy with a later cohort, so no model "
            "could be scored on rows that are new to it.\nLeave out --group or --forward."
        )
    if withheld := (earlier & ~training)[_PARTS:].any(axis=0).sum():
        note(f"{withheld:,} rows have a copy or a group in a later cohort, and do not teach it.")
    note(f"The first cohort's {first.sum():,} rows are learned from, and are not scored.")
    parts = [f"{cohorts.names[0]} (part {part + 1})" for part in range(_PARTS)]
    names = pl.Series("fold", [*parts, *cohorts.names[1:]])
    return Split(fold, names, group, training, ~first, LATER, np.zeros(len(fold), bool))


def _parts(cohorts: Cohorts, ties: Ties, group: Ints, seed: int) -> Ints:
    """The folds of the first cohort's rows."""
    first = cohorts.place == 0
    task = ties.task[first]
    if not can_divide(group[first], task, _PARTS):
        group = ties.named
    if first.sum() < limits.LEAST_RATED_ROWS or not can_divide(group[first], task, _PARTS):
        raise OrdinateError(
            f"The first cohort, {quoted(cohorts.names[0])}, has too few rows or groups to learn "
            "from.\nGive it the name of the next, or leave out --forward."
        )
    return deal_folds(group[first], ties.labels.filter(first), task, _PARTS, seed)

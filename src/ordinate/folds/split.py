"""A division into folds that tests one thing: new answers to known prompts, or new prompts."""

from dataclasses import dataclass, replace
from typing import Final, Literal, Self

import numpy as np
import polars as pl

from ordinate.arrays import Ints, Mask
from ordinate.errors import OrdinateError, listed, quoted
from ordinate.folds.dealing import deal_folds
from ordinate.folds.groups import Ties, can_divide
from ordinate.folds.links import both, connect, first_rows, only, sizes, variety
from ordinate.progress import note
from ordinate.ratings.ratings import Ratings
from ordinate.settings.sections import Metric, Setup
from ordinate.tables.table import Table

HoldsFor = Literal["new rows", "known prompts", "new prompts", "a later cohort"]
LATER: Final = "a later cohort"

LEAST_TRAINING_SHARE = 0.1
_ENOUGH_APART = 0.5
_LEAST_PROMPTS = 3
_MANY_ANSWERS = 5
"""Where a prompt has this many, people may well go on to rate more answers to it."""


@dataclass(frozen=True)
class Split:
    fold: Ints
    """Each row's, from 0."""
    names: pl.Series
    group: Ints
    training: Mask
    """[folds, rows]: what each fold's models may learn from."""
    scored: Mask
    """False for a row that is not of the kind that the score holds for."""
    holds_for: HoldsFor
    straddling: Mask
    """The pairs that have a text of another fold. They are learned from, and never predicted."""

    @classmethod
    def of(cls, ties: Ties, fold: Ints, names: pl.Series) -> Self:
        """Make any folds honest. No model learns from a copy of a row that it is scored on.

        Where most rows' prompts are in no other fold, none may be. Where most are, the others
        are not scored.
        """
        held = [fold == each for each in range(len(names))]
        training = np.array([~tied_to(rows, ties.copies) for rows in held])
        straddling = np.zeros(len(fold), bool)
        if ties.rivals is not None and _least_share(training, fold) < _ENOUGH_APART:
            straddling = ~_at_home(ties.rivals, fold).all(axis=1)
            training = np.array([~(r | tied_to(r & ~straddling, ties.copies)) for r in held])
        scored = np.ones(len(fold), bool)
        holds_for: HoldsFor = "known prompts" if ties.task.any() else "new rows"
        if ties.prompt is not None:
            is_known = np.zeros(len(fold), bool)
            for rows, learned in zip(held, training, strict=True):
                is_known[rows] = np.isin(ties.prompt[rows], ties.prompt[learned])
            if is_known.mean() > 0.5:
                holds_for = "known prompts"
                scored = is_known
            else:
                holds_for = "new prompts"
                training &= [~tied_to(rows, [ties.prompt]) for rows in held]
        group = ties.groups(holds_for == "new prompts", len(names))
        if ties.rivals is not None and straddling.any():
            group = connect([group, only(ties.rivals, _at_home(ties.rivals, fold))], len(fold))
        return cls(fold, names, group, training, scored & ~straddling, holds_for, straddling)

    def take(self, rows: Ints) -> Self:
        of_rows = ("fold", "group", "training", "scored", "straddling")
        return replace(self, **{name: getattr(self, name)[..., rows] for name in of_rows})

    @property
    def is_forward(self) -> bool:
        """Then nothing of a later fold may reach an earlier one's ratings."""
        return self.holds_for == LATER

    def is_levelled_under(self, metric: Metric) -> bool:
        """Under RMSE, or for a later cohort, an error in the level is real. Pairs have no level."""
        return metric not in ("rmse", "accuracy") and not self.is_forward

    def rows_without(self, fold: int | None) -> Ints:
        """The rows to learn from while `fold` is held out: with None, all."""
        return np.arange(len(self.fold)) if fold is None else np.flatnonzero(self.training[fold])

    @property
    def withheld(self) -> Mask:
        """[folds, rows]: the rows of other folds that a fold's models may not learn from."""
        return ~self.training & (self.fold != np.arange(len(self.names))[:, None])

    @property
    def leaves_enough(self) -> bool:
        return _least_share(self.training, self.fold) >= LEAST_TRAINING_SHARE


def choose_split(ratings: Ratings, ties: Ties, setup: Setup) -> Split:
    """The user's folds, or ones dealt here; checked, and described in notes."""
    items = ratings.items
    column = setup.columns.fold
    if column is None:
        split = _dealt(ties, ties.holds_prompts_out, setup.folds, setup.seed)
    else:
        split = Split.of(ties, *_given_folds(items, column))
        if (parted := variety(ties.named, split.fold) > 1).any():
            remedy = "Give each group and entity one fold, or leave out --fold to have folds made."
            raise items.mistake(
                int(parted.argmax()), column, "splits a group between folds", remedy
            )
    if setup.columns.task and (alone := variety(ties.task, split.fold) == 1).any():
        problem = "is a task whose rows all lie in one fold, "
        problem += "so it cannot be both learned and scored"
        remedy = "Rate more rows of it, choose finer groups with --group, or leave out --task."
        raise items.mistake(alone, setup.columns.task, problem, remedy)
    if not split.leaves_enough:
        raise OrdinateError(
            f"Most rows of {items.name} have a copy or near-copy in every fold, so no model could "
            "be scored on rows that are new to it.\nGive the ratings of one text as one item, with "
            "--id and --rater; put a shared prompt in a --text of its own; or leave out --fold or "
            "--group."
        )
    _describe(split, ties)
    return split


def other_split(ties: Ties, main: Split, setup: Setup) -> Split | None:
    """Folds for whichever of known and new prompts `main` does not test, where both matter."""
    if ties.prompt is None or np.median(variety(ties.prompt, ties.named)) < _MANY_ANSWERS:
        return None
    whole_prompts = main.holds_for == "known prompts"
    group = ties.groups(whole_prompts, _LEAST_PROMPTS)
    if not can_divide(group, ties.task, _LEAST_PROMPTS):
        return None
    folds = min(len(main.names), int(group.max()) + 1)
    split = _dealt(ties, whole_prompts, folds, setup.seed)
    return split if split.holds_for != main.holds_for and split.leaves_enough else None


def _dealt(ties: Ties, whole_prompts: bool, folds: int, seed: int) -> Split:
    group = ties.groups(whole_prompts, folds)
    strata = ties.task
    if ties.prompt is not None and (variety(ties.prompt, group) > 1).any():
        strata = both(ties.task, ties.prompt)
    names = ties.prompt_labels if whole_prompts else ties.labels
    if (rivals := ties.rivals) is not None:  # a pair follows the one that brought its newer text
        group = np.where(sizes(group) > 1, group, group[first_rows(rivals).max(axis=1)])
    fold = deal_folds(group, names, strata, folds, seed)
    return Split.of(ties, fold, pl.Series("fold", range(folds)))


def _given_folds(items: Table, column: str) -> tuple[Ints, pl.Series]:
    """Each row's fold from the user's column, and the folds' names."""
    keys = items.required_keys(column, "fold")
    names = pl.Series("fold", sorted(keys.unique(), key=lambda name: (len(name), name)))
    if not 2 <= len(names) <= 100:
        raise OrdinateError(
            f"--fold {quoted(column)} needs 2 to 100 different values, and has {len(names):,}: "
            f"{listed(names)}.\nTo keep rows together, use --group."
        )
    fold = keys.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64)
    numbered = names.cast(pl.Int64, strict=False)
    return fold, names if numbered.has_nulls() else numbered


def tied_to(rows: Mask, links: list[Ints]) -> Mask:
    """Those rows, and any that a link joins to one of them."""
    return np.column_stack([rows, *(np.isin(link, link[rows]) for link in links)]).any(axis=1)


def _at_home(rivals: Ints, fold: Ints) -> Mask:
    """[pairs, 2]. Where every text meets many, each belongs to the fold of its first pair."""
    return np.equal(fold[first_rows(rivals)], fold[:, None])


def _least_share(training: Mask, fold: Ints) -> float:
    """Of the other folds' rows, the least that any fold's models may learn from."""
    return float((training.sum(axis=1) / (len(fold) - np.bincount(fold))).min())


def _describe(split: Split, ties: Ties) -> None:
    shared = dict.fromkeys([*ties.names, *ties.prompt_columns * (split.holds_for == "new prompts")])
    kinds = [f"rows that share {' or '.join(map(quoted, shared))}"] * bool(shared)
    if ties.copies:
        kinds.append("copies and near-copies" if ties.rivals is None else "pairs that share a text")
    sizes = np.bincount(split.group)
    if sizes.max() > 1 and not split.straddling.any():
        counts = (
            f"{len(split.fold):,} rows in {len(sizes):,} groups, the largest of {sizes.max():,}"
        )
        note(f"Groups ({'; '.join(kinds)}): {counts}.")
    if split.straddling.any():
        note(
            "Each text stands in many pairs, so a part of the texts is held out at a time. The "
            f"score is of the {split.scored.sum():,} pairs whose texts were both held out at once. "
            "The saved model learns from all the pairs."
        )
    elif withheld := split.withheld.any(axis=0).sum():
        tied = f"{withheld:,} rows have a copy or a prompt in common with a row of another fold"
        note(f"{tied}. That fold's models do not learn from them.")
    if unscored := (~split.scored & ~split.straddling).sum():
        note(f"{unscored:,} rows answer a prompt that no other fold has, and are not scored.")

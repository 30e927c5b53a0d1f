"""What ties a table's rows together: named groups and entities, prompts, and copies."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from ordinate.arrays import Ints, batched
from ordinate.errors import OrdinateError
from ordinate.folds.copies import (
    Texts,
    cloned_histories,
    repeated_features,
    rival_texts,
    swapped_texts,
)
from ordinate.folds.links import connect, first_rows, only, sizes, variety
from ordinate.inputs.inputs import Inputs
from ordinate.ratings.ids import id_names, joined
from ordinate.settings.sections import Columns
from ordinate.tables.categories import codes
from ordinate.tables.table import Table

MANY_PROMPTS = 10
"""From this many, the folds hold whole prompts out."""
_CHAIN_SHARE = 0.25
_LABEL = 200
_PASSAGE = 300
"""The length from which a near-copy of a prompt is the same prompt."""
_PROMPT_ROWS = 9
"""Beside a log, a text that this many entities have is what they were asked."""


@dataclass(frozen=True)
class Ties:
    named: Ints
    """Joins the rows of one `--group` or entity, which no fold may part."""
    names: list[str]
    """Those columns."""
    copies: list[Ints]
    prompt: Ints | None
    """Joins the rows that answer one prompt. None where no text is a context."""
    prompt_columns: list[str]
    wants_new_prompts: bool
    task: Ints
    keys: list[pl.Series]
    """The values behind these links, by which another table's rows can be known."""
    labels: pl.Series
    """What tells each row, or its named group, from others, wherever it stands in the table."""
    prompt_labels: pl.Series
    """The same for its prompt."""
    rivals: Ints | None
    """For pairs, the link of their texts, [pairs, 2]. It is then all of `copies`."""

    @classmethod
    def of(cls, items: Table, inputs: Inputs, columns: Columns) -> Self:
        groups = list(columns.group) if items.find("none") else columns.groups
        names = list(dict.fromkeys([*groups, *columns.entities[:1]]))
        keys = group_keys(items, names)
        named = connect([codes(key) for key in keys], len(items))
        labels = prompt_labels = _labels(items, keys, inputs, columns)
        by_name = zip(inputs.schema.texts, inputs.texts, strict=True)
        texts = {name: Texts.of(column, inputs.task) for name, column in by_name}
        entity = codes(items.keys(columns.entities[0])) if inputs.histories else None
        prompt, prompt_columns = _prompts(_contexts(texts, entity), inputs.task)
        copies = _copies(list(texts.values()), inputs, prompt, entity)
        sides = inputs.schema.sides
        held_out = prompt_columns if _can_hold_out(prompt, inputs.task) else []
        for name in (*inputs.schema.texts[-1:], *held_out):
            keys += [texts[name].long_texts[side::sides] for side in range(sides)]
        if prompt is not None:
            prompt = connect([inputs.by_side(prompt)], len(items))
            prompt_labels = labels if names else texts[prompt_columns[0]].bare[::sides]
        about_prompts = prompt, prompt_columns, len(groups) == len(columns.group)
        task = inputs.of_rows(inputs.task)
        rivals = copies[0] if inputs.schema.pair else None
        return cls(named, names, copies, *about_prompts, task, keys, labels, prompt_labels, rivals)

    @property
    def holds_prompts_out(self) -> bool:
        """Whether there are many prompts, and folds can have them whole."""
        return self.wants_new_prompts and _can_hold_out(self.by_prompt, self.task)

    @cached_property
    def by_prompt(self) -> Ints | None:
        return None if self.prompt is None else connect([self.named, self.prompt], len(self.task))

    def groups(self, whole_prompts: bool, folds: int) -> Ints:
        """The rows that share a fold.

        Copies under other pupils or prompts can chain most of a table together. Where they do,
        they join no groups, and `Split` keeps them out of each other's training instead.
        """
        base = self.by_prompt if whole_prompts else self.named
        assert base is not None
        linked = connect([base, *self.copies], len(base))
        largest_part = np.zeros(len(base), np.int64)
        parts = np.column_stack([sizes(each) for each in (base, *self.copies)])
        np.maximum.at(largest_part, linked, parts.max(axis=1))
        chained = sizes(linked) > np.maximum(_CHAIN_SHARE * len(base), 2 * largest_part[linked])
        group = connect([base, only(linked, ~chained)], len(base))
        return group if can_divide(group, self.task, folds) else base

    def usual_groups(self, folds: int) -> Ints:
        return self.groups(self.holds_prompts_out, folds)

    def resampled(self, group: Ints) -> Ints:
        """The groups or, where most pairs share a text with another group, the pairs' texts."""
        if self.rivals is None:
            return group
        is_shared = (group[first_rows(self.rivals)] != group[:, None]).any(axis=1)
        return self.rivals if is_shared.mean() > 0.5 else group


def group_keys(table: Table, columns: Sequence[str]) -> list[pl.Series]:
    return [table.required_keys(column, "group").str.to_lowercase() for column in columns]


def _labels(items: Table, groups: list[pl.Series], inputs: Inputs, columns: Columns) -> pl.Series:
    """The group, the id, the rated text or, with none of those, nothing but the row's turn."""
    if groups:
        return groups[0]
    with suppress(OrdinateError):  # there is none
        ids = id_names(items, columns.id or "id")
        return joined([items.keys(name, nested=True) for name in ids]).fill_null("")
    texts = inputs.texts[-1] if inputs.texts else [""] * len(items)
    rows = batched([text[:_LABEL] for text in texts], inputs.schema.sides)
    return pl.Series(["".join(sorted(row)) for row in rows])


def _copies(
    texts: list[Texts], inputs: Inputs, prompt: Ints | None, entity: Ints | None
) -> list[Ints]:
    task = inputs.task
    asked = np.zeros_like(task) if prompt is None or inputs.histories else prompt
    if inputs.schema.pair:
        return [rival_texts(texts[-1], asked, task)]
    copies = [each.copies(asked, task) for each in texts[-1:]]
    if len(texts) > 1:
        copies.append(swapped_texts(texts))
    if inputs.histories and entity is not None:
        copies = [only(each, variety(each, entity) < _PROMPT_ROWS) for each in copies]
        copies.append(cloned_histories(inputs.histories, entity, task))
    elif inputs.numbers.size or inputs.categories.size:
        copies.append(repeated_features(inputs))
    return copies


def can_divide(group: Ints, task: Ints, parts: int) -> bool:
    """Whether there are groups enough, and every task has some to learn from and some to score."""
    return bool(len(np.unique(group)) >= parts and variety(task, group).min() > 1)


def _can_hold_out(prompt: Ints | None, task: Ints) -> bool:
    if prompt is None:
        return False
    return can_divide(prompt, task, MANY_PROMPTS) and bool(sizes(prompt).max() <= len(task) / 2)


def _contexts(texts: dict[str, Texts], entity: Ints | None) -> dict[str, Texts]:
    """The texts before the last. Beside a log the last may be one too, such as an exercise."""
    contexts = list(texts.items())
    if contexts and (
        entity is None or np.median(variety(contexts[-1][1].same, entity)) < _PROMPT_ROWS
    ):
        contexts.pop()
    return dict(contexts)


def _prompts(contexts: dict[str, Texts], task: Ints) -> tuple[Ints | None, list[str]]:
    """The most varied context makes the prompts. Another joins in unless too few would be left.

    So a passage joins its questions, and one instruction for all rows does not.
    """
    prompt = None
    columns = []
    for name, texts in sorted(contexts.items(), key=lambda each: -each[1].same.max()):
        # "What is a stack?" is near to "What is a queue?", and another prompt all the same.
        is_passage = (texts.bare.str.len_bytes() >= _PASSAGE).to_numpy()
        link = connect([texts.same, only(texts.alike, is_passage)], len(task))
        if prompt is not None:
            link = connect([prompt, only(link, texts.is_long)], len(task))
        if prompt is None or _can_hold_out(link, task):
            prompt = link
            columns.append(name)
    return prompt, [name for name in contexts if name in columns]

"""Whether a row is like those that a model learned from. No rating plays any part in it.

Each check measures some signs of strangeness, and a row is unfamiliar if any is above its limit.
The state has the limits of all the signs, in order, and each check's profile under its name.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ordinate.arrays import Floats, Ints, Mask, Tensors
from ordinate.members.familiarity.cells import Features
from ordinate.members.familiarity.check import Check, Signs, beyond
from ordinate.members.familiarity.histories import Age, EventKinds, EventNumbers
from ordinate.members.familiarity.limits import learn_limits
from ordinate.members.familiarity.meaning import Meaning
from ordinate.members.familiarity.texts import Copies, Lengths, Letters, Passages, Prompts
from ordinate.members.featuriser import Featuriser
from ordinate.recipe import Recipe
from ordinate.tables.inputs import Schema

_ROWS_AT_ONCE = 20_000
"""Also the most rows that a profile, or the limits, learn from."""
_IN_FORMAT_1 = (Meaning, Letters, EventKinds, Lengths)
"""There, these checks shared one profile, and their limits were multiples of one number."""

_Profiles = Mapping[Check, Tensors]


@dataclass(frozen=True)
class Familiarity:
    checks: tuple[Check, ...]

    @classmethod
    def of(cls, recipe: Recipe, schema: Schema) -> Self:
        """The checks that suit these inputs. Their order is part of the model format."""
        checks = [
            Meaning.of(recipe, schema),
            schema.texts and Letters(),
            schema.log and EventKinds(),
            (schema.texts or schema.log) and Lengths(),
            schema.texts and Copies(),
            schema.texts and Passages(),
            (schema.numbers or schema.categories) and Features(),
            schema.log and Age(),
            schema.log and EventNumbers(),
            len(schema.texts) > 1 and Prompts(),
        ]
        return cls(tuple(each for each in checks if isinstance(each, Check)))

    def learn(self, featuriser: Featuriser, fold: Ints) -> tuple[Tensors, Mask]:
        """The state, and the rated rows that are unfamiliar to a profile of the other folds."""
        filled = np.flatnonzero(~featuriser.inputs.empty()[: len(fold)])
        rows = np.random.default_rng(0).permutation(filled)
        unfamiliar = np.zeros(len(fold), bool)
        if len(np.unique(fold[rows])) < 2 or not self.checks:
            return {}, unfamiliar
        signs = self._out_of_fold(featuriser, rows, fold[rows])
        sample = [_with_values(each, each.values[:_ROWS_AT_ONCE]) for each in signs]
        limits = learn_limits(sample, fold[rows[:_ROWS_AT_ONCE]])
        unfamiliar[rows] = beyond(signs, limits)
        return _packed(self._profiles(featuriser, rows), limits), unfamiliar

    def unfamiliar(self, featuriser: Featuriser, state: Tensors) -> Mask:
        rows = np.arange(len(featuriser.inputs))
        if not state:
            return np.zeros(len(rows), bool)
        profiles, limits = self._unpacked(state)
        batches = [beyond(signs, limits) for signs in _batches(featuriser, rows, profiles)]
        unfamiliar: Mask = np.concatenate(batches) & ~featuriser.inputs.empty()
        return unfamiliar

    def _profiles(self, featuriser: Featuriser, rows: Ints) -> _Profiles:
        return {check: check.profile(featuriser, rows[:_ROWS_AT_ONCE]) for check in self.checks}

    def _out_of_fold(self, featuriser: Featuriser, rows: Ints, fold: Ints) -> list[Signs]:
        """Each row's signs, by profiles of the other folds."""
        batches: list[list[Signs]] = []
        for each in np.unique(fold):
            profiles = self._profiles(featuriser, rows[fold != each])
            batches += _batches(featuriser, rows[fold == each], profiles)
        places = np.argsort(np.argsort(fold, kind="stable"))
        return [
            _with_values(same[0], np.concatenate([each.values for each in same])[places])
            for same in zip(*batches, strict=True)
        ]

    def _unpacked(self, state: Tensors) -> tuple[_Profiles, Floats]:
        """The profiles of the checks that the state has, and their signs' limits."""
        if "limits" not in state:
            earliest: list[Check] = [c for c in self.checks if isinstance(c, _IN_FORMAT_1)]
            return dict.fromkeys(earliest, state), state["middle"] + state["limit"] * state["reach"]
        parts: dict[str, Tensors] = {}
        for key, values in state.items():
            name, _, rest = key.partition(".")
            parts.setdefault(name, {})[rest] = values
        return {c: parts[c.name] for c in self.checks if c.name in parts}, state["limits"]


def _packed(profiles: _Profiles, limits: Floats) -> Tensors:
    state: Tensors = {"limits": limits}
    for check, profile in profiles.items():
        state[check.name] = np.ones(1, bool)  # its profile may be empty
        state |= {f"{check.name}.{key}": values for key, values in profile.items()}
    return state


def _batches(featuriser: Featuriser, rows: Ints, profiles: _Profiles) -> Iterator[list[Signs]]:
    for batch in np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1):
        yield [
            signs
            for check, profile in profiles.items()
            for signs in check.signs(featuriser, batch, profile)
        ]


def _with_values(signs: Signs, values: Any) -> Signs:
    return replace(signs, values=values)

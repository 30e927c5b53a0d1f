"""Whether a row is like those that a model learned from. No rating plays any part in it.

Each check measures some signs of strangeness, and a row is unfamiliar if any is above its limit.
The state has the limits of all the signs, in order, and each check's profile under its name.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from ordinate.arrays import Floats, Ints, Mask, Tensors, batched
from ordinate.events.times import SECOND
from ordinate.features.store import FeatureStore
from ordinate.inputs.inputs import Schema
from ordinate.model.familiarity.cells import Features
from ordinate.model.familiarity.check import Check, Signs, beyond
from ordinate.model.familiarity.histories import Age, EventKinds, EventNumbers, Progress
from ordinate.model.familiarity.limits import learn_limits
from ordinate.model.familiarity.meaning import Meaning
from ordinate.model.familiarity.texts import (
    BlankContexts,
    Copies,
    Lengths,
    Letters,
    Passages,
    Prompts,
)
from ordinate.model.familiarity.units import usual_sizes
from ordinate.recipe import Recipe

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
            schema.features and Features(),
            schema.log and Age(),
            schema.log and EventNumbers(),
            len(schema.texts) > 1 and Prompts(),
            len(schema.texts) > 1 and BlankContexts(),
            schema.log and schema.log.has_start and Progress(),
        ]
        return cls(tuple(each for each in checks if isinstance(each, Check)))

    def learn(self, store: FeatureStore, fold: Ints) -> tuple[Tensors, Mask]:
        """The state, and the rated rows that are unfamiliar to a profile of the other folds."""
        fold = fold.repeat(store.inputs.schema.sides)
        originals = store.originals()[: len(fold)]
        filled = np.unique(originals[~store.inputs.empty()[: len(fold)]])
        rows = np.random.default_rng(0).permutation(filled)
        unfamiliar = np.zeros(len(fold), bool)
        if len(np.unique(fold[rows])) < 2 or not self.checks:
            return {}, unfamiliar
        signs = self._out_of_fold(store, rows, fold[rows])
        moment, count = _moments(store)[rows], store.inputs.schema.repeats
        limits = np.array([_limits(signs, fold[rows], moment == each) for each in range(count)])
        unfamiliar[rows] = beyond(signs, limits[moment]).any(axis=1)
        state = _packed(self._profiles(store, rows), limits)
        return state | usual_sizes(store.inputs, rows), unfamiliar[originals]

    def unfamiliar(self, store: FeatureStore, state: Tensors) -> tuple[Mask, Counter[str]]:
        """The unfamiliar rows, and how many are so for each cause."""
        unfamiliar = np.zeros(len(store.inputs), bool)
        counts = Counter[str]()
        if not state:
            return unfamiliar, counts
        profiles, limits = self._unpacked(state)
        for rows in batched(np.flatnonzero(~store.inputs.empty()), _ROWS_AT_ONCE):
            checks, signs = zip(*_signs(store, rows, profiles), strict=True)
            over = beyond(signs, _limits_of(store, rows, limits))
            unfamiliar[rows] = over.any(axis=1)
            causes = np.concatenate(list(map(Check.causes, checks, signs, strict=True)))
            distinct = dict.fromkeys(causes.tolist())
            counts.update({c: int(over[:, causes == c].any(axis=1).sum()) for c in distinct})
        return unfamiliar, counts

    def _profiles(self, store: FeatureStore, rows: Ints) -> _Profiles:
        return {check: check.profile(store, rows[:_ROWS_AT_ONCE]) for check in self.checks}

    def _out_of_fold(self, store: FeatureStore, rows: Ints, fold: Ints) -> list[Signs]:
        """Each row's signs, by profiles of the other folds."""
        batches: list[list[Signs]] = []
        for each in np.unique(fold):
            profiles = self._profiles(store, rows[fold != each])
            for some in batched(rows[fold == each], _ROWS_AT_ONCE):
                batches.append([signs for _, signs in _signs(store, some, profiles)])
        places = np.argsort(np.argsort(fold, kind="stable"))
        alike = zip(*batches, strict=True)
        return [s[0]._replace(values=np.concatenate([e.values for e in s])[places]) for s in alike]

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


def _moments(store: FeatureStore) -> Ints:
    """What is usual in a course's first week is strange in its last, so each has its own limits."""
    return store.inputs.task * bool(store.inputs.schema.moments)


def _limits(signs: list[Signs], fold: Ints, among: Mask) -> Floats:
    """From the rows `among` those that were measured or, if they are too few, from all."""
    rows = np.flatnonzero(among | (len(np.unique(fold[among])) < 2))[:_ROWS_AT_ONCE]
    return learn_limits([each._replace(values=each.values[rows]) for each in signs], fold[rows])


def _limits_of(store: FeatureStore, rows: Ints, limits: Floats) -> Floats:
    """[rows, signs]. Between two moments, a row must be strange at both."""
    if not (moments := store.inputs.schema.moments):
        return limits
    elapsed = store.inputs.histories_of(rows).elapsed / SECOND
    place = np.interp(elapsed, moments, range(len(moments))).round(1)
    return np.maximum(limits[np.floor(place).astype(int)], limits[np.ceil(place).astype(int)])


def _packed(profiles: _Profiles, limits: Floats) -> Tensors:
    state: Tensors = {"limits": limits}
    for check, profile in profiles.items():
        state[check.name] = np.ones(1, bool)  # its profile may be empty
        state |= {f"{check.name}.{key}": values for key, values in profile.items()}
    return state


def _signs(store: FeatureStore, rows: Ints, profiles: _Profiles) -> list[tuple[Check, Signs]]:
    return [
        (c, signs) for c, profile in profiles.items() for signs in c.signs(store, rows, profile)
    ]

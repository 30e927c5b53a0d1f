"""Whether a row is like those that a model learned from. No rating plays any part in it."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from ordinate.arrays import Floats, Ints, Mask, Tensors
from ordinate.features.ngrams import BITS
from ordinate.features.vocabulary import commonest, places_in
from ordinate.members.featuriser import Featuriser
from ordinate.recipe import Frozen, Recipe, view_columns
from ordinate.tables.inputs import Schema

FALSE_ALARMS = 0.03
"""The share of the rated rows that count as unfamiliar to a profile made without them."""
_PROFILE_ROWS = 2000
_JUDGED_ROWS = 20_000
_DIRECTIONS = 128
_MAIN, _MINOR = 0.97, 0.997
"""The quantile to which a sign is scaled. The vectors' signs take most of the false alarms."""


@dataclass(frozen=True)
class Familiarity:
    vectors: tuple[str, int] | None
    """The encoder and tokens of a member that encodes the last text anyway."""
    context: int | None
    """The text before it, if that is encoded too."""

    @classmethod
    def of(cls, recipe: Recipe, schema: Schema) -> Self:
        last = len(schema.texts) - 1
        for member in recipe.members:
            if isinstance(member, Frozen) and member.encoder:
                columns = view_columns(member.texts, len(schema.texts))
                if last in columns:
                    return cls(
                        (member.encoder, member.tokens), last - 1 if last - 1 in columns else None
                    )
        return cls(None, None)

    def learn(self, featuriser: Featuriser, fold: Ints) -> tuple[Tensors, Mask]:
        """The state, and the rated rows that are unfamiliar to a profile of the other folds."""
        filled = np.flatnonzero(_has_content(featuriser)[: len(fold)])
        rows = np.random.default_rng(0).permutation(filled)
        unfamiliar = np.zeros(len(fold), bool)
        if len(np.unique(fold[rows])) < 2 or not featuriser.inputs.lengths().size:
            return {}, unfamiliar
        judged = np.concatenate([rows[fold[rows] == each] for each in np.unique(fold[rows])])
        signs = np.vstack(
            [
                self._signs(
                    featuriser,
                    rows[fold[rows] == each],
                    self._profile(featuriser, rows[fold[rows] != each]),
                )
                for each in np.unique(fold[rows])
            ]
        )
        state = self._profile(featuriser, rows)
        if self.vectors:
            length = _log_lengths(featuriser)[judged, len(featuriser.inputs.texts) - 1]
            state["slope"] = np.array([np.cov(length, signs[:, 0])[0, 1] / (length.var() + 0.01)])
        signs = self._with_adjusted(featuriser, judged, signs, state)
        quantiles = np.where(np.arange(signs.shape[1]) < 3 * bool(self.vectors), _MAIN, _MINOR)
        state["middle"] = np.median(signs, axis=0)
        tails = np.array([np.quantile(sign, q) for sign, q in zip(signs.T, quantiles, strict=True)])
        state["reach"] = np.maximum(tails - state["middle"], 0.02)
        strangeness = _strangeness(signs, state)
        state["limit"] = np.array(
            [max(np.quantile(strangeness, 1 - FALSE_ALARMS, method="higher"), 1)]
        )
        unfamiliar[judged] = strangeness > state["limit"]
        return state, unfamiliar

    def unfamiliar(self, featuriser: Featuriser, state: Tensors) -> Mask:
        rows = np.arange(len(featuriser.inputs))
        if not state:
            return np.zeros(len(rows), bool)
        signs = self._with_adjusted(featuriser, rows, self._signs(featuriser, rows, state), state)
        unfamiliar: Mask = (_strangeness(signs, state) > state["limit"]) & _has_content(featuriser)
        return unfamiliar

    def _profile(self, featuriser: Featuriser, rows: Ints) -> Tensors:
        inputs, state = featuriser.inputs, Tensors()
        if inputs.texts:
            counts = featuriser.characters(len(inputs.texts) - 1)[rows[:_JUDGED_ROWS]]
            state["ngrams"] = np.packbits(np.bincount(counts.indices, minlength=2**BITS) > 1)
        if inputs.histories:
            events = inputs.histories.take(rows).trimmed().events
            for column, codes in enumerate(events.categories.T):
                state[f"values_{column}"] = commonest(codes, events.entity, _JUDGED_ROWS)
        if self.vectors:
            vectors = self._vectors(featuriser, rows[:_PROFILE_ROWS])
            state |= {"mean": vectors.mean(axis=0), "spread": vectors.std(axis=0) + 1e-4}
            state |= _directions((vectors - state["mean"]) / state["spread"])
        return state

    def _signs(self, featuriser: Featuriser, rows: Ints, state: Tensors) -> Floats:
        """[rows, signs], each the higher the stranger."""
        chunks = np.array_split(rows, len(rows) // _JUDGED_ROWS + 1)
        lengths = _log_lengths(featuriser)
        return np.vstack(
            [
                np.column_stack([*self._measures(featuriser, c, state), lengths[c], -lengths[c]])
                for c in chunks
            ]
        )

    def _measures(self, featuriser: Featuriser, rows: Ints, state: Tensors) -> Iterator[Floats]:
        inputs = featuriser.inputs
        if self.vectors:
            scaled = (self._vectors(featuriser, rows) - state["mean"]) / state["spread"]
            along = (scaled @ state["directions"].astype(np.float32)) ** 2
            across = np.maximum((scaled**2).sum(axis=1) - along.sum(axis=1), 0)
            yield np.log1p(np.column_stack([along, across]) @ (1 / state["variances"]))
            yield self._unrelatedness(featuriser, rows, scaled, state)
        if inputs.texts:  # another script or language, gibberish, and one phrase repeated
            counts = featuriser.characters(len(inputs.texts) - 1)[rows]
            unseen = counts @ (1 - np.unpackbits(state["ngrams"]).astype(np.float32))
            yield unseen / (counts.sum(axis=1) + 10)
            starts = [inputs.texts[-1][row][:1000].encode() for row in rows]
            yield np.log([max(len(text) / len(zlib.compress(text, 1)), 2) for text in starts])
        if inputs.histories:
            histories = inputs.histories.take(rows).trimmed()
            for column, codes in enumerate(histories.events.categories.T):
                known = state[f"values_{column}"]
                unseen = np.cumsum(np.append(False, places_in(known, codes) == len(known)))
                yield (unseen[histories.stop] - unseen[histories.start]) / (histories.lengths + 3)

    def _unrelatedness(
        self, featuriser: Featuriser, rows: Ints, scaled: Floats, state: Tensors
    ) -> Floats:
        """On varied topics no text is strange by itself, but it can be beside its context."""
        if self.context is None:
            return np.zeros(len(rows))
        context = (self._vectors(featuriser, rows, self.context) - state["mean"]) / state["spread"]
        directions = state["directions"][:, :8].astype(np.float32)  # these are of form, not topic
        a, b = (each - each @ directions @ directions.T for each in (scaled, context))
        unrelated: Floats = -(a * b).sum(axis=1) / np.sqrt(
            (a**2).sum(axis=1) * (b**2).sum(axis=1) + 1e-9
        )
        return unrelated

    def _with_adjusted(
        self, featuriser: Featuriser, rows: Ints, signs: Floats, state: Tensors
    ) -> Floats:
        """A long text's vector averages its oddities away, so also judge it for its length."""
        if not self.vectors:
            return signs
        length = _log_lengths(featuriser)[rows, len(featuriser.inputs.texts) - 1]
        return np.column_stack([signs[:, 0] - state["slope"] * length, signs])

    def _vectors(self, featuriser: Featuriser, rows: Ints, column: int | None = None) -> Floats:
        assert self.vectors
        column = len(featuriser.inputs.texts) - 1 if column is None else column
        return featuriser.vectors(*self.vectors, column)[rows].astype(np.float32)


def _directions(scaled: Floats) -> Tensors:
    """Probabilistic PCA: the main directions, their variances, and the variance in any other."""
    rows, width = scaled.shape
    count = max(1, min(_DIRECTIONS, rows // 4, width // 2))
    sketch = np.random.default_rng(0).standard_normal((width, 2 * count), np.float32)
    for _ in range(3):
        sketch = np.linalg.qr(scaled.T @ (scaled @ sketch))[0]
    _, sizes, turn = np.linalg.svd(scaled @ sketch, full_matrices=False)
    rest = ((scaled**2).sum() - (sizes[:count] ** 2).sum()) / (width - count)
    variances = np.maximum(np.append(sizes[:count] ** 2, rest) / rows, 0.01)
    return {"directions": (sketch @ turn[:count].T).astype(np.float16), "variances": variances}


def _strangeness(signs: Floats, state: Tensors) -> Floats:
    strangeness: Floats = ((signs - state["middle"]) / state["reach"]).max(axis=1)
    return strangeness


def _log_lengths(featuriser: Featuriser) -> Floats:
    logs: Floats = np.log(featuriser.once("lengths", featuriser.inputs.lengths) + 20.0)
    return logs


def _has_content(featuriser: Featuriser) -> Mask:
    return ~featuriser.inputs.empty()

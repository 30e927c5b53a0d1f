"""Whether the rated text is about something else, by the vectors that a member needs anyway."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy
from threadpoolctl import threadpool_limits

from ordinate.arrays import Floats, Ints, Tensors
from ordinate.features.encoder_blocks import Means
from ordinate.features.store import FeatureStore
from ordinate.inputs.inputs import Schema
from ordinate.model.familiarity.check import MAIN, Check, Graded, Signs
from ordinate.model.familiarity.texts import log_lengths
from ordinate.recipe import Recipe

_PROFILE_ROWS = 2000
_DIRECTIONS = 128
_OF_FORM = 8
"""This many of the main directions tell of a text's form, and not of its topic."""


@dataclass(frozen=True)
class Meaning(Check):
    """How far the text's vector is from the rated ones', and from that of its context."""

    name = "meaning"
    about = "say something unlike the rated texts"
    vectors: Means
    column: int
    context: int | None
    """The text before it, if that is encoded too."""

    @classmethod
    def of(cls, recipe: Recipe, schema: Schema) -> Self | None:
        last = len(schema.texts) - 1
        for block in (each for member in recipe.members for each in member.blocks(schema)):
            if isinstance(block, Means) and last in block.columns:
                return cls(block, last, last - 1 if last - 1 in block.columns else None)
        return None

    def profile(self, store: FeatureStore, rows: Ints) -> Tensors:
        rows = rows[:_PROFILE_ROWS]
        vectors = self.vectors.of(store, rows, self.column)
        profile = {"mean": vectors.mean(axis=0), "spread": vectors.std(axis=0) + 1e-4}
        scaled = _scaled(vectors, profile)
        profile |= _directions(scaled)
        length = log_lengths(store)[rows, self.column]
        covariance = np.mean((length - length.mean()) * _distance(scaled, profile))
        profile["slope"] = np.array([covariance / (length.var() + 0.01)])
        profile["length"] = np.array([length.mean()])
        return profile

    def signs(self, store: FeatureStore, rows: Ints, profile: Tensors) -> Iterator[Signs]:
        scaled = _scaled(self.vectors.of(store, rows, self.column), profile)
        distance = _distance(scaled, profile)
        # A long text's vector averages its oddities away, so also judge it for its length.
        length = log_lengths(store)[rows, self.column] - profile.get("length", 0)
        yield Graded(distance - profile["slope"] * length, 2 * MAIN)
        yield Graded(distance, 1.5 * MAIN)
        if self.context is None:
            yield Graded(np.zeros(len(rows)), 0)
        else:
            context = _scaled(self.vectors.of(store, rows, self.context), profile)
            yield Graded(_unrelatedness(scaled, context, profile), 3 * MAIN)


def _scaled(vectors: Floats, profile: Tensors) -> Floats:
    return (vectors - profile["mean"]) / profile["spread"]


def _directions(scaled: Floats) -> Tensors:
    """Probabilistic PCA: the main directions, their variances, and the variance in any other."""
    rows, width = scaled.shape
    count = max(1, min(_DIRECTIONS, rows // 4, width // 2))
    sketch: Floats = np.random.default_rng(0).standard_normal((width, 2 * count), np.float32)
    linalg = scipy.linalg  # it stays in float32, and must be loaded before it can be limited
    # Threads would spin for each other at each of thousands of steps: minutes, on a busy machine.
    with threadpool_limits(1, "blas"):
        for _ in range(3):
            sketch = linalg.qr(scaled.T @ (scaled @ sketch), mode="economic")[0]
        _, sizes, turn = linalg.svd(scaled @ sketch, full_matrices=False)
    rest = ((scaled**2).sum() - (sizes[:count] ** 2).sum()) / (width - count)
    variances = np.maximum(np.append(sizes[:count] ** 2, [rest]) / rows, 0.01)
    return {"directions": (sketch @ turn[:count].T).astype(np.float16), "variances": variances}


def _distance(scaled: Floats, profile: Tensors) -> Floats:
    """The logarithm of the squared Mahalanobis distance."""
    along = (scaled @ profile["directions"].astype(np.float32)) ** 2
    across = np.maximum((scaled**2).sum(axis=1) - along.sum(axis=1), 0)
    return np.log1p(np.column_stack([along, across]) @ (1 / profile["variances"]))


def _unrelatedness(text: Floats, context: Floats, profile: Tensors) -> Floats:
    """On varied topics no text is strange by itself, but it can be beside its context."""
    form = profile["directions"][:, :_OF_FORM].astype(np.float32)
    a, b = (each - each @ form @ form.T for each in (text, context))
    cosine: Floats = (a * b).sum(axis=1) / np.sqrt((a**2).sum(axis=1) * (b**2).sum(axis=1) + 1e-9)
    return -cosine

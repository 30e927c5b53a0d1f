"""A head with a Gaussian kernel, through a bounded number of landmarks (Nyström)."""

from typing import Literal

import numpy as np
import scipy

from ordinate.arrays import Floats, Ints, Tensors
from ordinate.features.store import FeatureStore
from ordinate.members.head import PER_VALUE, PER_VALUE_AND_TARGET
from ordinate.members.linear import Frozen
from ordinate.members.training_set import TrainingSet

_MOST_LANDMARKS = 1500
_ROWS_PER_LANDMARK = 3
"""A landmark is a blend of this many random rows, so that a model stores no training row."""

_GAMMA = 0.5
_JITTER = 1e-3
_WHITENING = 8.9  # operations for each landmark, cubed


class Kernel(Frozen):
    kind: Literal["kernel"]

    def operations(self, store: FeatureStore, rows: float, width: int) -> float:
        heads = len(store.inputs.schema.tasks) if self.per_task else 1
        landmarks = _landmark_count(round(rows / heads), width)
        similarities = rows * width * (PER_VALUE + 3 * landmarks)
        ridge = rows * landmarks * PER_VALUE_AND_TARGET * len(store.targets)
        return similarities + ridge + heads * _WHITENING * landmarks**3

    def learn_design(self, store: FeatureStore, examples: TrainingSet) -> tuple[Tensors, Floats]:
        state, matrix = super().learn_design(store, examples)
        random = np.random.default_rng(examples.controls.seed)
        count = _landmark_count(*matrix.shape)
        size = min(_ROWS_PER_LANDMARK, len(matrix))
        picks = np.array([random.choice(len(matrix), size, replace=False) for _ in range(count)])
        blends = sum(matrix[column] for column in picks.T) / np.float32(np.sqrt(size))
        state["landmarks"] = np.asarray(blends, np.float16)
        return state, _similarity(matrix, state["landmarks"])

    def design(self, store: FeatureStore, rows: Ints, state: Tensors) -> Floats:
        return _similarity(super().design(store, rows, state), state["landmarks"])

    def solve(self, matrix: Floats, examples: TrainingSet, state: Tensors) -> tuple[Floats, Floats]:
        whitener = _whitener(state["landmarks"])
        coefficients, intercepts = super().solve(matrix @ whitener, examples, state)
        return whitener @ coefficients, intercepts


def _landmark_count(rows: int, features: int) -> int:
    return min(_MOST_LANDMARKS, 2 * rows, 4 * features + 1)


def _whitener(landmarks: Floats) -> Floats:
    """The map under which ridge on the similarities is kernel ridge regression."""
    among = _similarity(landmarks.astype(np.float32), landmarks).astype(np.float64)
    root = np.linalg.cholesky(among + _JITTER * np.eye(len(among)))
    inverse: Floats = scipy.linalg.lapack.dtrtri(root, lower=1)[0]
    return inverse.T.astype(np.float32)


def _similarity(rows: Floats, landmarks: Floats) -> Floats:
    landmarks = landmarks.astype(np.float32)
    similarity = rows @ landmarks.T
    similarity -= np.einsum("rd,rd->r", rows, rows)[:, None] / 2
    similarity -= np.einsum("ld,ld->l", landmarks, landmarks) / 2
    similarity *= 2 * _GAMMA
    return np.exp(similarity, out=similarity)

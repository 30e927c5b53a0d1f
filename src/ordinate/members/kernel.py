"""A Gaussian kernel over a dense design, through a bounded number of landmarks (Nyström)."""

from dataclasses import dataclass

import numpy as np

from ordinate.arrays import Floats, Ints, Tensors
from ordinate.members.dense import DenseDesign
from ordinate.members.featuriser import Featuriser
from ordinate.members.lesson import Lesson

_MOST_LANDMARKS = 1500
_ROWS_PER_LANDMARK = 3
"""A landmark is a blend of this many random rows, so that a model stores no training row."""

_GAMMA = 0.5
_JITTER = 1e-3


@dataclass(frozen=True)
class KernelDesign:
    dense: DenseDesign

    def prepare(self, featuriser: Featuriser) -> None:
        self.dense.prepare(featuriser)

    def learn(self, featuriser: Featuriser, lesson: Lesson) -> tuple[Tensors, Floats]:
        state, matrix = self.dense.learn(featuriser, lesson)
        random = np.random.default_rng(lesson.job.seed)
        count = landmark_count(*matrix.shape)
        size = min(_ROWS_PER_LANDMARK, len(matrix))
        picks = np.array([random.choice(len(matrix), size, replace=False) for _ in range(count)])
        blends = sum(matrix[column] for column in picks.T) / np.float32(np.sqrt(size))
        state["landmarks"] = np.asarray(blends, np.float16)
        return state, _similarity(matrix, state["landmarks"])

    def matrix(self, featuriser: Featuriser, rows: Ints, state: Tensors) -> Floats:
        return _similarity(self.dense.matrix(featuriser, rows, state), state["landmarks"])


def landmark_count(rows: int, features: int) -> int:
    return min(_MOST_LANDMARKS, 2 * rows, 4 * features + 1)


def whitener(state: Tensors) -> Floats:
    """The map under which ridge on the similarities is kernel ridge regression."""
    from scipy.linalg import lapack

    landmarks = state["landmarks"]
    among = _similarity(landmarks.astype(np.float32), landmarks).astype(np.float64)
    root = np.linalg.cholesky(among + _JITTER * np.eye(len(among)))
    inverse: Floats = lapack.dtrtri(root, lower=1)[0]
    return inverse.T.astype(np.float32)


def _similarity(rows: Floats, landmarks: Floats) -> Floats:
    landmarks = landmarks.astype(np.float32)
    similarity = rows @ landmarks.T
    similarity -= np.einsum("rd,rd->r", rows, rows)[:, None] / 2
    similarity -= np.einsum("ld,ld->l", landmarks, landmarks) / 2
    similarity *= 2 * _GAMMA
    return np.exp(similarity, out=similarity)

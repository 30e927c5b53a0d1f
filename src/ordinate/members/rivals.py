"""Learning a score for each text from which of two won: ridge regression on their difference."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import scipy

from ordinate.arrays import Floats, Ints, Matrix, ratio
from ordinate.features.store import FeatureStore
from ordinate.members.ridge import fit_ridge
from ordinate.members.training_set import INNER_FOLDS, TrainingSet


@dataclass(frozen=True)
class Rivals(TrainingSet):
    """The distinct texts of some pairs, each with the share of its pairs that it won.

    A text may stand in hundreds of pairs, and its design is made only once.
    """

    sides: TrainingSet = field(kw_only=True)
    text: Ints = field(kw_only=True)
    """For each of the `sides`, its place among these."""

    @classmethod
    def of(cls, store: FeatureStore, sides: TrainingSet) -> Self:
        originals = store.originals()[sides.rows]
        rows, first, text = np.unique(originals, return_index=True, return_inverse=True)
        # In an order that no swapping of sides changes, since a kernel picks rows by their place.
        keys = [(row // 2, store.inputs.texts[-1][row]) for row in rows.tolist()]
        order = np.array(sorted(range(len(rows)), key=keys.__getitem__))
        rows, first, text = rows[order], first[order], np.argsort(order)[text]
        wins, weights = np.zeros((2, len(rows), sides.targets.shape[1]))
        np.add.at(wins, text, sides.weights * sides.targets)
        np.add.at(weights, text, sides.weights)
        shares = ratio(wins, weights, 0)
        return cls(
            rows, shares, weights, sides.group[first], sides.controls, sides=sides, text=text
        )

    def ridge(self, matrix: Matrix, steps: int) -> tuple[Floats, Floats]:
        """As `fit_ridge`. Each pair counts from both sides, so neither is favoured."""
        texts = np.column_stack([self.text, self.text.reshape(-1, 2)[:, ::-1].ravel()])
        # The penalties suit one row of unit length for each text.
        size = np.sqrt(len(self.rows) / texts.size)
        signs = np.tile(np.array([size, -size], np.float32), len(texts))
        contrasts = scipy.sparse.csr_array((signs, texts.ravel(), 2 * np.arange(len(texts) + 1)))
        operator = scipy.sparse.linalg.aslinearoperator
        differences = operator(contrasts) @ operator(matrix)
        folds = self.inner_folds(INNER_FOLDS)[texts]
        folds[self.sides.group < 0] = -1
        given = self.sides.targets, self.sides.weights
        coefficients = np.float32(size) * fit_ridge(differences, *given, folds, steps)[0]
        return coefficients, -(matrix @ coefficients).mean(axis=0)

"""Boosted trees on a history's aggregates, the row's features and its texts' surface counts."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
import xgboost

from ordinate.arrays import Floats, Ints, Tensors
from ordinate.features.aggregates import aggregates, learn_aggregates
from ordinate.features.tabular import (
    category_means,
    learn_category_means,
    learn_tabular,
    tabular_block,
)
from ordinate.members.featuriser import Featuriser
from ordinate.members.lesson import ENOUGH_HELD_OUT, INNER_FOLDS, Lesson, nested, part
from ordinate.recipe import Trees

_PATIENCE = 60
_LEAST_ROWS = 8
_ROWS_FOR_THREADS = 50_000


@dataclass(frozen=True)
class TreeLearner:
    settings: Trees

    def prepare(self, featuriser: Featuriser) -> None:
        for column in range(len(featuriser.inputs.texts)):
            featuriser.surface(column)

    def train(self, featuriser: Featuriser, lesson: Lesson) -> Tensors:
        inputs, fold = featuriser.inputs, lesson.inner_folds(INNER_FOLDS)
        assert inputs.histories
        numbers, categories = inputs.context(lesson.rows)
        state = nested("log", learn_aggregates(inputs.histories.take(lesson.rows)))
        state |= nested("context", learn_tabular(numbers, categories))
        state |= nested("others", learn_category_means(categories, lesson.targets, lesson.weights))
        # In training, how others did on a row's item must not include the row's own outcome.
        others = category_means(categories, part("others", state))
        for each in np.unique(fold):
            rest = lesson.only(fold != each)
            means = learn_category_means(categories[fold != each], rest.targets, rest.weights)
            others[fold == each] = category_means(categories[fold == each], means)
        matrix = np.hstack([self._matrix(featuriser, lesson.rows, state), others])
        state["means"] = lesson.means()
        for target, mean in enumerate(state["means"]):
            rated = lesson.weights[:, target] > 0
            if rated.sum() >= _LEAST_ROWS:
                residuals, weights = (
                    lesson.targets[rated, target] - mean,
                    lesson.weights[rated, target],
                )
                trees = self._boost(matrix[rated], residuals, weights, fold[rated], lesson)
                state[f"trees/{target}"] = np.frombuffer(trees.save_raw("ubj"), np.uint8)
        return state

    def predict(self, featuriser: Featuriser, rows: Ints, state: Tensors) -> Floats:
        others = category_means(featuriser.inputs.context(rows)[1], part("others", state))
        matrix = np.hstack([self._matrix(featuriser, rows, state), others])
        scores = np.tile(state["means"], (len(rows), 1))
        for target, saved in part("trees", state).items():
            trees = xgboost.Booster(_threads(len(rows)), model_file=bytearray(saved))
            scores[:, int(target)] += trees.inplace_predict(matrix)
        return scores

    def _boost(
        self, matrix: Floats, targets: Floats, weights: Floats, fold: Ints, lesson: Lesson
    ) -> Any:
        """The number of trees is chosen on groups held out within the lesson."""
        settings = _threads(len(matrix)) | {
            "max_depth": self.settings.depth,
            "eta": self.settings.rate,
            "min_child_weight": np.clip(len(matrix) / 200, 2, 20),
            "subsample": 0.7,
            "colsample_bytree": np.clip(15 / matrix.shape[1], 0.25, 1),
            "lambda": 10,
            "max_bin": 64,
            "base_score": 0,
            "seed": lesson.job.seed,
        }
        data = xgboost.DMatrix(
            matrix, targets, weight=weights / weights.mean(), **_threads(len(matrix))
        )
        held = [fold == each for each in np.unique(fold[fold >= 0])]
        held = held[: -(-ENOUGH_HELD_OUT * INNER_FOLDS // len(matrix))]
        splits = [(np.flatnonzero(~out), np.flatnonzero(out)) for out in held if not out.all()]
        rounds = 1
        if splits:
            errors: Any = xgboost.cv(
                settings,
                data,
                self.settings.most_trees,
                folds=splits,
                early_stopping_rounds=_PATIENCE,
                as_pandas=False,
            )
            rounds = len(errors["test-rmse-mean"])
        return xgboost.train(settings, data, rounds + rounds // 5)  # more rows bear more trees

    @staticmethod
    def _matrix(featuriser: Featuriser, rows: Ints, state: Tensors) -> Floats:
        inputs = featuriser.inputs
        assert inputs.histories
        items = {
            column: codes[rows] for column, codes in featuriser.once("items", inputs.items).items()
        }
        blocks = [
            aggregates(inputs.histories.take(rows), items, part("log", state)),
            tabular_block(*inputs.context(rows), part("context", state)),
            *(featuriser.surface(column)[rows] for column in range(len(inputs.texts))),
        ]
        return np.hstack(blocks, dtype=np.float32)


def _threads(rows: int) -> dict[str, Any]:
    """Small tables train side by side, which is faster than threads that wait for each other.

    On macOS, torch brings a second OpenMP runtime, and threads of both are reported to crash.
    """
    return {"nthread": 1} if rows < _ROWS_FOR_THREADS or sys.platform == "darwin" else {}

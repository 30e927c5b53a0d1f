"""A ridge head over a dense, kernel or sparse design, for all tasks at once or for each."""

from dataclasses import dataclass

import numpy as np

from ordinate.arrays import Floats, Ints, Tensors
from ordinate.members.dense import DenseDesign
from ordinate.members.featuriser import Featuriser
from ordinate.members.kernel import KernelDesign, whitener
from ordinate.members.lesson import INNER_FOLDS, Learner, Lesson, nested, part
from ordinate.members.ridge import fit_ridge
from ordinate.members.tfidf import TfidfDesign

LEAST_ROWS = 4
"""With fewer training rows, as in a tiny task, a head gives the mean."""


@dataclass(frozen=True)
class Head:
    design: DenseDesign | KernelDesign | TfidfDesign

    def prepare(self, featuriser: Featuriser) -> None:
        self.design.prepare(featuriser)

    def train(self, featuriser: Featuriser, lesson: Lesson) -> Tensors:
        task = featuriser.inputs.task[lesson.rows]
        shape = len(featuriser.inputs.schema.tasks), lesson.targets.shape[1]
        levels = np.full(shape, 0.5, np.float32)
        for each in np.unique(task):
            levels[each] = lesson.only(task == each).means()
        if len(lesson.rows) < LEAST_ROWS:
            return {"levels": levels}
        state, matrix = self.design.learn(featuriser, lesson)
        whiten = whitener(state) if isinstance(self.design, KernelDesign) else None
        coefficients, intercepts = fit_ridge(
            matrix if whiten is None else matrix @ whiten,
            lesson.targets - levels[task],
            lesson.weights,
            lesson.inner_folds(INNER_FOLDS),
            steps=10 if isinstance(self.design, TfidfDesign) else 24,  # TF-IDF converges sooner
        )
        coefficients = coefficients if whiten is None else whiten @ coefficients
        return state | {"coefficients": coefficients, "levels": levels + intercepts}

    def predict(self, featuriser: Featuriser, rows: Ints, state: Tensors) -> Floats:
        scores: Floats = state["levels"][featuriser.inputs.task[rows]]
        if "coefficients" in state:
            scores += self.design.matrix(featuriser, rows, state) @ state["coefficients"]
        return scores


@dataclass(frozen=True)
class PerTask:
    learner: Learner

    def prepare(self, featuriser: Featuriser) -> None:
        self.learner.prepare(featuriser)

    def train(self, featuriser: Featuriser, lesson: Lesson) -> Tensors:
        task = featuriser.inputs.task[lesson.rows]
        state: Tensors = {}
        for each in range(len(featuriser.inputs.schema.tasks)):
            state |= nested(str(each), self.learner.train(featuriser, lesson.only(task == each)))
        return state

    def predict(self, featuriser: Featuriser, rows: Ints, state: Tensors) -> Floats:
        task = featuriser.inputs.task[rows]
        by_task = [
            self.learner.predict(featuriser, rows[task == each], part(str(each), state))
            for each in np.unique(task)
        ]
        return np.concatenate(by_task)[np.argsort(np.argsort(task, kind="stable"))]

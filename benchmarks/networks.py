"""One member trained on chosen rows, for benchmarks that need no whole cross-validation."""

import logging
import time

import numpy as np
from sets import SETS

from ordinate.encoders.fetch import fetch_encoder
from ordinate.encoders.frozen import FrozenEncoder
from ordinate.job import Job
from ordinate.members.featuriser import Featuriser
from ordinate.members.lesson import Lesson
from ordinate.members.member import Member
from ordinate.metrics.agreement import agreement
from ordinate.recipe import Recipe
from ordinate.workflow.study import prepare_study

SMALL = "sentence-transformers/all-MiniLM-L6-v2"


class Split:
    """Random rows of a set's first task: from outside fold 0 to train on, and from it to score."""

    def __init__(self, data, name, train, test):
        logging.getLogger("ordinate").setLevel(logging.WARNING)
        self.study = study = prepare_study(
            data / SETS[name].file, None, Recipe().override(SETS[name].options)
        )
        order = np.random.default_rng(0).permutation(np.flatnonzero(study.ratings.task == 0))
        trained, tested = (
            order[study.fold[order] != 0][:train],
            order[study.fold[order] == 0][:test],
        )
        rows = np.append(trained, tested)
        self.inputs, self.ratings = study.inputs.take(rows), study.ratings.mean[rows]
        self.train, self.test = np.split(np.arange(len(rows)), [len(trained)])
        self._featurisers = {}

    def featuriser(self, settings):
        if settings.encoder not in self._featurisers:
            running = {settings.encoder: FrozenEncoder(fetch_encoder(settings.encoder), "cpu")}
            self._featurisers[settings.encoder] = Featuriser(self.inputs, running)
        return self._featurisers[settings.encoder]

    def member(self, settings):
        return Member(settings, self.inputs.schema, self.study.targets)

    def fit(self, settings, seed=0):
        """The member's state, and the seconds that tokenising, loading and training took."""
        member, featuriser, ratings = (
            self.member(settings),
            self.featuriser(settings),
            self.ratings[self.train],
        )
        lesson = Lesson(self.train, ratings, np.ones(ratings.shape), self.train, Job(seed))
        learner, start = member.learner, time.perf_counter()
        learner.prepare(featuriser)
        state = member.train(
            featuriser, lesson, [target.scales for target in self.study.ratings.targets]
        )
        return state, time.perf_counter() - start

    def predict(self, settings, state):
        return self.member(settings).predict(self.featuriser(settings), self.test, state)

    def score(self, predicted):
        """The mean Spearman correlation on the held-out rows."""
        columns = zip(self.ratings[self.test].T, np.asarray(predicted, float).T, strict=True)
        return np.nanmean([agreement("spearman", truth, scores) for truth, scores in columns])

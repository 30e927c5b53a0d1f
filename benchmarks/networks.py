"""One member trained on chosen rows, for benchmarks that need no whole cross-validation."""

import logging
import time

import numpy as np
from sets import SETS

from ordinate.controls import Controls
from ordinate.dataset.dataset import load_dataset
from ordinate.encoders.fetch import fetch_encoder
from ordinate.encoders.frozen import FrozenEncoder
from ordinate.encoders.ranges import with_ranges
from ordinate.features.store import FeatureStore
from ordinate.features.toolkit import Toolkit
from ordinate.members.training_set import TrainingSet
from ordinate.metrics.agreement import agreement
from ordinate.settings.requests import Request

SMALL = "sentence-transformers/all-MiniLM-L6-v2"


class Split:
    """Random rows of a set's first task: from outside fold 0 to train on, and from it to score."""

    def __init__(self, data, name, train, test):
        logging.getLogger("ordinate").setLevel(logging.WARNING)
        self.dataset = dataset = load_dataset(
            data / SETS[name].file, None, Request.of(**SETS[name].options)
        )
        order = np.random.default_rng(0).permutation(np.flatnonzero(dataset.ratings.task == 0))
        trained, tested = (
            order[dataset.fold[order] != 0][:train],
            order[dataset.fold[order] == 0][:test],
        )
        rows = np.append(trained, tested)
        self.inputs, self.ratings = dataset.inputs.take(rows), dataset.ratings.mean[rows]
        self.train, self.test = np.split(np.arange(len(rows)), [len(trained)])
        self._stores = {}

    def store(self, member):
        if member.encoder not in self._stores:
            encoder = with_ranges(fetch_encoder(member.encoder), "cpu")
            running = {member.encoder: FrozenEncoder(encoder, "cpu")}
            self._stores[member.encoder] = FeatureStore(
                self.inputs, self.dataset.targets, Toolkit(running)
            )
        return self._stores[member.encoder]

    def fit(self, member, seed=0):
        """The member's state, and the seconds that tokenising, loading and training took."""
        store = self.store(member)
        ratings = self.ratings[self.train]
        examples = TrainingSet(
            self.train, ratings, np.ones(ratings.shape), self.train, Controls(seed)
        )
        start = time.perf_counter()
        member.prepare(store)
        state = member.train(store, examples, self.dataset.scales)
        return state, time.perf_counter() - start

    def predict(self, member, state):
        return member.predict(self.store(member), self.test, state)

    def score(self, predicted):
        """The mean Spearman correlation on the held-out rows."""
        columns = zip(self.ratings[self.test].T, np.asarray(predicted, float).T, strict=True)
        return np.nanmean([agreement("spearman", truth, scores) for truth, scores in columns])
